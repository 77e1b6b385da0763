package tui

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"dfsctl/tui/draw"
	"dfsctl/tui/tone"
	"dfsctl/wire"
)

// actions are keys that open a dialog, the answer that confirms it, and what must come of that.
var actions = []struct {
	cluster                       func() *fake
	open, confirm, command, wants string
}{
	{degradedCluster, "2 D", "dn17", "node decommission dn17", "decommission [dn17]"},
	{degradedCluster, "2 jjj U", "y", "node recommission dn8", "recommission [dn8]"},
	{degradedCluster, "2 M Clear 90m Enter", "y", "node maintenance dn17 --for 1h30m", "maintenance 1h30m0s [dn17]"},
	{degradedCluster, "3 X", "data", "rm -r /data", "delete /data {Recursive:true SkipTrash:false Only:2 If:<nil>}"},
	{degradedCluster, "3 End R Clear 2 Enter", "y", "setrep 2 /notes.txt", "setrep 2 /notes.txt"},
	{degradedCluster, "4 f Enter M", "web.log", "fsck /logs/web.log --move", "dispose /logs/web.log {Salvage:true Final:false}"},
	{degradedCluster, "4 f Enter X", "web.log", "fsck /logs/web.log --delete", "dispose /logs/web.log {Salvage:false Final:true}"},
	{healthy, "5 t Clear 2.5 Enter B", "y", "balancer start --threshold 2.5", "balance 2.5"},
	{degradedCluster, "5 B", "y", "balancer stop", "balancer stopped"},
	{degradedCluster, "5 P", "y", "balancer pause", "balancer paused"},
	{degradedCluster, "5 W Clear 1k Enter", "y", "config set balancer_bandwidth=1KiB", "bandwidth 1024"},
	{healthy, "6 F", "nn2", "ha failover --to nn2 --from nn1", "failover to nn2 from nn1"},
	{healthy, "6 End F", "nn3", "ha failover --to nn3 --from nn1", "failover to nn3 from nn1"},
	{healthy, "6 S", "y", "safemode enter", "safemode on true force false"},
	{degradedCluster, "6 S", "prod", "safemode leave", "safemode on false force false"},
	{degradedCluster, "2 F", "dn17", "node forget dn17", "forget dn17"},
	{degradedCluster, "j F", "dn17", "node forget dn17", "forget dn17"},
	{ailingCluster, "F Enter", "dn1", "node forget dn1 /disk2", "forget dn1 /disk2"},
	{ailingCluster, "j O Enter", "y", "node adopt dn2 /disk2", "adopt dn2 [/disk2]"},
	{healthy, "2 O /disk3 Enter", "y", "node adopt dn1 /disk3", "adopt dn1 [/disk3]"},
	{ailingCluster, "2 jjj E Enter", "y", "node drain-volume dn4 /disk2", "drain dn4 /disk2 cancel false"},
	{ailingCluster, "2 End E Enter", "y", "node drain-volume dn5 /disk1 --cancel", "drain dn5 /disk1 cancel true"},
	{degradedCluster, "3 Enter L", "b.parquet", "lease recover /data/b.parquet", "recover /data/b.parquet"},
	{degradedCluster, "3 w L", "b.parquet", "lease recover /data/b.parquet", "recover /data/b.parquet"},
	{healthy, "8 ... j L 200 Enter 50m Enter", "y", "top cap bob --calls 200 --bandwidth 50MiB", "cap bob 200 52428800"},
	{degradedCluster, "8 ... End U", "y", "top uncap eve", "cap eve 0 0"},
	{healthy, "9 t U", "y", "trash restore --id 7 --no-glob '/old*'", "restore 7 /old* /old*"},
	{healthy, "9 t j T Clear new Enter", "y", "trash restore --id 5 --to /new /logs/web.log", "restore 5 /logs/web.log /new"},
	{healthy, "9 Q 9t Enter", "y", "quota set --space 9TiB /data", "space quota /data 9895604649984"},
	{healthy, "9 E Clear none Enter", "y", "quota clear --names /data", "names quota /data 0"},
}

func TestOnlyATypedAnswerConfirms(t *testing.T) {
	for _, a := range actions {
		sit(t, a.cluster, Options{}, func(s *session) {
			s.press(a.open)
			s.sees("$ dfsctl "+a.command+"\n", " on prod ")
			s.press("Enter Enter Enter")
			s.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(a.confirm), Paste: true})
			s.press("Enter")
			if a.confirm != "y" {
				s.press("y Enter Clear " + a.confirm + "x Enter Clear")
			}
			s.changed()
			if s.press(a.confirm); a.confirm != "y" {
				s.changed()
				s.press("Enter")
			}
			s.changed(a.wants)
			s.press("c")
			s.sees("$ dfsctl " + a.command + "\n")
		})
	}
}

func TestReadOnlyOpensNoDialog(t *testing.T) {
	for _, a := range actions {
		sit(t, a.cluster, Options{ReadOnly: true}, func(s *session) {
			capital := strings.LastIndexAny(strings.NewReplacer("Enter", "enter", "Clear", "clear", "End", "end", "KiB", "kib").Replace(a.open), "BDEFLMOPQRSTUWX")
			s.press(a.open[:capital+1])
			s.sees("Nothing can be changed with --read-only.")
			s.press(a.open[capital+1:] + " " + a.confirm + " Enter")
			s.changed()
		})
	}
}

func TestKeysThatArriveTogetherStopAtADialog(t *testing.T) {
	sit(t, healthy, Options{}, func(s *session) {
		s.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("6S"), Paste: true})
		s.sees("[1 Overview]")
		s.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("6Sy")})
		s.wait(time.Second)
		s.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("yes, do")})
		s.wait(time.Second)
		s.sees("Press y to go ahead")
		s.changed()
	})
}

func TestSelectionFollowsItsNode(t *testing.T) {
	sit(t, healthy, Options{Screen: Nodes}, func(s *session) {
		s.press("jj")
		s.sees("> dn3 ")
		s.alter(func(f *fake) { f.nodes[40].State = wire.NodeDead })
		s.sees("> dn3 ", "dn41  /r2   DEAD")
		for _, keys := range []string{"s", "s", "s", "/r4 Enter", "Esc", "1 2"} {
			s.press(keys)
			s.sees("> dn3 ")
		}
		s.alter(func(f *fake) { f.nodes = slices.Delete(f.nodes, 2, 3) })
		s.sees("dn3 is no longer listed")
		s.lacks("> dn")
		s.press("D")
		s.lacks("Decommission")
		s.press("j")
		s.sees("> dn")
	})
}

func TestAReplacedFileIsNotOfferedForDeletion(t *testing.T) {
	sit(t, healthy, Options{Screen: Files}, func(s *session) {
		s.press("End p")
		s.alter(func(f *fake) { f.dirs["/"][2].ID = 99 })
		s.press("X")
		s.sees("it has been replaced")
		s.press("y delete Enter")
		s.changed()
	})
}

func TestEscapeCodesAreShownAndTheOriginalNameIsActedOn(t *testing.T) {
	sit(t, hostileCluster, Options{Screen: Files}, func(s *session) {
		s.sees(`a\x1b]0;pwned\a\x1b[2J\n\u202e`)
		s.press("X delete Enter")
		s.changed("delete /" + hostile + " {Recursive:false SkipTrash:false Only:9 If:<nil>}")
	})
}

func TestAShellReadsACommandBackAsItsWords(t *testing.T) {
	a := newApp(t.Context(), nil, Options{Flags: []string{"--config", "/etc/my dfs.toml"}})
	words := []string{"rm", "/" + hostile, "", `/it's $(a) "b" \ * ` + "`c`", strings.Repeat("/long name\n", 30)}
	c := &draw.Canvas{Width: 40, Height: 100, Glyphs: draw.Unicode}
	a.drawCommand(c, tone.Plain, words)
	for _, line := range []string{a.commandLine(words), strings.TrimPrefix(c.Render(nil), "$ ")} {
		got, err := exec.Command("bash", "-c", `dfsctl() { printf '%s\0' "$@"; }; `+line).Output()
		if want := strings.Join(append(words, a.Flags...), "\x00") + "\x00"; err != nil || string(got) != want {
			t.Errorf("%s\ngave %q, %v; want %q", line, got, err, want)
		}
	}
}

func TestAnOutageIsLabelledAndOutlived(t *testing.T) {
	sit(t, healthy, Options{}, func(s *session) {
		s.alter(func(f *fake) {
			f.down = wire.Unavailable.Errorf("no NameNode served the call")
			f.group[0].State = wire.MemberUnreachable
		})
		s.lacks("STALE")
		s.sees("The last poll failed")
		s.wait(3 * DefaultRefresh)
		s.sees(" UNKNOWN ", "STALE 8s  cannot reach nn1, retrying", "48 live")
		s.press("6 j F nn2 Enter")
		s.changed("failover to nn2 from")
		s.alter(func(f *fake) { f.down, f.status.Active = nil, "nn2" })
		s.sees(" OK  prod  active nn2")
		s.lacks("STALE")
	})
}

func TestNoAnswerIsNotAFailure(t *testing.T) {
	sit(t, healthy, Options{Screen: HA}, func(s *session) {
		s.press("S")
		s.alter(func(f *fake) { f.down, f.refusal = wire.Unavailable, wire.NoAnswer.Errorf("the connection broke") })
		s.press("y")
		s.sees("Outcome unknown, checking: the connection broke")
		s.alter(func(f *fake) { f.down, f.refusal = nil, wire.Denied })
		s.sees("The figures are current again")
		s.press("S y")
		s.sees("Not done: Permission denied")
	})
}

func TestQuittingDuringAnActionLeavesADoubt(t *testing.T) {
	sit(t, healthy, Options{Screen: HA}, func(s *session) {
		s.press("S")
		s.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("y")})
		if err := s.app.unknownOutcomes(); wire.KindOf(err) != wire.NoAnswer || !strings.Contains(err.Error(), "safemode enter") {
			s.Errorf("before the answer: %v", err)
		}
		if s.wait(time.Second); s.app.unknownOutcomes() != nil {
			s.Errorf("after the answer: %v", s.app.unknownOutcomes())
		}
	})
}

func TestSafeModeIsForcedOnlyForAReasonThatWasShown(t *testing.T) {
	starting := func(f *fake) {
		f.status.SafeMode = []wire.SafeModeReason{{Code: wire.SafeModeStartup, Message: "it is starting"}}
	}
	sit(t, degradedCluster, Options{Screen: HA}, func(s *session) {
		s.press("S")
		s.alter(starting)
		s.press("prod Enter")
		s.sees("safe mode is still on: it is starting")
		s.press("S")
		s.sees("This forces the NameNode out, although it is starting.")
		s.press("prod Enter")
		s.changed("safemode on false force false", "safemode on false force true")
	})
}

func TestPauseHoldsTheFigures(t *testing.T) {
	sit(t, healthy, Options{}, func(s *session) {
		s.press("p")
		s.alter(func(f *fake) { f.status.Nodes.Live = 7 })
		s.sees("PAUSED", "48 live")
		s.press("p")
		s.sees("7 live")
	})
}

func TestAHugeDirectoryIsPagedAndSizedAFewAtATime(t *testing.T) {
	huge := func() *fake {
		f := emptyCluster()
		for i := range 2*pageEntries + 1 {
			f.dirs["/"] = append(f.dirs["/"], entry(wire.FileID(i+2), fmt.Sprintf("day%05d", i), 0))
		}
		f.slowSizes = true
		return f
	}
	sit(t, huge, Options{Screen: Files}, func(s *session) {
		sizing := func(want int) {
			s.Helper()
			if got, _ := answer(s.dfs, func() int { return s.dfs.sizing }); got != want {
				s.Fatalf("%d sizes are being asked for, want %d", got, want)
			}
		}
		s.wait(3 * DefaultRefresh)
		s.sees("page 1 of 4,001 entries", "2,000 still being sized")
		sizing(sizesAtOnce)
		s.press("]]")
		s.sees("page 3", "day04000/")
		sizing(1)
		s.press("[")
		s.sees("day02000/")
		s.press("1")
		sizing(0)
	})
}

func TestRepairIsFollowedToItsEnd(t *testing.T) {
	sit(t, degradedCluster, Options{Screen: Fsck}, func(s *session) {
		s.press("f Enter R y")
		s.wait(2 * DefaultRefresh)
		s.sees("REPAIRING", "few copies")
		s.alter(func(f *fake) { f.findings = f.findings[1:] })
		s.sees("Repair has mended all that it can.", "CORRUPT  /")
		s.lacks("few copies")
	})
}

func TestScrollingStopsFollowingEvents(t *testing.T) {
	sit(t, healthy, Options{Screen: Events}, func(s *session) {
		s.alter(func(f *fake) { f.event(0, wire.SeverityOK, "FIRST", "", "") })
		s.sees("─ FIRST")
		s.press("k")
		s.alter(func(f *fake) { f.event(0, wire.SeverityOK, "SECOND", "", "") })
		s.sees("not following", "─ POLICY_CHANGED")
		s.press("End")
		s.sees("─ SECOND")
	})
}

func TestATinyWindowKeepsTheVerdict(t *testing.T) {
	sit(t, degradedCluster, Options{}, func(s *session) {
		s.send(tea.WindowSizeMsg{Width: 14, Height: 1})
		s.sees("CRIT", "q quit")
	})
}

func TestATinyWindowTakesNoKeyButQuit(t *testing.T) {
	sit(t, healthy, Options{Screen: HA}, func(s *session) {
		s.press("S")
		s.send(tea.WindowSizeMsg{Width: 80, Height: leastHeight - 1})
		s.press("y S y")
		s.changed()
		if _, cmd := s.app.Update(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("q")}); cmd == nil || cmd() != tea.Quit() {
			s.Error("q does not quit")
		}
	})
}

func TestDeletingAFindingLetsARereadGoOn(t *testing.T) {
	sit(t, degradedCluster, Options{Screen: Fsck}, func(s *session) {
		s.alter(func(f *fake) { f.slowVerify = true })
		s.press("v Enter")
		s.wait(time.Second)
		s.press("X web.log Enter")
		s.wait(time.Second)
		s.changed("dispose /logs/web.log {Salvage:false Final:true}")
		s.sees("VERIFYING", "1 file with findings", "/data/a.parquet")
	})
}

func TestWhatPollsDoNotRenewShowsItsAge(t *testing.T) {
	sit(t, healthy, Options{Screen: Files}, func(s *session) {
		s.lacks("sized")
		s.wait(5 * time.Minute)
		s.sees("sized 5m ago")
		s.press("r")
		s.wait(time.Second)
		s.lacks("sized")
		s.press("5 v")
		s.wait(time.Minute)
		s.sees("Plan  As of 14:05:01")
	})
}

func TestUnreachableBlocksAreCounted(t *testing.T) {
	sit(t, healthy, Options{}, func(s *session) {
		s.alter(func(f *fake) { f.status.Blocks.Unreachable = 7 })
		s.sees("0 corrupt, 7 unreachable")
	})
}

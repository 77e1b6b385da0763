package tui

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"dfsctl/wire"
)

var update = flag.Bool("update", false, "write the frames in testdata anew")

// album collects frames to compare with a file.
type album struct{ strings.Builder }

func (a *album) add(s *session, title string) {
	frame := s.app.View()
	if rows := strings.Count(frame, "\n") + 1; rows != 24 {
		s.Errorf("%s has %d rows", title, rows)
	}
	fmt.Fprintf(a, "=== %s\n%s\n\n", title, frame)
}

func (a *album) compare(t *testing.T, name string) {
	file := filepath.Join("testdata", name+".txt")
	if *update {
		if err := os.WriteFile(file, []byte(a.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	golden, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	want := strings.Split(string(golden)+"=== ", "=== ")
	for i, got := range strings.Split(a.String()+"=== ", "=== ") {
		if got != want[i] {
			t.Fatalf("a frame differs from %s; if that is meant, run the test with -update\ngot: %s\nwant: %s", file, got, want[i])
		}
	}
}

func goDown(f *fake) {
	f.down, f.group = wire.Unavailable.Errorf("no NameNode answers: nn1:8020: connection refused"), nil
}

func TestEachScreen(t *testing.T) {
	unreachable := func() *fake {
		f := emptyCluster()
		goDown(f)
		return f
	}
	for name, cluster := range map[string]func() *fake{
		"healthy": healthy, "degraded": degradedCluster, "stale": degradedCluster, "empty": emptyCluster, "unreachable": unreachable,
	} {
		var frames album
		sit(t, cluster, Options{ASCII: name == "healthy"}, func(s *session) {
			if name != "empty" {
				s.press("4 f Enter 3")
			}
			s.wait(30 * time.Second)
			if name == "stale" {
				s.alter(goDown)
				s.wait(10 * time.Second)
			}
			for i, title := range Titles {
				if s.press(fmt.Sprint(i + 1)); Screen(i) == Top {
					s.wait(10 * time.Second)
				}
				frames.add(s, title)
			}
		})
		frames.compare(t, name)
	}
}

func TestViewsWithinScreens(t *testing.T) {
	var frames album
	for _, keys := range []string{
		"jj", "2 g", "2 jj Enter", "2 jjj", "2 /r2", "2 ?", "2 D dn", "2 M Clear soon Enter", "3 X", "4 f Enter Enter", "4 f Enter M", "6 F", "6 S", "7 k",
		"2 F", "3 w", "8 ... gg", "9 t", "9 t U", "9 n", "9 o",
	} {
		sit(t, degradedCluster, Options{}, func(s *session) {
			s.wait(10 * time.Second)
			s.press(keys)
			frames.add(s, keys)
		})
	}
	frames.compare(t, "views")
}

// hostile would retitle the window, clear the screen and reverse the line.
const hostile = "a\x1b]0;pwned\a\x1b[2J\n\u202e\x9b\xff界\u0085z"

func hostileCluster() *fake {
	f := degradedCluster()
	f.nodes[16].Name, f.nodes[16].Rack, f.nodes[4].Volumes[1].Reason = hostile, hostile, hostile
	f.status.Active, f.status.Problems[0].Message, f.status.SafeMode[0].Message = hostile, hostile, hostile
	f.dirs["/"] = append(f.dirs["/"], entry(9, hostile, 9*tib), entry(10, strings.Repeat("界", 85), 8*tib))
	f.findings[1].Path, f.content, f.group[1].Name = "/"+hostile, hostile, hostile
	f.trash[1].Path, f.trash[1].User, f.trash[1].CommandText, f.snapshots[0].Name, f.guards[1].Path = "/"+hostile, hostile, hostile, hostile, "/"+hostile
	f.leases[0].Path, f.leases[0].User, f.leases[0].Host, f.caps[0].User, f.unseen[0].Name = "/"+hostile, hostile, hostile, hostile, hostile
	for _, rows := range f.load {
		rows[0].Name, rows[0].User, rows[0].Path = hostile+"2", hostile, "/"+hostile
	}
	f.event(0, wire.SeverityCrit, hostile, hostile, hostile)
	return f
}

func TestAnyKeysAtAnySizeDrawOnlyTextThatFits(t *testing.T) {
	keys := strings.Fields("1 2 3 4 5 6 7 8 9 ... n o w L O Q T U Enter Enter Enter Esc Esc End PgDn j k s g a v f t c ? / ] p r y D M R X B P W F S")
	rapid.Check(t, func(r *rapid.T) {
		size := tea.WindowSizeMsg{Width: rapid.IntRange(1, 220).Draw(r, "width"), Height: rapid.IntRange(1, 60).Draw(r, "height")}
		script, ascii := rapid.SliceOfN(rapid.SampledFrom(keys), 10, 30).Draw(r, "keys"), rapid.Bool().Draw(r, "ascii")
		var frames []string
		sit(t, hostileCluster, Options{ASCII: ascii}, func(s *session) {
			s.send(size)
			for _, key := range script {
				s.press(key)
				frames = append(frames, s.app.View())
			}
		})
		for _, frame := range frames {
			if err := checkFits(frame, size, ascii); err != nil {
				r.Fatal(err)
			}
		}
	})
}

func TestEveryListShowsNamesAsText(t *testing.T) {
	for _, size := range []tea.WindowSizeMsg{{Width: leastWidth, Height: leastHeight}, {Width: 80, Height: 24}, {Width: 200, Height: 50}} {
		for _, script := range []string{"2 F", "3 w L", "8 ... g g g g L 1 Enter 1M Enter", "9 t U", "9 t T Enter", "9 n", "9 o Q Enter"} {
			sit(t, hostileCluster, Options{}, func(s *session) {
				s.send(size)
				for key := range strings.FieldsSeq(script) {
					s.press(key)
					if err := checkFits(s.app.View(), size, false); err != nil {
						s.Fatalf("%s: %v", script, err)
					}
				}
				if size.Width > leastWidth {
					s.sees(`a\x1b]0;p`)
				}
			})
		}
	}
}

func checkFits(frame string, size tea.WindowSizeMsg, ascii bool) error {
	rows := strings.Split(frame, "\n")
	for _, row := range rows {
		if len(rows) > size.Height || ansi.StringWidth(row) > size.Width || strings.ContainsFunc(row, func(c rune) bool {
			return !unicode.IsPrint(c) || c == unicode.ReplacementChar || ascii && c > unicode.MaxASCII
		}) {
			return fmt.Errorf("the row %q is unfit, of %d", row, len(rows))
		}
	}
	return nil
}

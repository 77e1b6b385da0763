package mirror

import (
	"context"
	"maps"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"dfsctl/cli/internal/progress"
	"dfsctl/cli/internal/transfer"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

type outcome struct {
	Findings
	done            Counts
	steps, failures int
}

// mirror plans and applies, and is interrupted after stopAfter steps if that is above 0.
func mirror(t *rapid.T, p Planner, source, target *fakeTree, stopAfter int) (o outcome) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var failures atomic.Int64
	failed := func(string, error) { failures.Add(1) }
	var plan Spool
	defer plan.Close()
	p.Source, p.Target, p.Emit, p.SourceFailed, p.TargetFailed = source, target, plan.Add, failed, failed
	p.Rules.Preserve, p.Leftover = true, transfer.IsPart
	o.Findings = p.Plan(ctx, source.entry(top), top, new(target.entry(top)))
	applier := Applier{
		Copier: transfer.Copier{Source: source, Meter: progress.Start(nil, "", text.Size), ReadFailed: failed, WriteFailed: failed},
		Target: target, Listing: target, Vanished: func(string) {}, Spared: func(string) {},
		Done: func(step Step) {
			o.done.Add(step)
			if o.steps++; o.steps == stopAfter {
				stop()
			}
		},
	}
	applier.Apply(ctx, &plan, o.Findings)
	if err := plan.Err(); err != nil {
		t.Fatal(err)
	}
	o.failures = int(failures.Load())
	return o
}

func TestTheTargetBecomesTheSourceAlsoAfterAnInterruption(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source, target, p := drawTree(t), drawTree(t), Planner{Checksum: true, Delete: true}
		mirror(t, p, source, target, rapid.IntRange(0, 12).Draw(t, "stopAfter"))
		if o := mirror(t, p, source, target, 0); o.failures > 0 || o.done != o.Planned || !maps.Equal(source.nodes, target.nodes) {
			t.Fatalf("%+v made %v of %v", o, target.nodes, source.nodes)
		}
		if again := mirror(t, p, source, target, 0); again.steps > 0 {
			t.Fatalf("equal trees took %d steps", again.steps)
		}
	})
}

func TestRenamesGiveTheSameTreeAndHaveTheGuardsOfDeletions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source, target, p := drawTree(t), drawTree(t), Planner{Checksum: true, Delete: true}
		moved := rapid.Bool().Draw(t, "moved") // drawn trees seldom have a rename
		if file := (node{Content: "renamed", Mode: 0o644}); moved {
			source.nodes[top+"/new"], target.nodes[top+"/old"] = file, file
		}
		plain := mirror(t, p, source, &fakeTree{nodes: maps.Clone(target.nodes)}, 0)
		p.Reuse = true
		stopAfter := rapid.IntRange(0, 12).Draw(t, "stopAfter")
		o := mirror(t, p, source, target, stopAfter)
		if o.Planned.Displaced() != plain.Planned.Deleted || o.DeletesMost() != plain.DeletesMost() {
			t.Fatalf("with renames %+v, and without %+v", o, plain)
		}
		if stopAfter == 0 && (o.done.Displaced() != plain.done.Deleted || o.done.Files+o.done.Renamed != plain.done.Files) {
			t.Fatalf("with renames %+v was done, and without %+v", o.done, plain.done)
		}
		if moved && (o.Planned.Renamed == 0 || stopAfter == 0 && o.done.Renamed == 0) {
			t.Fatalf("a moved file was not renamed: %+v", o)
		}
		if stopAfter > 0 {
			o = mirror(t, p, source, target, 0)
		}
		if o.failures > 0 || !maps.Equal(source.nodes, target.nodes) {
			t.Fatalf("%+v made %v of %v", o, target.nodes, source.nodes)
		}
	})
}

func TestAFailedCopyTurnsRenamesIntoCopies(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source, target, file := drawTree(t), drawTree(t), node{Content: "renamed", Mode: 0o644}
		source.broken = top + "/bad"
		source.nodes[source.broken], source.nodes[top+"/new"], target.nodes[top+"/old"] = node{}, file, file
		o := mirror(t, Planner{Delete: true, Reuse: true}, source, target, 0)
		if o.Planned.Renamed == 0 || target.nodes[top+"/old"] != file || target.nodes[top+"/new"] != file {
			t.Fatalf("%+v left %v", o, target.nodes)
		}
	})
}

func TestOnlyWhatDiffersIsCopiedAndMassDeletionsAreSeen(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source, target, checksum := drawTree(t), drawTree(t), rapid.Bool().Draw(t, "checksum")
		var differing, doomed, all int64
		for at, n := range source.nodes {
			old, exists := target.nodes[at]
			same := len(old.Content) == len(n.Content) && old.Time == n.Time
			if checksum {
				same = old.Content == n.Content
			}
			if !n.Dir && (!exists || old.Dir || !same) {
				differing++
			}
		}
		for at, old := range target.nodes {
			if old.Dir {
				continue
			}
			all++
			if n, exists := source.nodes[at]; !exists || n.Dir {
				doomed++
			}
		}
		o := mirror(t, Planner{Checksum: checksum, Delete: true}, source, target, 0)
		if o.done.Files != differing || o.done.Deleted != doomed || o.DeletesMost() != (2*doomed > all) {
			t.Fatalf("got %+v, want %d copied and %d of %d deleted", o, differing, doomed, all)
		}
	})
}

func TestNothingIsDeletedUnaskedOrAfterAFailedListing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source, target, p := drawTree(t), drawTree(t), Planner{Delete: rapid.Bool().Draw(t, "delete")}
		if p.Delete {
			faulty := rapid.SampledFrom([]*fakeTree{source, target}).Draw(t, "faulty")
			if faulty.broken = rapid.SampledFrom(faulty.paths()).Draw(t, "broken"); !faulty.nodes[faulty.broken].Dir {
				faulty.broken = top
			}
		}
		before := maps.Clone(target.nodes)
		if o := mirror(t, p, source, target, 0); p.Delete && (o.failures == 0 || !o.Incomplete) {
			t.Fatalf("the failure went unnoticed: %+v", o)
		}
		for at, old := range before {
			if now, exists := target.nodes[at]; !exists || now.Dir != old.Dir {
				t.Fatalf("%s is gone", at)
			}
		}
	})
}

func TestTheOldNameStaysIfARenamedFileCannotBeCopied(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source, target := drawTree(t), drawTree(t)
		source.broken = top + "/new"
		source.nodes[top+"/new"], target.nodes[top+"/old"] = node{Content: "x"}, node{Content: "x"}
		mirror(t, Planner{Delete: true}, source, target, 0)
		if _, kept := target.nodes[top+"/old"]; !kept {
			t.Fatal("the only copy was deleted")
		}
	})
}

func TestWhatIsInTheWayStaysUntilItsReplacementIsWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source, target := drawTree(t), drawTree(t)
		file, dir, inDir := node{Content: "x"}, node{Dir: true, Mode: 0o755}, top+"/name/in"
		withFile, withDir := source, target
		if source.broken = top + "/name"; rapid.Bool().Draw(t, "the source has the directory") {
			withFile, withDir, source.broken = target, source, inDir
		}
		withFile.nodes[top+"/name"], withDir.nodes[top+"/name"], withDir.nodes[inDir] = file, dir, file
		before := maps.Clone(target.nodes)
		mirror(t, Planner{Delete: true}, source, target, 0)
		for _, at := range []string{top + "/name", inDir} {
			if target.nodes[at] != before[at] {
				t.Fatalf("%s has become %+v", at, target.nodes[at])
			}
		}
		if paths := strings.Join(target.paths(), " "); strings.Contains(paths, ".part") {
			t.Fatalf("something was left aside: %s", paths)
		}
	})
}

func TestAFileThatVanishesHoldsBackOnlyWhatItMayHaveBeen(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source, target, renamed := drawTree(t), drawTree(t), node{Content: "renamed", Time: 7}
		source.gone = top + "/new"
		source.nodes[source.gone] = renamed
		target.nodes[top+"/dir"], target.nodes[top+"/dir/old"], target.nodes[top+"/stale"] = node{Dir: true, Mode: 0o755}, renamed, node{Content: "renamed"}
		o := mirror(t, Planner{Delete: true}, source, target, 0)
		_, kept := target.nodes[top+"/dir/old"]
		if _, stale := target.nodes[top+"/stale"]; !kept || stale || o.failures > 0 {
			t.Fatalf("%+v left %v", o, target.nodes)
		}
	})
}

func TestAMoveShowsInTheTimesOfADirectoryAndItsParent(t *testing.T) {
	at := func(modified, changed wire.Time) *wire.FileStatus {
		return &wire.FileStatus{ModTime: modified, ChangeTime: changed}
	}
	for name, c := range map[string]struct {
		dir, parent *wire.FileStatus
		want        wire.Time
	}{
		"filled":                   {at(5000, 5000), at(5000, 5000), 0},
		"moved":                    {at(1000, 5000), at(5000, 5000), 5000},
		"moved, then chmod":        {at(1000, 9000), at(5000, 5000), 5000},
		"both given times by sync": {at(1000, 5000), at(2000, 5000), 0},
		"at level 1":               {at(1000, 0), at(5000, 0), 0},
	} {
		if got := MovedAt(c.dir, c.parent); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestOnlyAFileThatTheSourceCannotHaveLostIsNewWork(t *testing.T) {
	type status = wire.FileStatus
	at := func(modified, changed wire.Time) status {
		return status{ModTime: modified, ChangeTime: changed, Version: 1}
	}
	for name, c := range map[string]struct {
		file, dir status
		movedAt   wire.Time
		want      bool
	}{
		"written since":                  {at(6000, 6000), at(1000, 5000), 0, true},
		"written at once, by slow clock": {at(4998, 4998), at(1000, 5000), 0, true},
		"written since, then chmod":      {at(6000, 7000), at(1000, 5000), 0, true},
		"written since, at level 1":      {at(6000, 6000), status{ModTime: 1000}, 0, true},
		"fetched, then deleted":          {at(3000, 3000), at(5000, 5000), 0, false},
		"copied, then deleted":           {at(2000, 3000), at(5000, 5000), 0, false},
		"dated in the future":            {at(9000, 3000), at(5000, 5000), 0, false},
		"directory set back":             {at(2000, 3000), at(1000, 5000), 0, false},
		"directory set back at level 1":  {at(2000, 3000), status{ModTime: 1000}, 0, false},
		"the same, then finalized":       {at(2000, 3000), status{ModTime: 1000, ChangeTime: 1000}, 0, false},
		"older tree moved into place":    {at(2000, 3000), at(1000, 1000), 5000, false},
	} {
		if got := isNewerThanDir(&c.file, &c.dir, c.movedAt, 0); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestWhatIsExcludedIsNeitherCopiedNorDeleted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source, target, p := drawTree(t), drawTree(t), Planner{Checksum: true, Delete: true}
		if err := p.Exclude.Add("*.b"); err != nil {
			t.Fatal(err)
		}
		before := maps.Clone(target.nodes)
		o := mirror(t, p, source, target, 0)
		want, blocked := map[string]node{}, false
		for at, n := range source.nodes {
			if !strings.Contains(at, ".b") {
				want[at] = n
			}
		}
		for at, old := range before {
			if !strings.Contains(at, ".b") {
				continue
			}
			if now, kept := target.nodes[at]; !kept || now != old {
				t.Fatalf("%s was changed", at)
			}
			for ; at != top; at = path.Dir(at) {
				if n, inSource := want[at]; !inSource {
					want[at] = before[at]
				} else if n.Dir != before[at].Dir {
					blocked = true
				}
			}
		}
		if blocked != (o.failures > 0) || !blocked && !maps.Equal(target.nodes, want) {
			t.Fatalf("%+v made %v, not %v", o, target.nodes, want)
		}
		if again := mirror(t, p, source, target, 0); again.steps > 0 {
			t.Fatalf("a second run took %d steps", again.steps)
		}
	})
}

func TestPatternsOfExclusion(t *testing.T) {
	for typed, want := range map[string]string{
		"x": "x x/ a/x a/x/", "x/": "x/ a/x/", "/x": "x x/", "./x": "x x/", "*/x": "a/x a/x/", "/a/x/": "a/x/", "{y,a/x}": "a/x a/x/",
		"": "refused", "/": "refused", ".": "refused", "../x": "refused", "**/x": "refused", "[x": "refused",
	} {
		var e Exclusions
		var got []string
		if e.Add(typed) != nil {
			got = append(got, "refused")
		}
		for _, entry := range []string{"x", "x/", "a/x", "a/x/", "ax"} {
			if e.match(strings.CutSuffix(entry, "/")) {
				got = append(got, entry)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %q, want %q", typed, got, want)
		}
	}
}

func TestAMountedDiskIsNotEmptiedAroundWhatIsExcluded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const disk = top + "/disk"
		source, target, p := drawTree(t), drawTree(t), Planner{Delete: true, Mounted: func(dir string) bool { return dir == disk }}
		if err := p.Exclude.Add("lost+found"); err != nil {
			t.Fatal(err)
		}
		target.nodes[disk], target.nodes[disk+"/lost+found"], target.nodes[disk+"/data"] = node{Dir: true, Mode: 0o755}, node{Dir: true}, node{}
		o := mirror(t, p, source, target, 0)
		if _, kept := target.nodes[disk+"/data"]; !kept || o.failures != 1 {
			t.Fatalf("%+v left %v", o, target.nodes)
		}
	})
}

func TestWhatAnotherUserMayHaveWrittenIsNotLentRights(t *testing.T) {
	capable := transfer.Extras{Xattrs: wire.Xattrs{{Name: "security.capability", Value: []byte{1}}}}
	file := func(owner string, mode wire.Mode, extras transfer.Extras) side {
		return side{exists: true, Entry: transfer.Entry{FileStatus: wire.FileStatus{Owner: owner, Group: "disk", Mode: mode}, Extras: extras}}
	}
	none, anyone := transfer.Extras{}, func(string) bool { return true }
	for name, c := range map[string]struct {
		source, target side
		copied         bool
	}{
		"setuid for another owner":   {file("root", 0o4755, none), file("ann", 0o755, none), true},
		"setuid for its owner":       {file("ann", 0o4755, none), file("ann", 0o755, none), false},
		"setgid that a write took":   {file("ann", 0o2755, none), file("ann", 0o755, none), true},
		"setgid that it has":         {file("ann", 0o2755, none), file("ann", 0o2755, none), false},
		"a capability":               {file("ann", 0o755, capable), file("ann", 0o755, none), true},
		"a capability that it has":   {file("ann", 0o755, capable), file("ann", 0o755, capable), false},
		"a capability for one's own": {file("root", 0o755, capable), file("root", 0o755, none), false},
	} {
		rules := transfer.Rules{Preserve: true, Owners: true, MayGiveOwner: anyone, MayGiveGroup: anyone, Self: "root"}
		p := planning{Planner: &Planner{Rules: rules, Emit: func(Step) {}}}
		if got := p.decideFile(&pair{source: c.source, target: c.target, sameContent: true}); got != c.copied {
			t.Errorf("%s: copied is %v", name, got)
		}
	}
}

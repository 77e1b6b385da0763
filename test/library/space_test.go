package library

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func (u user) diff(from, to string) []client.Difference {
	u.t.Helper()
	differences, err := u.Diff(u.ctx, from, to)
	check(u.t, err)
	return differences
}

// churn makes a random change below top, which may well fail.
func (u user) churn(rng *rand.Rand, top string, snapshots int) {
	somePath := func() string {
		path := top + []string{"/tree", "/tree", "/tree", "/outside"}[rng.IntN(4)]
		for range 1 + rng.IntN(3) {
			path += "/" + string(rune('a'+rng.IntN(3)))
		}
		return path
	}
	switch rng.IntN(12) {
	case 0, 1, 2:
		_, _ = u.Put(u.ctx, somePath(), strings.NewReader("xx"[:rng.IntN(3)]), client.CreateOptions{Overwrite: true})
	case 3:
		_ = u.MkdirAll(u.ctx, somePath(), 0o755)
	case 4, 5, 6, 7, 8:
		_ = u.Rename(u.ctx, somePath(), somePath(), client.RenameOptions{})
	case 9:
		_, _ = u.Delete(u.ctx, somePath(), client.DeleteOptions{Recursive: true, SkipTrash: rng.IntN(2) == 0})
	case 10:
		_ = u.RestoreTrash(u.ctx, somePath(), client.RestoreOptions{})
	case 11:
		if plan, err := u.PlanSnapshotRestore(u.ctx, top+"/tree", fmt.Sprint(rng.IntN(4*snapshots+1))); err == nil {
			_ = u.RestoreSnapshot(u.ctx, plan, func(client.SnapshotChange) {})
		}
	}
}

// The snapshots of a directory above have the same states of the tree, and those are compared by listing both.
func TestADiffOfTheChangesEqualsADiffOfTheTrees(t *testing.T) {
	_, u := start(t, cluster.Options{})
	const seeds, snapshots = 12, 4
	kinds := map[client.DiffKind]bool{}
	for seed := range uint64(seeds) {
		rng, top := rand.New(rand.NewPCG(seed, 0)), fmt.Sprint("/", seed)
		check(t, u.MkdirAll(u.ctx, top+"/tree", 0o755))
		states := [][2]string{{top + "/tree", top + "/tree"}}
		for i := range snapshots + 1 {
			for range 40 {
				u.churn(rng, top, i)
			}
			if name := fmt.Sprint(i); i < snapshots {
				check(t, u.CreateSnapshot(u.ctx, top, name))
				check(t, u.CreateSnapshot(u.ctx, top+"/tree", name))
				states = append(states, [2]string{top + "/tree/.snapshot/" + name, top + "/.snapshot/" + name + "/tree"})
			}
		}
		check(t, u.DeleteSnapshot(u.ctx, top+"/tree", "1"))
		states = slices.Delete(states, 2, 3)
		for _, from := range states {
			for _, to := range states {
				got, want := u.diff(from[0], to[0]), u.diff(from[1], to[1])
				if !slices.Equal(got, want) {
					t.Fatalf("from %s to %s:\n got %v\nwant %v", from[0], to[0], got, want)
				}
				for _, d := range got {
					kinds[d.Kind] = true
				}
			}
		}
	}
	if len(kinds) != 4 {
		t.Fatalf("the seeds made only %v", kinds)
	}
}

func TestADiffMakesNoCallForWhatHasNotChanged(t *testing.T) {
	atEachLevel(t, func(t *testing.T, level wire.Level) {
		c, u := start(t, cluster.Options{Level: level})
		const dirs = 150
		for i := range dirs {
			u.put(fmt.Sprint("/d/", []string{"same", "moved", "deleted"}[i%3], "/", i, "/f"), nil)
		}
		check(t, u.CreateSnapshot(u.ctx, "/d", "s"))
		check(t, u.Mkdir(u.ctx, "/d/new", 0o755))
		check(t, u.Rename(u.ctx, "/d/moved", "/d/new/moved", client.RenameOptions{}))
		_, err := u.Delete(u.ctx, "/d/deleted", client.DeleteOptions{Recursive: true})
		check(t, err)
		before := c.Status().Calls
		got, want := u.diff("/d/.snapshot/s", "/d"), []client.Difference{
			{Kind: client.Modified, Path: ".", Dir: true},
			{Kind: client.Deleted, Path: "deleted", Dir: true},
			{Kind: client.Renamed, Path: "moved", To: "new/moved", Dir: true},
			{Kind: client.Created, Path: "new", Dir: true},
		}
		if calls := c.Status().Calls - before; !slices.Equal(got, want) || level > wire.Level1 && calls > dirs/6 {
			t.Fatalf("%d calls found %v", calls, got)
		}
	})
}

func TestADiffOfManyChangesComesInPagesAndNamesNothingInAClosedDirectory(t *testing.T) {
	c, u := start(t, cluster.Options{})
	const files = 1100
	for i := range files {
		u.put(fmt.Sprint("/d/", i%2, "/", i), nil)
	}
	check(t, u.Mkdir(u.ctx, "/d/closed", 0o700))
	u.put("/d/closed/secret", nil)
	check(t, u.CreateSnapshot(u.ctx, "/d", "s"))
	for i := range files {
		check(t, u.Rename(u.ctx, fmt.Sprint("/d/", i%2, "/", i), fmt.Sprint("/d/", 1-i%2, "/", i), client.RenameOptions{}))
	}
	ann := newUser(t, c, as(person(c, "ann")))
	got := ann.diff("/d/.snapshot/s", "/d")
	if renamed := slices.DeleteFunc(slices.Clone(got), func(d client.Difference) bool { return d.Kind != client.Renamed }); len(renamed) != files || len(got) != files+2 {
		t.Fatalf("%d of %d differences are renames", len(renamed), len(got))
	}
	u.putWith("/d/closed/secret", random(1), client.CreateOptions{Overwrite: true})
	got, err := ann.Diff(u.ctx, "/d/.snapshot/s", "/d")
	if wantError(t, err, wire.Denied); len(got) > 0 || strings.Contains(err.Error(), "secret") {
		t.Fatalf("the refusal tells of %v: %v", got, err)
	}
}

func (u user) snapshotCount(dir string) (count int) {
	u.t.Helper()
	for _, err := range u.Snapshots(u.ctx, dir) {
		check(u.t, err)
		count++
	}
	return count
}

func (u user) schedule(dir string) (found wire.Schedule) {
	u.t.Helper()
	for s, err := range u.Schedules(u.ctx, dir) {
		check(u.t, err)
		found = s
	}
	return found
}

func TestAScheduleGoesOnAfterAFailoverAndARename(t *testing.T) {
	c, u := start(t, cluster.Options{Standbys: 1, JournalNodes: 1})
	u.put("/d/f", nil)
	check(t, u.SetSchedule(u.ctx, "/d", time.Second, 2))
	check(t, u.Rename(u.ctx, "/d", "/e", client.RenameOptions{}))
	c.AwaitMembers()
	c.Active().Kill()
	last := u.schedule("/e").Last
	c.Await("two more snapshots", func() bool { return u.schedule("/e").Last > last+1500 })
	if count := u.snapshotCount("/e"); count != 2 {
		t.Fatalf("there are %d snapshots", count)
	}
}

func TestAWrongDateMakesAScheduleTakeAtMostOneSnapshot(t *testing.T) {
	c, u := start(t, cluster.Options{})
	u.put("/daily/f", nil)
	u.put("/beat/f", nil)
	check(t, u.SetSchedule(u.ctx, "/daily", 24*time.Hour, 5))
	check(t, u.SetSchedule(u.ctx, "/beat", time.Second, 1000))
	expect := func(want int) {
		t.Helper()
		beats := u.snapshotCount("/beat")
		c.Await("the scheduler to run", func() bool { return u.snapshotCount("/beat") >= beats+2 })
		if got := u.snapshotCount("/daily"); got != want {
			t.Fatalf("there are %d snapshots, want %d", got, want)
		}
	}
	const month = 30 * 24 * time.Hour
	expect(1)
	c.NameNode.JumpClock(month)
	expect(1)
	c.NameNode.Restart()
	c.AwaitReady()
	expect(2)
	c.NameNode.JumpClock(-month)
	c.NameNode.Restart()
	c.AwaitReady()
	expect(2)
	if next := time.Until(u.schedule("/daily").Next.Std()); next < 23*time.Hour || next > 24*time.Hour {
		t.Fatalf("the next snapshot is due in %v", next)
	}
}

func TestAnUndoKnowsOfWhatExpiredEarly(t *testing.T) {
	c, u := start(t, cluster.Options{})
	u.put("/q/other", random(1))
	check(t, u.SetGuard(u.ctx, wire.SetGuardRequest{Path: "/q", Space: new(int64(3 * 250))}))
	job := newUser(t, c, func(config *client.Config) { config.Command = "a job" })
	for range 10 {
		job.putWith("/q/f", random(100), client.CreateOptions{Overwrite: true})
	}
	command, err := u.LastCommand(u.ctx)
	check(t, err)
	if plan, err := u.PlanUndo(u.ctx, command); err != nil || len(plan.Steps) != 2 || plan.Expired != 7 {
		t.Fatalf("the plan is %+v, %v", plan, err)
	}
}

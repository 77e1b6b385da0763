package tui

import (
	"context"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

func each[T any](f *fake, get func() []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		items, err := answer(f, get)
		for _, item := range items {
			if !yield(item, err) {
				return
			}
		}
	}
}

// furnish gives a healthy cluster trash, a snapshot and a quota.
func (f *fake) furnish() {
	deleted := func(id wire.TrashID, name string, bytes int64) wire.TrashItem {
		return wire.TrashItem{ID: id, Path: name, User: "bob", Bytes: bytes, Deleted: ago(3 * time.Hour), Expires: ago(-21 * time.Hour), CommandText: "rm " + name}
	}
	f.trash = []wire.TrashItem{deleted(5, "/logs/web.log", 100*gib), deleted(7, "/old*", 500*gib)}
	f.trash[0].Replaced, f.trash[1].Dir = true, true
	f.snapshots = []wire.Snapshot{{ID: 9, Dir: "/data", Name: "monday", Created: ago(50 * time.Hour), Unique: 600 * gib}}
	f.guards = []wire.GuardedDirectory{
		{Path: "/data", Quota: wire.Quota{Names: 1000}, Used: wire.Quota{Names: 3, Space: 4200 * gib}},
		{Path: "/logs", Quota: wire.Quota{Space: 1250 * gib}, Used: wire.Quota{Names: 2, Space: 1200 * gib}, Trash: 300 * gib},
	}
}

// addHeld adds to the summary of a tree what is not live.
func (f *fake) addHeld(tree *wire.Summary, dir string) {
	for _, item := range f.trash {
		if strings.HasPrefix(item.Path, dir) {
			tree.Trash += 3 * item.Bytes
		}
	}
	for _, s := range f.snapshots {
		if strings.HasPrefix(s.Dir, dir) {
			tree.Kept += s.Unique
		}
	}
	if i := slices.IndexFunc(f.guards, func(g wire.GuardedDirectory) bool { return g.Path == dir }); i >= 0 {
		tree.Quota = f.guards[i].Quota
	}
}

func (f *fake) SpaceUse(context.Context) (wire.SpaceUse, error) {
	return answer(f, func() wire.SpaceUse {
		used := f.status.Space.Used
		return wire.SpaceUse{Space: f.status.Space, Live: used / 10 * 7, Trash: used / 5, Kept: used / 10}
	})
}

func (f *fake) Guards(context.Context) iter.Seq2[wire.GuardedDirectory, error] {
	return each(f, func() []wire.GuardedDirectory { return f.guards })
}

func (f *fake) SetGuard(_ context.Context, r wire.SetGuardRequest) error {
	if r.Names != nil {
		return f.change("names quota", r.Path, *r.Names)
	}
	return f.change("space quota", r.Path, *r.Space)
}

func (f *fake) Snapshots(ctx context.Context, dir string) iter.Seq2[wire.Snapshot, error] {
	return f.SizedSnapshots(ctx, dir)
}

func (f *fake) SizedSnapshots(context.Context, string) iter.Seq2[wire.Snapshot, error] {
	return each(f, func() []wire.Snapshot { return f.snapshots })
}

func (f *fake) TrashAround(_ context.Context, dir string) ([]wire.TrashItem, error) {
	return answer(f, func() []wire.TrashItem {
		return slices.DeleteFunc(slices.Clone(f.trash), func(item wire.TrashItem) bool { return !strings.HasPrefix(item.Path, dir) })
	})
}

func (f *fake) PlanRestore(_ context.Context, r client.RestorePath) (client.RestorePlan, error) {
	return client.RestorePlan{Steps: []client.RestoreStep{{Item: r.ID, Path: r.Path, To: r.To}}}, nil
}

func (f *fake) PreviewRestore(ctx context.Context, plan client.RestorePlan, report func(client.Restored)) error {
	result := client.Restored{RestoreStep: plan.Steps[0]}
	if _, err := f.Lstat(ctx, result.To); err == nil {
		result.Err = wire.Exists
	}
	report(result)
	return nil
}

func (f *fake) Restore(_ context.Context, plan client.RestorePlan, report func(client.Restored)) error {
	step := plan.Steps[0]
	report(client.Restored{RestoreStep: step, Err: f.change("restore", step.Item, step.Path, step.To)})
	return nil
}

func TestSpaceAccountsForWhatNoEntryHolds(t *testing.T) {
	sit(t, healthy, Options{Screen: Space}, func(s *session) {
		s.matches(`4.1 TiB .* data/ +3.5 TiB +0 B +600 GiB`, `1.5 TiB .* \(deleted here\) +1.5 TiB +0 B`, `logs/ +1.2 TiB +300 GiB +0 B +96%`)
		s.press("/logs Enter Enter")
		s.sees("96% of its quota of 1.2 TiB")
		s.press("/. Enter End Enter")
		s.sees("Trash of /logs", "/logs/web.log  (old version)")
		s.lacks("/old*")
	})
}

func TestSpaceDoesNotGuessWhatItMayNotCount(t *testing.T) {
	sit(t, healthy, Options{}, func(s *session) {
		s.alter(func(f *fake) { f.private = "/logs" })
		s.press("9")
		s.matches(`logs/ +\(Permis.* - +- +-`, `\(deleted here\) +- +-`)
	})
}

func TestARestoreOverwritesNothingAndSaysWhatFailed(t *testing.T) {
	sit(t, healthy, Options{Screen: Space}, func(s *session) {
		s.press("t j U")
		s.sees("/logs/web.log exists; move it away, or press T")
		s.press("y Esc")
		s.changed()
		s.alter(func(f *fake) { f.refusal = wire.Denied })
		s.press("k U y")
		s.sees("Not done: Permission denied")
		s.alter(func(f *fake) { f.refusal, f.trash = nil, f.trash[:1] })
		s.press("U y")
		s.sees("Restored /old*.", "in 1 item")
	})
}

func TestQuotasAreListedFullestFirst(t *testing.T) {
	sit(t, healthy, Options{Screen: Space}, func(s *session) {
		s.press("o")
		s.matches(`(?s)> /logs .* 96% of 1.2 TiB.*/data .* 0% of 1,000`)
		s.press("Q Clear 1T Enter")
		s.sees("Limit /logs to 1.0 TiB?", "That leaves it no room")
	})
}

func TestNoChangeIsOfferedInASnapshot(t *testing.T) {
	for name, want := range map[string]bool{"/data/part": true, "/data/.snapshot/monday/part": false} {
		keys := new(filesScreen).entryKeys(name, &wire.FileStatus{Open: true})
		if got := slices.ContainsFunc(keys, binding.changes); got != want {
			t.Errorf("%s: a change is offered: %v", name, got)
		}
	}
}

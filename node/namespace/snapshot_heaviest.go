package namespace

import (
	"cmp"
	"slices"

	"dfsctl/wire"
)

// HeaviestSnapshots returns some of the snapshots that keep space: first those whose removal frees most, and
// then, because what several share counts for none of them, the oldest of the directories that keep most.
func (v *View) HeaviestSnapshots(most int) (heaviest []wire.Snapshot) {
	type weighed struct {
		snapshot
		unique, kept int64
	}
	var all []weighed
	for id, root := range v.snapshots.after(0) {
		if kept := v.weight(&inode{id: root, kind: wire.KindDirectory}).kept; kept > 0 {
			s := v.snapshots.latest(root, id)
			unique, _ := v.unique(s)
			all = append(all, weighed{s, unique, kept})
		}
	}
	slices.SortStableFunc(all, func(a, b weighed) int { return cmp.Or(cmp.Compare(b.unique, a.unique), cmp.Compare(b.kept, a.kept)) })
	var unshared int64
	tree, _ := v.Totals()
	for _, s := range all[:min(len(all), most)] {
		if unshared >= tree.Kept {
			break
		}
		if dir, found := v.ListablePath(&wire.Identity{Role: wire.RoleAdmin}, s.Root); found {
			heaviest = append(heaviest, wire.Snapshot{ID: s.ID, Dir: dir, Name: s.Name, Created: s.Created, Scheduled: s.Scheduled, Unique: s.unique})
		}
		unshared += s.unique
	}
	return heaviest
}

package namespace

import (
	"iter"
	"maps"
	"slices"

	"dfsctl/wire"
)

// maxGuideSteps bounds the work that each page spends on a guide. A snapshot with more changes is scanned whole.
const maxGuideSteps = 1 << 15

// keptScan narrows a scan of a snapshot to where blocks can be that only snapshots hold, and that
// the caller has not met in an earlier snapshot.
type keptScan struct {
	view *View
	// earlier, if set, is the snapshot that the caller has checked. fresh has the directories that it did not meet there.
	earlier *View
	fresh   map[wire.FileID]bool
	// guide, if set, has the names to visit in each directory that is not fresh.
	guide map[wire.FileID][]string
}

// newKeptScan is for a scan from top in the snapshot that v sees.
func (v *View) newKeptScan(top wire.FileID, since wire.TxID) *keptScan {
	k := &keptScan{view: v, fresh: map[wire.FileID]bool{}}
	if s := v.snapshots.latest(top, since); top == v.at.Root && since != 0 && s.ID == since && since < v.at.ID {
		k.earlier, _ = v.in(s)
		k.guide = v.guideTo(since, v.at.ID)
	} else { // an entry that has not changed since is live, and so are its blocks
		k.guide = v.guideTo(v.at.ID, ^wire.TxID(0))
	}
	return k
}

// guideTo returns the ways to the entries with versions from first up to end, or nil if there are too
// many. It follows every place that a directory has had, and the scan finds out which is the snapshot's.
func (v *View) guideTo(first, end wire.TxID) map[wire.FileID][]string {
	root, steps := v.at.Root, 0
	names := map[wire.FileID][]string{root: nil}
	var unplaced []wire.FileID
	add := func(dir wire.FileID, name string) {
		if _, known := names[dir]; !known && dir >= firstFileID {
			unplaced = append(unplaced, dir)
		}
		names[dir] = append(names[dir], name)
	}
	for id, key := range v.pastIndex.from(root, first) {
		if steps++; id >= end || steps > maxGuideSteps {
			break
		}
		if at := parsePastKey(key); !isDeparture(key) && at.parent != 0 {
			add(at.parent, at.name)
		}
	}
	for i := 0; i < len(unplaced) && steps <= maxGuideSteps; i++ {
		if d, found := v.directory(unplaced[i]); found {
			add(d.parent, string(d.name))
			steps++
		}
		for parent, name := range v.pastIndex.placesOf(root, unplaced[i]) {
			add(parent, string(name))
			steps++
		}
	}
	if steps > maxGuideSteps {
		return nil
	}
	for dir := range maps.Keys(names) {
		slices.Sort(names[dir])
		names[dir] = slices.Compact(names[dir])
	}
	return names
}

func (k *keptScan) childrenFrom(dir wire.FileID, first string) iter.Seq2[[]byte, *inode] {
	if k.guide == nil || k.fresh[dir] {
		return k.view.childrenFrom(dir, first)
	}
	return func(yield func([]byte, *inode) bool) {
		i, _ := slices.BinarySearch(k.guide[dir], first)
		for _, name := range k.guide[dir][i:] {
			if e, found := k.view.child(dir, name); found && !yield([]byte(name), &e.inode) {
				return
			}
		}
	}
}

// meet notes an entry that the scan has reached. Of a file it returns how many bytes at the start have been checked.
func (k *keptScan) meet(user *wire.Identity, e *entry) (checked int64) {
	if k == nil || k.earlier == nil {
		return 0
	}
	var before entry
	if !k.fresh[e.parent] {
		before, _ = k.earlier.child(e.parent, e.name)
	}
	if !e.isDir() {
		return k.view.commonStart(&before.inode, &e.inode)
	}
	if before.id != e.id || !k.earlier.permits(user, &before, read|search) {
		k.fresh[e.id] = true
	}
	return 0
}

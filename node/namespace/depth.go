package namespace

import (
	"bytes"
	"math"
	"slices"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// A move must keep every path within the limit of depth, and must not take as long as the tree is
// large. So the heights table counts each directory's subdirectories by their height: the number of
// levels of directories below them. It is derived from the directories, and is not stored.

// heightKey sorts the tallest first.
func heightKey(dir wire.FileID, height int) []byte {
	return table.AppendNumber(table.AppendNumber(make([]byte, 0, 2*table.MaxNumberBytes), dir), uint64(math.MaxUint32-height))
}

func (ns *Namespace) height(dir wire.FileID) int {
	prefix := numberKey(dir)
	for key := range ns.heights.From(prefix) {
		if rest, found := bytes.CutPrefix(key, prefix); found {
			inverted, _ := table.CutNumber[uint64](rest)
			return math.MaxUint32 - int(inverted) + 1
		}
		break
	}
	return 0
}

// unsettledHeight is a directory whose subdirectories have changed, and the height that its parent has it at.
type unsettledHeight struct {
	dir     wire.FileID
	counted int
}

// countSubdirectory notes that dir has gained or lost a subdirectory of a height, for settleHeights.
func (ns *Namespace) countSubdirectory(dir wire.FileID, height int, change int64) {
	if dir < firstFileID { // it is never moved
		return
	}
	if !slices.ContainsFunc(ns.unsettled, func(u unsettledHeight) bool { return u.dir == dir }) {
		ns.unsettled = append(ns.unsettled, unsettledHeight{dir, ns.height(dir)})
	}
	addToCount(&ns.heights, heightKey(dir, height), change)
}

func (ns *Namespace) settleHeights() {
	for len(ns.unsettled) > 0 {
		u := ns.unsettled[len(ns.unsettled)-1]
		ns.unsettled = ns.unsettled[:len(ns.unsettled)-1]
		if height := ns.height(u.dir); height != u.counted {
			d, _ := ns.directory(u.dir)
			ns.countSubdirectory(d.parent, u.counted, -1)
			ns.countSubdirectory(d.parent, height, +1)
		}
	}
}

// deriveHeights goes up from the directories that have no subdirectory.
func (ns *Namespace) deriveHeights() {
	type inner struct{ waiting, height int }
	inners := map[wire.FileID]inner{}
	for _, row := range ns.directories.From(nil) {
		parent := parentOf(row)
		inners[parent] = inner{waiting: inners[parent].waiting + 1}
	}
	for key, row := range ns.directories.From(nil) {
		id, _ := table.CutNumber[wire.FileID](key)
		if _, isInner := inners[id]; isInner {
			continue
		}
		for parent, height := parentOf(row), 0; parent >= firstFileID; {
			addToCount(&ns.heights, heightKey(parent, height), +1)
			above := inner{inners[parent].waiting - 1, max(inners[parent].height, height+1)}
			if inners[parent] = above; above.waiting != 0 {
				break
			}
			d, _ := ns.directory(parent)
			parent, height = d.parent, above.height
		}
	}
}

// requireDepth refuses to put a directory where a path in it could pass the limit, unless it comes
// from a place that is no higher. It takes the deepest directory to hold a file if any does.
func (t *txn) requireDepth(to *place, path string, dir *inode, from string) error {
	if !t.rules().boundedDepth || depthOf(to.path) <= depthOf(from) {
		return nil
	}
	depth := depthOf(to.path) + t.height(dir.id) + int(min(t.weight(dir).files, 1))
	if depth > wire.MaxPathDepth {
		return wire.Invalid.Errorf("paths in it would have up to %d levels; the limit is %d", depth, wire.MaxPathDepth).At(path)
	}
	return nil
}

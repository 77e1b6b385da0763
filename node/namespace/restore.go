package namespace

import (
	"iter"
	"math"
	"slices"

	"dfsctl/wire"
)

// Restored follows the last edit that a backup holds. Those that came after it are lost.
var Restored = define("restored", func(t *txn, _ *wire.Empty) error {
	t.SafeMode.Rollback = nil
	t.startEpoch()
	return nil
})

// DropTails gives up what lost edits appended to the blocks up to one.
var DropTails = define("drop_tails", func(t *txn, r *DropTailsRequest) error {
	t.TailsFrom = max(t.TailsFrom, r.Last+1)
	return nil
}).since(wire.Level2)

// DropTailsRequest names the last of the blocks.
type DropTailsRequest struct {
	Last wire.BlockID `msgpack:"last"`
}

// MayHaveTail reports whether what a replica has beyond a block's length is worth keeping, because lost edits may have committed it.
func (ns *Namespace) MayHaveTail(id wire.BlockID) bool { return ns.Inherited(id) && id >= ns.TailsFrom }

// disownUnfinished keeps the blocks of pins, stages, multipart uploads and anchored directories from becoming
// garbage when those end, since the lost edits may have finished the work. It leaves the disowned unsorted.
func (t *txn) disownUnfinished() {
	var ids []wire.BlockID
	collect := func(file *inode) {
		for _, x := range t.extentsFrom(file, 0) {
			ids = append(ids, x.block)
		}
	}
	pins := t.someChildren(pinsID, math.MaxInt)
	for i := range pins {
		collect(&pins[i].inode)
	}
	var codings []wire.Coding
	for _, id := range ids {
		if c, coded := t.Coding(id); coded {
			codings = append(codings, c)
		}
	}
	for _, pinned := range pins {
		t.erase(&pinned)
		t.release(&pinned.inode, byFile)
	}
	for _, c := range codings {
		if _, held := t.Block(c.Block.ID); !held {
			t.decideFragments(c.IDs(), Foreign)
		}
	}
	ids = slices.DeleteFunc(ids, func(id wire.BlockID) bool { _, held := t.Block(id); return held })
	trees := []wire.FileID{stagesID, multipartsID}
	for _, lease := range t.leases {
		if lease.Anchor != nil {
			trees = append(trees, lease.Anchor.Dir)
		}
	}
	for _, top := range trees {
		t.traverse(top, nil, func(_ []string, e *entry, _ bool) (enter, more bool) {
			collect(&e.inode)
			return true, true
		})
	}
	slices.Sort(ids)
	for _, id := range slices.DeleteFunc(slices.Compact(ids), func(id wire.BlockID) bool { return !t.history.issued(id) }) {
		t.history.disown(id)
	}
}

// Walked is a file or directory that a walk has reached.
type Walked struct {
	Path   string
	Status wire.FileStatus
	// Blocks have the lengths that the file holds of them.
	Blocks []wire.Block
	Quota  wire.Quota
}

// Walk yields the whole tree in name order, without regard to permissions.
func (v *View) Walk() iter.Seq[Walked] {
	return func(yield func(Walked) bool) {
		root := v.root()
		if !yield(v.walked("/", "", &root.inode)) {
			return
		}
		v.traverse(rootID, nil, func(names []string, e *entry, _ bool) (enter, more bool) {
			return true, yield(v.walked(joinBelow("/", names, e.name), e.name, &e.inode))
		})
	}
}

func (v *View) walked(path, name string, n *inode) Walked {
	walked := Walked{Path: path, Status: wire.FileStatus{Name: name}, Quota: v.guard(n.id).Quota}
	v.describe(n, &walked.Status)
	for _, x := range v.extentsFrom(n, 0) {
		block, _ := v.Block(x.block)
		walked.Blocks = append(walked.Blocks, wire.Block{ID: x.block, Stamp: block.Stamp, Length: x.length})
	}
	return walked
}

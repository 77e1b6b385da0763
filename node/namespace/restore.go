package namespace

import (
	"iter"

	"dfsctl/wire"
)

// Restored follows the last edit that a backup holds. Those that came after it are lost.
var Restored = define("restored", func(t *txn, _ *wire.Empty) error {
	t.SafeMode.Rollback = nil
	t.startEpoch()
	return nil
})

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
		v.walkFrom("/", "", &root.inode, yield)
	}
}

func (v *View) walkFrom(path, name string, node *inode, yield func(Walked) bool) bool {
	walked := Walked{Path: path, Status: wire.FileStatus{Name: name}}
	v.describe(node, &walked.Status)
	if !node.isDir() {
		for _, x := range v.extentsFrom(node, 0) {
			block, _ := v.Block(x.block)
			walked.Blocks = append(walked.Blocks, wire.Block{ID: x.block, Stamp: block.Stamp, Length: x.length})
		}
		return yield(walked)
	}
	if walked.Quota = v.guard(node.id).Quota; !yield(walked) {
		return false
	}
	for name, child := range v.children(node.id, "") {
		if !v.walkFrom(wire.JoinPath(path, string(name)), string(name), child, yield) {
			return false
		}
	}
	return true
}

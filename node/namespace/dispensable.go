package namespace

import "dfsctl/wire"

// Dispensable returns the blocks that no file in the tree and no snapshot holds: those of the trash, of
// what waits to be freed, and of unfinished work. It may walk the whole tree, so give it a frozen view.
func (v *View) Dispensable() map[wire.BlockID]bool {
	return v.DispensableAmong(func(wire.BlockID) bool { return true })
}

// DispensableAmong is Dispensable for the blocks that are wanted.
func (v *View) DispensableAmong(wanted func(wire.BlockID) bool) map[wire.BlockID]bool {
	ids := map[wire.BlockID]bool{}
	eachBlock := func(top wire.FileID, visit func(wire.BlockID) (more bool)) {
		v.traverse(top, nil, func(_ []string, e *entry, _ bool) (enter, more bool) {
			for _, x := range v.extentsFrom(&e.inode, 0) {
				if !visit(x.block) {
					return false, false
				}
			}
			return true, true
		})
	}
	for _, top := range []wire.FileID{trashID, pendingDeletionID, uploadsID, pinsID, stagesID, replacedID, multipartsID} {
		eachBlock(top, func(id wire.BlockID) bool {
			if !wanted(id) {
				return true
			}
			if block, held := v.Block(id); held && block.holders[bySnapshot] == 0 {
				ids[id] = true
			}
			return true
		})
	}
	eachBlock(rootID, func(id wire.BlockID) bool { // a live file may share them
		delete(ids, id)
		return len(ids) > 0
	})
	return ids
}

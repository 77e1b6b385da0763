package namespace

import (
	"reflect"

	"dfsctl/wire"
)

// Rewrite replaces some blocks of an open file.
var Rewrite = define("rewrite", (*txn).rewrite).since(wire.Level2)

// splice is what a rewrite makes of a file's blocks from the offset start on.
type splice struct {
	start, size int64
	steps       []spliceStep
	coded       codedPart
}

// spliceStep is a new block or, if that is nil, the first bytes of the old one with that index after the start.
type spliceStep struct {
	piece  *wire.StoredBlock
	old    int
	length int64
}

func (t *txn) rewrite(r *wire.RewriteRequest) error {
	lease, file, err := t.held(t.session.ID, r.File)
	if err != nil {
		return err
	}
	if lease.Upload != nil || lease.Before != nil {
		return wire.Invalid.Errorf("an upload or an atomic append cannot be rewritten")
	}
	if err := firstError(r.If.Check(file.id, file.version, ""), t.checkWriterAttributes(&file.inode, r.Attributes)); err != nil {
		return err
	}
	changed := r.Keep != file.size || len(r.Pieces) > 0
	var plan splice
	if changed {
		if plan, err = t.planSplice(lease, &file.inode, r); err != nil {
			return err
		}
		after := inode{size: plan.size, replication: file.replication, coded: plan.coded}
		if err := t.requireRoom("", charge{file.parent, totals{stored: after.stored() - file.stored()}}); err != nil {
			return err
		}
		// As for a create that overwrites, or else a file could fill the trash without ever growing.
		if r.Trash != nil && len(r.Pieces) > 0 {
			if err := t.requireTrashRoom("", t.chargesOnQuotas(charge{dir: file.parent})); err != nil {
				return err
			}
		}
	}
	t.preserve(&file) // while its list of blocks is whole
	if changed {
		t.closeLastBlock(&file.inode)
		t.applySplice(&file, plan, t.trashContent(&file, r.Trash))
		lease.Stamps = nil
		t.noteSplice(&file.inode)
		t.noteWrite(&file.inode)
		file.mtime = t.now
	}
	t.changeAttributes(&file.inode, &r.Attributes)
	if r.Close {
		t.endLease(&file.inode)
	}
	t.store(file)
	file, _ = t.child(file.parent, file.name)
	file.name = "" // it may have been moved to where the writer cannot look
	t.Status = new(t.status(&file))
	return nil
}

// checkWriterAttributes refuses what the holder of a file's lease may not give it.
func (t *txn) checkWriterAttributes(file *inode, a wire.Attributes) error {
	if (a.Mode != nil || a.Owner != "" || a.Group != "") && !t.owns(t.user, file) {
		return t.notOwner(file, "")
	}
	others := a
	if others.Owner, others.Group, others.Mode, others.ModTime, others.AccessTime = "", "", nil, nil, nil; !reflect.ValueOf(others).IsZero() {
		return wire.Invalid.Errorf("a rewrite sets only the owner, the group, the mode and the times")
	}
	return t.checkAttributes(&a, wire.KindFile, file.group, "")
}

func (t *txn) planSplice(lease *Lease, file *inode, r *wire.RewriteRequest) (plan splice, err error) {
	if r.Keep < 0 || r.Keep > file.size || len(r.Pieces) > wire.MaxPieces {
		return plan, wire.Invalid.Errorf("a rewrite of this file keeps up to %d bytes, and has up to %d pieces", file.size, wire.MaxPieces)
	}
	if err := t.checkPieces(lease, file, r.Pieces); err != nil {
		return plan, err
	}
	pieces, first := r.Pieces, r.Keep
	if len(pieces) > 0 {
		first = min(first, max(pieces[0].Offset, 0))
	}
	plan.start, plan.size = file.size, file.size
	takePieces := func() {
		for ; len(pieces) > 0 && pieces[0].Offset == plan.size; pieces = pieces[1:] {
			plan.steps = append(plan.steps, spliceStep{piece: &pieces[0].StoredBlock})
			plan.size += pieces[0].Length
		}
	}
	before, index := 0, 0
	for offset, x := range t.extentsFrom(file, 0) {
		if offset+x.length <= first {
			before, plan.coded = before+1, plan.coded.plus(t.weighExtent(x))
			continue
		}
		if index == 0 {
			plan.start, plan.size = offset, offset
		}
		if takePieces(); offset == plan.size && offset < r.Keep {
			length := min(x.length, r.Keep-offset)
			plan.steps, plan.size = append(plan.steps, spliceStep{old: index, length: length}), offset+length
			plan.coded = plan.coded.plus(t.weighExtent(extent{x.block, length}))
		}
		index++
	}
	switch takePieces(); {
	case len(pieces) > 0 || plan.size < r.Keep:
		return plan, wire.Invalid.Errorf("the pieces leave a gap at %d, overlap, or cover part of a block", plan.size)
	case len(r.Pieces) > 0 && before+len(plan.steps) > wire.MaxConcatBlocks:
		return plan, wire.NoSpace.Errorf("it would have over %d blocks; make a copy of it, which has fewer", wire.MaxConcatBlocks)
	}
	return plan, nil
}

func (t *txn) checkPieces(lease *Lease, file *inode, pieces []wire.Piece) error {
	seen := make(map[wire.BlockID]bool, len(pieces))
	for i := range pieces {
		b := &pieces[i].StoredBlock
		if seen[b.ID] {
			return wire.Invalid.Errorf("%v is named twice", b.ID)
		}
		seen[b.ID] = true
		if err := firstError(t.checkUnused(b.ID), t.checkCommit(lease, file, b)); err != nil {
			return err
		}
	}
	return nil
}

// trashContent puts a copy of a file in the trash if that is asked for, and reports whether it did.
func (t *txn) trashContent(file *entry, how *wire.Disposal) bool {
	if how == nil || file.size == 0 || !t.keepsTrash(false) {
		return false
	}
	p, err := t.resolve(&wire.Identity{Role: wire.RoleAdmin}, wire.PathIn(file.parent, file.name))
	if err != nil {
		return false
	}
	t.disposeAs(how)
	t.addToTrash(deletion{user: t.user.Name, path: p.path, successor: file.id, parent: file.parent}, t.clone(&t.View, file.inode))
	return true
}

// applySplice changes a file's blocks. Unless the trash has them, those that go are kept for their readers.
func (t *txn) applySplice(file *entry, plan splice, trashed bool) {
	old := t.cut(&file.inode, plan.start)
	whole := make([]bool, len(old))
	file.coded = plan.coded
	file.sealed = true // an old block that has become the last may have readers of its tail
	for _, step := range plan.steps {
		if step.piece != nil {
			t.takeBlock(&file.inode, file.parent, step.piece)
			t.closeLastBlock(&file.inode)
			continue
		}
		x := old[step.old]
		if whole[step.old] = step.length == x.length; !whole[step.old] {
			t.holdBlock(x.block, byFile, 0)
			t.trimBlock(extent{x.block, step.length})
		}
		t.push(&file.inode, extent{x.block, step.length})
		file.sealed = true
	}
	replaced := inode{kind: wire.KindFile, replication: file.replication, blockSize: file.blockSize}
	for i, x := range old {
		switch {
		case whole[i]:
		case trashed:
			t.releaseBlock(x.block, byFile)
		default:
			if replaced.id == 0 {
				replaced.id = t.newFileID()
			}
			t.push(&replaced, x)
		}
	}
	if replaced.id != 0 {
		replaced.sealed, replaced.coded = true, t.weigh(&replaced).coded
		t.keepForReaders(file.parent, replaced)
	}
}

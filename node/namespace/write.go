package namespace

import (
	"cmp"

	"dfsctl/wire"
)

// Edits with which a client writes a file.
var (
	Create  = define("create", (*txn).create)
	Append  = define("append", (*txn).append)
	Restamp = define("restamp", (*txn).restamp)
	Commit  = define("commit", (*txn).commit)
)

// maxStampedBlocks bounds the blocks that one writer has in recovery at once.
const maxStampedBlocks = 1024

// MinCopies is how many DataNodes must have synced a block before it is committed.
func (ns *Namespace) MinCopies(replication int) int {
	return max(1, min(2, replication, len(ns.nodes)))
}

// placeFor returns where the requested file would go, with the size and the coded part of content, or why it may not. The edit may have other charges too.
func (t *txn) placeFor(r *wire.CreateRequest, content inode, others ...charge) (place, error) {
	content = inode{size: content.size, coded: content.coded, replication: r.Replication}
	if r.Multipart != 0 {
		return t.placeForPart(r, content.stored())
	}
	p, err := t.resolve(t.user, r.Path)
	if r.Overwrite && !r.NoFollow {
		err = p.unlessLink(r.Path, err)
	}
	if r.Object && err == nil {
		err = p.asObject(r.Path)
	}
	if err := firstError(p.meets(r.If, r.Path, err), t.requireETag(&p, r.IfETag, r.Path)); err != nil {
		return p, err
	}
	group := p.dir.group
	if !p.found {
		err = t.requireLink(&p, r.Path, !r.NoParents)
	} else if !r.Overwrite && t.isProvisional(&p.target) {
		err = t.requireClosed(&p.target, r.Path) // the name comes free if its writer has gone
	} else if err = t.requireReplace(&p, r.Path, false, r.Overwrite); t.rules().keptPrivate && !p.target.isLink() && r.Group == t.principals[p.target.group] {
		group = p.target.group
	}
	b, weight := birthOfFile(r), t.weight(&content)
	weight.xattrs = b.xattrBytes()
	return p, firstError(err, t.checkBirth(b, wire.KindFile, group, r.Path), t.requireRoom(r.Path, append(others, t.arriving(&p, weight))...), t.requireTrashRoomToCreate(r, &p))
}

// publish gives a new file its name and its attributes.
func (t *txn) publish(p *place, r *wire.CreateRequest, file inode) entry {
	if r.Multipart != 0 {
		return t.addPart(&p.target, r, file)
	}
	if r.Object && p.found {
		t.disposeAsObject(p)
	}
	if t.clear(p, file.id, r.SkipTrash, r.Umask); p.found && !p.target.isLink() && t.rules().keptPrivate {
		t.succeed(&file, p.target.rights, birthOfFile(r))
	} else {
		t.inherit(&file, p.dir.rights, birthOfFile(r))
	}
	return t.link(&p.dir, p.rest, file)
}

func (t *txn) create(r *wire.CreateRequest) error {
	r.BlockSize = cmp.Or(r.BlockSize, t.Policy().BlockSize)
	if r.Replication == 0 {
		r.Replication = t.ReplicationIn(t.DirFor(t.user, r.Path))
	}
	if err := wire.CheckLayout(r.BlockSize, r.Replication); err != nil {
		return wire.AsError(err).At(r.Path)
	}
	if r.Kind > wire.CreateAnchor || r.Kind != wire.CreateWhole && (r.Block != nil || r.Digests != nil) || r.Provisional && (r.Kind != wire.CreateStream || r.Overwrite) {
		return wire.Invalid.Errorf("create has no kind %d that takes these fields", r.Kind).At(r.Path)
	}
	var size int64
	if r.Block != nil {
		size = min(r.Block.Length, r.BlockSize)
	}
	p, err := t.placeFor(r, inode{size: size})
	if err := firstError(err, errorAt(r.Digests.Check(), r.Path)); err != nil {
		return err
	}
	if r.Block != nil {
		if err := firstError(t.checkUnused(r.Block.ID), t.checkStored(r.Block, wire.FirstStamp, r.BlockSize, r.Replication)); err != nil {
			return wire.AsError(err).At(r.Path)
		}
	}
	file := t.newInode(wire.KindFile, defaultFileMode)
	file.replication, file.blockSize = r.Replication, r.BlockSize
	if r.Block != nil {
		t.takeBlock(&file, p.dir.id, r.Block)
	}
	if file.setDigests(r.Digests); r.Kind != wire.CreateWhole {
		t.grantLease(&file)
		t.leases[file.id].Provisional = r.Provisional
	}
	t.File = t.openFile(&file)
	if r.Kind == wire.CreateUpload {
		t.leases[file.id].Upload, t.leases[file.id].UploadDir = r, p.dir.id
		if p.implied {
			t.leases[file.id].UploadDir = t.lastingDirectory(&p)
		}
		t.attach(uploadsID, numberName(file.id), file)
	} else {
		t.publish(&p, r, file)
	}
	if r.Kind == wire.CreateAnchor {
		t.anchor(file.id, p.path)
	}
	return nil
}

func (t *txn) append(r *wire.AppendRequest) error {
	if r.TakeOver {
		return t.takeOver(r)
	}
	p, err := t.findClosedFile(r.Path, write, r.If)
	if err != nil {
		return err
	}
	file := &p.target
	if t.rules().sharedExtents {
		t.preserve(file) // so that its blocks show which snapshots hold them
		last, _ := t.Block(file.last.block)
		file.sealed = file.sealed || last.holders.total() > 1 || last.Coded()
	}
	t.noteWrite(&file.inode)
	if t.grantLease(&file.inode); r.Atomic {
		t.leases[file.id].Before = &FileEnd{file.size, file.mtime}
	}
	t.attach(file.parent, file.name, file.inode)
	t.File = t.openFile(&file.inode)
	return nil
}

func (t *txn) openFile(file *inode) *wire.OpenFile {
	open := &wire.OpenFile{ID: file.id, Size: file.size, BlockSize: file.blockSize, Replication: file.replication}
	if file.open && file.size > 0 && !file.sealed && file.last.length < file.blockSize {
		last, _ := t.Block(file.last.block)
		open.Last = &last.Block
	}
	return open
}

func (t *txn) restamp(r *wire.RestampRequest) error {
	lease, file, err := t.held(t.session.ID, r.File)
	if err != nil {
		return err
	}
	if r.Block != file.last.block || file.size == 0 {
		err = t.checkUnused(r.Block)
	} else if last, _ := t.Block(r.Block); file.sealed || last.Coded() {
		err = wire.Invalid.Errorf("%v is sealed", r.Block)
	}
	if err != nil {
		return err
	}
	if _, known := lease.stamp(r.Block); !known && len(lease.Stamps) == maxStampedBlocks {
		return wire.Invalid.Errorf("the file has %d blocks in recovery", maxStampedBlocks)
	}
	t.Stamp, t.Range = t.NextStamp, wire.BlockRange{First: r.Block, Count: 1}
	t.NextStamp++
	lease.setStamp(r.Block, t.Stamp)
	t.updateBlock(r.Block, func(b *BlockInfo) { b.Open = true })
	t.File = t.openFile(&file.inode)
	return nil
}

func (t *txn) commit(r *wire.CommitRequest) error {
	lease, file, err := t.held(t.session.ID, r.File)
	if err := firstError(err, r.Digests.Check()); err != nil {
		return err
	}
	var growth int64
	if r.Block != nil {
		if err := t.checkCommit(lease, &file.inode, r.Block); err != nil {
			return err
		}
		if growth = r.Block.Length; r.Block.ID == file.last.block {
			growth -= file.last.length
		}
	}
	var p place
	upload := lease.Upload
	if upload == nil {
		err = t.requireRoom("", growing(&file, growth))
	} else if p, err = t.placeFor(upload, inode{size: file.size + growth, coded: file.coded}); !r.Close && wire.KindOf(err) != wire.OverQuota {
		err = nil // anything else may have passed by the end
	} else if err == nil && t.rules().keptPrivate && !t.within(p.dir.id, lease.UploadDir) {
		// To make its parents again would put it where anyone can read it.
		err = wire.NotFound.Errorf("its directory was moved or deleted while it was being written").At(upload.Path)
	}
	if err != nil {
		return err
	}
	if r.Block != nil {
		if previous := file.last.block; previous != r.Block.ID {
			t.closeLastBlock(&file.inode)
			lease.dropStamp(previous)
		}
		t.takeBlock(&file.inode, cmp.Or(lease.UploadDir, file.parent), r.Block)
		lease.setStamp(r.Block.ID, r.Block.Stamp)
		t.noteWrite(&file.inode)
		file.mtime = t.now
	}
	if r.Seal {
		t.closeLastBlock(&file.inode)
		file.sealed = true
		lease.dropStamp(file.last.block)
	}
	if r.Close {
		t.endLease(&file.inode)
	}
	if r.Close && upload != nil {
		t.erase(&file)
		file.setDigests(r.Digests)
		t.publish(&p, upload, file.inode)
	} else {
		t.store(file)
	}
	return nil
}

func (t *txn) checkCommit(lease *Lease, file *inode, b *wire.StoredBlock) error {
	stamp, stamped := lease.stamp(b.ID)
	switch {
	case b.ID != file.last.block || file.size == 0:
		if err := t.checkUnused(b.ID); err != nil {
			return err
		}
		stamp = cmp.Or(stamp, wire.FirstStamp)
	case !stamped:
		// Replicas may hold an earlier writer's unsynced bytes under the old stamp.
		return wire.Stale.Errorf("%v must be reopened with a new stamp before it grows", b.ID)
	case b.Length < file.last.length:
		return wire.Invalid.Errorf("%v already has %d committed bytes", b.ID, file.last.length)
	}
	// Raising the replication of an open file must not fail its writer.
	return t.checkStored(b, stamp, file.blockSize, min(file.replication, lease.Replication))
}

func (t *txn) checkStored(b *wire.StoredBlock, stamp wire.Stamp, blockSize int64, replication int) error {
	if b.Stamp != stamp {
		return wire.Stale.Errorf("%v has stamp %d, not %d", b.ID, stamp, b.Stamp)
	}
	if b.Length <= 0 || b.Length > blockSize {
		return wire.Invalid.Errorf("a block of this file holds from 1 to %d bytes, not %d", blockSize, b.Length)
	}
	copies := map[wire.NodeName]bool{}
	for _, name := range b.Nodes {
		if node, enrolled := t.nodes[name]; enrolled && node.Service != wire.Decommissioned { // its disks may be gone
			copies[name] = true
		}
	}
	if need := t.MinCopies(replication); len(copies) < need {
		return wire.Unavailable.Errorf("%v is on %d of this cluster's DataNodes and needs %d", b.ID, len(copies), need)
	}
	return nil
}

// takeBlock extends a file's last block, or adds a new one.
func (t *txn) takeBlock(file *inode, dir wire.FileID, b *wire.StoredBlock) {
	if b.ID == file.last.block {
		file.size += b.Length - file.last.length
		file.last.length = b.Length
	} else {
		t.useID(b.ID)
		t.push(file, extent{b.ID, b.Length})
	}
	info, held := t.Block(b.ID)
	before := info
	if !held {
		info.holders[byFile] = 1
	}
	info.Block, info.Open, info.Dir = b.Block, file.open && b.Length < file.blockSize, dir
	info.Written = t.writeTime()
	t.replicate(&info, file.replication, false)
	t.putBlock(info, before)
	t.effects.Stored = append(t.effects.Stored, *b)
}

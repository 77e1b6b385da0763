package namespace

import (
	"iter"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// A block does not know its files, so an edit that codes it cannot change their totals. Instead each file records
// how much of it is coded, and all totals and accounts are sums of those records. Edits of a file keep a right
// record right. The active searches a frozen view for those that coding has outdated, and has Reweigh mend them.
// So once a search finds nothing, there is nothing to find until ReweighAfter changes.

// Reweigh brings some files' records up to date. It changes no version or time, and no quota refuses it.
var Reweigh = define("reweigh", (*txn).reweigh).since(wire.Level2)

// ReweighRequest names entries. Those that have gone are passed over.
type ReweighRequest struct {
	Files []EntryName `msgpack:"files"`
}

// EntryName names an entry or, with a Root, the version of it that was saved for a snapshot of that directory.
type EntryName struct {
	Dir      wire.FileID `msgpack:"dir"`
	Name     []byte      `msgpack:"name"`
	Root     wire.FileID `msgpack:"root,omitempty"`
	Snapshot wire.TxID   `msgpack:"snapshot,omitempty"`
}

// codedPart is how many of a file's bytes are in coded blocks, and what all the fragments of those take.
type codedPart struct{ bytes, stored int64 }

func (p codedPart) plus(other codedPart) codedPart {
	return codedPart{p.bytes + other.bytes, p.stored + other.stored}
}

// stored is what a file takes on the disks.
func (n *inode) stored() int64 { return (n.size-n.coded.bytes)*int64(n.replication) + n.coded.stored }

// codedBlock returns the zero value unless the block is coded.
func (v *View) codedBlock(id wire.BlockID) BlockInfo {
	if v.codings.Len() > 0 {
		if b, _ := v.Block(id); b.Coded() {
			return b
		}
	}
	return BlockInfo{}
}

func (b *BlockInfo) codedPart(length int64) codedPart {
	if !b.Coded() {
		return codedPart{}
	}
	return codedPart{length, b.Stored()}
}

func (v *View) weighExtent(x extent) codedPart {
	b := v.codedBlock(x.block)
	return b.codedPart(x.length)
}

// weighing is what a file's blocks say of it.
type weighing struct {
	coded  codedPart
	blocks int
	// overlong are coded blocks whose ends nothing holds any more.
	overlong []extent
}

func (v *View) weigh(file *inode) (w weighing) {
	if v.codings.Len() == 0 {
		return w
	}
	for _, x := range v.extentsFrom(file, 0) {
		b := v.codedBlock(x.block)
		w.coded, w.blocks = w.coded.plus(b.codedPart(x.length)), w.blocks+1
		if x.length < b.Length && b.holders.total() == 1 {
			w.overlong = append(w.overlong, x)
		}
	}
	return w
}

// Misweighed yields the edits that would bring all records up to date, and between them empty ones, at which a caller
// can stop. It looks at every file, so give it a frozen view. Blocks below inherited keep their lengths.
func (v *View) Misweighed(inherited wire.BlockID) iter.Seq[ReweighRequest] {
	const filesPerEdit, stepsPerPause = 256, 1 << 16
	return func(yield func(ReweighRequest) bool) {
		var batch ReweighRequest
		blocks, steps := 0, 0
		for name, file := range v.everyFile() {
			w := v.weigh(file)
			due := w.coded != file.coded
			for _, x := range w.overlong {
				due = due || x.block >= inherited
			}
			if steps += 1 + w.blocks; due {
				name.Name = append([]byte{}, name.Name...)
				batch.Files, blocks = append(batch.Files, name), blocks+w.blocks
			}
			if len(batch.Files) == filesPerEdit || blocks >= blocksPerEdit || steps >= stepsPerPause {
				if !yield(batch) {
					return
				}
				batch, blocks, steps = ReweighRequest{}, 0, 0
			}
		}
		yield(batch)
	}
}

// everyFile yields the files of the entries table, and then the snapshots' versions. Both values are reused.
func (v *View) everyFile() iter.Seq2[EntryName, *inode] {
	return func(yield func(EntryName, *inode) bool) {
		var n inode
		for key, row := range v.entries.From(nil) {
			dir, name := table.CutNumber[wire.FileID](key)
			if n.decode(row); n.kind == wire.KindFile && dir != pendingDeletionID && !yield(EntryName{Dir: dir, Name: name}, &n) {
				return
			}
		}
		for key, row := range v.past.From(numberKey(rootID)) { // the departures come before
			at := parsePastKey(key)
			if n.decode(row); n.kind == wire.KindFile && !yield(EntryName{at.parent, []byte(at.name), at.root, at.id}, &n) {
				return
			}
		}
	}
}

func (t *txn) reweigh(r *ReweighRequest) error {
	for _, name := range r.Files {
		rows, key := &t.entries, new(keyBuffer).entry(name.Dir, string(name.Name))
		if name.Root != 0 {
			rows, key = &t.past, pastKey{name.Root, name.Dir, string(name.Name), name.Snapshot}.key()
		}
		var file inode
		row, _ := rows.Get(key)
		if file.decode(row); len(row) == 0 || file.kind != wire.KindFile {
			continue
		}
		w, before := t.weigh(&file), file.stored()
		for _, x := range w.overlong {
			t.trimBlock(x)
		}
		// This is no change of the file, so it passes by store, and snapshots that see the row go on seeing it.
		file.coded = w.coded
		if rows.Put(key, file.appendTo(nil)); name.Root == 0 {
			t.chargeEntry(name, file.stored()-before)
		}
	}
	return nil
}

// chargeEntry follows a change of the bytes that a file stores, wherever it is.
func (t *txn) chargeEntry(name EntryName, stored int64) {
	t.charge(name.Dir, +1, totals{stored: stored})
	switch dir := t.directoryEntry(name.Dir); {
	case name.Dir == trashID:
		t.chargeItem(name.Name, stored)
	case name.Dir == replacedID:
		_, payer := splitReplacedName(name.Name)
		t.chargeTrash(payer, +1, trashUse{replaced: stored})
	case dir.parent == multipartsID:
		t.charges.add(homeCharge(&dir.inode, +1, totals{stored: stored}))
	}
}

// trimBlock follows a file's being cut to x. A block that has other holders keeps its length until Reweigh finds that they have gone.
func (t *txn) trimBlock(x extent) {
	t.updateBlock(x.block, func(b *BlockInfo) {
		switch {
		case t.rules().carefulEpochs && t.Inherited(b.ID): // what is cut off must not pass for what lost edits appended
		case b.holders.total() == 1:
			b.Length, b.cut = x.length, false
		default:
			b.cut = t.rules().notedCuts
		}
	})
}

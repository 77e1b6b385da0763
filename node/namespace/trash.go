package namespace

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"strings"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// EmptyTrash destroys items before they expire.
var EmptyTrash = define("empty_trash", (*txn).emptyTrash)

// deletion is a row of the trash table. What was deleted is in the trash directory, under the same number.
type deletion struct {
	id         wire.TrashID
	time       wire.Time
	user, path string

	// The rest is zero for what was deleted at level 1.

	// deadline is when it expires, by the trash's clock.
	deadline wire.Time
	// command is the first item of the command that deleted it.
	command wire.TrashID
	// successor is the file that took its name, if any, and parent the directory that it was in.
	successor, parent wire.FileID
	// above has the rights of each directory on its path, from the root down.
	above []rights
}

func (d *deletion) encode() []byte {
	row := append(wire.AppendBytes(binary.AppendVarint(make([]byte, 0, 128), int64(d.time)), d.user), d.path...)
	if d.command == 0 {
		return row
	}
	row = appendUints(append(row, 0), uint64(d.deadline), uint64(d.command), uint64(d.successor), uint64(d.parent))
	var above []byte
	for _, r := range d.above {
		above = r.appendTo(above)
	}
	return wire.AppendBytes(row, above)
}

func decodeDeletion(id wire.TrashID, row []byte) deletion {
	u := wire.Unpacker{Rest: row}
	d := deletion{id: id, time: wire.Time(u.Int()), user: string(u.Bytes())}
	path, rest, _ := bytes.Cut(u.Rest, []byte{0}) // no path has a NUL
	u, d.path = wire.Unpacker{Rest: rest}, string(path)
	d.deadline, d.command, d.successor, d.parent = wire.Time(u.Uint()), wire.TrashID(u.Uint()), wire.FileID(u.Uint()), wire.FileID(u.Uint())
	for above := (wire.Unpacker{Rest: u.Bytes()}); len(above.Rest) > 0; {
		d.above = append(d.above, decodeRights(&above))
	}
	return d
}

func (v *View) deletion(id wire.TrashID) (deletion, bool) {
	row, found := v.trash.Get(numberKey(id))
	return decodeDeletion(id, row), found
}

// deletions yields the trash after an ID, oldest first.
func (v *View) deletions(after wire.TrashID) iter.Seq[deletion] {
	return func(yield func(deletion) bool) {
		for key, row := range v.trash.From(numberKey(after + 1)) {
			if id, _ := table.CutNumber[wire.TrashID](key); !yield(decodeDeletion(id, row)) {
				return
			}
		}
	}
}

// deleted returns the top of what d took.
func (v *View) deleted(d *deletion) entry {
	top, _ := v.child(trashID, numberName(d.id))
	return top
}

func (d *deletion) madeBy(user *wire.Identity) bool { return isAdmin(user) || d.user == user.Name }

// wasInReach reports whether the user could search every directory above d's path when it was deleted.
func (v *View) wasInReach(user *wire.Identity, d *deletion) bool {
	for _, r := range d.above {
		if !v.grants(user, r, search) {
			return false
		}
	}
	return len(d.above) == depthOf(d.path)
}

// shownTo reports whether the user deleted d, or owns what it took.
func (v *View) shownTo(user *wire.Identity, d *deletion) bool {
	if d.madeBy(user) {
		return true
	}
	top := v.deleted(d)
	return v.owns(user, &top.inode) && v.wasInReach(user, d)
}

func (d *deletion) pathKey() []byte {
	return table.AppendNumber(append(append(make([]byte, 0, len(d.path)+1+table.MaxNumberBytes), d.path...), 0), d.id)
}

func (ns *Namespace) indexDeletion(d *deletion) {
	ns.trashByPath.Put(d.pathKey(), nil)
	if ns.rules().fullTrash {
		ns.trashByDeadline.Put(ns.deadlineKey(d), nil)
	}
	if ns.rules().trashInQuotas {
		ns.trashVersions.Put(d.versionKey(), nil)
	}
}

// forgetDeletion removes an item's row, once n, which it took, has left the trash.
func (ns *Namespace) forgetDeletion(d *deletion, n *inode) {
	ns.trash.Delete(numberKey(d.id))
	ns.referFromRights(d.above, -1)
	ns.trashByPath.Delete(d.pathKey())
	ns.trashByDeadline.Delete(ns.deadlineKey(d))
	ns.trashVersions.Delete(d.versionKey())
	ns.refundItem(d, n)
	if c := ns.command(d.command); c.items > 1 {
		ns.putCommand(d.command, command{c.items - 1, c.expired, c.text})
	} else {
		ns.commands.Delete(numberKey(d.command))
	}
}

// command is a row of the commands table: one that has told its text, and has items in the trash.
type command struct {
	// expired counts the items that it no longer has for that reason, so that an undo can own up to them.
	items, expired uint64
	text           string
}

func (v *View) command(id wire.TrashID) command {
	row, _ := v.commands.Get(numberKey(id))
	u := wire.Unpacker{Rest: row}
	return command{u.Uint(), u.Uint(), string(u.Rest)}
}

func (ns *Namespace) putCommand(id wire.TrashID, c command) {
	ns.commands.Put(numberKey(id), append(appendUints(nil, c.items, c.expired), c.text...))
}

// discard takes p's target out of the tree, into the trash or for good. A writer of it loses its lease.
// successor is the file that is about to take its name, or 0.
func (t *txn) discard(p *place, successor wire.FileID, skipTrash bool) {
	t.unlink(&p.dir, &p.target)
	n := p.target.inode
	t.endLease(&n)
	if t.keepsTrash(skipTrash) {
		t.addToTrash(deletion{user: t.user.Name, path: p.path, successor: successor, parent: p.dir.id}, n)
	} else {
		t.destroy(n)
	}
}

func (t *txn) keepsTrash(skipTrash bool) bool { return !skipTrash && t.Policy().TrashPeriod > 0 }

// addToTrash makes an item of an inode that is in no directory.
func (t *txn) addToTrash(d deletion, n inode) {
	d.id, d.time = t.NextTrash, t.now
	t.Trash, t.NextTrash = d.id, d.id+1
	if t.rules().fullTrash {
		d.deadline, d.command, d.above = t.newDeadline(t.trashPeriod()), t.countInCommand(d.id), t.rightsAbove(t.root(), d.path[1:])
	}
	t.trash.Put(numberKey(d.id), d.encode())
	t.referFromRights(d.above, +1)
	t.indexDeletion(&d)
	t.attach(trashID, numberName(d.id), n)
	t.chargeNewItem(&d, &n)
}

// countInCommand returns the command that a new item belongs to. A session that has told its command is
// one, and in any other each call is. What no call deleted, or an undo did, is nobody's last command.
func (t *txn) countInCommand(item wire.TrashID) wire.TrashID {
	s, id := t.session, item
	if s == nil {
		return id
	}
	text := s.Command
	if t.disposal.Process != 0 && t.disposal.Command != "" {
		id, text = t.commandOfProcess(item)
	} else if text != "" {
		s.FirstDeletion = cmp.Or(s.FirstDeletion, item)
		id = s.FirstDeletion
	}
	if text != "" {
		c := t.command(id)
		t.putCommand(id, command{c.items + 1, c.expired, cmp.Or(c.text, text)})
	}
	if !t.undoing {
		t.lastCommands.Put([]byte(s.User), numberKey(id))
	}
	return id
}

func (t *txn) emptyTrash(r *wire.EmptyTrashRequest) error {
	if len(r.Items) > 0 {
		return t.removeFromTrash(r.Items)
	}
	if !isAdmin(t.user) && r.User != "" && r.User != t.user.Name {
		return wire.Denied.Errorf("Permission denied: only an administrator may empty another user's trash")
	}
	inScope := func(*deletion) bool { return true }
	if r.Path != "" {
		p, err := t.find(t.user, r.Path)
		if err != nil {
			return err
		} else if !p.target.isDir() {
			return wire.NotDirectory.At(r.Path)
		}
		inScope = t.chargedWithin(p.target.id)
	}
	var chosen []deletion
	batch := trashBatch{limit: wire.MaxPage}
	for d := range t.deletions(r.After) {
		if d.madeBy(t.user) && (r.User == "" || r.User == d.user) && (r.OlderThanMillis <= 0 || int64(t.now-d.time) >= r.OlderThanMillis) && inScope(&d) {
			chosen = append(chosen, d)
		}
		if batch.add(&d); batch.full() {
			t.Trash = d.id
			break
		}
	}
	for i := range chosen {
		t.purge(&chosen[i])
	}
	return nil
}

// removeFromTrash passes over the items that are gone, or that the user does not see. The owner of a
// directory that another deleted may not destroy it, because it may hold files that are not the owner's to delete.
func (t *txn) removeFromTrash(items []wire.TrashID) error {
	if len(items) > wire.MaxPage {
		return wire.Invalid.Errorf("a call takes up to %d items", wire.MaxPage)
	}
	batch := trashBatch{limit: wire.MaxPage}
	for _, id := range items {
		d, found := t.deletion(id)
		if top := t.deleted(&d); found && t.shownTo(t.user, &d) && (d.madeBy(t.user) || !top.isDir() || top.size == 0) {
			t.purge(&d)
		}
		if batch.add(&d); batch.full() {
			t.Trash = id
			break
		}
	}
	return nil
}

func (t *txn) purge(d *deletion) {
	top := t.deleted(d)
	t.erase(&top)
	t.forgetDeletion(d, &top.inode)
	t.destroy(top.inode)
	t.Removed++
}

// expire is purge for an item that nobody chose to destroy.
func (t *txn) expire(d *deletion) {
	if c := t.command(d.command); c.items > 0 {
		t.putCommand(d.command, command{c.items, c.expired + 1, c.text})
	}
	t.purge(d)
}

func depthOf(path string) int { return strings.Count(strings.TrimSuffix(path, "/"), "/") }

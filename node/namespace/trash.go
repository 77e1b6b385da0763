package namespace

import (
	"encoding/binary"
	"iter"
	"strings"
	"time"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// Edits of the trash.
var (
	// RestoreTrash needs the request's ID set: see FindInTrash.
	RestoreTrash = define("restore_trash", (*txn).restoreTrash)
	EmptyTrash   = define("empty_trash", (*txn).emptyTrash)
	// ExpireTrash destroys a batch of the deletions that are older than the policy allows.
	ExpireTrash = define("expire_trash", (*txn).expireTrash)
)

// deletion is a row of the trash table. What was deleted is in the trash directory, under the same number.
type deletion struct {
	time       wire.Time
	user, path string
}

func decodeDeletion(row []byte) deletion {
	u := wire.Unpacker{Rest: row}
	return deletion{time: wire.Time(u.Int()), user: string(u.Bytes()), path: string(u.Rest)}
}

func (d deletion) visibleTo(user *wire.Identity) bool { return isAdmin(user) || d.user == user.Name }

func (d deletion) expires(period time.Duration) wire.Time {
	return d.time + wire.Time(period.Milliseconds())
}

// deletions yields the trash after an ID, oldest first.
func (v *View) deletions(after wire.TrashID) iter.Seq2[wire.TrashID, deletion] {
	return func(yield func(wire.TrashID, deletion) bool) {
		for key, row := range v.trash.From(numberKey(after + 1)) {
			if id, _ := table.CutNumber[wire.TrashID](key); !yield(id, decodeDeletion(row)) {
				return
			}
		}
	}
}

// discard takes p's target out of the tree, into the trash or for good. A writer of it loses its lease.
func (t *txn) discard(p *place, skipTrash bool) {
	t.unlink(&p.dir, &p.target)
	n := p.target.inode
	t.endLease(&n)
	if skipTrash || t.Policy().TrashPeriod == 0 {
		t.destroy(n)
		return
	}
	t.Trash = t.NextTrash
	t.NextTrash++
	t.trash.Put(numberKey(t.Trash), append(wire.AppendBytes(binary.AppendVarint(nil, int64(t.now)), t.user.Name), p.path...))
	t.attach(trashID, numberName(t.Trash), n)
}

// ListTrash returns a page of what the user may see of the trash.
func (v *View) ListTrash(user *wire.Identity, after wire.TrashID, period time.Duration) (reply wire.ListTrashReply) {
	size := 0
	for id, d := range v.deletions(after) {
		if !d.visibleTo(user) {
			continue
		}
		top, _ := v.child(trashID, numberName(id))
		reply.Items = append(reply.Items, wire.TrashItem{
			ID: id, Path: d.path, User: d.user, Dir: top.isDir(), Bytes: v.weight(&top.inode).bytes, Deleted: d.time, Expires: d.expires(period),
		})
		if size += len(d.path); pageFull(len(reply.Items), size) {
			reply.Next = id
			break
		}
	}
	return reply
}

// findDeleted returns what the deletion id had at path.
func (v *View) findDeleted(user *wire.Identity, id wire.TrashID, d deletion, path string) (place, bool) {
	below, inside := strings.CutPrefix(path+"/", d.path+"/")
	if !inside || !d.visibleTo(user) {
		return place{}, false
	}
	top, _ := v.child(trashID, numberName(id))
	p, err := v.descend(user, top, strings.TrimSuffix(below, "/"), path)
	return p, err == nil && p.found
}

// FindInTrash returns the newest deletion that has something at path, or 0. It takes as long as the trash is large.
func (v *View) FindInTrash(user *wire.Identity, path string) (newest wire.TrashID) {
	if wire.CheckAbsolutePath(path) != nil {
		return 0
	}
	for id, d := range v.deletions(0) {
		if _, found := v.findDeleted(user, id, d, path); found {
			newest = id
		}
	}
	return newest
}

func (t *txn) restoreTrash(r *wire.RestoreTrashRequest) error {
	if err := wire.CheckAbsolutePath(r.Path); err != nil {
		return err
	}
	var from place
	row, found := t.trash.Get(numberKey(r.ID))
	if found {
		from, found = t.findDeleted(t.user, r.ID, decodeDeletion(row), r.Path)
	}
	if !found {
		return wire.NotFound.Errorf("it is not in the trash; see `dfsctl trash ls`").At(r.Path)
	}
	if r.To == "" {
		r.To = r.Path
	}
	to, err := t.resolve(t.user, r.To)
	if err != nil {
		return err
	}
	if to.found {
		return wire.Exists.Errorf("File exists; restore to another path with --to").At(r.To)
	}
	if err := firstError(t.requireLink(&to, r.To, true), t.requireRoom(r.To, t.arriving(&to, t.weight(&from.target.inode)))); err != nil {
		return err
	}
	if from.target.parent == trashID {
		t.erase(&from.target)
		t.trash.Delete(numberKey(r.ID))
	} else {
		t.unlink(&from.dir, &from.target)
	}
	t.makeParents(&to)
	t.link(&to.dir, to.rest, from.target.inode)
	return nil
}

func (t *txn) emptyTrash(r *wire.EmptyTrashRequest) error {
	if !isAdmin(t.user) && r.User != "" && r.User != t.user.Name {
		return wire.Denied.Errorf("Permission denied: only an administrator may empty another user's trash")
	}
	var chosen []wire.TrashID
	seen := 0
	for id, d := range t.deletions(r.After) {
		if d.visibleTo(t.user) && (r.User == "" || r.User == d.user) && (r.OlderThanMillis <= 0 || int64(t.now-d.time) >= r.OlderThanMillis) {
			chosen = append(chosen, id)
		}
		if seen++; seen == wire.MaxPage {
			t.Trash = id
			break
		}
	}
	t.purge(chosen)
	return nil
}

// TrashDue reports whether ExpireTrash has work at the time now.
func (ns *Namespace) TrashDue(now wire.Time) bool { return len(ns.expired(now, 1)) > 0 }

func (ns *Namespace) expired(now wire.Time, limit int) (ids []wire.TrashID) {
	for id, d := range ns.deletions(0) {
		if len(ids) == limit || d.expires(ns.Policy().TrashPeriod) > now {
			break
		}
		ids = append(ids, id)
	}
	return ids
}

func (t *txn) expireTrash(*wire.Empty) error {
	t.purge(t.expired(t.now, wire.MaxPage))
	return nil
}

func (t *txn) purge(ids []wire.TrashID) {
	for _, id := range ids {
		top, _ := t.child(trashID, numberName(id))
		t.erase(&top)
		t.trash.Delete(numberKey(id))
		t.destroy(top.inode)
	}
	t.Removed = len(ids)
}

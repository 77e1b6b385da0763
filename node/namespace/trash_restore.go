package namespace

import (
	"cmp"
	"slices"
	"strings"

	"dfsctl/wire"
)

// RestoreTrash needs the request's ID set: see FindInTrash.
var RestoreTrash = define("restore_trash", (*txn).restoreTrash)

func (t *txn) restoreTrash(r *wire.RestoreTrashRequest) error {
	if err := t.checkPath(r.Path); err != nil {
		return err
	}
	d, found := t.deletion(r.ID)
	var from place
	if found {
		from, found = t.findDeleted(t.user, &d, r.Path)
	}
	if !found {
		return notInTrash(r.Path)
	}
	r.To = cmp.Or(r.To, r.Path)
	to, err := t.resolve(t.user, r.To)
	if err != nil {
		return err
	}
	n, whole := from.target.inode, from.target.parent == trashID
	switch {
	case !to.found:
		err = t.requireLink(&to, r.To, true)
	case r.Swap && whole && d.wasReplacedBy(&to.target.inode) && t.keepsTrash(false):
		err = t.requireReplace(&to, r.To, n.isDir(), true)
	default:
		return wire.Exists.Errorf("File exists; restore to another path with --to").At(r.To)
	}
	if err := firstError(err, t.requireArrival(&to, r.To, &n, r.Path), t.requireRoomToRestore(r.To, t.arriving(&to, t.weight(&n)))); err != nil {
		return err
	}
	var parents []rights // of the missing directories, if they are to come back as they were
	if t.rules().fullTrash && to.path == r.Path && !to.staged {
		if parents, err = t.formerParents(&d, &to, &n); err != nil {
			return err
		}
	}
	// The newer version may have been closed since it took the name.
	if newer := t.liveChild(d.parent, d.path[strings.LastIndexByte(d.path, '/')+1:]); d.wasReplacedBy(&newer) && !n.isDir() && newer.version > n.version {
		n.mode = t.limitReaders(n.rights, newer.rights)
	}
	if to.found {
		t.undoing = true
		t.discard(&to, n.id, false)
	}
	if whole {
		t.erase(&from.target)
		t.forgetDeletion(&d, &n)
	} else {
		t.unlink(&from.dir, &from.target)
	}
	if whole && d.successor != 0 && !n.isDir() && to.path == d.path {
		n.tail = n.tail.with(tagUndone, numberName(d.successor))
	}
	t.makeParentsAs(&to, parents, "")
	t.link(&to.dir, to.rest, n)
	return nil
}

// wasReplacedBy reports whether n took d's name, or has come back in place of the file that did.
// A file that is cut keeps its ID, so all its old versions have the same successor.
func (d *deletion) wasReplacedBy(n *inode) bool {
	return d.successor != 0 && (n.id == d.successor || n.tail.get(tagUndone) == numberName(d.successor))
}

// formerParents returns the rights that the missing directories above n had. If other directories have
// taken the names of those that kept people away from n, it takes those people's rights from n instead.
func (t *txn) formerParents(d *deletion, to *place, n *inode) ([]rights, error) {
	before := d.above
	if len(before) != depthOf(d.path) { // there is no record, so those that are left must do
		if before = t.rightsAbove(t.root(), d.path[1:]); len(before) != depthOf(d.path) {
			return nil, wire.NotFound.Errorf("its directory is gone, and the trash does not know who could enter it; " +
				"make the directory, or restore to another path with --to").At(to.path)
		}
	}
	before = slices.Concat(before, t.rightsAbove(t.deleted(d), strings.TrimPrefix(to.path[len(d.path):], "/")))
	now := t.rightsAbove(t.root(), to.path[1:])
	if to.dir.id != d.parent || to.path != d.path {
		for i, r := range now {
			if t.admitsMore(r, before[i]) {
				n.mode = t.confine(n.rights, before[i])
			}
		}
	}
	return before[len(now):], nil
}

package namespace

import (
	"bytes"
	"slices"
	"strings"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// rights is all that decides who may do what with an inode.
type rights struct {
	owner, group principal
	mode         wire.Mode
	acl          valueID
}

const modeBits = 12

// packedMode has the ACL's number above the mode, so that an inode without one pays nothing.
func (r rights) packedMode() uint64 { return uint64(r.acl)<<modeBits | uint64(r.mode) }

func unpackMode(packed uint64) (wire.Mode, valueID) {
	return wire.Mode(packed % (1 << modeBits)), valueID(packed >> modeBits)
}

func (r rights) appendTo(b []byte) []byte {
	return appendUints(b, uint64(r.owner), uint64(r.group), r.packedMode())
}

func decodeRights(u *wire.Unpacker) rights {
	r := rights{owner: principal(u.Uint()), group: principal(u.Uint())}
	r.mode, r.acl = unpackMode(u.Uint())
	return r
}

const groupSearch, otherSearch wire.Mode = 0o010, 0o001

// beyond returns the classes of a mode through which r may give one permission to somebody who lacks another under limit.
func (v *View) beyond(r rights, permission access, limit rights, needed access) wire.Mode {
	return v.audience(r, permission).Beyond(v.audience(limit, needed))
}

// admitsMore reports whether a directory with the rights r may let in somebody whom one with the other's kept out.
func (v *View) admitsMore(r, other rights) bool {
	if r.acl != 0 || other.acl != 0 {
		everyone := rights{owner: other.owner, mode: 0o777}
		return v.beyond(r, search, other, search) != 0 || r.owner != other.owner && v.beyond(everyone, search, other, search) != 0
	}
	const both = groupSearch | otherSearch
	if other.mode&both == both {
		return false
	}
	gained := r.mode &^ other.mode
	if r.group != other.group {
		gained = r.mode
	}
	return gained&both != 0 || r.owner != other.owner
}

// confine returns the mode with which an entry is closed to those whom a directory with the rights r keeps out.
func (v *View) confine(entry, r rights) wire.Mode {
	if r.acl != 0 || entry.acl != 0 {
		return entry.mode &^ (0o007 | v.beyond(entry, read, r, search) | v.beyond(entry, write, r, search) | v.beyond(entry, search, r, search))
	}
	if r.mode&groupSearch != 0 && r.group == entry.group {
		return entry.mode &^ 0o007
	}
	return entry.mode &^ 0o077
}

// limitReaders returns the mode with which a file may take in the bytes of one with the rights r.
// Its group, or all others, lose their rights if that would let one of them read more.
func (v *View) limitReaders(file, r rights) wire.Mode {
	if r.acl != 0 || file.acl != 0 {
		return file.mode &^ v.beyond(file, read, r, read)
	}
	const groupRead, otherRead wire.Mode = 0o040, 0o004
	gained := file.mode &^ r.mode
	if r.group != file.group && r.mode&(groupRead|otherRead) != groupRead|otherRead {
		gained = file.mode
	}
	if gained&groupRead != 0 {
		file.mode &^= 0o070
	}
	if gained&otherRead != 0 {
		file.mode &^= 0o007
	}
	return file.mode
}

// rightsAbove returns the rights of top and of the directories on the way from it to rest, as far as they exist.
func (v *View) rightsAbove(top entry, rest string) (above []rights) {
	for found := true; found && top.isDir() && rest != ""; {
		above = append(above, top.rights)
		var name string
		if name, rest, _ = strings.Cut(rest, "/"); rest != "" {
			top, found = v.child(top.id, name)
		}
	}
	return above
}

// A snapshot must not show what its owner has since closed. No table finds a file by its ID, so the
// latest table has the rights of each inode that changed them while a snapshot may have held it.
// A row is the transaction of that change, and the rights.

// noteRights follows every change of an inode's rights.
func (ns *Namespace) noteRights(n *inode) {
	if !ns.rules().latestRights {
		return
	}
	if _, noted := ns.latest.Get(numberKey(n.id)); noted || ns.snapshots.any() && n.id < ns.SnapshotsBelow {
		ns.putLatest(numberKey(n.id), n.rights)
	}
}

func (ns *Namespace) putLatest(key []byte, r rights) {
	ns.dropLatest(key)
	ns.refer(r.acl, +1)
	row := r.appendTo(appendUints(nil, uint64(ns.LastEdit)))
	ns.latest.Put(key, row)
	ns.latestByChange.Put(changeKey(key, row), nil)
}

func (ns *Namespace) dropLatest(key []byte) {
	if row, found := ns.latest.Get(key); found {
		_, r := decodeLatest(row)
		ns.refer(r.acl, -1)
		ns.latestByChange.Delete(changeKey(key, row))
		ns.latest.Delete(key)
	}
}

func decodeLatest(row []byte) (changed wire.TxID, r rights) {
	u := wire.Unpacker{Rest: row}
	changed = wire.TxID(u.Uint())
	return changed, decodeRights(&u)
}

// changeKey is the key in latestByChange of a row of the latest table.
func changeKey(key, row []byte) []byte {
	return append(numberKey((&wire.Unpacker{Rest: row}).Uint()), key...)
}

// noteSuccessor precedes an entry's leaving its name. The snapshots of what had the name before need the entry's
// rights too, and must not open when it goes. So those get a row under the older inode's ID and the rights.
func (ns *Namespace) noteSuccessor(e *entry) {
	if !ns.rules().latestRights {
		return
	}
	for _, s := range ns.watchers(e.parent) {
		ns.noteSuccessorIn(s.Root, e)
	}
}

// noteSuccessorIn is noteSuccessor for the snapshots of root. A name with many versions gets a bookmark,
// under the ID 0, so that the next entry to leave it with the same rights looks only at the later ones.
func (ns *Namespace) noteSuccessorIn(root wire.FileID, e *entry) {
	const versionsPerBookmark = 16
	from := pastKey{root: root, parent: e.parent, name: e.name}
	versions := from.entryKey()
	bookmark := e.rights.appendTo(appendUints(append([]byte{0}, versions...), uint64(e.kind)))
	if row, found := ns.latest.Get(bookmark); found {
		from.id, _ = decodeLatest(row)
	}
	seen, allNoted := 0, true
	for key, row := range ns.past.From(from.key()) {
		if !bytes.HasPrefix(key, versions) {
			break
		}
		var old inode
		seen++
		switch old.decode(row); {
		case len(row) == 0 || old.kind != e.kind || old.rights == e.rights:
		case old.id == e.id:
			allNoted = false
		default:
			ns.putLatest(e.rights.appendTo(numberKey(old.id)), e.rights)
		}
	}
	if allNoted && seen >= versionsPerBookmark {
		ns.putLatest(bookmark, e.rights)
	}
}

// latestRights returns the rights that an entry of a snapshot has now, or had last.
func (v *View) latestRights(e *entry) rights {
	if row, noted := v.latest.Get(numberKey(e.id)); noted {
		_, r := decodeLatest(row)
		return r
	}
	// A change at level 1 was not noted, and shows only while the inode can still be found.
	parent, name := e.parent, e.name
	if d, found := v.directory(e.id); found {
		parent, name = d.parent, string(d.name)
	}
	if live := v.liveChild(parent, name); live.id == e.id {
		return live.rights
	}
	return e.rights
}

// laterRights returns the latest rights of an entry of a snapshot, and then those of all that have had its name since.
func (v *View) laterRights(e *entry) []rights {
	later, own := []rights{v.latestRights(e)}, numberKey(e.id)
	for key, row := range v.latest.From(own) {
		if !bytes.HasPrefix(key, own) {
			break
		}
		if changed, r := decodeLatest(row); len(key) > len(own) && changed > v.at.ID {
			later = append(later, r)
		}
	}
	if successor := v.liveChild(e.parent, e.name); successor.id != 0 && successor.kind == e.kind {
		later = append(later, successor.rights)
	}
	return later
}

// stillPermits reports whether the user has an access to an entry of a snapshot under all its later
// rights too. An owner could give itself any.
func (v *View) stillPermits(user *wire.Identity, e *entry, need access) bool {
	later := v.laterRights(e)
	return v.principals[later[0].owner] == user.Name || !slices.ContainsFunc(later, func(r rights) bool { return !v.grants(user, r, need) })
}

// closedSince returns the permissions of a snapshot's entry that some of its group, or of all others, may have lost.
func (v *View) closedSince(e *entry) (closed wire.Mode) {
	for _, r := range v.laterRights(e) {
		if r.acl != 0 || e.acl != 0 {
			for _, permission := range []access{read, write, search} {
				closed |= v.beyond(e.rights, permission, r, permission) & (0o011 * wire.Mode(permission))
			}
			continue
		}
		if r.group != e.group {
			common := r.mode & (r.mode >> 3) & 0o7
			r.mode = common<<3 | common
		}
		closed |= e.mode &^ r.mode & 0o077
	}
	return closed
}

// needlessRights returns up to limit of the keys in latestByChange of changes that are older than every snapshot.
func (ns *Namespace) needlessRights(limit int) (keys [][]byte) {
	oldest := ns.snapshots.oldest(ns.LastEdit + 1)
	for key := range ns.latestByChange.From(nil) {
		if changed, _ := table.CutNumber[wire.TxID](key); changed >= oldest || len(keys) == limit {
			break
		}
		keys = append(keys, bytes.Clone(key))
	}
	return keys
}

func (ns *Namespace) pruneRights(budget int) {
	for _, key := range ns.needlessRights(budget) {
		_, noted := table.CutNumber[wire.TxID](key)
		ns.dropLatest(noted)
	}
}

package namespace

import (
	"slices"

	"dfsctl/wire"
)

// The setuid and setgid bits mean nothing here, but a copy on a host runs with the rights that they lend. So, as in
// Linux, nobody can put them, or other content under them, on a file whose owner or group is not theirs to lend.

// capabilityXattr lends rights too.
const capabilityXattr = wire.XattrSecurity + "capability"

func (t *txn) inGroup(group principal) bool {
	return isAdmin(t.user) || slices.Contains(t.user.Groups, t.principals[group])
}

// limitSetID follows the user's giving r a mode.
func (t *txn) limitSetID(r *rights) {
	if r.mode&wire.Setuid != 0 && !t.owns(t.user, &inode{rights: *r}) {
		r.mode &^= wire.Setuid
	}
	if r.mode&wire.Setgid != 0 && !t.inGroup(r.group) {
		r.mode &^= wire.Setgid
	}
}

// dropPrivileges precedes a change of a file's owner or group. Without x for the group, setgid lends nothing.
func (t *txn) dropPrivileges(file *inode) {
	if file.mode &^= wire.Setuid; file.mode&groupSearch != 0 || !t.inGroup(file.group) {
		file.mode &^= wire.Setgid
	}
	t.dropCapability(file)
}

func (t *txn) dropCapability(file *inode) {
	if id, _ := file.xattrs(); id != 0 {
		t.setXattrs(file, withoutXattr(t.xattrsOf(file), capabilityXattr))
	}
}

// noteWrite precedes the user's changing a file's content.
func (t *txn) noteWrite(file *inode) {
	if before := file.rights; !isAdmin(t.user) {
		if t.dropPrivileges(file); file.rights != before {
			t.noteRights(file)
		}
	}
}

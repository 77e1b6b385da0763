package namespace

import (
	"path"

	"dfsctl/wire"
)

// Anchor ties a directory to the lease on a file in it, so that work in progress does not outlive its maker.
type Anchor struct {
	Path string      `msgpack:"path"`
	Dir  wire.FileID `msgpack:"dir"`
	// User, Role and Groups are the maker's.
	User   string    `msgpack:"user"`
	Role   wire.Role `msgpack:"role"`
	Groups []string  `msgpack:"groups,omitempty"`
}

// anchor, which stages have replaced from level 2 on, makes the file just created at filePath an anchor of its directory.
func (t *txn) anchor(file wire.FileID, filePath string) {
	lease := t.leases[file]
	lease.Anchor = &Anchor{Path: path.Dir(filePath), Dir: lease.Parent, User: t.user.Name, Role: t.user.Role, Groups: t.user.Groups}
}

// dropAnchored moves the directory to the trash, with no more rights than its anchor's maker has.
// One that has been moved, or that the maker may not delete, stays.
func (t *txn) dropAnchored(a *Anchor) {
	asMaker := txn{Namespace: t.Namespace, user: &wire.Identity{Name: a.User, Role: a.Role, Groups: a.Groups}}
	if p, err := t.find(asMaker.user, a.Path); err != nil || p.target.id != a.Dir || !asMaker.couldEmpty(p.target) {
		return
	}
	_ = asMaker.delete(&wire.DeleteRequest{Path: a.Path, Recursive: true}) // a refusal changes nothing
}

// couldEmpty takes the place of CheckTreeRemovable, since no request comes before the end of a lease.
// The user's own directories pass whatever their modes, which the user could change.
func (t *txn) couldEmpty(top entry) bool {
	return isAdmin(t.user) || t.walk(top, func(dir *entry) error {
		if t.owns(t.user, &dir.inode) {
			return nil
		}
		return t.requireEmptiable(t.user, dir, "")
	}, func(*inode) {}) == nil
}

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

// anchor makes the file just created at filePath an anchor of its directory.
func (t *txn) anchor(file wire.FileID, filePath string) {
	lease := t.leases[file]
	lease.Anchor = &Anchor{Path: path.Dir(filePath), Dir: lease.Parent, User: t.user.Name, Role: t.user.Role, Groups: t.user.Groups}
}

// dropAnchored moves the directory to the trash, with no more rights than its anchor's maker has.
// One that has been moved, or that the maker may not delete, stays.
func (t *txn) dropAnchored(a *Anchor) {
	asMaker := txn{Namespace: t.Namespace, now: t.now, user: &wire.Identity{Name: a.User, Role: a.Role, Groups: a.Groups}}
	_ = asMaker.delete(&wire.DeleteRequest{Path: a.Path, Recursive: true, Only: a.Dir}) // a refusal changes nothing
}

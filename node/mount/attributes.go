package mount

import (
	"cmp"
	"errors"
	"syscall"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// Stat describes n.
func (fs *FS) Stat(n *Node) (Attr, error) {
	if attr := fs.Cached(n); attr.Valid > 0 {
		return attr, nil
	}
	n.use.RLock()
	defer n.use.RUnlock()
	if attr := fs.Cached(n); attr.Valid > 0 {
		return attr, nil
	}
	// An open file stays of use when another host moves or deletes it.
	if _, err := fs.fetch(n); err != nil && (!errors.Is(err, syscall.ESTALE) || !n.file.isOpen()) {
		return Attr{}, err
	}
	return fs.Cached(n), nil
}

// Access refuses unless the mount's identity has the access to n, which is given as for one class in a mode.
func (fs *FS) Access(n *Node, access wire.Mode) error {
	n.use.RLock()
	defer n.use.RUnlock()
	if access&wire.MayWrite != 0 {
		if err := fs.requireWritable(n); err != nil {
			return err
		}
	}
	if access&wire.MaySearch != 0 && n.kind == wire.KindFile && fs.Cached(n).Mode&0o111 == 0 {
		return syscall.EACCES
	}
	return fs.checkAccess(n, access)
}

func (fs *FS) checkAccess(n *Node, access wire.Mode) error {
	if access == 0 || fs.admin() || n.kind == wire.KindSymlink || fs.Cached(n).Gone {
		return nil
	}
	return orStale(fs.dfs.CheckAccess(fs.ctx, fs.path(n), access))
}

// Changes are those of chmod, chown and utimes. A nil field is left alone.
type Changes struct {
	Mode                *wire.Mode
	UID, GID            *uint32
	ModTime, AccessTime *wire.Time
}

// SetAttributes makes the changes.
func (fs *FS) SetAttributes(n *Node, changes Changes) error {
	if err := fs.requireWritable(n); err != nil {
		return err
	}
	n.use.Lock()
	defer n.use.Unlock()
	f, shown := n.file, fs.Cached(n)
	a := fs.attributesFor(changes, &shown.FileStatus)
	switch {
	case a == wire.Attributes{}:
		return nil
	case shown.Gone:
		fs.mu.Lock()
		defer fs.mu.Unlock()
		overlay(&n.status, a)
		return nil
	case f.mayDefer(a, shown.Mode):
		f.deferAttributes(a)
		return nil
	case f != nil && f.writers > 0 && a.Mode != nil && *a.Mode&0o200 == 0:
		// An open file stays writable, but the lease could not be taken afterwards.
		if err := f.hold(); err != nil {
			return err
		}
	}
	err := fs.change(n, func(path string) error {
		_, err := client.Change(fs.ctx, fs.dfs, wire.SetAttributes, &wire.SetAttributesRequest{Path: path, Attributes: a, If: n.same(), NoFollow: true, Force: true})
		return err
	})
	if err == nil && a.ModTime != nil && f != nil && f.dirty() {
		f.deferAttributes(wire.Attributes{ModTime: a.ModTime}) // or storing the writes would undo it
	}
	return orNotPermitted(err)
}

// attributesFor leaves out an owner or group that is shown already, since several names may be shown as one number.
func (fs *FS) attributesFor(c Changes, shown *wire.FileStatus) wire.Attributes {
	a := wire.Attributes{Mode: c.Mode, ModTime: c.ModTime, AccessTime: c.AccessTime}
	uid, gid := fs.Owners.Of(shown)
	if c.UID != nil && *c.UID != uid {
		a.Owner = fs.Owners.UserName(*c.UID)
	}
	if c.GID != nil && *c.GID != gid {
		a.Group = fs.Owners.GroupName(*c.GID)
	}
	return a
}

// change makes a call that changes n's attributes, and learns the result. The caller holds n.use.
func (fs *FS) change(n *Node, call func(path string) error) error {
	if err := n.file.sendRights(); err != nil {
		return err
	}
	err := call(fs.path(n))
	if fs.noteChanges(n); err != nil {
		return orStale(err)
	}
	status, err := fs.fetch(n)
	if f := n.file; err == nil && f != nil && f.busy() {
		f.show(&status)
	}
	return nil // it is done, even if it cannot be looked at now
}

// merged returns a with what b sets.
func merged(a, b wire.Attributes) wire.Attributes {
	return wire.Attributes{
		Owner: cmp.Or(b.Owner, a.Owner), Group: cmp.Or(b.Group, a.Group), Mode: cmp.Or(b.Mode, a.Mode),
		ModTime: cmp.Or(b.ModTime, a.ModTime), AccessTime: cmp.Or(b.AccessTime, a.AccessTime),
	}
}

func overlay(status *wire.FileStatus, a wire.Attributes) {
	status.Owner, status.Group, status.Mode = cmp.Or(a.Owner, status.Owner), cmp.Or(a.Group, status.Group), *cmp.Or(a.Mode, &status.Mode)
	status.ModTime, status.AccessTime = *cmp.Or(a.ModTime, &status.ModTime), *cmp.Or(a.AccessTime, &status.AccessTime)
	if a != (wire.Attributes{}) {
		status.ChangeTime = wire.TimeOf(time.Now())
	}
}

func setsRights(a wire.Attributes) bool { return a.Mode != nil || a.Owner != "" || a.Group != "" }

// mayDefer reports whether a can wait for the file's next commit, as tar's and cp's changes just before a close do.
// The cluster must be sure to accept it, and new rights wait only while the cluster has no content for them to guard.
func (f *file) mayDefer(a wire.Attributes, mode wire.Mode) bool {
	if f == nil || f.writer == nil {
		return false
	}
	for _, t := range []*wire.Time{a.ModTime, a.AccessTime} {
		if t != nil && (*t < 0 || t.Std().Year() > 9000) {
			return false
		}
	}
	if !setsRights(a) {
		return f.dirty() || f.fresh
	}
	plain := (mode|*cmp.Or(a.Mode, &mode))&(wire.Setuid|wire.Setgid) == 0
	names := a.Owner == "" && a.Group == "" || f.fs.admin() && cmp.Or(wire.CheckPrincipal(a.Owner), wire.CheckPrincipal(a.Group)) == nil
	return f.fresh && f.stored == 0 && plain && names
}

func (f *file) deferAttributes(a wire.Attributes) {
	f.pending, f.asked = merged(f.pending, a), true
	f.show(nil)
}

// sendRights gives the cluster any mode, owner and group that were deferred.
func (f *file) sendRights() error {
	if f == nil || f.writer == nil || !setsRights(f.pending) {
		return nil
	}
	return f.send(client.Rewrite{Keep: f.stored})
}

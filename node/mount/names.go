package mount

import (
	"fmt"
	"syscall"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// Lookup always asks the cluster, so that a file which another host has just made is found.
func (fs *FS) Lookup(dir *Node, name string) (Attr, error) {
	if len(name) > wire.MaxNameBytes {
		return Attr{}, syscall.ENAMETOOLONG
	} else if name == wire.SnapshotDir && dir.key.snapshot != "" {
		return Attr{}, syscall.ENOENT
	}
	at, asked := fs.locate(dir, name), time.Now()
	status, err := fs.lstat(at.entry)
	if err != nil {
		return Attr{}, err
	}
	_, attr := fs.admit(dir, at, &status, asked)
	return attr, nil
}

// Birth is what the maker of a file or directory asks for.
type Birth struct {
	Caller
	Mode, Umask wire.Mode
}

func (b *Birth) umask() wire.Umask { return wire.Umask(fmt.Sprintf("%03o", uint16(b.Umask&0o777))) }

// ownerFor gives each local user what they make, if the mount's identity may. "" stands for that identity.
func (fs *FS) ownerFor(by Caller) string {
	if fs.config.Shared && fs.admin() {
		return fs.Owners.UserName(by.UID)
	}
	return ""
}

// Mkdir makes a directory.
func (fs *FS) Mkdir(dir *Node, name string, b Birth) (Attr, error) {
	return fs.make(dir, name, func(path string) error {
		return fs.dfs.MkdirWith(fs.ctx, path, client.MkdirOptions{
			Attributes: wire.Attributes{Mode: &b.Mode, Owner: fs.ownerFor(b.Caller)}, Masked: true, Umask: b.umask(),
		})
	})
}

// Symlink makes a symbolic link.
func (fs *FS) Symlink(dir *Node, name, target string, by Caller) (Attr, error) {
	return fs.make(dir, name, func(path string) error {
		return fs.dfs.Symlink(fs.ctx, target, path, client.SymlinkOptions{Attributes: wire.Attributes{Owner: fs.ownerFor(by)}})
	})
}

func (fs *FS) make(dir *Node, name string, create func(path string) error) (Attr, error) {
	if err := fs.requireWritable(dir); err != nil {
		return Attr{}, err
	}
	at := fs.locate(dir, name)
	err := create(at.entry)
	if fs.noteChanges(dir); err != nil {
		return Attr{}, orStale(err)
	}
	asked := time.Now()
	status, err := fs.lstat(at.entry)
	if err != nil {
		return Attr{}, err
	}
	_, attr := fs.admitNew(dir, at, &status, asked)
	return attr, nil
}

func (fs *FS) admitNew(dir *Node, at location, status *wire.FileStatus, asked time.Time) (*Node, Attr) {
	n, attr := fs.admit(dir, at, status, asked)
	fs.mu.Lock()
	defer fs.mu.Unlock()
	n.made = asked
	return n, attr
}

func (fs *FS) noteChanges(nodes ...*Node) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	for _, n := range nodes {
		n.noteChange()
	}
}

func (fs *FS) nodeAt(at location) *Node {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return fs.byEntry[at.entry]
}

// disposal says how n goes to the trash. n may be nil.
func (fs *FS) disposal(n *Node, by Caller) *wire.Disposal {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	temporary := n != nil && !n.made.IsZero() && time.Since(n.made) < fs.config.TemporaryFor
	return &wire.Disposal{Process: by.Process, Command: by.Command, Brief: temporary}
}

// Remove deletes the file, link or empty directory that was last looked up under a name. Whoever has it open can go on.
func (fs *FS) Remove(dir *Node, name string, by Caller) error {
	if err := fs.requireWritable(dir); err != nil {
		return err
	}
	at := fs.locate(dir, name)
	n := fs.nodeAt(at)
	if n == nil {
		return syscall.ESTALE
	} else if err := fs.requireWritable(n); err != nil {
		return err
	}
	n.use.Lock()
	defer n.use.Unlock()
	n.file.preserve()
	_, err := client.Change(fs.ctx, fs.dfs, wire.Delete, &wire.DeleteRequest{Path: at.entry, If: n.same(), Disposal: fs.disposal(n, by)})
	if fs.noteChanges(dir); err == nil {
		fs.bury(n)
	}
	return err
}

// bury follows the deletion of n, whose lock the caller holds.
func (fs *FS) bury(n *Node) {
	fs.mu.Lock()
	n.gone = true
	fs.unindex(n)
	fs.mu.Unlock()
	n.file.orphan()
}

// Rename moves what was last looked up under a name. With replace, it takes the place of whatever has the new one.
func (fs *FS) Rename(fromDir *Node, fromName string, toDir *Node, toName string, replace bool, by Caller) error {
	for _, dir := range []*Node{fromDir, toDir} {
		if err := fs.requireWritable(dir); err != nil {
			return err
		}
	}
	from, to := fs.locate(fromDir, fromName), fs.locate(toDir, toName)
	n, old := fs.nodeAt(from), fs.nodeAt(to)
	switch n {
	case nil:
		return syscall.ESTALE
	case old:
		return nil
	}
	if !replace {
		old = nil
	}
	defer lockBoth(n, old)()
	request := &wire.RenameRequest{From: from.entry, To: to.entry, If: n.same(), Overwrite: replace, Force: true, Disposal: fs.disposal(old, by)}
	if old != nil {
		request.IfReplaced = old.same()
		old.file.preserveForLateReaders()
		old.file.letGo()
	}
	err := fs.whileBusy(func() error {
		_, err := client.Change(fs.ctx, fs.dfs, wire.Rename, request)
		return err
	})
	fs.noteChanges(fromDir, toDir, n)
	if err == nil && old != nil {
		fs.bury(old)
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if err == nil {
		n.place(fs, to).moved = time.Now()
	} else if wire.KindOf(err) == wire.Changed && fs.byEntry[to.entry] == old {
		delete(fs.byEntry, to.entry) // another host may have deleted it, which the kernel's second try would not tell us
	}
	return err
}

// lockBoth takes the nodes in order of their IDs. b may be nil.
func lockBoth(a, b *Node) (unlock func()) {
	if b == nil {
		a.use.Lock()
		return a.use.Unlock
	} else if b.id < a.id {
		a, b = b, a
	}
	a.use.Lock()
	b.use.Lock()
	return func() {
		b.use.Unlock()
		a.use.Unlock()
	}
}

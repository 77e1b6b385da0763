package kernel

import (
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"dfsctl/node/mount"
	"dfsctl/wire"
)

func (s *server) Lookup(interrupt <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	return request{s, interrupt, in, reading}.entry(out, func(dir *mount.Node) (mount.Attr, error) { return s.fs.Lookup(dir, name) })
}

func (s *server) Forget(node, times uint64) { s.fs.Forget(mount.NodeID(node), times) }

func birth(in *fuse.InHeader, mode, umask uint32) mount.Birth {
	return mount.Birth{Caller: mount.Caller{UID: in.Uid}, Mode: wire.Mode(mode & 0o7777), Umask: wire.Mode(umask)}
}

func (s *server) Mkdir(interrupt <-chan struct{}, in *fuse.MkdirIn, name string, out *fuse.EntryOut) fuse.Status {
	b := birth(&in.InHeader, in.Mode, in.Umask)
	return request{s, interrupt, &in.InHeader, changing}.entry(out, func(dir *mount.Node) (mount.Attr, error) { return s.fs.Mkdir(dir, name, b) })
}

// Mknod makes only regular files. For the other kinds, and for hard links, EPERM is what a file system without them says.
func (s *server) Mknod(interrupt <-chan struct{}, in *fuse.MknodIn, name string, out *fuse.EntryOut) fuse.Status {
	if in.Mode&syscall.S_IFMT != syscall.S_IFREG {
		return fuse.EPERM
	}
	b := birth(&in.InHeader, in.Mode, in.Umask)
	return request{s, interrupt, &in.InHeader, changing}.entry(out, func(dir *mount.Node) (mount.Attr, error) {
		attr, h, err := s.fs.Create(dir, name, b, mount.Flags{Exclusive: true})
		if err == nil {
			h.Release()
		}
		return attr, err
	})
}

func (s *server) Link(<-chan struct{}, *fuse.LinkIn, string, *fuse.EntryOut) fuse.Status {
	return fuse.EPERM
}

func (s *server) Symlink(interrupt <-chan struct{}, in *fuse.InHeader, target, name string, out *fuse.EntryOut) fuse.Status {
	by := mount.Caller{UID: in.Uid}
	return request{s, interrupt, in, changing}.entry(out, func(dir *mount.Node) (mount.Attr, error) { return s.fs.Symlink(dir, name, target, by) })
}

// Readlink makes no call, as a link's target never changes.
func (s *server) Readlink(interrupt <-chan struct{}, in *fuse.InHeader) ([]byte, fuse.Status) {
	return await(request{s, interrupt, in, reading}, func(n *mount.Node) ([]byte, error) { return []byte(s.fs.Cached(n).Target), nil }, nil)
}

func (s *server) Unlink(interrupt <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	by := s.processes.of(in.Caller)
	return request{s, interrupt, in, changing}.do(func(dir *mount.Node) error { return s.fs.Remove(dir, name, by) })
}

func (s *server) Rmdir(interrupt <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return s.Unlink(interrupt, in, name)
}

func (s *server) Rename(interrupt <-chan struct{}, in *fuse.RenameIn, from, to string) fuse.Status {
	toDir, replace, by := s.fs.Node(mount.NodeID(in.Newdir)), in.Flags == 0, s.processes.of(in.Caller)
	if in.Flags&^unix.RENAME_NOREPLACE != 0 || toDir == nil {
		return fuse.EINVAL
	}
	return request{s, interrupt, &in.InHeader, changing}.do(func(dir *mount.Node) error { return s.fs.Rename(dir, from, toDir, to, replace, by) })
}

func (s *server) OpenDir(interrupt <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	listing, status := await(request{s, interrupt, &in.InHeader, reading}, s.fs.List, nil)
	if status.Ok() {
		out.Fh = s.listings.add(listing)
	}
	return status
}

func (s *server) ReadDir(interrupt <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	return s.readDir(interrupt, in, func(_ mount.Entry, e fuse.DirEntry) bool { return out.AddDirEntry(e) })
}

func (s *server) ReadDirPlus(interrupt <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	return s.readDir(interrupt, in, func(found mount.Entry, e fuse.DirEntry) bool {
		entry := out.AddDirLookupEntry(e)
		if entry != nil && found.Lookup != nil {
			s.fillEntry(entry, new(found.Lookup()))
		}
		return entry != nil
	})
}

func (s *server) readDir(interrupt <-chan struct{}, in *fuse.ReadIn, add func(mount.Entry, fuse.DirEntry) bool) fuse.Status {
	listing, position := s.listings.get(in.Fh), in.Offset
	status := request{s, interrupt, &in.InHeader, reading}.do(func(*mount.Node) error { return listing.Seek(position) })
	if status.Ok() {
		listing.Read(position, func(e mount.Entry) bool {
			return add(e, fuse.DirEntry{Name: e.Name, Ino: e.Inode, Mode: fileTypes[e.Kind], Off: e.Next})
		})
	}
	return status
}

func (s *server) ReleaseDir(in *fuse.ReleaseIn) { s.listings.take(in.Fh) }

// FsyncDir has nothing to do, since each change to a directory is durable when it returns.
func (s *server) FsyncDir(<-chan struct{}, *fuse.FsyncIn) fuse.Status { return fuse.OK }

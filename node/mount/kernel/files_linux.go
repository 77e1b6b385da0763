package kernel

import (
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"dfsctl/node/mount"
	"dfsctl/wire"
)

func flagsOf(flags uint32) mount.Flags {
	access := flags & syscall.O_ACCMODE
	return mount.Flags{Read: access != syscall.O_WRONLY, Write: access != syscall.O_RDONLY, Truncate: flags&syscall.O_TRUNC != 0, Exclusive: flags&syscall.O_EXCL != 0}
}

func (s *server) Create(interrupt <-chan struct{}, in *fuse.CreateIn, name string, out *fuse.CreateOut) fuse.Status {
	type created struct {
		attr   mount.Attr
		handle *mount.Handle
	}
	b, flags := birth(&in.InHeader, in.Mode, in.Umask), flagsOf(in.Flags)
	c, status := await(request{s, interrupt, &in.InHeader, changing}, func(dir *mount.Node) (c created, err error) {
		c.attr, c.handle, err = s.fs.Create(dir, name, b, flags)
		return c, err
	}, func(c created) {
		c.handle.Release()
		s.fs.Forget(c.attr.Node, 1)
	})
	if status.Ok() {
		s.fillEntry(&out.EntryOut, &c.attr)
		out.Fh = s.files.add(c.handle)
	}
	return status
}

func (s *server) Open(interrupt <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	flags, signals := flagsOf(in.Flags), reading
	var by mount.Caller
	if flags.Truncate {
		by, signals = s.processes.of(in.Caller), changing
	}
	h, status := await(request{s, interrupt, &in.InHeader, signals}, func(n *mount.Node) (*mount.Handle, error) { return s.fs.Open(n, flags, by) }, (*mount.Handle).Abandon)
	if !status.Ok() {
		return status
	}
	if out.Fh = s.files.add(h); h.Unchanged {
		out.OpenFlags |= fuse.FOPEN_KEEP_CACHE
	} else {
		s.kernel.InodeNotify(in.NodeId, -1, 0) // the size that it has cached may be out of date too
	}
	if !flags.Write && !flags.Truncate {
		out.OpenFlags |= fuse.FOPEN_NOFLUSH
	}
	return fuse.OK
}

// Read works in a buffer of its own, since an interrupted read goes on after go-fuse has taken reply back.
// It must not hand that buffer over: go-fuse calls a result's Done before it has sent the bytes.
func (s *server) Read(interrupt <-chan struct{}, in *fuse.ReadIn, reply []byte) (fuse.ReadResult, fuse.Status) {
	h, offset, size := s.files.get(in.Fh), int64(in.Offset), len(reply)
	read, status := await(request{s, interrupt, &in.InHeader, reading}, func(*mount.Node) (*wire.Buffer, error) {
		buffer := wire.NewBuffer(size)
		n, err := h.ReadAt(buffer.B, offset)
		buffer.B = buffer.B[:n]
		return buffer, err
	}, nil)
	defer read.Release()
	if !status.Ok() {
		return nil, status
	}
	return fuse.ReadResultData(reply[:copy(reply, read.B)]), fuse.OK
}

func (s *server) Write(interrupt <-chan struct{}, in *fuse.WriteIn, data []byte) (uint32, fuse.Status) {
	h, offset, buffer := s.files.get(in.Fh), int64(in.Offset), wire.NewBuffer(len(data))
	appending := in.Flags&syscall.O_APPEND != 0 && in.WriteFlags&fuse.WRITE_CACHE == 0
	copy(buffer.B, data)
	return uint32(len(data)), request{s, interrupt, &in.InHeader, changing}.do(func(*mount.Node) error {
		defer buffer.Release()
		if appending {
			return h.Append(buffer.B)
		}
		return h.WriteAt(buffer.B, offset)
	})
}

// Fallocate sets no room aside.
func (s *server) Fallocate(interrupt <-chan struct{}, in *fuse.FallocateIn) fuse.Status {
	if in.Mode != 0 {
		return fuse.ENOTSUP
	}
	h, size := s.files.get(in.Fh), int64(in.Offset+in.Length)
	return request{s, interrupt, &in.InHeader, changing}.do(func(*mount.Node) error { return h.Extend(size) })
}

func (s *server) Flush(interrupt <-chan struct{}, in *fuse.FlushIn) fuse.Status {
	h := s.files.get(in.Fh)
	return request{s, interrupt, &in.InHeader, changing}.do(func(*mount.Node) error { return h.Flush() })
}

func (s *server) Fsync(interrupt <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	h := s.files.get(in.Fh)
	return request{s, interrupt, &in.InHeader, changing}.do(func(*mount.Node) error { return h.Sync() })
}

func (s *server) Release(_ <-chan struct{}, in *fuse.ReleaseIn) { s.files.take(in.Fh).Release() }

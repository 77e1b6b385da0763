package kernel

import (
	"bytes"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"dfsctl/node/mount"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// attributes is await for work that describes a node.
func (r request) attributes(out *fuse.AttrOut, work func(*mount.Node) (mount.Attr, error)) fuse.Status {
	attr, status := await(r, work, nil)
	if status.Ok() {
		out.SetTimeout(attr.Valid)
		r.fillAttr(&out.Attr, &attr)
	}
	return status
}

func (s *server) GetAttr(interrupt <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	return request{s, interrupt, &in.InHeader, reading}.attributes(out, s.fs.Stat)
}

func given[T any](value T, ok bool) *T {
	if !ok {
		return nil
	}
	return &value
}

func givenTime(t time.Time, ok bool) *wire.Time { return given(wire.TimeOf(t), ok) }

func (s *server) SetAttr(interrupt <-chan struct{}, in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	mode, hasMode := in.GetMode()
	changes := mount.Changes{
		Mode: given(wire.Mode(mode), hasMode), UID: given(in.GetUID()), GID: given(in.GetGID()),
		ModTime: givenTime(in.GetMTime()), AccessTime: givenTime(in.GetATime()),
	}
	size, resizing := in.GetSize()
	var by mount.Caller
	if resizing {
		by = s.processes.of(in.Caller)
		changes.ModTime = nil // that is the present, which the new size brings anyway
	}
	var h *mount.Handle
	if number, open := in.GetFh(); open && resizing {
		h = s.files.get(number)
	}
	return request{s, interrupt, &in.InHeader, changing}.attributes(out, func(n *mount.Node) (_ mount.Attr, err error) {
		if h != nil {
			err = h.Truncate(int64(size), by)
		} else if resizing {
			err = s.fs.Truncate(n, int64(size), by)
		}
		if err == nil {
			err = s.fs.SetAttributes(n, changes)
		}
		if err != nil {
			return mount.Attr{}, err
		}
		return s.fs.Stat(n)
	})
}

func (s *server) Access(interrupt <-chan struct{}, in *fuse.AccessIn) fuse.Status {
	access := wire.Mode(in.Mask & 7)
	return request{s, interrupt, &in.InHeader, reading}.do(func(n *mount.Node) error { return s.fs.Access(n, access) })
}

// sized answers with a value, or only with its size if that does not fit.
func (r request) sized(out []byte, work func(*mount.Node) ([]byte, error)) (uint32, fuse.Status) {
	value, status := await(r, work, nil)
	if copy(out, value) < len(value) {
		status = fuse.ERANGE
	}
	return uint32(len(value)), status
}

func (s *server) GetXAttr(interrupt <-chan struct{}, in *fuse.InHeader, name string, out []byte) (uint32, fuse.Status) {
	return request{s, interrupt, in, reading}.sized(out, func(n *mount.Node) ([]byte, error) { return s.fs.Xattr(n, name) })
}

func (s *server) ListXAttr(interrupt <-chan struct{}, in *fuse.InHeader, out []byte) (uint32, fuse.Status) {
	by := mount.Caller{UID: in.Uid}
	return request{s, interrupt, in, reading}.sized(out, func(n *mount.Node) (list []byte, err error) {
		names, err := s.fs.XattrNames(n, by)
		for _, name := range names {
			list = append(append(list, name...), 0)
		}
		return list, err
	})
}

func (s *server) SetXAttr(interrupt <-chan struct{}, in *fuse.SetXAttrIn, name string, data []byte) fuse.Status {
	value, options := bytes.Clone(data), client.XattrOptions{CreateOnly: in.Flags&unix.XATTR_CREATE != 0, ReplaceOnly: in.Flags&unix.XATTR_REPLACE != 0}
	return request{s, interrupt, &in.InHeader, changing}.do(func(n *mount.Node) error { return s.fs.SetXattr(n, name, value, options) })
}

func (s *server) RemoveXAttr(interrupt <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return request{s, interrupt, in, changing}.do(func(n *mount.Node) error { return s.fs.RemoveXattr(n, name) })
}

func (s *server) StatFs(interrupt <-chan struct{}, in *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	const unit = 4096
	space, status := await(request{s, interrupt, in, reading}, func(*mount.Node) (mount.Space, error) { return s.fs.Space() }, nil)
	*out = fuse.StatfsOut{
		Blocks: uint64(space.Size / unit), Bfree: uint64(space.Free / unit), Bavail: uint64(space.Available / unit),
		Files: uint64(space.Names), Ffree: uint64(space.FreeNames), Bsize: unit, Frsize: unit, NameLen: wire.MaxNameBytes,
	}
	return status
}

package kernel

import (
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"dfsctl/node/mount"
	"dfsctl/wire"
	"dfsctl/wire/workers"
)

// server answers the kernel. What it leaves to the embedded default, the kernel does itself, as locks, or tells programs is not supported.
type server struct {
	fuse.RawFileSystem
	fs        *mount.FS
	kernel    *fuse.Server
	workers   *workers.Pool
	processes processes
	files     handles[*mount.Handle]
	listings  handles[*mount.Listing]
}

// handles numbers what is open, from 1.
type handles[T any] struct {
	last atomic.Uint64
	open sync.Map
}

func (h *handles[T]) add(handle T) uint64 {
	number := h.last.Add(1)
	h.open.Store(number, handle)
	return number
}

func (h *handles[T]) get(number uint64) T {
	handle, _ := h.open.Load(number)
	return handle.(T)
}

func (h *handles[T]) take(number uint64) T {
	handle, _ := h.open.LoadAndDelete(number)
	return handle.(T)
}

// These are the signals for which a caller stops waiting. One that lives on would repeat a change that is still under way.
var (
	reading  = []syscall.Signal{syscall.SIGKILL, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGHUP}
	changing = []syscall.Signal{syscall.SIGKILL}
)

// patience is how long a call goes on after a signal. Most signals are routine, and most calls end long before.
const patience = 500 * time.Millisecond

// request is one call of the kernel's.
type request struct {
	*server
	interrupt <-chan struct{}
	header    *fuse.InHeader
	signals   []syscall.Signal
}

// await runs work on the request's node. If the caller stops waiting, work goes on, and undo, unless it is nil, gets its
// result. So work may use nothing of the request's memory, which is then reused.
func await[T any](r request, work func(*mount.Node) (T, error), undo func(T)) (none T, _ fuse.Status) {
	node := r.fs.Node(mount.NodeID(r.header.NodeId))
	if node == nil {
		return none, fuse.Status(syscall.ESTALE)
	}
	var result T
	done := make(chan error, 1)
	r.workers.Go(func() {
		var err error
		result, err = work(node)
		done <- err
	})
	var tick <-chan time.Time
	for interrupt := r.interrupt; ; {
		select {
		case err := <-done:
			return result, fuse.Status(r.fs.Errno(err))
		case <-interrupt:
			interrupt, tick = nil, time.Tick(patience)
		case <-tick:
			if hasSignal(r.header.Pid, r.signals) {
				go func() {
					if err := <-done; r.fs.Errno(err) == 0 && undo != nil {
						undo(result)
					}
				}()
				return none, fuse.EINTR
			}
		}
	}
}

// do is await for work without a result.
func (r request) do(work func(*mount.Node) error) fuse.Status {
	_, status := await(r, func(n *mount.Node) (struct{}, error) { return struct{}{}, work(n) }, nil)
	return status
}

// entry is await for work that gives out a node.
func (r request) entry(out *fuse.EntryOut, work func(*mount.Node) (mount.Attr, error)) fuse.Status {
	attr, status := await(r, work, func(attr mount.Attr) { r.fs.Forget(attr.Node, 1) })
	if status.Ok() {
		r.fillEntry(out, &attr)
	}
	return status
}

func (s *server) fillEntry(out *fuse.EntryOut, attr *mount.Attr) {
	out.NodeId = uint64(attr.Node)
	out.SetEntryTimeout(attr.Valid)
	out.SetAttrTimeout(attr.Valid)
	s.fillAttr(&out.Attr, attr)
}

var fileTypes = [...]uint32{wire.KindFile: syscall.S_IFREG, wire.KindDirectory: syscall.S_IFDIR, wire.KindSymlink: syscall.S_IFLNK}

// preferredIO is the size of the buffers that programs are advised to use.
const preferredIO = 128 << 10

func (s *server) fillAttr(out *fuse.Attr, attr *mount.Attr) {
	*out = fuse.Attr{Ino: attr.Inode, Size: uint64(attr.Size), Blocks: uint64(attr.Size+511) / 512, Mode: fileTypes[attr.Kind()] | uint32(attr.Mode), Blksize: preferredIO}
	if !attr.Gone {
		out.Nlink = 1 // for a directory, this tells find that the count of subdirectories is not known
	}
	out.Uid, out.Gid = s.fs.Owners.Of(&attr.FileStatus)
	out.SetTimes(new(attr.AccessTime.Std()), new(attr.ModTime.Std()), new(attr.ChangeTime.Std()))
}

package mount

import (
	"time"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// file is a node's content, as this host sees it. A byte comes from the spool if that has it, else from the cluster if
// it lies below keep, and else is zero. The node's lock guards it.
type file struct {
	fs               *FS
	node             *Node
	handles, writers int
	// gone means that this mount has deleted it, so that writes stay in the spool.
	gone bool

	// stored is the length in the cluster, counting what writer has been given. keep is how much of that has not been cut off.
	stored, keep, size int64
	// version is the cluster's when stored was learnt. outdated means that neither is known.
	version  wire.FileVersion
	outdated bool
	// missed is a later version that could not be loaded.
	missed wire.FileVersion
	base   *base // nil until it is needed
	spool  spool

	// writer is nil unless this mount has the lease. streaming means that it has bytes that are not synced.
	writer    *client.Writer
	streaming bool
	// publisher is set while a call of publish is due.
	publisher *time.Timer
	// fresh means that the lease is the one with which the file was made. closeEarly lets the next close end the lease.
	fresh, closeEarly bool
	// pending goes with the next commit. asked means that a program set some of it, and not just a write.
	pending wire.Attributes
	asked   bool
	// trash, if set, takes the cluster's content at the next commit.
	trash *wire.Disposal
	// cutBy is the process that last cut most of it off, at cutAt.
	cutBy uint64
	cutAt time.Time

	// losses counts the times that writes were given up, and lost is the last reason. unheard means that no program was told of it.
	losses  int
	lost    error
	unheard bool
	// generation counts the changes that the kernel has not seen. It has no pages from before cachedGeneration.
	generation, cachedGeneration int
}

func (fs *FS) fileOf(n *Node) *file {
	if n.file == nil {
		shown := fs.Cached(n)
		n.file = &file{
			fs: fs, node: n, gone: shown.Gone, version: shown.Version, stored: shown.Size, keep: shown.Size, size: shown.Size,
			spool: spool{space: &fs.spools},
		}
	}
	return n.file
}

func (f *file) isOpen() bool { return f != nil && f.handles > 0 }

// reshaped reports whether the content differs from what the cluster has been given.
func (f *file) reshaped() bool { return f.keep < f.stored || f.size > f.keep || f.spool.bytes > 0 }

func (f *file) dirty() bool { return f.reshaped() || f.streaming || f.pending != wire.Attributes{} }

// busy reports whether this host knows the file better than the cluster does.
func (f *file) busy() bool { return f.writer != nil || f.dirty() }

// adopt takes the cluster's state of a file that is not dirty.
func (f *file) adopt(status *wire.FileStatus) {
	if f.outdated || status.Version != f.version {
		f.generation++
		f.dropBase()
	}
	f.version, f.outdated = status.Version, false
	f.stored, f.keep, f.size = status.Size, status.Size, status.Size
}

// show has the node show the file as it is here. status, unless it is nil, is what the cluster has just said.
func (f *file) show(status *wire.FileStatus) {
	n := f.node
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	if n.changed, n.writing = time.Now(), f.busy(); status != nil {
		n.status, n.fetched = *status, n.changed
	}
	n.status.Size = f.size
	overlay(&n.status, f.pending)
}

// preserve readies a file for its deletion, after which its handles must still be able to read it.
// If that fails, the deletion goes ahead, and the trash keeps the blocks for a while.
func (f *file) preserve() {
	if f.isOpen() && f.keep > 0 && f.load() == nil {
		_ = f.base.reader.Pin()
	}
}

// preserveForLateReaders is preserve for a file that is replaced. The kernel may be about to open it, and a program must then get one version or the other.
func (f *file) preserveForLateReaders() {
	if f.preserve(); f != nil && !f.isOpen() && f.keep > 0 {
		_ = f.load() // without it, the kernel tries the name again
	}
}

// orphan follows the file's deletion, which has ended its lease.
func (f *file) orphan() {
	if f == nil {
		return
	}
	if f.writer != nil {
		f.writer.Abort()
	}
	f.gone, f.writer, f.streaming = true, nil, false
}

package mount

import (
	"cmp"
	"syscall"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// Flags say how a file is opened.
type Flags struct{ Read, Write, Truncate, Exclusive bool }

// Handle is one opening of a file. All handles of a file see the same bytes.
type Handle struct {
	// Unchanged says that the pages which the kernel has of the file are still right.
	Unchanged bool

	file *file
	// refused means that its last close has failed.
	write, refused bool
	// losses and generation are the file's when it was opened.
	losses, generation int
}

// Create makes a file and opens it. The cluster gives the name at once, so two hosts never both succeed.
func (fs *FS) Create(dir *Node, name string, b Birth, flags Flags) (Attr, *Handle, error) {
	if err := fs.requireWritable(dir); err != nil {
		return Attr{}, nil, err
	}
	at, owner, now := fs.locate(dir, name), fs.ownerFor(b.Caller), wire.TimeOf(time.Now())
	if owner != "" && b.UID != 0 {
		b.Mode &^= wire.Setgid // the file gets the directory's group, which may not be theirs to lend
	}
	w, err := fs.dfs.Create(fs.ctx, at.entry, client.CreateOptions{
		Attributes: wire.Attributes{Mode: &b.Mode, Owner: owner, ModTime: &now, AccessTime: &now}, Masked: true, Umask: b.umask(), NoParents: true,
	})
	if fs.noteChanges(dir); wire.KindOf(err) == wire.Exists && !flags.Exclusive {
		err = syscall.ESTALE // another host was quicker, and the kernel's second try opens its file
	}
	if err != nil {
		return Attr{}, nil, orStale(err)
	}
	parent, made, asked := fs.Cached(dir), w.File(), time.Now()
	status := wire.FileStatus{
		ID: made.ID, Replication: made.Replication, BlockSize: made.BlockSize, Owner: cmp.Or(owner, fs.config.Identity.Name),
		Group: parent.Group, Mode: b.Mode &^ b.Umask, ModTime: now, AccessTime: now, ChangeTime: now,
	}
	if parent.HasACL || b.Mode&wire.Setgid != 0 { // only the cluster knows what then comes of the mode
		if status, err = fs.lstat(at.entry); err != nil || status.ID != made.ID {
			w.Abort()
			return Attr{}, nil, cmp.Or(err, error(syscall.ESTALE))
		}
	}
	n, _ := fs.admitNew(dir, at, &status, asked)
	n.use.Lock()
	defer n.use.Unlock()
	f := fs.fileOf(n)
	f.writer, f.fresh, f.closeEarly = w, true, !flags.Read
	f.show(nil)
	return fs.Cached(n), f.addHandle(true), nil
}

// Open sees all that any host has closed or synced. To open a file for writing takes its lease.
func (fs *FS) Open(n *Node, flags Flags, by Caller) (*Handle, error) {
	write := flags.Write || flags.Truncate
	if err := fs.requireWritable(n); write && err != nil {
		return nil, err
	}
	n.use.Lock()
	defer n.use.Unlock()
	f := fs.fileOf(n)
	if err := f.revalidate(flags.Read, write); err != nil {
		return nil, err
	}
	if flags.Truncate {
		if f.trash == nil && f.stored > 0 {
			f.trash = fs.disposal(n, by)
		}
		f.closeEarly = !flags.Read
		f.resize(0)
	}
	return f.addHandle(write), nil
}

func (f *file) revalidate(read, write bool) error {
	if f.gone && !f.isOpen() && f.size > 0 && (f.base == nil || f.reshaped()) {
		return syscall.ESTALE // it was deleted after the kernel had looked it up
	} else if f.gone {
		return nil
	}
	if f.writer != nil {
		status, err := f.fs.fetch(f.node)
		if err != nil {
			return err
		} else if !status.Open || f.writer.Err() != nil {
			_ = f.lose(cmp.Or(f.writer.Err(), error(errLeaseLost))) // the handles that wrote are told
		}
	}
	var access wire.Mode
	if read {
		access |= wire.MayRead
	}
	switch {
	case f.busy() && write:
		return f.fs.checkAccess(f.node, access|wire.MayWrite)
	case f.busy():
		return f.fs.checkAccess(f.node, access)
	case !write:
		return f.load()
	}
	if err := f.fs.checkAccess(f.node, access); err != nil {
		return err
	}
	return f.hold()
}

func (f *file) addHandle(write bool) *Handle {
	f.closeEarly = f.closeEarly && (!write || f.writers == 0)
	if f.handles++; write {
		f.writers++
	}
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	f.fs.open[f.node] = true
	return &Handle{Unchanged: f.cachedGeneration == f.generation, file: f, write: write, losses: f.losses, generation: f.generation}
}

// lost returns the error by which some of the handle's writes may have been lost. It is never forgotten.
func (h *Handle) lost() error {
	if h.write && h.losses != h.file.losses {
		return h.file.lost
	}
	return nil
}

// changing runs work with the file's lock and its lease.
func (h *Handle) changing(work func(*file) error) error {
	f := h.file
	f.node.use.Lock()
	defer f.node.use.Unlock()
	if err := cmp.Or(h.lost(), f.fs.requireWritable(f.node)); err != nil {
		return err
	} else if !h.write {
		return syscall.EBADF
	} else if err := f.hold(); err != nil {
		return err
	}
	return work(f)
}

// WriteAt takes all of p, or fails.
func (h *Handle) WriteAt(p []byte, offset int64) error {
	return h.changing(func(f *file) error { return f.write(p, offset) })
}

// Append writes at the end, of which the kernel's idea may be out of date.
func (h *Handle) Append(p []byte) error {
	return h.changing(func(f *file) error { return f.write(p, f.size) })
}

// Truncate cuts the file, or fills it up with zeros.
func (h *Handle) Truncate(size int64, by Caller) error {
	return h.changing(func(f *file) error {
		err := f.truncate(size)
		if err == nil {
			f.trashIfMostIsCut(by)
		}
		return err
	})
}

// Extend is Truncate that never cuts.
func (h *Handle) Extend(size int64) error {
	return h.changing(func(f *file) error {
		if size <= f.size {
			return nil
		}
		return f.truncate(size)
	})
}

// Truncate is Handle.Truncate for a caller without a handle.
func (fs *FS) Truncate(n *Node, size int64, by Caller) error {
	h, err := fs.Open(n, Flags{Write: true}, Caller{})
	if err != nil {
		return err
	}
	defer h.Release()
	if err := h.Truncate(size, by); err != nil {
		return err
	}
	return h.Flush()
}

// Sync returns once all that was written to the file is durable, through whichever handle.
func (h *Handle) Sync() error {
	f := h.file
	f.node.use.Lock()
	defer f.node.use.Unlock()
	if h.losses != f.losses || f.unheard {
		f.unheard = false
		return f.lost
	}
	return f.commit(atSync)
}

// Flush is Sync for a close. There may be others, since descriptors can be duplicated.
func (h *Handle) Flush() error {
	f := h.file
	f.node.use.Lock()
	defer f.node.use.Unlock()
	if err := h.lost(); err != nil || !h.write {
		return err
	}
	// Most files are written once, so the first close with content ends the lease in the same edit. If more is
	// written, the lease is taken again, which the file's mode must allow. A program that reads too would not expect
	// another host's writes in between.
	why := atClose
	if f.closeEarly && (f.size > 0 || f.asked) && f.fs.Cached(f.node).Mode&0o200 != 0 {
		f.closeEarly, why = false, atEnd
	}
	err := f.commit(why)
	h.refused = err != nil
	return err
}

// Release ends the handle. Nobody hears its errors, so they are logged, and kept for the next Sync.
func (h *Handle) Release() {
	f := h.file
	f.node.use.Lock()
	defer f.node.use.Unlock()
	if h.write && h.lost() == nil {
		if f.writers--; f.writers == 0 {
			// Pages that were mapped into memory can come after the last close.
			unasked := f.dirty() && !h.refused
			if f.finish() != nil && unasked {
				f.unheard = true
			}
		}
	}
	h.write = false // a killed program's write may still be waiting, and must not take the lease again
	f.cachedGeneration = max(f.cachedGeneration, h.generation)
	if f.handles--; f.handles == 0 {
		f.dropBase()
		f.spool.reset()
		f.fs.mu.Lock()
		defer f.fs.mu.Unlock()
		delete(f.fs.open, f.node)
	}
}

// Abandon is Release for a handle that the kernel never got, as its caller had stopped waiting.
// The kernel has then dropped no pages, and knows nothing of a truncation.
func (h *Handle) Abandon() {
	h.file.node.use.Lock()
	h.file.generation++
	h.file.node.use.Unlock()
	h.Release()
}

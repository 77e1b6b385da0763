package blockstore

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"

	"dfsctl/wire"
)

// Copy is a replica on its way in from another node. Nothing sees it before Commit.
type Copy struct {
	store *Store
	block wire.Block
	// A small copy waits in data, and any other in files.
	data        []byte
	sums        wire.Checksums
	files       *files
	number      uint64
	reservation *reservation
	ended       bool
}

// Copy starts a copy of block. It fails, as Commit may, with wire.Busy if the block has a writer,
// and with wire.Stale if the replica here is sound, has a newer stamp and is too short to cover block.
// A sound replica that covers block is kept, and Commit succeeds: call Verify first to spare the transfer.
func (s *Store) Copy(block wire.Block) (*Copy, error) {
	if err := checkSize(block.ID, block.Stamp, 0, block.Length); err != nil {
		return nil, err
	}
	if err := s.allowCopy(s.index.get(block.ID), block); err != nil {
		return nil, err
	}
	c := &Copy{store: s, block: block}
	if block.Length <= s.Level().PackLimit() {
		return c, nil
	}
	if err := s.place(block.ID, block.Length, block.Length, c.createFiles); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Copy) createFiles(reserved *reservation) (err error) {
	v, block := reserved.volume, c.block
	c.reservation, c.number = reserved, v.copies.Add(1)
	c.files, err = v.createFiles(block.ID,
		v.path(copyingDir, copyName(dataName(block.ID), c.number)),
		v.path(copyingDir, copyName(metaName(block.ID, block.Stamp), c.number)))
	return err
}

func (s *Store) allowCopy(old entry, block wire.Block) error {
	switch {
	case old.writing() || s.writerOf(old) != nil:
		return wire.Busy.Errorf("the replica of %v is being written", block.ID)
	case old.State == wire.ReplicaFinished && old.Stamp > block.Stamp && !old.Covers(block):
		return wire.Stale.Errorf("the replica of %v has stamp %d, which is newer than the copy's %d", block.ID, old.Stamp, block.Stamp)
	}
	return nil
}

// Length is how many bytes have been written.
func (c *Copy) Length() int64 {
	if c.files != nil {
		return c.files.length
	}
	return int64(len(c.data))
}

func (c *Copy) check() error {
	if c.ended {
		return wire.Invalid.Errorf("the copy of %v has ended", c.block.ID)
	}
	return nil
}

// Write adds data at offset, which must be where the last write ended. The caller has verified sums.
func (c *Copy) Write(offset int64, data []byte, sums wire.Checksums) error {
	if err := cmp.Or(c.check(), checkNext(c.block.ID, c.Length(), c.block.Length, offset, data, sums)); err != nil {
		return err
	}
	if c.files != nil {
		return c.files.write(data, sums)
	}
	if offset%wire.ChunkSize > 0 && len(data) > 0 {
		last := c.sums.Len() - 1
		c.sums = joinSums(c.sums[:last*wire.ChecksumSize], extent{offset, c.sums.At(last)}, len(data), sums)
	} else {
		c.sums = append(c.sums, sums...)
	}
	c.data = append(c.data, data...)
	return nil
}

// Commit makes the complete copy durable, in place of a stale, short or corrupt replica.
func (c *Copy) Commit() error {
	if err := c.check(); err != nil {
		return err
	}
	if c.Length() != c.block.Length {
		return wire.Invalid.Errorf("the copy of %v has %d of its %d bytes", c.block.ID, c.Length(), c.block.Length)
	}
	defer c.Close()
	if c.files != nil {
		if err := c.files.sync(); err != nil {
			return err
		}
	}
	s := c.store
	return s.locked(c.block.ID, func(old entry) error {
		if err := s.allowCopy(old, c.block); err != nil {
			return err
		}
		if old.State == wire.ReplicaFinished && old.Covers(c.block) {
			found, err := s.verifyLocked(old, c.block)
			if err != nil || found.State == wire.ReplicaFinished {
				return err
			}
			old = s.index.get(old.ID)
		}
		if c.files == nil {
			return s.pack(old, c.block, c.data, c.sums)
		}
		return c.install(old, wire.ReplicaFinished)
	})
}

// install moves the copy's files home. Two renames are not atomic, so the meta file goes first,
// under its copy's name: from then on a start completes the move.
func (c *Copy) install(old entry, state wire.ReplicaState) error {
	f, v := c.files, c.files.volume
	if err := v.makeHome(f.id); err != nil {
		return err
	}
	home := v.home(f.id)
	if err := f.rename(&f.metaPath, filepath.Join(home, filepath.Base(f.metaPath))); err != nil {
		return err
	}
	if err := v.fs.SyncDir(home); err != nil {
		return err
	}
	var obsolete []string
	inPlace := old.volume == v && !old.packed()
	if inPlace {
		v.handles.drop(old.handleKey())
		obsolete = append(v.sidecarsOf(old), v.path(writingDir, dataName(f.id)))
	}
	if err := f.rename(&f.dataPath, filepath.Join(home, dataName(f.id))); err != nil {
		// Without its data in tmp, the meta file would pass for that of a copy which had moved.
		if removeErr := v.remove(f.metaPath); removeErr != nil {
			c.files = nil
			f.close()
			return v.fs.fatal(errors.Join(err, removeErr))
		}
		return err
	}
	c.files = nil
	f.close()
	if err := v.completeCopy(blockFile{path: f.metaPath, id: f.id, stamp: c.block.Stamp}, obsolete); err != nil {
		return v.fs.fatal(err)
	}
	defer c.reservation.fill(f.length)
	if inPlace {
		old = gone(old.ID)
	}
	installed := f.entry(c.block.Stamp, state)
	if installed.corrupt() {
		v.storeState(installed)
	}
	return c.store.replace(old, installed)
}

// completeCopy gives a copy's meta file its proper name, once its data file is home.
func (v *volume) completeCopy(meta blockFile, obsolete []string) error {
	home := v.home(meta.id)
	if err := v.fs.SyncDir(home); err != nil {
		return err
	}
	final := filepath.Join(home, metaName(meta.id, meta.stamp))
	if err := v.remove(slices.DeleteFunc(obsolete, func(path string) bool { return path == final })...); err != nil {
		return err
	}
	if err := v.fs.Rename(meta.path, final); err != nil {
		return err
	}
	return v.fs.SyncDir(home)
}

// Close discards a copy that was not committed. Always defer it.
func (c *Copy) Close() {
	if c.ended {
		return
	}
	c.ended = true
	if c.files != nil {
		c.files.destroy()
	}
	if c.reservation != nil {
		c.reservation.release()
	}
}

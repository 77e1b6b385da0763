package blockstore

import (
	"os"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

// Read fills buf from offset, a multiple of wire.ChunkSize, within the first want.Length bytes of a
// replica that covers want, and appends the checksums to sums. The caller's reader must verify them.
// It fails with wire.NotFound (no replica), wire.Stale (it does not cover want), wire.Corrupt or wire.Invalid.
func (s *Store) Read(want wire.Block, offset int64, buf []byte, sums wire.Checksums) (wire.Checksums, error) {
	if offset < 0 || offset%wire.ChunkSize != 0 || offset > want.Length || int64(len(buf)) > want.Length-offset {
		return nil, wire.Invalid.Errorf("cannot read %d bytes at %d of the %d in %v: a read starts at a multiple of %d and stays inside the block",
			len(buf), offset, want.Length, want.ID, wire.ChunkSize)
	}
	var all wire.Checksums
	err := s.read(want, func(c content) (err error) {
		all, err = c.read(offset, buf, sums)
		return err
	})
	return all, err
}

// Checksums returns the checksums of exactly the first want.Length bytes.
func (s *Store) Checksums(want wire.Block) (sums wire.Checksums, err error) {
	err = s.read(want, func(c content) (err error) {
		sums, err = c.checksums(want.Length)
		return err
	})
	return sums, err
}

// OpenDirect returns a new read-only descriptor, for the caller to close, of a finished blk_ file
// that is exactly want.Length long, and its checksums. For any other replica that covers want the file is nil.
func (s *Store) OpenDirect(want wire.Block) (file *os.File, sums wire.Checksums, err error) {
	if e := s.index.get(want.ID); e.exists() {
		if err := e.volume.beginRead(); err != nil {
			return nil, nil, err
		}
		defer e.volume.endRead()
	}
	err = s.locked(want.ID, func(e entry) error {
		if err := e.cover(want); err != nil || e.packed() || e.State != wire.ReplicaFinished || e.Length != want.Length {
			return err
		}
		f, err := e.volume.openFiles(e.ID, e.Stamp, readOnly)
		if err != nil {
			return s.recordDamage(e, err)
		}
		defer f.close()
		direct, isReal := disk.OSFile(f.data.(guardedFile).file)
		if !isReal || !f.atHome {
			return nil
		}
		if err = f.checkSizes(e); err == nil {
			sums, err = f.content().checksums(e.Length)
		}
		if err == nil {
			file, f.data = direct, nil
		}
		return s.recordDamage(e, err)
	})
	return file, sums, err
}

// cover says why e cannot give the bytes of want.
func (e entry) cover(want wire.Block) error {
	switch {
	case want.Length < 0:
		return wire.Invalid.Errorf("%v cannot have %d bytes", want.ID, want.Length)
	case !e.exists():
		return wire.NotFound.Errorf("this DataNode has no replica of %v", want.ID)
	case e.Covers(want):
		return nil
	case e.corrupt():
		return errCorrupt(e.ID)
	default:
		return wire.Stale.Errorf("the replica of %v has stamp %d and %d bytes, but stamp %d and %d bytes are wanted",
			e.ID, e.Stamp, e.Length, want.Stamp, want.Length)
	}
}

func errCorrupt(id wire.BlockID) error {
	return wire.Corrupt.Errorf("the replica of %v is corrupt", id)
}

// read calls use with the content of a replica that covers want. It tries an open handle without
// the block's lock first, and believes only failures that happen again under the lock.
func (s *Store) read(want wire.Block, use func(content) error) error {
	e := s.index.get(want.ID)
	if err := e.cover(want); err != nil {
		return err
	}
	if err := e.volume.beginRead(); err != nil {
		return err
	}
	defer e.volume.endRead()
	if h := e.volume.handles.hold(e.handleKey()); h != nil {
		now := s.index.get(want.ID)
		done := now.volume == e.volume && now.handleKey() == e.handleKey() && now.Covers(want) && h.use(now, use) == nil
		h.release()
		if done {
			return nil
		}
	}
	return s.locked(want.ID, func(e entry) error {
		if err := e.cover(want); err != nil {
			return err
		}
		h, err := openHandle(e)
		if err == nil {
			err = h.use(e, use)
			e.volume.handles.keep(e.handleKey(), h)
		}
		return s.recordDamage(e, err)
	})
}

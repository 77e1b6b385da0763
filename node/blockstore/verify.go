package blockstore

import (
	"context"
	"errors"
	"path/filepath"

	"dfsctl/wire"
)

// Verify reads the whole replica of want.ID from disk and returns it as found, marking it corrupt or
// gone if it is. CRC is set if it is sound and covers want. Before each read it calls pace, if not nil,
// with the number of bytes (at most wire.MaxPacketBytes); an error from pace ends it. An error means
// that there is no verdict.
func (s *Store) Verify(want wire.Block, pace func(bytes int) error) (wire.CheckedReplica, error) {
	// The slow pass holds no lock, so it can only confirm a replica that stayed sound and in place.
	var before entry
	var fresh source
	var crc wire.CRC
	err := s.locked(want.ID, func(e entry) (err error) {
		if before = e; e.exists() {
			fresh, err = openFresh(e)
		}
		return err
	})
	if err == nil && before.exists() {
		crc, err = fresh.verify(want.Length, pace)
		fresh.close()
	}
	if err != nil && !isDamage(err) && (!before.exists() || before.volume.usable()) {
		return wire.CheckedReplica{}, err
	}
	if now := s.index.get(want.ID); err == nil && !now.corrupt() && now.continues(before) &&
		now.Covers(want) == before.Covers(want) {
		return checked(now, want, crc), nil
	}
	var result wire.CheckedReplica
	err = s.locked(want.ID, func(e entry) (err error) {
		result, err = s.verifyLocked(e, want)
		return err
	})
	return result, err
}

// continues reports whether e is the replica that earlier was, at most grown or finished.
func (e entry) continues(earlier entry) bool {
	return e.volume == earlier.volume && e.pack == earlier.pack && e.offset == earlier.offset &&
		e.Stamp == earlier.Stamp && e.Length >= earlier.Length && e.corrupt() == earlier.corrupt()
}

func checked(e entry, want wire.Block, crc wire.CRC) wire.CheckedReplica {
	if !e.exists() || e.corrupt() || !e.Covers(want) {
		crc = 0
	}
	return wire.CheckedReplica{Replica: e.Replica, CRC: crc}
}

// verifyLocked gives the verdict on a replica whose lock is held. One that was marked corrupt
// and now reads well, after a passing fault, is sound again.
func (s *Store) verifyLocked(e entry, want wire.Block) (wire.CheckedReplica, error) {
	if !e.exists() {
		return checked(e, want, 0), nil
	}
	crc, err := verifyFresh(e, want.Length)
	switch {
	case isDamage(err):
		_ = s.recordDamage(e, err) // the verdict is in the index
	case err != nil && e.volume.usable():
		return wire.CheckedReplica{}, err
	case err == nil && e.corrupt() && s.writerOf(e) == nil && !e.awaitsReplay():
		s.mark(e.ID, wire.ReplicaFinished)
	}
	now := s.index.get(e.ID)
	if !now.corrupt() {
		now.Length = min(now.Length, e.Length) // what its writer has added meanwhile was not read
	}
	return checked(now, want, crc), nil
}

// source is a replica that was just opened by name, and uses nothing cached.
type source struct {
	content
	close func()
}

// openFresh checks all of a replica but its bytes. The caller holds the block's lock.
func openFresh(e entry) (source, error) {
	if e.packed() {
		body, err := e.volume.packs.readRecord(e)
		if err != nil {
			return source{}, err
		}
		return source{packedContent(body, e.Length), func() {}}, nil
	}
	f, err := e.volume.openFiles(e.ID, e.Stamp, readOnly)
	if err != nil {
		return source{}, err
	}
	f.data.Evict(0, e.Length)
	f.meta.Evict(0, metaSize(e.Length))
	if err := f.checkSizes(e); err != nil {
		f.close()
		return source{}, err
	}
	f.extent = e.extent()
	return source{f.content(), f.close}, nil
}

func verifyFresh(e entry, length int64) (wire.CRC, error) {
	fresh, err := openFresh(e)
	if err != nil {
		return 0, err
	}
	defer fresh.close()
	return fresh.verify(length, nil)
}

func verifyAll(e entry) error {
	_, err := verifyFresh(e, 0)
	return err
}

// recordDamage acts on damage that was found under the block's lock, and returns the error for the
// caller. It passes other errors on.
func (s *Store) recordDamage(e entry, err error) error {
	found, is := errors.AsType[*damage](err)
	if !is {
		return err
	}
	v := e.volume
	if v.probe(); !v.usable() { // an unmounted disk is not the replica's fault
		return v.fs.down()
	}
	if found.vanished {
		v.log.Error("replica has vanished", "block", e.ID, "reason", found.text)
		s.stopWriter(e)
		s.unpublish(e)
		v.discardReplaced(e)
		return gone(e.ID).cover(e.Block)
	}
	if !e.corrupt() {
		v.log.Error("replica is corrupt", "block", e.ID, "stamp", e.Stamp, "length", e.Length, "reason", found.text)
		s.stopWriter(e)
		s.mark(e.ID, wire.ReplicaCorrupt)
	}
	return wire.Corrupt.Errorf("the replica of %v in %s is corrupt: %s", e.ID, v.dir, found.text)
}

// mark records that a replica is corrupt, or sound again.
func (s *Store) mark(id wire.BlockID, state wire.ReplicaState) {
	e := s.index.get(id)
	if !e.exists() || s.publish(e.in(state)) != nil {
		return
	}
	e.State = state
	e.volume.storeState(e)
}

// storeState only warns if the disk cannot take the note, because the scanner finds the same again after a restart.
func (v *volume) storeState(e entry) {
	var err error
	if e.packed() {
		err = v.packs.note(e.State, e)
	} else {
		v.handles.drop(e.handleKey())
		err = v.markFiles(e)
	}
	if err != nil {
		v.log.Warn("cannot store a replica's state", "block", e.ID, "error", err)
	}
}

func (v *volume) markFiles(e entry) error {
	path := filepath.Join(v.home(e.ID), markName(e.ID))
	if !e.corrupt() {
		return v.remove(path)
	}
	if err := v.makeHome(e.ID); err != nil {
		return err
	}
	file, err := v.fs.OpenFile(path, createNew)
	if err != nil {
		return err
	}
	return errors.Join(file.Close(), v.fs.SyncDir(v.home(e.ID)))
}

// Sweep notices replicas whose files vanished or shrank, without reading them.
func (s *Store) Sweep(ctx context.Context) {
	_ = onEach(s.usableVolumes(), func(v *volume) error { // a failed volume says so itself
		packSizes := map[packNumber]int64{}
		for e := range s.index.all(0) {
			if ctx.Err() != nil || !v.usable() {
				break
			}
			if e.volume == v && !e.writing() && !v.looksWhole(e, packSizes) {
				_ = s.locked(e.ID, s.checkPresence) // the verdict is in the index
			}
		}
		return nil
	})
}

func (v *volume) looksWhole(e entry, packSizes map[packNumber]int64) bool {
	sizeOf := func(path string) int64 {
		if info, err := v.fs.Stat(path); err == nil {
			return info.Size()
		}
		return -1
	}
	if !e.packed() {
		home := v.home(e.ID)
		return sizeOf(filepath.Join(home, dataName(e.ID))) == e.Length &&
			sizeOf(filepath.Join(home, metaName(e.ID, e.Stamp))) == metaSize(e.Length)
	}
	end := int64(e.offset) + recordBytes(e.Length)
	if packSizes[e.pack] < end {
		packSizes[e.pack] = sizeOf(v.packs.path(e.pack))
	}
	return packSizes[e.pack] >= end
}

func (s *Store) checkPresence(e entry) error {
	if !e.exists() {
		return nil
	}
	fresh, err := openFresh(e)
	if err == nil {
		fresh.close()
	}
	return s.recordDamage(e, err)
}

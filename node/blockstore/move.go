package blockstore

import (
	"errors"
	"slices"

	"dfsctl/wire"
)

// maxMoveBatch bounds how many small replicas share one move, which holds their locks.
const maxMoveBatch = 256

// Pacer waits until so many bytes may be copied. Its error ends the work.
type Pacer func(bytes int) error

// route is the two volumes of a move.
type route struct{ from, to *volume }

// mover moves replicas between volumes. The new replica is synced and read back before the index points to it, and
// only then does the old one go. So a crash leaves one or both, and a start keeps a sound one.
// A replica that has a writer, or has changed since it was offered, stays where it is.
type mover struct {
	store *Store
	pace  Pacer
	// batches has the small replicas that wait to share a write.
	batches map[route]*moveBatch
	// moved is called with the length of each replica that has moved.
	moved func(bytes int64)
}

type moveBatch struct {
	entries []entry
	bytes   int64
}

func (s *Store) newMover(pace Pacer, moved func(bytes int64)) *mover {
	return &mover{store: s, pace: pace, moved: moved, batches: map[route]*moveBatch{}}
}

func (e entry) movable() bool { return e.State == wire.ReplicaFinished }

// move takes e to another volume, by the next flush at the latest.
func (m *mover) move(e entry, to *volume) error {
	r := route{e.volume, to}
	if e.Length > to.packLimit() || e.corrupt() { // in a pack, a corrupt replica could not be told from a torn write
		return m.along(r, func() ([]entry, error) { return m.store.moveFiles(e, to, m.pace) })
	}
	if m.batches[r] == nil {
		m.batches[r] = &moveBatch{}
	}
	b := m.batches[r]
	if b.entries, b.bytes = append(b.entries, e), b.bytes+e.Length; len(b.entries) < maxMoveBatch && b.bytes < maxBatchBytes/2 {
		return nil
	}
	return m.flushRoute(r)
}

func (m *mover) flush() (err error) {
	for r := range m.batches {
		err = errors.Join(err, m.flushRoute(r))
	}
	return err
}

func (m *mover) flushRoute(r route) error {
	b := m.batches[r]
	delete(m.batches, r)
	if err := m.pace(int(b.bytes)); err != nil {
		return err
	}
	return m.along(r, func() ([]entry, error) { return m.store.moveSmall(b, r.to) })
}

// along waits for a move, but no longer than both of its volumes last.
func (m *mover) along(r route, move func() ([]entry, error)) error {
	var moved []entry
	err := r.from.run(func() error {
		return r.to.run(func() (err error) {
			moved, err = move()
			return err
		})
	})
	if err != nil {
		return err
	}
	for _, e := range moved {
		m.moved(e.Length)
	}
	return nil
}

// unchanged reports whether e is still the replica of its block, and at rest. The caller holds the block's lock.
func (s *Store) unchanged(e entry) bool { return s.index.get(e.ID) == e && s.writerOf(e) == nil }

func errNoRoom(v *volume) error { return wire.NoSpace.Errorf("%s has no room", v.dir) }

// errReadBack hides that err is damage, which would be held against the old replica.
func errReadBack(v *volume, id wire.BlockID, err error) error {
	if !isDamage(err) {
		return err
	}
	return wire.Failed.Errorf("the copy of %v on %s did not read back as it was written (%v); check that disk", id, v.dir, err)
}

// moveFiles copies without the block's lock, so that readers, appends and deletes do not wait for it.
func (s *Store) moveFiles(e entry, to *volume, pace Pacer) (moved []entry, err error) {
	var old source
	err = s.locked(e.ID, func(entry) (err error) {
		if s.unchanged(e) {
			old, err = openFresh(e)
		}
		return err
	})
	if err != nil || old.close == nil {
		return nil, s.judge(e, err)
	}
	defer old.close()
	reserved, fits := to.reserve(e.Length)
	if !fits {
		return nil, errNoRoom(to)
	}
	c := &Copy{store: s, block: e.Block}
	defer c.Close()
	if err := c.createFiles(reserved); err != nil {
		return nil, err
	}
	written, err := c.files.fill(old.content, e.State, pace)
	if err != nil {
		return nil, s.judge(e, err)
	}
	if err := c.files.syncAndCompare(written); err != nil {
		return nil, errReadBack(to, e.ID, err)
	}
	err = s.locked(e.ID, func(entry) error {
		if !s.unchanged(e) {
			return nil
		}
		moved = []entry{e}
		return c.install(e, e.State)
	})
	return moved, err
}

// judge has a replica verified in which damage was seen, since an append may only have cut it. It passes other errors on.
func (s *Store) judge(e entry, err error) error {
	if isDamage(err) {
		_, err = s.Verify(e.Block, nil)
	}
	return err
}

// readAsStored gives all of c to use, unverified. It returns a CRC of the bytes and their checksums together.
func (c content) readAsStored(use func(offset int64, data []byte, sums wire.Checksums) error) (crc wire.CRC, err error) {
	buffer := wire.NewBuffer(int(min(c.length, wire.MaxPacketBytes)))
	defer buffer.Release()
	for offset := int64(0); offset < c.length; offset += wire.MaxPacketBytes {
		window := buffer.B[:min(c.length-offset, wire.MaxPacketBytes)]
		sums, err := c.read(offset, window, nil)
		if err == nil {
			err = use(offset, window, sums)
		}
		if err != nil {
			return 0, err
		}
		crc = crc.Update(window).Update(sums)
	}
	return crc, nil
}

// fill writes all of c, and verifies it on the way unless it is known to be corrupt. Damaged chunks
// keep the checksums that they fail, so that they never pass for sound.
func (f *files) fill(c content, state wire.ReplicaState, pace Pacer) (wire.CRC, error) {
	return c.readAsStored(func(offset int64, data []byte, sums wire.Checksums) error {
		if err := sums.Verify(offset, data); err != nil && state != wire.ReplicaCorrupt {
			return damagef("%v", err)
		}
		if err := pace(len(data)); err != nil {
			return err
		}
		return f.write(data, sums)
	})
}

// syncAndCompare makes the files durable, and checks that the disk itself has what fill wrote.
func (f *files) syncAndCompare(written wire.CRC) error {
	if err := f.sync(); err != nil {
		return err
	}
	f.data.Evict(0, f.length)
	f.meta.Evict(0, metaSize(f.length))
	stored, found, err := readSlot(f.meta, f.id)
	if err != nil || !found || stored.extent != f.extent {
		return damagef("the header of %s is damaged", f.metaPath)
	}
	read, err := f.content().readAsStored(func(int64, []byte, wire.Checksums) error { return nil })
	if err == nil && read != written {
		return damagef("%s or its checksums differ", f.dataPath)
	}
	return err
}

// moveSmall appends replicas of one volume to a pack of another.
func (s *Store) moveSmall(b *moveBatch, to *volume) (moved []entry, err error) {
	reserved, fits := to.reserve(b.bytes)
	if !fits {
		return nil, errNoRoom(to)
	}
	defer reserved.release()
	ids := make([]wire.BlockID, len(b.entries))
	for i, e := range b.entries {
		ids[i] = e.ID
	}
	err = s.locks.withAll(ids, func([]wire.BlockID) error {
		var items []item
		for _, e := range b.entries {
			if !s.unchanged(e) {
				continue
			}
			data, sums, err := readWhole(e)
			if isDamage(err) {
				_ = s.recordDamage(e, err) // the verdict is in the index
				continue
			} else if err != nil {
				return err
			}
			moved, items = append(moved, e), append(items, item{record{Replica: e.Replica}, slices.Concat([]byte(sums), data)})
		}
		if len(items) == 0 {
			return nil
		}
		copies, err := to.packs.commit(items, false)
		if err != nil {
			return err
		}
		return s.switchTo(copies, moved, reserved)
	})
	return moved, err
}

// switchTo verifies durable copies, and puts them in the place of old.
func (s *Store) switchTo(copies, old []entry, reserved *reservation) error {
	for _, e := range copies {
		if err := verifyAll(e); err != nil {
			e.volume.discardReplaced(copies...)
			return errReadBack(e.volume, e.ID, err)
		}
	}
	for i, e := range copies {
		if err := s.publish(e); err != nil {
			// The volume has failed, so those that were switched go back.
			for _, e := range old[:i] {
				err = errors.Join(err, s.publish(e))
			}
			return err
		}
		reserved.fill(e.Length)
	}
	old[0].volume.discardReplaced(old...)
	return nil
}

// readWhole returns a small replica's verified bytes. The caller holds the block's lock.
func readWhole(e entry) ([]byte, wire.Checksums, error) {
	fresh, err := openFresh(e)
	if err != nil {
		return nil, nil, err
	}
	defer fresh.close()
	data := make([]byte, e.Length)
	sums, err := fresh.readVerified(0, data)
	return data, sums, err
}

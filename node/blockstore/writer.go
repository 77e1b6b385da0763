package blockstore

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"dfsctl/wire"
)

// Writer adds bytes to a replica. Its methods are for one goroutine at a time.
type Writer struct {
	store       *Store
	files       *files
	reservation *reservation
	stamp       wire.Stamp
	size        int64
	stop        func()
	ended       chan struct{}

	// io is held to use the files, which the sync log may do too. It guards the next two.
	io gate
	// unsynced is the bytes after the last sync, if they are few enough for the log.
	unsynced []byte
	// loggedTo is the length up to which the log has bytes that the files may lack, or 0.
	loggedTo int64

	// mu orders the writer's changes of the index with its being preempted.
	mu        sync.Mutex
	preempted bool
}

func checkSize(id wire.BlockID, stamp wire.Stamp, length, size int64) error {
	if stamp < wire.FirstStamp || length < 0 || size < length || size > wire.MaxBlockSize {
		return wire.Invalid.Errorf("%v cannot have stamp %d and from %d to %d bytes", id, stamp, length, size)
	}
	return nil
}

// Create starts a replica that will hold at most size bytes; wire.Exists if there is one.
// A Reopen of the block calls stop, which must not block and must soon lead to the writer's Close.
// So does finding the replica damaged. It may be called more than once.
func (s *Store) Create(id wire.BlockID, stamp wire.Stamp, size int64, stop func()) (*Writer, error) {
	if err := checkSize(id, stamp, 0, size); err != nil {
		return nil, err
	}
	w := s.newWriter(stamp, size, stop)
	err := s.locked(id, func(e entry) error {
		if e.exists() {
			return wire.Exists.Errorf("this DataNode has a replica of %v already", id)
		}
		return w.create(id)
	})
	if err != nil {
		return nil, err
	}
	return w, nil
}

func (s *Store) newWriter(stamp wire.Stamp, size int64, stop func()) *Writer {
	return &Writer{store: s, stamp: stamp, size: size, stop: stop, ended: make(chan struct{}), io: newGate()}
}

func (w *Writer) create(id wire.BlockID) error {
	return w.store.place(id, min(w.size, wire.FirstReservation), w.size, func(reserved *reservation) error {
		f, err := reserved.volume.createWriting(id, w.stamp)
		if err != nil {
			return err
		}
		return w.begin(f, reserved)
	})
}

// begin takes over f, or closes it.
func (w *Writer) begin(f *files, reserved *reservation) error {
	if err := w.store.index.set(f.entry(w.stamp, wire.ReplicaWriting)); err != nil {
		f.close()
		return err
	}
	w.files, w.reservation = f, reserved
	w.store.writers.Store(f.id, w)
	w.store.config.Changed(f.id)
	return nil
}

// writerOf returns the writer that has e's files open. That of a corrupt replica may linger.
func (s *Store) writerOf(e entry) *Writer {
	if w, found := s.writers.Load(e.ID); found && w.(*Writer).files.volume == e.volume {
		return w.(*Writer)
	}
	return nil
}

// stopWriter keeps the writer of a damaged replica from changing its entry.
func (s *Store) stopWriter(e entry) {
	if w := s.writerOf(e); w != nil {
		w.mu.Lock()
		w.preempted = true
		w.mu.Unlock()
		w.stop()
	}
}

// Reopen stops and waits out any earlier writer, cuts the replica to want.Length and makes stamp
// durable. It fails with wire.NotFound, wire.Stale or wire.Corrupt unless a sound replica covers
// want and is older than stamp. Reopening at length 0 creates a replica that is missing.
func (s *Store) Reopen(ctx context.Context, want wire.Block, stamp wire.Stamp, size int64, stop func()) (*Writer, error) {
	if err := checkSize(want.ID, stamp, want.Length, size); err != nil {
		return nil, err
	}
	w := s.newWriter(stamp, size, stop)
	for {
		var earlier *Writer
		err := s.locked(want.ID, func(e entry) error {
			if !e.exists() && want.Length == 0 {
				return w.create(want.ID)
			}
			if err := e.allowReopen(want, stamp); err != nil {
				return err
			}
			if earlier = s.writerOf(e); earlier != nil {
				return nil
			}
			return w.reopen(e, want.Length)
		})
		if err != nil {
			return nil, err
		}
		if earlier == nil {
			return w, nil
		}
		earlier.stop()
		select {
		case <-earlier.ended:
		case <-earlier.files.volume.fs.life.Done():
		case <-ctx.Done():
			return nil, wire.Busy.Errorf("the earlier writer of %v has not stopped: %v", want.ID, context.Cause(ctx))
		}
	}
}

func (e entry) allowReopen(want wire.Block, stamp wire.Stamp) error {
	switch err := e.cover(want); {
	case err != nil:
		return err
	case e.corrupt():
		return errCorrupt(e.ID)
	case stamp <= e.Stamp:
		return wire.Stale.Errorf("the replica of %v has stamp %d already, so %d is too old", e.ID, e.Stamp, stamp)
	}
	return nil
}

func (w *Writer) reopen(e entry, length int64) (err error) {
	s, v := w.store, e.volume
	reserved, fits := v.reserve(min(max(w.size-e.Length, 0), wire.FirstReservation))
	if !fits {
		return errCannotGrow(v, e.ID, e.Length)
	}
	defer func() {
		if err != nil {
			reserved.release()
		}
	}()
	if e.packed() {
		if e, err = s.unpack(e); err != nil {
			return s.recordDamage(e, err)
		}
	}
	v.handles.drop(e.handleKey())
	f, err := v.openFiles(e.ID, e.Stamp, readWrite)
	if err != nil {
		return s.recordDamage(e, err)
	}
	if err := f.restamp(e, length, w.stamp); err != nil {
		f.close()
		if !isDamage(err) && f.synced.length < e.Length {
			_ = s.publish(f.entry(e.Stamp, e.State)) // the cut was made; if this fails, so has the volume
		}
		return s.recordDamage(e, err)
	}
	reserved.fill(length - e.Length) // what was cut off may be written again
	return w.begin(f, reserved)
}

func errCannotGrow(v *volume, id wire.BlockID, length int64) error {
	return wire.NoSpace.Errorf("the volume %s is full, so %v cannot grow beyond %d bytes", v.dir, id, length)
}

// restamp readies the finished replica e to grow from length. The cut is durable before the stamp
// is, or else a crash could leave the old writer's bytes under the new stamp.
func (f *files) restamp(e entry, length int64, stamp wire.Stamp) error {
	if err := f.checkSizes(e); err != nil {
		return err
	}
	f.extent = e.extent()
	to, err := f.content().prefix(length)
	if err != nil {
		return err
	}
	dir := f.volume.path(writingDir)
	move := func(stamp wire.Stamp) error {
		if err := f.moveTo(dir, stamp); err != nil {
			return err
		}
		return f.volume.fs.SyncDir(dir)
	}
	if length < e.Length || !f.atHome {
		if err := move(e.Stamp); err != nil {
			return err
		}
		if err := f.cut(to); err != nil {
			return err
		}
	}
	return move(stamp)
}

// unpack moves a packed replica to a blk_ file. After an error it returns e.
func (s *Store) unpack(e entry) (entry, error) {
	data, sums, err := readWhole(e)
	if err != nil {
		return e, err
	}
	f, err := e.volume.createWriting(e.ID, e.Stamp)
	if err != nil {
		return e, err
	}
	if err = f.write(data, sums); err == nil {
		err = f.finish(e.Stamp)
	}
	if err != nil {
		f.destroy()
		return e, err
	}
	f.close()
	unpacked := f.entry(e.Stamp, e.State)
	if err := s.index.set(unpacked); err != nil {
		return e, err
	}
	e.volume.discardReplaced(e)
	return unpacked, nil
}

// Length is how many bytes the replica holds.
func (w *Writer) Length() int64 { return w.files.length }

// crampedRoom is twice what a client sends before it hears an answer.
const crampedRoom = 16 << 20

// Cramped reports whether the volume is about to run out before the block is full, so that the writer had better
// go on in a new one. It waits until the block is larger than what is left, so that the last room makes few blocks.
func (w *Writer) Cramped() bool {
	left := w.files.volume.available() + w.reservation.bytes
	return left < min(crampedRoom, w.size-w.Length(), w.Length())
}

// Draining reports whether the volume is being emptied, which waits for the block to end. Any goroutine may call it.
func (w *Writer) Draining() bool { return w.files.volume.draining() }

func (w *Writer) hasEnded() bool {
	select {
	case <-w.ended:
		return true
	default:
		return false
	}
}

func (w *Writer) check() error {
	if w.hasEnded() {
		return wire.Invalid.Errorf("the writer of %v has ended", w.files.id)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.preempted {
		return errCorrupt(w.files.id)
	}
	return w.files.volume.fs.down()
}

// Write adds data at offset, which must be Length. The caller has verified sums. The bytes can be read at once.
func (w *Writer) Write(offset int64, data []byte, sums wire.Checksums) error {
	f := w.files
	if err := w.check(); err != nil {
		return err
	}
	if err := checkNext(f.id, f.length, w.size, offset, data, sums); err != nil {
		return err
	}
	if !w.reservation.cover(int64(len(data))) {
		return errCannotGrow(f.volume, f.id, f.length)
	}
	if err := f.volume.fs.withGate(w.io, func() error { return w.write(data, sums) }); err != nil {
		return err
	}
	defer w.reservation.fill(int64(len(data)))
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.preempted {
		return errCorrupt(f.id)
	}
	return w.store.index.set(f.entry(w.stamp, wire.ReplicaWriting))
}

func (w *Writer) write(data []byte, sums wire.Checksums) error {
	err := w.files.write(data, sums)
	if err == nil && w.files.length-w.durable() <= maxLoggedBytes {
		w.unsynced = append(w.unsynced, data...)
	}
	return err
}

func (w *Writer) durable() int64 { return max(w.loggedTo, w.files.synced.length) }

// Sync makes all bytes so far durable.
func (w *Writer) Sync() error { return w.syncBy(w.logOrSync) }

func (w *Writer) syncBy(sync func() error) error {
	if err := w.check(); err != nil {
		return err
	}
	if err := w.files.volume.fs.withGate(w.io, sync); err != nil {
		return err
	}
	return w.check()
}

func (w *Writer) logOrSync() error {
	f, v, from := w.files, w.files.volume, w.durable()
	switch {
	case f.unnamed || f.trimmed || f.ragged || f.length-from > maxLoggedBytes || wire.Level(v.level.Load()) < wire.Level2:
		return w.syncFiles()
	case f.length == from:
		return nil
	}
	err := v.syncLog.commit(w.store, addition{f.id, f.synced.seq, from, w.unsynced})
	if errors.Is(err, errLogUnusable) {
		return w.syncFiles()
	}
	if err == nil {
		w.unsynced, w.loggedTo = w.unsynced[:0], f.length
	}
	return err
}

// syncFiles gives up the volume rather than bytes that only its log has, which the next start replays.
func (w *Writer) syncFiles() error {
	switch err := w.files.sync(); {
	case err != nil && w.loggedTo > 0:
		return w.files.volume.fs.fatal(err)
	case err != nil:
		return err
	}
	w.unsynced, w.loggedTo = nil, 0
	return nil
}

// leaveLog returns nil once the log holds nothing that the writer needs.
func (w *Writer) leaveLog() error {
	return w.files.volume.fs.withGate(w.io, func() error {
		if w.loggedTo == 0 {
			return nil
		}
		return w.syncFiles()
	})
}

// Finish syncs the replica and ends the writer.
func (w *Writer) Finish() error {
	if w.hasEnded() {
		return w.check()
	}
	s, f := w.store, w.files
	defer close(w.ended)
	defer w.reservation.release()
	defer f.close()
	defer s.writers.CompareAndDelete(f.id, w)
	syncErr := cmp.Or(w.syncBy(w.syncFiles), w.leaveLog()) // a damaged replica is not synced, and must leave it too
	err := s.locked(f.id, func(entry) error {
		if err := w.check(); err != nil {
			return err
		}
		var err error
		if syncErr == nil {
			err = f.goHome(w.stamp)
		} else {
			f.volume.handles.drop(handleKey{id: f.id})
			f.revertToSynced()
		}
		s.writers.CompareAndDelete(f.id, w)
		return errors.Join(err, s.publish(f.entry(w.stamp, wire.ReplicaFinished)))
	})
	return cmp.Or(syncErr, err)
}

// Close finishes an abandoned replica at the length that it has. After Finish it does nothing: always defer it.
func (w *Writer) Close() {
	if w.hasEnded() {
		return
	}
	if err := w.Finish(); err != nil {
		w.files.volume.log.Warn("cannot finish an abandoned replica", "block", w.files.id, "error", err)
	}
}

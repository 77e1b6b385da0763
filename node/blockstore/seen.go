package blockstore

import (
	"cmp"
	"errors"
	"io"
	"os"
	"time"

	"dfsctl/wire"
)

const (
	seenName  = "SEEN"
	seenMagic = "dsn\x01"
	// seenSlotBytes gives each of the file's two slots a sector of its own.
	seenSlotBytes = 512
	seenBodyBytes = 32
)

// Seen is the newest that a node has heard from an active NameNode.
type Seen struct {
	Mark  wire.Mark
	Order wire.Order
}

func (s Seen) after(other Seen) bool {
	return cmp.Or(
		cmp.Compare(s.Order.Epoch, other.Order.Epoch), cmp.Compare(s.Order.Term, other.Order.Term),
		cmp.Compare(s.Mark.Floor, other.Mark.Floor), cmp.Compare(s.Mark.TxID, other.Mark.TxID),
	) > 0
}

// Seen returns what was last remembered, across restarts. It never waits on a disk.
func (s *Store) Seen() Seen { return *s.seen.Load() }

func (s *Store) raiseSeen(seen Seen) {
	for old := s.seen.Load(); seen.after(*old) && !s.seen.CompareAndSwap(old, &seen); {
		old = s.seen.Load()
	}
}

// Remember stores seen on the volumes, and succeeds if one of them has synced it. It does nothing
// unless seen is newer, by its order and then by its mark. It waits on a disk, so keep it off the
// heartbeat's path.
func (s *Store) Remember(seen Seen) error {
	if !seen.after(s.Seen()) {
		return nil
	}
	err := s.onSomeVolume(func(v *volume) error { return v.storeSeen(seen) })
	if err == nil {
		s.raiseSeen(seen)
	}
	return err
}

// onSomeVolume runs work on every volume, and succeeds if one does. After that it waits only briefly for the others.
func (s *Store) onSomeVolume(work func(*volume) error) error {
	volumes := s.usableVolumes()
	results := make(chan error, len(volumes))
	for _, v := range volumes {
		go func() { results <- v.run(func() error { return work(v) }) }()
	}
	var err error = wire.Unavailable.Errorf("this DataNode has no usable volume")
	var stragglers <-chan time.Time
	for range volumes {
		select {
		case result := <-results:
			if err == nil {
				continue
			}
			if err = result; err == nil {
				stragglers = time.After(tick)
			}
		case <-stragglers:
			return nil
		}
	}
	return err
}

// seenFile is written in place, so that a full volume can still take newer orders.
type seenFile struct {
	atStart Seen

	gate   gate
	stored Seen
	next   int64 // the slot that does not hold stored
}

func (v *volume) loadSeen() error {
	file, err := v.fs.OpenFile(v.path(currentDir, seenName), os.O_RDWR|os.O_CREATE)
	if err != nil {
		return err
	}
	defer file.Close()
	var slots [2 * seenSlotBytes]byte
	n, err := file.ReadAt(slots[:], 0)
	if errors.Is(err, io.EOF) {
		if _, err = file.WriteAt(slots[n:], int64(n)); errors.Is(err, wire.NoSpace) {
			err = nil // the volume can still be read
		}
	}
	if err != nil {
		return err
	}
	for i := range int64(2) {
		body, ok := unseal(slots[i*seenSlotBytes:], seenMagic, seenBodyBytes, 0)
		if !ok {
			continue
		}
		seen := Seen{
			wire.Mark{Floor: wire.BlockID(order.Uint64(body)), TxID: wire.TxID(order.Uint64(body[8:]))},
			wire.Order{Cluster: v.identity.Cluster, Epoch: order.Uint64(body[16:]), Term: wire.Term(order.Uint64(body[24:]))},
		}
		if seen.after(v.seen.stored) {
			v.seen.atStart, v.seen.stored, v.seen.next = seen, seen, 1-i
		}
	}
	return concurrently(file.Sync, v.syncer(v.path(currentDir)))
}

func (v *volume) storeSeen(seen Seen) error {
	return v.fs.withGate(v.seen.gate, func() error {
		if !seen.after(v.seen.stored) {
			return nil
		}
		return v.writeSeen(seen)
	})
}

// writeSeen is for the holder of the gate.
func (v *volume) writeSeen(seen Seen) error {
	file, err := v.fs.OpenFile(v.path(currentDir, seenName), os.O_RDWR)
	if err != nil {
		return err
	}
	defer file.Close()
	slot := []byte(seenMagic)
	for _, n := range []uint64{uint64(seen.Mark.Floor), uint64(seen.Mark.TxID), seen.Order.Epoch, uint64(seen.Order.Term)} {
		slot = order.AppendUint64(slot, n)
	}
	if _, err := file.WriteAt(seal(slot, 0), v.seen.next*seenSlotBytes); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	v.seen.stored, v.seen.next = seen, 1-v.seen.next
	return nil
}

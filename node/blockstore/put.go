package blockstore

import (
	"bytes"
	"errors"
	"runtime"

	"dfsctl/wire"
)

const (
	// maxBatchBytes bounds one write to a pack.
	maxBatchBytes = 2 << 20
	// maxFilledBatch is the largest write for which zeros ahead save more than they cost.
	maxFilledBatch = 128 << 10
)

// Put durably stores a whole small block at wire.FirstStamp. The caller has verified sums.
// Putting the same bytes again succeeds; other bytes are wire.Exists.
func (s *Store) Put(id wire.BlockID, data []byte, sums wire.Checksums) error {
	if err := checkNext(id, 0, wire.MaxPackedBlock, 0, data, sums); err != nil {
		return err
	}
	block := wire.Block{ID: id, Stamp: wire.FirstStamp, Length: int64(len(data))}
	needsFiles := false
	err := s.locked(id, func(old entry) error {
		if old.State == wire.ReplicaFinished && old.Block == block {
			same, err := holds(old, data)
			if same || err != nil && !isDamage(err) {
				return err
			}
			if err != nil {
				_ = s.recordDamage(old, err) // the verdict is in the index
				old = s.index.get(id)
			}
		}
		// A corrupt replica may be all that a power cut left of an earlier try.
		if old.exists() && (!old.corrupt() || old.Block != block || s.writerOf(old) != nil) {
			return wire.Exists.Errorf("this DataNode has a different replica of %v already", id)
		}
		if needsFiles = block.Length > s.Level().PackLimit(); needsFiles { // the writer heard first that the level has risen
			return nil
		}
		return s.pack(old, block, data, sums)
	})
	if needsFiles {
		return s.putInFiles(block, data, sums)
	}
	return err
}

func (s *Store) putInFiles(block wire.Block, data []byte, sums wire.Checksums) error {
	c, err := s.Copy(block)
	if err != nil {
		return err
	}
	defer c.Close()
	if err := c.Write(0, data, sums); err != nil {
		return err
	}
	return c.Commit()
}

func holds(e entry, data []byte) (bool, error) {
	stored, _, err := readWhole(e)
	return err == nil && bytes.Equal(stored, data), err
}

// pack stores a small replica in place of old. The caller holds the block's lock.
func (s *Store) pack(old entry, block wire.Block, data []byte, sums wire.Checksums) error {
	return s.place(block.ID, block.Length, block.Length, func(reserved *reservation) error {
		if v := reserved.volume; block.Length > v.packLimit() { // another volume has the level
			if err := v.raiseLevel(wire.Level2); err != nil {
				return err
			}
		}
		body := wire.NewBuffer(len(sums) + len(data))
		copy(body.B[copy(body.B, sums):], data)
		replica := wire.Replica{Block: block, State: wire.ReplicaFinished}
		entries, err := reserved.volume.packs.commit([]item{{record{Replica: replica}, body.B}}, false)
		if err != nil {
			return err // a hung committer may still hold the body
		}
		body.Release()
		defer reserved.fill(block.Length)
		return s.replace(old, entries[0])
	})
}

// request is replicas that wait for the next write to a volume's active pack.
type request struct {
	items []item
	// moved means that they come from another pack, and so may use the ballast's room.
	moved   bool
	entries []entry
	done    chan error
}

// commit returns when the replicas are durable. All that arrive during one sync share the next.
func (ps *packs) commit(items []item, moved bool) ([]entry, error) {
	r := &request{items: items, moved: moved, done: make(chan error, 1)}
	guard := ps.volume.fs
	select {
	case ps.requests <- r:
	case <-guard.life.Done():
	}
	select {
	case err := <-r.done:
		return r.entries, err
	case <-guard.life.Done():
		return nil, guard.down()
	}
}

func (ps *packs) commitLoop() {
	for {
		select {
		case first := <-ps.requests:
			runtime.Gosched() // callers that are about to arrive join this batch
			var fresh, moved []*request
			for r, size := first, int64(0); r != nil; r = ps.next(size) {
				if size += sizeOf(r.items); r.moved {
					moved = append(moved, r)
				} else {
					fresh = append(fresh, r)
				}
			}
			ps.commitBatch(moved, ps.appendMoved)
			ps.commitBatch(fresh, ps.appendFresh)
		case <-ps.volume.fs.life.Done():
			return
		}
	}
}

// next returns a waiting request, if a batch of size bytes has room for one.
func (ps *packs) next(size int64) *request {
	if size >= maxBatchBytes || len(ps.requests) == 0 {
		return nil
	}
	return <-ps.requests
}

func sizeOf(items []item) (size int64) {
	for _, it := range items {
		size += it.size()
	}
	return size
}

func (ps *packs) commitBatch(batch []*request, store func([]item) (*pack, error)) {
	if len(batch) == 0 {
		return
	}
	items := make([]item, 0, len(batch))
	for _, r := range batch {
		items = append(items, r.items...)
	}
	p, err := store(items)
	for _, r := range batch {
		if err == nil {
			for _, it := range items[:len(r.items)] {
				r.entries = append(r.entries, ps.entry(p, it.record))
			}
			items = items[len(r.items):]
		}
		r.done <- err
	}
}

func (ps *packs) appendFresh(items []item) (*pack, error) {
	if err := ps.ballast.cover(ps.activeBytes() + sizeOf(items)); err != nil {
		return nil, err
	}
	p, err := ps.appendReplicas(items, sizeOf(items) <= maxFilledBatch)
	if errors.Is(err, wire.NoSpace) {
		return ps.appendReplicas(items, false)
	}
	return p, err
}

func (ps *packs) appendMoved(items []item) (p *pack, err error) {
	err = ps.ballast.spendOn(func() error {
		p, err = ps.appendReplicas(items, false)
		return err
	})
	return p, err
}

func (ps *packs) activeBytes() int64 {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.active == nil {
		return 0
	}
	return ps.active.end
}

package journal

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"

	"dfsctl/node/disk"
	"dfsctl/wire/gate"
)

const maxSegmentBytes = 64 << 20

// zeros is how far a segment grows at a time. A sync is quickest when it overwrites blocks that
// were written before, because the file system then has nothing of its own to commit.
var zeros [256 << 10]byte

// editLog is the Raft log on disk. Only uncommitted entries are ever replaced, and a roll takes
// those along to the new segment. So a finished segment never changes.
type editLog struct {
	dir             directory
	segmentBytes    int64
	committedAtOpen uint64
	synced          func(took time.Duration) // may be nil

	busySince atomic.Pointer[time.Time] // set during a write

	writeMu       gate.Mutex // guards this group, and is held across syncs
	file          disk.File  // of the last segment
	active        *segment
	allocated     int64
	state         hardState // its commit may be ahead of the disk's
	tailConfirmed bool      // nothing in the last record matters
	buffer        []byte
	failed        error

	mu       sync.Mutex // guards this group and changes to the segments in it
	segments []*segment // from the one after the image that was restored
	recent   recentEntries
}

// write runs operation unless an earlier one failed: what that wrote may be gone for good.
func (l *editLog) write(operation func() error) error {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	l.busySince.Store(new(time.Now()))
	defer l.busySince.Store(nil)
	if l.failed == nil {
		if err := operation(); err != nil {
			l.failed = fmt.Errorf("writing the edit log: %w; check the disk and its free space, then start the node again", err)
		}
	}
	return l.failed
}

// stalled is how long the write that is under way has taken.
func (l *editLog) stalled() time.Duration {
	if since := l.busySince.Load(); since != nil {
		return time.Since(*since)
	}
	return 0
}

func (l *editLog) failure() error { return l.write(func() error { return nil }) }

// append durably stores entries, in place of any at or after their first index, and state unless
// it is zero. A change of commit alone waits for the next record, since Raft can work it out again.
func (l *editLog) append(state hardState, entries []*pb.Entry) error {
	return l.write(func() error {
		if state != (hardState{}) {
			state.commit = max(state.commit, l.state.commit)
			l.state = state
		}
		stored := l.active.state
		if len(entries) == 0 && l.state.term == stored.term && l.state.vote == stored.vote {
			return nil
		}
		if err := l.writeRecord(entries); err != nil {
			return err
		}
		l.tailConfirmed = false
		if l.active.size < l.segmentBytes {
			return nil
		}
		return l.startSegment()
	})
}

// confirmTail follows the last record with an empty one, so that damage to it cannot pass for a torn tail.
func (l *editLog) confirmTail() error {
	return l.write(func() error {
		if l.tailConfirmed {
			return nil
		}
		l.tailConfirmed = true
		return l.writeRecord(nil)
	})
}

// commit durably notes that the entries up to index are committed.
func (l *editLog) commit(index uint64) error {
	return l.write(func() error {
		if l.active.state.commit >= index {
			return nil
		}
		l.state.commit = max(l.state.commit, index)
		return l.writeRecord(nil)
	})
}

func (l *editLog) writeRecord(entries []*pb.Entry) error {
	r := record{state: l.state, first: l.active.last + 1, entries: entries}
	if len(entries) > 0 {
		r.first = entries[0].GetIndex()
	}
	data := r.appendTo(l.buffer[:0], l.active.header.Marker)
	if cap(data) <= len(zeros) {
		l.buffer = data
	}
	if _, err := l.file.WriteAt(data, l.active.size); err != nil {
		return err
	}
	if end := l.active.size + int64(len(data)); end > l.allocated {
		// A disk too full for the zeros may still have room for edits, and the sync decides about those.
		n, _ := l.file.WriteAt(zeros[:], end)
		l.allocated = end + int64(n)
	}
	began := time.Now()
	if err := l.file.Sync(); err != nil {
		return err
	}
	if l.synced != nil {
		l.synced(time.Since(began))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.active.add(r, int64(len(data)))
	l.recent.add(entries)
	return nil
}

// roll finishes the segment in progress, knowing that the entries up to committed are committed.
func (l *editLog) roll(committed uint64) error {
	return l.write(func() error {
		l.state.commit = max(l.state.commit, committed)
		return l.startSegment()
	})
}

// startSegment makes the new segment before it renames the old one. So one is always in progress,
// and the loss of the newest file cannot go unnoticed.
func (l *editLog) startSegment() error {
	old, commit := l.active, l.state.commit
	if commit < old.first {
		return nil
	}
	carried := record{state: l.state, first: commit + 1}
	for carried.end() <= old.last {
		entries, err := l.Entries(carried.end(), old.last+1, maxBatchBytes)
		if err != nil {
			return err
		}
		carried.entries = append(carried.entries, entries...)
	}
	if err := l.file.Truncate(old.size); err != nil {
		return err
	}
	next, err := l.dir.createSegment(old.term(commit), carried)
	if err != nil {
		return err
	}
	if err := errors.Join(l.file.Close(), l.activate(next)); err != nil {
		return err
	}
	if err := l.finish(old, commit); err != nil {
		return err
	}
	l.tailConfirmed = true // a segment's first record is known to be synced
	return l.dir.disk.SyncDir(l.dir.dir)
}

// activate makes s the segment that is written.
func (l *editLog) activate(s *segment) error {
	file, err := l.dir.disk.OpenFile(l.dir.path(s.name()), os.O_RDWR)
	if err != nil {
		return err
	}
	l.file, l.active, l.allocated = file, s, s.size
	l.mu.Lock()
	defer l.mu.Unlock()
	l.segments = append(l.segments, s)
	return nil
}

// finish holds no lock across the rename, which can wait behind other writes to the disk.
func (l *editLog) finish(s *segment, last uint64) error {
	finished := extent{first: s.first, last: last, finished: true}
	l.mu.Lock()
	s.otherName = finished.name()
	l.mu.Unlock()
	if err := l.dir.rename(s.name(), finished.name()); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	s.extent = finished
	return nil
}

// close reports no earlier failure again.
func (l *editLog) close() error {
	if l.failure() != nil {
		_ = l.file.Close()
		return nil
	}
	return errors.Join(l.confirmTail(), l.file.Close())
}

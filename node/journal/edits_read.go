package journal

import (
	"slices"
	"sort"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
)

const (
	maxRecentBytes = 2 << 20
	// entryOverhead is about what an entry takes in memory besides its data.
	entryOverhead = 128
)

// recentEntries is the end of the log, kept so that what was just written is applied without a read.
type recentEntries struct {
	entries []*pb.Entry
	bytes   int
}

func entrySize(entry *pb.Entry) int { return len(entry.Data) + entryOverhead }

func (r *recentEntries) add(entries []*pb.Entry) {
	if len(entries) == 0 {
		return
	}
	if follows := len(r.from(entries[0].GetIndex()-1)) == 1; !follows {
		*r = recentEntries{}
	}
	r.entries = append(r.entries, entries...)
	for _, entry := range entries {
		r.bytes += entrySize(entry)
	}
	for r.bytes > maxRecentBytes && len(r.entries) > len(entries) {
		r.bytes -= entrySize(r.entries[0])
		r.entries[0], r.entries = nil, r.entries[1:]
	}
}

// from returns the entries from index on, or nil if that one is not here.
func (r *recentEntries) from(index uint64) []*pb.Entry {
	if len(r.entries) == 0 || index < r.entries[0].GetIndex() || index > r.entries[len(r.entries)-1].GetIndex() {
		return nil
	}
	return r.entries[index-r.entries[0].GetIndex():]
}

// unreadableEdits is a failure to read back what the log holds.
type unreadableEdits struct{ error }

func (e unreadableEdits) Unwrap() error { return e.error }

// find returns the segment that holds index, with the errors that Raft expects.
func (l *editLog) find(index uint64) (*segment, error) {
	begun := sort.Search(len(l.segments), func(i int) bool { return l.segments[i].first > index })
	if begun == 0 {
		return nil, raft.ErrCompacted
	}
	if s := l.segments[begun-1]; index <= s.last {
		return s, nil
	}
	return nil, raft.ErrUnavailable
}

// Entries implements raft.Storage. It returns at least one entry, and may stop well short of maxSize.
func (l *editLog) Entries(lo, hi, maxSize uint64) ([]*pb.Entry, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s, err := l.find(lo)
	if err != nil {
		return nil, err
	}
	entries := l.recent.from(lo)
	if entries == nil {
		if entries, err = l.dir.readEntries(s, lo, hi); err != nil {
			return nil, unreadableEdits{err}
		}
	}
	count, size := 1, uint64(entrySize(entries[0]))
	for ; count < len(entries) && lo+uint64(count) < hi; count++ {
		if size += uint64(entrySize(entries[count])); size > maxSize {
			break
		}
	}
	return slices.Clone(entries[:count]), nil
}

// Term implements raft.Storage.
func (l *editLog) Term(index uint64) (uint64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if oldest := l.segments[0]; index+1 == oldest.first {
		return oldest.term(index), nil
	}
	s, err := l.find(index)
	if err != nil {
		return 0, err
	}
	return s.term(index), nil
}

// FirstIndex implements raft.Storage.
func (l *editLog) FirstIndex() (uint64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.segments[0].first, nil
}

// LastIndex implements raft.Storage.
func (l *editLog) LastIndex() (uint64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.segments[len(l.segments)-1].last, nil
}

// forget stops reading from the finished segments that end at or before index, so that they can be removed.
func (l *editLog) forget(index uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.segments = slices.DeleteFunc(l.segments, func(s *segment) bool { return s.finished && s.last <= index })
}

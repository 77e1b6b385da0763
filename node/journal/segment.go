package journal

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sort"

	pb "go.etcd.io/raft/v3/raftpb"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

// spanBytes is about how much of a segment is read to find one entry.
const spanBytes = 128 << 10

// segmentHeader begins a segment. Records follow, and then perhaps zeros.
type segmentHeader struct {
	First uint64 `msgpack:"first"`
	// PreviousTerm is the term of the entry before First. It ties the segment to what precedes it.
	PreviousTerm uint64 `msgpack:"previous_term"`
	// Marker begins each record. It is random, so that no user's data can pass for a record.
	Marker uint64 `msgpack:"marker"`
}

// segment is the index of one file of edits.
type segment struct {
	extent
	otherName  string // what the file is called instead, around the time that it is finished
	header     segmentHeader
	state      hardState // in the last record
	lastRecord int64     // its offset
	size       int64     // where it ends
	terms      runs[uint64]
	sums       runs[wire.CRC] // of the entry after the first of each of terms
	spans      runs[int64]    // the offset of records that hold the run's entries, in order
}

// runs gives values to consecutive ranges of indexes. Each lasts until the next begins.
type runs[T any] []run[T]

type run[T any] struct {
	first uint64
	value T
}

// before returns the runs that begin before index.
func (r runs[T]) before(index uint64) runs[T] {
	return r[:sort.Search(len(r), func(i int) bool { return r[i].first >= index })]
}

func (r runs[T]) last() T { return r[len(r)-1].value }

func newSegment(header segmentHeader, headerBytes int64) *segment {
	return &segment{
		extent: extent{first: header.First, last: header.First - 1},
		header: header,
		size:   headerBytes,
		terms:  runs[uint64]{{header.First - 1, header.PreviousTerm}},
	}
}

// add notes the next record of the file, which is length bytes long.
func (s *segment) add(r record, length int64) {
	replaces := r.first <= s.last
	s.terms, s.sums, s.spans = s.terms.before(r.first), s.sums.before(r.first), s.spans.before(r.first)
	if replaces || len(s.spans) == 0 || s.size-s.spans.last() >= spanBytes {
		s.spans = append(s.spans, run[int64]{r.first, s.size})
	}
	for _, entry := range r.entries {
		if entry.GetTerm() != s.terms.last() {
			s.terms = append(s.terms, run[uint64]{entry.GetIndex(), entry.GetTerm()})
		} else if entry.GetIndex() == s.terms[len(s.terms)-1].first+1 {
			// An empty entry's checksum is 0, which in a lineage means that the entry is still to come.
			s.sums = append(s.sums, run[wire.CRC]{entry.GetIndex(), max(wire.CRCOf(entry.Data), 1)})
		}
	}
	s.last, s.state, s.lastRecord, s.size = r.end()-1, r.state, s.size, s.size+length
}

// holds reports whether the entry index has this term. It knows the one before its first too.
func (s *segment) holds(index, term uint64) bool {
	return index+1 >= s.first && index <= s.last && s.term(index) == term
}

func (s *segment) term(index uint64) uint64 { return s.terms.before(index + 1).last() }

// createSegment makes a segment in progress that holds first, all at once.
func (d directory) createSegment(previousTerm uint64, first record) (*segment, error) {
	var marker [markerBytes]byte
	rand.Read(marker[:])
	for i := range marker {
		marker[i] |= 1 // a zero could be matched by the zeros around a torn record
	}
	header := segmentHeader{First: first.first, PreviousTerm: previousTerm, Marker: binary.BigEndian.Uint64(marker[:])}
	head, err := encodeHeader(d, segmentMagic, header)
	if err != nil {
		return nil, err
	}
	s := newSegment(header, int64(len(head)))
	content := first.appendTo(head, header.Marker)
	s.add(first, int64(len(content)-len(head)))
	return s, disk.WriteFile(d.disk, d.path(s.name()), content)
}

// scanSegment checks and indexes a segment, up to a torn tail if it has one. With an error about
// a record, it also returns the index of those before it.
func (d directory) scanSegment(named extent) (*segment, error) {
	name := named.name()
	file, err := d.disk.OpenFile(d.path(name), os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	fields, start, err := readHeader[segmentHeader](d, name, segmentMagic, file)
	if err != nil {
		return nil, err
	}
	header := fields.File
	if header.First != named.first {
		return nil, d.damaged(name, fmt.Sprintf("it begins at transaction %d", header.First))
	}
	size, err := file.Size()
	if err != nil {
		return nil, err
	}
	s := newSegment(header, start)
	for records := newRecordReader(file, header.Marker, start, size); ; {
		r, err := records.next()
		if errors.Is(err, errNoRecord) {
			break
		}
		if err != nil {
			return nil, err
		}
		if r.first < s.first || r.first <= s.state.commit || r.first > s.last+1 || r.state.commit >= r.end() {
			return s, d.damaged(name, fmt.Sprintf("the record at byte %d is out of order", s.size))
		}
		s.add(r, records.offset-s.size)
	}
	synced, err := contains(io.NewSectionReader(file, s.size+1, max(size-s.size-1, 0)), binary.BigEndian.AppendUint64(nil, header.Marker))
	if err != nil {
		return nil, err
	}
	if synced || s.size == start {
		return s, d.damaged(name, fmt.Sprintf("the record at byte %d, after transaction %d, was synced and is now unreadable", s.size, s.last))
	}
	return s, nil
}

func contains(section *io.SectionReader, pattern []byte) (bool, error) {
	window := make([]byte, spanBytes+len(pattern))
	for offset := int64(0); offset < section.Size(); offset += spanBytes {
		n, err := section.ReadAt(window, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return false, err
		}
		if bytes.Contains(window[:n], pattern) {
			return true, nil
		}
	}
	return false, nil
}

// readEntries returns the entries from lo up to hi, or up to the end of lo's span if that is sooner.
func (d directory) readEntries(s *segment, lo, hi uint64) ([]*pb.Entry, error) {
	file, err := d.disk.OpenFile(d.path(s.name()), os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) && s.otherName != "" {
		file, err = d.disk.OpenFile(d.path(s.otherName), os.O_RDONLY)
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	begun := s.spans.before(lo + 1)
	if hi = min(hi, s.last+1); len(begun) < len(s.spans) {
		hi = min(hi, s.spans[len(begun)].first)
	}
	var entries []*pb.Entry
	for records := newRecordReader(file, s.header.Marker, begun.last(), s.size); lo < hi; {
		r, err := records.next()
		if errors.Is(err, errNoRecord) || err == nil && r.first > lo {
			err = d.damaged(s.name(), fmt.Sprintf("transaction %d is now unreadable; %s", lo, restoreAdvice))
		}
		if err != nil {
			return nil, err
		}
		if end := min(hi, r.end()); lo < end {
			entries, lo = append(entries, r.entries[lo-r.first:end-r.first]...), end
		}
	}
	return entries, nil
}

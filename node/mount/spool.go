package mount

import (
	"fmt"
	"iter"
	"os"
	"slices"
	"sync/atomic"
	"syscall"

	"dfsctl/wire/client"
)

const (
	// spoolMemory is the most that all spools together keep in memory, and streamAfter the most that one does.
	spoolMemory = 32 << 20
	// segmentSize keeps each list of spans short.
	segmentSize = 1 << 20
	// spanCost is what a disk may spend on a span beyond its bytes.
	spanCost = 4 << 10
)

// spoolSpace is the room that a mount's spools share.
type spoolSpace struct {
	dir            string
	limit          int64
	used, inMemory atomic.Int64
}

// newFile returns one that only this process can reach, and that vanishes with it.
func (s *spoolSpace) newFile() (*os.File, error) {
	file, err := os.CreateTemp(s.dir, "dfsctl-spool-")
	if err == nil {
		if err = os.Remove(file.Name()); err == nil {
			return file, nil
		}
		_ = file.Close()
	}
	return nil, err
}

func (s *spoolSpace) check() error {
	file, err := s.newFile()
	if err != nil {
		return fmt.Errorf("the spool's folder cannot be used: %w", err)
	}
	return file.Close()
}

// reserve adds to a counter, unless that would take it over the limit.
func reserve(counter *atomic.Int64, more, limit int64) bool {
	if counter.Add(more) > limit && more > 0 {
		counter.Add(-more)
		return false
	}
	return true
}

// spool holds the writes to one file that the cluster has not been given. Reads may run together.
type spool struct {
	space *spoolSpace
	// segments has the written spans in each segmentSize of the file, in order. They have bytes in all, and lie from start to end.
	segments          map[int64][]client.Span
	bytes, start, end int64
	charged           int64
	// A short run of bytes is in memory. Anything else is in file, at its own offset.
	memory []byte
	file   *os.File
}

func (s *spool) write(p []byte, offset int64) error {
	end := offset + int64(len(p))
	if len(p) == 0 {
		return nil
	}
	added := int64(len(p)) - s.covered(offset, end)
	cost := added
	if !s.touches(max(offset-1, 0), end+1) {
		cost += spanCost
	}
	if !reserve(&s.space.used, cost, s.space.limit) {
		return fmt.Errorf("the spool is full at %d bytes; sync more often, or mount with a larger --spool-size: %w", s.space.limit, syscall.ENOSPC)
	}
	if s.bytes == 0 {
		s.start, s.end = offset, offset
	}
	if err := s.store(p, offset, added); err != nil {
		s.space.used.Add(-cost)
		return err
	}
	s.bytes, s.start, s.end, s.charged = s.bytes+added, min(s.start, offset), max(s.end, end), s.charged+cost
	for offset < end {
		next := min(end, offset-offset%segmentSize+segmentSize)
		s.mark(client.Span{Start: offset, End: next})
		offset = next
	}
	return nil
}

func (s *spool) store(p []byte, offset, added int64) error {
	if s.file == nil {
		if s.start <= offset && offset <= s.end && s.bytes+added <= streamAfter && reserve(&s.space.inMemory, added, spoolMemory) {
			s.memory = append(s.memory, p[copy(s.memory[offset-s.start:], p):]...)
			return nil
		}
		file, err := s.space.newFile()
		if err != nil {
			return err
		}
		if _, err := file.WriteAt(s.memory, s.start); err != nil {
			_ = file.Close()
			return err
		}
		s.cutMemory(0)
		s.file, s.memory = file, nil
	}
	_, err := s.file.WriteAt(p, offset)
	return err
}

func (s *spool) cutMemory(length int64) {
	s.space.inMemory.Add(length - int64(len(s.memory)))
	s.memory = s.memory[:length]
}

// mark adds a span that lies in one segment.
func (s *spool) mark(span client.Span) {
	if s.segments == nil {
		s.segments = map[int64][]client.Span{}
	}
	segment := span.Start / segmentSize
	spans := s.segments[segment]
	first, _ := slices.BinarySearchFunc(spans, span.Start, func(old client.Span, start int64) int { return int(old.End - start) })
	last := first
	for ; last < len(spans) && spans[last].Start <= span.End; last++ {
		span = client.Span{Start: min(span.Start, spans[last].Start), End: max(span.End, spans[last].End)}
	}
	s.segments[segment] = slices.Replace(spans, first, last, span)
}

// within yields the written parts of a range, in order.
func (s *spool) within(start, end int64) iter.Seq[client.Span] {
	return func(yield func(client.Span) bool) {
		start, end := max(start, s.start), min(end, s.end)
		for segment := start / segmentSize; start < end && segment*segmentSize < end; segment++ {
			for _, span := range s.segments[segment] {
				if part := (client.Span{Start: max(span.Start, start), End: min(span.End, end)}); part.Start < part.End && !yield(part) {
					return
				}
			}
		}
	}
}

func (s *spool) covered(start, end int64) (bytes int64) {
	for span := range s.within(start, end) {
		bytes += span.End - span.Start
	}
	return bytes
}

func (s *spool) touches(start, end int64) bool {
	for range s.within(start, end) {
		return true
	}
	return false
}

// overlay copies what was written over p, which has the file's bytes from offset on.
func (s *spool) overlay(p []byte, offset int64) error {
	for span := range s.within(offset, offset+int64(len(p))) {
		part := p[span.Start-offset : span.End-offset]
		if s.file == nil {
			copy(part, s.memory[span.Start-s.start:])
		} else if _, err := s.file.ReadAt(part, span.Start); err != nil {
			return err
		}
	}
	return nil
}

// truncate forgets what lies beyond size.
func (s *spool) truncate(size int64) {
	if size >= s.end {
		return
	}
	cut := s.covered(size, s.end)
	if cut == s.bytes {
		s.reset()
		return
	}
	for segment := size / segmentSize; segment*segmentSize < s.end; segment++ {
		spans := slices.DeleteFunc(s.segments[segment], func(span client.Span) bool { return span.Start >= size })
		if delete(s.segments, segment); len(spans) > 0 {
			spans[len(spans)-1].End = min(spans[len(spans)-1].End, size)
			s.segments[segment] = spans
		}
	}
	s.bytes, s.end, s.charged = s.bytes-cut, size, s.charged-cut
	if s.space.used.Add(-cut); s.file == nil {
		s.cutMemory(size - s.start)
	} else {
		_ = s.file.Truncate(size) // it only frees room, since no span leads there any more
	}
}

func (s *spool) reset() {
	if s.cutMemory(0); s.file != nil {
		_ = s.file.Close()
	}
	s.space.used.Add(-s.charged)
	*s = spool{space: s.space}
}

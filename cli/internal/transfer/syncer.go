package transfer

import (
	"os"
	"sync"
)

// syncer makes files durable in batches: those that arrive during one sync share the next.
type syncer struct {
	turn sync.Mutex // held while a batch is synced

	mu   sync.Mutex
	next *batch
}

type batch struct {
	files []*os.File
	once  sync.Once
	err   error
}

// sync returns once file is durable. A failure fails its whole batch.
func (s *syncer) sync(file *os.File) error {
	s.mu.Lock()
	if s.next == nil {
		s.next = &batch{}
	}
	b := s.next
	b.files = append(b.files, file)
	s.mu.Unlock()

	b.once.Do(func() {
		s.turn.Lock()
		defer s.turn.Unlock()
		s.mu.Lock()
		s.next = nil
		s.mu.Unlock()
		b.err = syncAll(b.files)
	})
	return b.err
}

package transfer

import (
	"os"
	"sync"
	"syscall"
)

// maxOpenDirs bounds the directories that hold a descriptor while they wait for a sync.
const maxOpenDirs = 128

// syncer makes files durable in batches: those that arrive during one sync share the next.
type syncer struct {
	turn sync.Mutex // held while a batch is synced

	mu       sync.Mutex
	next     *batch
	openDirs chan struct{}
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

// withDir opens a directory, calls prepare with it, and syncs it.
func (s *syncer) withDir(path string, prepare func(*os.File) error) error {
	s.mu.Lock()
	if s.openDirs == nil {
		s.openDirs = make(chan struct{}, maxOpenDirs)
	}
	s.mu.Unlock()
	s.openDirs <- struct{}{}
	defer func() { <-s.openDirs }()

	dir, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := prepare(dir); err != nil {
		return err
	}
	return s.sync(dir)
}

package mirror

import (
	"cmp"
	"encoding/gob"
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/klauspost/compress/s2"
)

// Spool holds a plan's steps in nameless temporary files, since they may be too many for memory.
// The caller closes it.
type Spool struct {
	queues [actions]*queue
	err    error
}

// queue holds the steps of one action.
type queue struct {
	file    *os.File
	packer  *s2.Writer
	encoder *gob.Encoder
	count   int
}

func newQueue() (*queue, error) {
	file, err := os.CreateTemp("", "dfsctl-plan-")
	if err != nil {
		return nil, err
	}
	packer := s2.NewWriter(file, s2.WriterConcurrency(1), s2.WriterBlockSize(64<<10))
	return &queue{file: file, packer: packer, encoder: gob.NewEncoder(packer)}, os.Remove(file.Name())
}

// Add keeps a step. A failure shows in Err.
func (s *Spool) Add(step Step) { s.addTo(step.Action, step) }

func (s *Spool) addTo(action Action, step Step) {
	if s.err == nil && s.queues[action] == nil {
		s.queues[action], s.err = newQueue()
	}
	if q := s.queues[action]; s.err == nil {
		q.count++
		s.err = q.encoder.Encode(&step)
	}
}

// seal ends the adding.
func (s *Spool) seal() {
	for _, q := range s.queues {
		if q != nil {
			s.err = cmp.Or(s.err, q.packer.Close())
		}
	}
}

// steps yields those of one action, in the order in which they were added. After a failure it yields none.
func (s *Spool) steps(action Action) iter.Seq[Step] {
	return func(yield func(Step) bool) {
		q := s.queues[action]
		if q == nil {
			return
		}
		decoder := gob.NewDecoder(s2.NewReader(io.NewSectionReader(q.file, 0, 1<<62)))
		for i := 0; i < q.count && s.err == nil; i++ {
			var step Step
			if s.err = decoder.Decode(&step); s.err != nil || !yield(step) {
				return
			}
		}
	}
}

// Err returns the first failure to keep or read back a step.
func (s *Spool) Err() error {
	if s.err == nil {
		return nil
	}
	return fmt.Errorf("keeping the plan in a temporary file: %v; set TMPDIR to a folder with room", s.err) //nolint:errorlint // a local error must not pass for the cluster's
}

// Close frees the files.
func (s *Spool) Close() {
	for _, q := range s.queues {
		if q != nil {
			q.file.Close()
		}
	}
}

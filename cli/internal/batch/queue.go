package batch

import (
	"slices"

	"dfsctl/wire"
)

// maxInFlight is how many calls a command keeps going. Concurrent changes share one sync of the log.
const maxInFlight = 64

// Queue overlaps slow calls, yet deals with their results in order and on the caller's goroutine.
type Queue struct{ pending []step }

type step struct {
	path string // what the call changes, if that matters to others
	then chan func()
}

// Start runs call in the background. The function that it returns runs after those of earlier calls.
func (q *Queue) Start(call func() (then func())) { q.StartOn("", call) }

// StartOn is Start for a call that must not overtake another on the same path, or above or below it.
func (q *Queue) StartOn(path string, call func() (then func())) {
	if path != "" && slices.ContainsFunc(q.pending, func(s step) bool {
		return s.path != "" && (wire.Within(path, s.path) || wire.Within(s.path, path))
	}) {
		q.Wait()
	}
	then := q.reserve(path)
	go func() { then <- call() }()
}

// After runs then once the results of earlier calls are dealt with.
func (q *Queue) After(then func()) {
	if len(q.pending) == 0 {
		then()
		return
	}
	q.reserve("") <- then
}

func (q *Queue) reserve(path string) chan<- func() {
	if len(q.pending) == maxInFlight {
		q.finishOldest()
	}
	then := make(chan func(), 1)
	q.pending = append(q.pending, step{path, then})
	return then
}

// Wait deals with every result.
func (q *Queue) Wait() {
	for len(q.pending) > 0 {
		q.finishOldest()
	}
}

func (q *Queue) finishOldest() {
	oldest := q.pending[0]
	q.pending = q.pending[1:]
	(<-oldest.then)()
}

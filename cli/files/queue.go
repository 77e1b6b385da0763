package files

import "slices"

// maxInFlight is how many calls a command keeps going. Concurrent changes share one sync of the log.
const maxInFlight = 64

// queue overlaps slow calls, yet deals with their results in order and on the caller's goroutine.
type queue struct{ pending []step }

type step struct {
	path string // what the call changes, if that matters to others
	then chan func()
}

// start runs call in the background. The function that it returns runs after those of earlier calls.
func (q *queue) start(call func() (then func())) { q.startOn("", call) }

// startOn is start for a call that must not overtake another on the same path, or above or below it.
func (q *queue) startOn(path string, call func() (then func())) {
	if path != "" && slices.ContainsFunc(q.pending, func(s step) bool {
		return s.path != "" && (within(path, s.path) || within(s.path, path))
	}) {
		q.wait()
	}
	then := q.reserve(path)
	go func() { then <- call() }()
}

// after runs then once the results of earlier calls are dealt with.
func (q *queue) after(then func()) {
	if len(q.pending) == 0 {
		then()
		return
	}
	q.reserve("") <- then
}

func (q *queue) reserve(path string) chan<- func() {
	if len(q.pending) == maxInFlight {
		q.finishOldest()
	}
	then := make(chan func(), 1)
	q.pending = append(q.pending, step{path, then})
	return then
}

// wait deals with every result.
func (q *queue) wait() {
	for len(q.pending) > 0 {
		q.finishOldest()
	}
}

func (q *queue) finishOldest() {
	oldest := q.pending[0]
	q.pending = q.pending[1:]
	(<-oldest.then)()
}

package journal

import (
	"sync"

	"dfsctl/wire/wait"
)

// queue hands work to one goroutine and never blocks the sender, who holds Raft's lock.
// Raft's own limits bound its length.
type queue[T any] struct {
	filled chan struct{}
	mu     sync.Mutex
	items  []T
}

func newQueue[T any]() *queue[T] { return &queue[T]{filled: make(chan struct{}, 1)} }

func (q *queue[T]) push(item T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.items = append(q.items, item)
	wait.Signal(q.filled)
}

func (q *queue[T]) takeAll() []T {
	q.mu.Lock()
	defer q.mu.Unlock()
	items := q.items
	q.items = nil
	return items
}

package gateway

import (
	"context"
	"io"
	"sync"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// streams bounds the uploads and downloads under way, which is what takes memory. No user gets them all.
type streams struct {
	most, mostEach int

	mu     sync.Mutex
	total  int
	byUser map[string]int
	freed  chan struct{} // closed and replaced whenever a stream ends
}

// Transfer runs an upload or a download once there is room for it, and closes conn if the caller's proof ends meanwhile.
func (g *Gateway) Transfer(ctx context.Context, caller *Caller, conn io.Closer, transfer func() error) error {
	if err := g.streams.begin(ctx, caller.User); err != nil {
		return err
	}
	defer g.streams.end(caller.User)
	defer context.AfterFunc(caller.ctx, func() { conn.Close() })()
	return transfer()
}

func newStreams(most, mostEach int) *streams {
	return &streams{most: most, mostEach: mostEach, byUser: map[string]int{}, freed: make(chan struct{})}
}

// begin waits a while for a slot, which the caller gives back with end.
func (s *streams) begin(ctx context.Context, user string) error {
	if s.take(user) == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, client.DefaultTimeout)
	defer cancel()
	for freed := s.take(user); freed != nil; freed = s.take(user) {
		select {
		case <-freed:
		case <-ctx.Done():
			return wire.Overloaded.Errorf("the gateway has too many open files of %s, or of all users; close some, or use another gateway", user)
		}
	}
	return nil
}

// take returns nil if it has taken a slot, and else what to wait for.
func (s *streams) take(user string) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.total == s.most || s.byUser[user] == s.mostEach {
		return s.freed
	}
	s.total++
	s.byUser[user]++
	return nil
}

func (s *streams) end(user string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.total--
	if s.byUser[user]--; s.byUser[user] == 0 {
		delete(s.byUser, user)
	}
	close(s.freed)
	s.freed = make(chan struct{})
}

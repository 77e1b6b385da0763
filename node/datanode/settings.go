package datanode

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"dfsctl/node/load"
	"dfsctl/wire"
	"dfsctl/wire/wait"
)

// settingsTimeout is how long a call waits for a node that has just started to hear from a NameNode.
const settingsTimeout = 2 * time.Second

// settings holds the policy and the token keys that the NameNodes hand out.
type settings struct {
	current  atomic.Pointer[wire.NodeSettings]
	arrived  chan struct{}
	adopting sync.Mutex
	// caps follows those of current.
	caps load.Caps
}

func newSettings() *settings { return &settings{arrived: make(chan struct{})} }

// adopt takes newer settings from any NameNode. Only the one in charge may go back to older ones,
// as it does after a restore.
func (s *settings) adopt(offered *wire.NodeSettings, inCharge bool) {
	s.adopting.Lock()
	defer s.adopting.Unlock()
	switch current := s.current.Load(); {
	case current == offered:
	case current == nil:
		s.caps.Set(offered.Caps)
		s.current.Store(offered)
		close(s.arrived)
	case inCharge || offered.Version > current.Version:
		s.caps.Set(offered.Caps)
		s.current.Store(offered)
	}
}

// policy is the cluster's, or the default until that is known.
func (s *settings) policy() wire.Policy {
	if current := s.current.Load(); current != nil {
		return current.Policy
	}
	return wire.DefaultPolicy()
}

// await returns the settings, waiting briefly for the first.
func (s *settings) await(ctx context.Context) (*wire.NodeSettings, error) {
	if current := s.current.Load(); current != nil {
		return current, nil
	}
	select {
	case <-s.arrived:
		return s.current.Load(), nil
	case <-ctx.Done():
	case <-time.After(settingsTimeout):
	}
	return nil, wire.Unavailable.Errorf("the DataNode has not reached a NameNode since it started")
}

// grant returns what a genuine token allows its bearer.
func (s *settings) grant(ctx context.Context, token wire.Token, bearer wire.Identity) (wire.Grant, error) {
	current, err := s.await(ctx)
	if err != nil {
		return wire.Grant{}, err
	}
	// When an authority retires, the new key signs at once, and may be a moment on its way here.
	for deadline := time.Now().Add(settingsTimeout); current.Keys.Precede(token) && time.Now().Before(deadline) && wait.Sleep(ctx, minRetryDelay); {
		current = s.current.Load()
	}
	return current.OpenToken(token, bearer)
}

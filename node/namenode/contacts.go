package namenode

import (
	"maps"
	"sync"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// contacts are the sessions' clocks. They are not logged: a new active starts them again.
type contacts struct {
	mu   sync.Mutex
	byID map[wire.SessionID]contact
}

type contact struct {
	heard time.Time
	// caller is nil until the session is renewed here.
	caller *rpc.Caller
}

func (c *contacts) hear(id wire.SessionID, caller *rpc.Caller, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byID[id] = contact{now, caller}
}

// of returns a session's contact, and starts its clock if need be.
func (c *contacts) of(id wire.SessionID, now time.Time) contact {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, known := c.byID[id]; !known {
		c.byID[id] = contact{heard: now}
	}
	return c.byID[id]
}

// keepOnly forgets the sessions that have closed.
func (c *contacts) keepOnly(open map[wire.SessionID]bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.byID, func(id wire.SessionID, _ contact) bool { return !open[id] })
}

func (c contact) connected() bool {
	if c.caller == nil {
		return false
	}
	select {
	case <-c.caller.Gone:
		return false
	default:
		return true
	}
}

func (c contact) host() string {
	if c.caller == nil || !c.caller.Host.IsValid() {
		return ""
	}
	return c.caller.Host.String()
}

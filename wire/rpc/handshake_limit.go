package rpc

import (
	"container/list"
	"net/netip"
	"sync"
	"time"
)

const (
	// hostShare is the part of the places that one host may keep while others wait.
	hostShare = 16
	// silenceGrace is how long a connection that has sent nothing may keep its place while others wait.
	silenceGrace = time.Second
)

// handshakes is the connections that have yet to prove who they are. At the limit, the oldest that is
// silent or from a host with many is closed, so that it shuts nobody out. Otherwise the next waits its turn:
// if ten thousand DataNodes that return together displaced each other, none would ever finish.
type handshakes struct {
	most    int
	mu      sync.Mutex
	ended   sync.Cond
	waiting list.List // of *handshake, oldest first
	byHost  map[netip.Addr]int
}

type handshake struct {
	conn  *bufferedSocket
	began time.Time
	host  netip.Addr
	place *list.Element // nil once it has ended
}

func newHandshakes(most int) *handshakes {
	h := &handshakes{most: most, byHost: map[netip.Addr]int{}}
	h.ended.L = &h.mu
	return h
}

// begin waits for a place, which takes no longer than one handshake may.
func (h *handshakes) begin(conn *bufferedSocket) (end func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for h.waiting.Len() >= h.most && !h.displace() {
		recheck := time.AfterFunc(silenceGrace/4, func() {
			h.mu.Lock()
			defer h.mu.Unlock()
			h.ended.Broadcast()
		})
		h.ended.Wait()
		recheck.Stop()
	}
	next := &handshake{conn: conn, began: time.Now(), host: hostOf(conn.RemoteAddr())}
	next.place = h.waiting.PushBack(next)
	h.byHost[next.host]++
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.remove(next)
	}
}

func (h *handshakes) displace() bool {
	for place := h.waiting.Front(); place != nil; place = place.Next() {
		old := place.Value.(*handshake)
		if h.byHost[old.host] > h.most/hostShare || old.conn.received.Load() == 0 && time.Since(old.began) >= silenceGrace {
			_ = old.conn.Close()
			h.remove(old)
			return true
		}
	}
	return false
}

func (h *handshakes) remove(old *handshake) {
	if old.place == nil {
		return
	}
	h.waiting.Remove(old.place)
	old.place = nil
	if h.byHost[old.host]--; h.byHost[old.host] == 0 {
		delete(h.byHost, old.host)
	}
	h.ended.Signal()
}

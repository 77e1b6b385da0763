package rpc

import (
	"sync"
	"sync/atomic"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/descriptors"
)

// What a server spends on its callers. docs/operating/security.md states these.
const (
	maxHandshakes     = 1024
	maxHandshakeBytes = 64 << 10
	// maxFrameTime is how long a frame may take from its first byte to its last.
	maxFrameTime = time.Minute
	// The most msgpack values in a user's request and in a node's, and about what one takes once decoded.
	maxUserValues, maxNodeValues = 1 << 14, 1 << 17
	decodedValueBytes            = 64
	// callBytes is charged for each call, and covers a small reply.
	callBytes = 4 << 10

	// Each identity may have this much, and ordinary users together sharedFactor times as much.
	maxConnections = 4096
	maxCalls       = 4096
	maxHeldBytes   = 64 << 20
	// maxDataNodeHeldBytes is larger because a DataNode's frames carry blocks.
	maxDataNodeHeldBytes = 512 << 20
	sharedFactor         = 4
)

// resource is something of a server's that callers use up.
type resource int

const (
	connections resource = iota
	calls
	workers   // goroutines kept for further calls
	heldBytes // of frames that are arriving, calls at work and replies not yet sent
	resources
)

// account bounds the use of each resource. A nil account bounds nothing.
type account struct {
	key    accountKey
	most   [resources]int64
	used   [resources]atomic.Int64
	shared *account // is charged too
}

func (a *account) take(r resource, n int) bool {
	if a == nil {
		return true
	}
	if a.used[r].Add(int64(n)) > a.most[r] || !a.shared.take(r, n) {
		a.used[r].Add(-int64(n))
		return false
	}
	return true
}

func (a *account) give(r resource, n int) {
	for ; a != nil; a = a.shared {
		a.used[r].Add(-int64(n))
	}
}

// beginCall charges for a call that holds so many bytes.
func (a *account) beginCall(bytes int) bool {
	if !a.take(calls, 1) {
		return false
	}
	if !a.take(heldBytes, bytes) {
		a.give(calls, 1)
		return false
	}
	return true
}

func (a *account) endCall(bytes int) {
	a.give(calls, 1)
	a.give(heldBytes, bytes)
}

// limits is a server's accounts. Nodes and administrators are outside the shared one, so that no
// crowd of users can shut them out.
type limits struct {
	each       [resources]int64
	shared     account
	frameTime  time.Duration
	handshakes *handshakes

	mu sync.Mutex
	// accounts are no more than the authority has issued, and one for each user for whom a gateway is connected.
	accounts map[accountKey]*account
}

type accountKey struct {
	name string
	role wire.Role
	// user is for whom a gateway calls, so that its callers do not use up one another's limits.
	user string
}

func newLimits(server wire.Role) *limits {
	spare := int64(descriptors.Share(2)) // the rest is for disks and other nodes
	l := &limits{
		each:       [...]int64{connections: min(maxConnections, spare/2), calls: maxCalls, workers: maxCalls, heldBytes: maxHeldBytes},
		frameTime:  maxFrameTime,
		handshakes: newHandshakes(min(maxHandshakes, descriptors.Share(8))),
		accounts:   map[accountKey]*account{},
	}
	if server == wire.RoleDataNode {
		l.each[heldBytes] = maxDataNodeHeldBytes
	}
	for r, most := range l.each {
		l.shared.most[r] = sharedFactor * most
	}
	l.shared.most[connections] = min(l.shared.most[connections], spare)
	return l
}

// accountOf must run under the lock.
func (l *limits) accountOf(key accountKey) *account {
	if l.accounts[key] == nil {
		fresh := &account{most: l.each, key: key}
		if !(wire.Admins | wire.DataNodes | wire.Members).Admits(wire.Identity{Role: key.role}) {
			fresh.shared = &l.shared
		}
		l.accounts[key] = fresh
	}
	return l.accounts[key]
}

// connect charges a connection to an account, and returns that, or nil if it has too many. disconnect must follow.
func (l *limits) connect(who wire.Identity, forUser string) *account {
	key := accountKey{name: who.Name, role: who.Role}
	if who.Role == wire.RoleGateway {
		key.user = forUser
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.accountOf(key)
	if !a.take(connections, 1) {
		l.forgetIfUnused(a)
		return nil
	}
	return a
}

func (l *limits) disconnect(a *account) {
	if a == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	a.give(connections, 1)
	l.forgetIfUnused(a)
}

func (l *limits) forgetIfUnused(a *account) {
	if a.key.user != "" && a.used[connections].Load() == 0 {
		delete(l.accounts, a.key)
	}
}

package rpc

import (
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"dfsctl/wire"
)

// What a server spends on its callers. docs/security.md states these.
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
	accounts   sync.Map // by accountKey; no more than the authority has issued
	frameTime  time.Duration
	handshakes *handshakes
}

type accountKey struct {
	name string
	role wire.Role
}

func newLimits(server wire.Role) *limits {
	files := unix.Rlimit{Cur: 1 << 20}
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &files) // fails only for a bad argument
	spare := int64(min(files.Cur, 1<<20) / 2)      // the rest is for disks and other nodes
	l := &limits{
		each:       [...]int64{connections: min(maxConnections, spare/2), calls: maxCalls, workers: maxCalls, heldBytes: maxHeldBytes},
		frameTime:  maxFrameTime,
		handshakes: newHandshakes(int(min(maxHandshakes, spare/4))),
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

func (l *limits) accountOf(who wire.Identity) *account {
	fresh := &account{most: l.each}
	if !(wire.Admins | wire.DataNodes | wire.Members).Admits(who) {
		fresh.shared = &l.shared
	}
	known, _ := l.accounts.LoadOrStore(accountKey{who.Name, who.Role}, fresh)
	return known.(*account)
}

package hadoop

import (
	"cmp"
	"time"
)

const (
	// Window is how many packets a client should have in flight, so that it need not stop for a commit.
	Window = 512
	// leastFullPacket is a little less than the 64 KiB in which clients send a stream.
	leastFullPacket = 56 << 10
	// longestPause is how long full packets wait for more before they are committed.
	longestPause = 10 * time.Millisecond
	// leastWindow keeps a slow writer from being taken for one that waits.
	leastWindow = 4
)

// pace decides when to commit. That only affects speed: a commit costs a sync on every replica, but a writer that
// is flushing, or whose window is full, stands still until there is one.
type pace struct {
	longest int32
	// window is that of the client, once it has shown one. lastPause is how many packets were waiting when it last paused.
	window, lastPause int
}

// isDue is told of each packet, and how many are waiting with it. A packet that is not full ends a flush.
func (p *pace) isDue(packet *packetHeader, waiting int) bool {
	p.longest = max(p.longest, packet.Length)
	return packet.Sync || packet.Last || packet.Length < max(p.longest, leastFullPacket) || waiting >= cmp.Or(p.window, Window)/2
}

// paused learns the window of a client that stops twice in a row after the same number of packets.
func (p *pace) paused(waiting int) {
	if waiting == p.lastPause && waiting >= leastWindow {
		p.window = waiting
	}
	p.lastPause = waiting
}

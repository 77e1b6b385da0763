package wire

import (
	"cmp"
	"slices"
	"time"
)

// Calls about the caps on users.
var (
	SetCap   = Op[SetCapRequest, Cap]{Name: "set_cap", Callers: Admins, Level: Level2}
	ListCaps = Op[Empty, ListCapsReply]{Name: "list_caps", Callers: Users, Uncapped: true}
	// DrawBandwidth is how the DataNodes share one user's cap.
	DrawBandwidth = Op[DrawBandwidthRequest, DrawBandwidthReply]{Name: "draw_bandwidth", Callers: DataNodes, Level: Level2}
	// HeartbeatNow has a DataNode fetch its settings without waiting for its next heartbeat.
	HeartbeatNow = Op[Empty, Empty]{Name: "heartbeat_now", Callers: NameNodes, Level: Level2}
)

// The bounds of caps.
const (
	MaxCaps         = 4096
	MinCapBandwidth = 64 << 10
)

// Cap bounds what one user does each second, in the whole cluster. 0 is no bound.
type Cap struct {
	User string `msgpack:"user" json:"user"`
	// Calls are those to the NameNode, and Bandwidth the bytes read and written together.
	Calls     int64 `msgpack:"calls,omitempty" json:"calls"`
	Bandwidth int64 `msgpack:"bandwidth,omitempty" json:"bandwidth"`
}

// Bounds reports whether the cap bounds anything.
func (c Cap) Bounds() bool { return c.Calls != 0 || c.Bandwidth != 0 }

// Caps has at most one entry for each user, in order of the names. It is never changed in place.
type Caps []Cap

func (caps Caps) find(user string) (int, bool) {
	return slices.BinarySearchFunc(caps, user, func(c Cap, user string) int { return cmp.Compare(c.User, user) })
}

// Of returns a user's cap, which may bound nothing.
func (caps Caps) Of(user string) Cap {
	if i, found := caps.find(user); found {
		return caps[i]
	}
	return Cap{User: user}
}

// With returns the list with one user's cap replaced.
func (caps Caps) With(c Cap) Caps {
	i, found := caps.find(c.User)
	before, after := caps[:i], caps[i:]
	if found {
		after = after[1:]
	}
	if !c.Bounds() {
		return slices.Concat(before, after)
	}
	return slices.Concat(before, Caps{c}, after)
}

// SetCapRequest changes a user's cap. An absent bound is left alone, and 0 lifts it.
type SetCapRequest struct {
	CallID    `msgpack:",inline"`
	User      string `msgpack:"user"`
	Calls     *int64 `msgpack:"calls,omitempty"`
	Bandwidth *int64 `msgpack:"bandwidth,omitempty"`
}

// ListCapsReply has all caps for an administrator, and else the caller's own.
type ListCapsReply struct {
	Caps Caps `msgpack:"caps"`
}

// DrawBandwidthRequest asks for leave to move so many bytes for a user.
type DrawBandwidthRequest struct {
	User  string `msgpack:"user"`
	Bytes int64  `msgpack:"bytes"`
}

// DrawBandwidthReply gives the leave, or else says when to ask again.
type DrawBandwidthReply struct {
	Wait time.Duration `msgpack:"wait,omitempty"`
}

// Package load counts the work that a node does for each user, and holds users to their caps.
package load

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
	"dfsctl/wire/tally"
	"dfsctl/wire/wait"
)

// These bound the meter's memory, and what it adds to each call.
const (
	maxRows      = 1024
	maxPathBytes = 512
	shards       = 4
	// The samples that may be under way for one identity, and for all of one role.
	maxOwnSamples, maxRoleSamples = 8, 16
)

// Meter counts only while someone takes a sample. Each sample has its own tables, so that a user's holds
// nothing of anyone else's. The zero value is ready.
type Meter struct {
	changing sync.Mutex
	samples  atomic.Pointer[[]*sample] // nil if there are none
}

type sample struct {
	watcher wire.Identity
	shards  [shards]shard
}

type shard struct {
	mu               sync.Mutex
	callers, details *tally.Table
	_                [40]byte // a cache line to itself
}

func newSample(watcher wire.Identity) *sample {
	s := &sample{watcher: watcher}
	for i := range s.shards {
		s.shards[i].callers, s.shards[i].details = tally.New(maxRows), tally.New(maxRows)
	}
	return s
}

// Stopwatch times a piece of work. It is zero if nobody is watching.
type Stopwatch time.Duration

// origin spares the wall clock, which time.Now would read too.
var origin = time.Now().Add(-time.Second)

// Start costs one atomic load while nobody is watching.
func (m *Meter) Start() Stopwatch {
	if m.samples.Load() == nil {
		return 0
	}
	return Stopwatch(time.Since(origin))
}

// Running reports whether the work is to be counted.
func (s Stopwatch) Running() bool { return s != 0 }

// Elapsed is the time since the start.
func (s Stopwatch) Elapsed() time.Duration { return time.Since(origin) - time.Duration(s) }

// Count adds work to the samples that may see it.
func (m *Meter) Count(source wire.Source, work wire.Work) {
	samples := m.samples.Load()
	if samples == nil {
		return
	}
	source.Path = Shorten(source.Path)
	for _, s := range *samples {
		if s.watcher.Role != wire.RoleAdmin && s.watcher.Name != source.User {
			continue
		}
		shard := s.lockAny()
		shard.callers.Add(wire.Source{User: source.User, Host: source.Host}, work)
		if work.Weight() > 0 {
			shard.details.Add(source, work)
		}
		shard.mu.Unlock()
	}
}

// Shorten returns path or, if that is too long to keep, a directory above it.
func Shorten(path string) string {
	if len(path) <= maxPathBytes {
		return path
	}
	return strings.Clone(path[:max(strings.LastIndexByte(path[:maxPathBytes], '/'), 0)])
}

// lockAny takes a shard that is free, so that even the calls of one user do not wait for one another.
func (s *sample) lockAny() *shard {
	for i := range s.shards {
		if s.shards[i].mu.TryLock() {
			return &s.shards[i]
		}
	}
	busy := &s.shards[rand.N(shards)]
	busy.mu.Lock()
	return busy
}

// Sample is the handler of wire.SampleLoad.
func (m *Meter) Sample(ctx context.Context, call *rpc.Call, r *wire.SampleLoadRequest) (reply wire.SampleLoadReply, err error) {
	if r.Window < wire.MinLoadWindow || r.Window > wire.MaxLoadWindow {
		return reply, wire.Invalid.Errorf("a sample takes from %v to %v, not %v", wire.MinLoadWindow, wire.MaxLoadWindow, r.Window)
	}
	s := newSample(call.Identity)
	if err := m.add(s); err != nil {
		return reply, err
	}
	began := time.Now()
	whole := wait.Sleep(ctx, r.Window)
	m.remove(s)
	if reply.Window = time.Since(began); !whole {
		return reply, ctx.Err()
	}
	callers, details := tally.New(maxRows), tally.New(maxRows)
	for i := range s.shards {
		shard := &s.shards[i]
		shard.mu.Lock() // a last call may still be counting
		callers.Merge(shard.callers.Rows())
		details.Merge(shard.details.Rows())
		shard.mu.Unlock()
	}
	reply.Callers, reply.Details = callers.Rows(), details.Rows()
	return reply, nil
}

func (m *Meter) current() []*sample {
	if samples := m.samples.Load(); samples != nil {
		return slices.Clone(*samples)
	}
	return nil
}

func (m *Meter) add(s *sample) error {
	m.changing.Lock()
	defer m.changing.Unlock()
	samples, own, ofRole := m.current(), 0, 0
	for _, other := range samples {
		if other.watcher.Name == s.watcher.Name {
			own++
		}
		if other.watcher.Role == s.watcher.Role {
			ofRole++
		}
	}
	if own >= maxOwnSamples || ofRole >= maxRoleSamples {
		return wire.Overloaded.Errorf("too many people are watching its load; end another `dfsctl top`")
	}
	m.samples.Store(new(append(samples, s)))
	return nil
}

func (m *Meter) remove(s *sample) {
	m.changing.Lock()
	defer m.changing.Unlock()
	if rest := slices.DeleteFunc(m.current(), func(other *sample) bool { return other == s }); len(rest) > 0 {
		m.samples.Store(&rest)
	} else {
		m.samples.Store(nil)
	}
}

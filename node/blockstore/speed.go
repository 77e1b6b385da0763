package blockstore

import (
	"slices"
	"sync/atomic"
	"time"

	"dfsctl/node/latency"
	"dfsctl/wire"
)

// maxStuckReads is how many reads may wait for a volume that hangs. More would use up what callers may have
// under way on this node, and so keep them from its other volumes.
const maxStuckReads = 16

const doubtfulSync = 250 * time.Millisecond

// speed is how long a volume's operations take. Syncs are kept apart, or quick reads would hide them.
type speed struct {
	// started is the origin of the operations' times, because time.Since is cheaper than time.Now.
	started       time.Time
	syncs, others latency.Mean
	reads         atomic.Int32 // of replicas, under way
	readEnded     atomic.Bool
	// slow is the NameNode's verdict.
	slow atomic.Bool

	// Only sample uses the windows, and writes what follows them.
	syncWindow, otherWindow latency.Window
	latency, hang           atomic.Int64
	syncing                 atomic.Bool
	// doubtful means that the latest syncs took doubtfulSync or more.
	doubtful atomic.Bool
	// frozen means that an operation hangs, and that no read of a replica has ended in the last tick.
	frozen atomic.Bool
}

// sample ends a tick. hang is how long the oldest operation under way has taken at least.
func (s *speed) sample(hang time.Duration) {
	latest := s.syncs.Take()
	if s.syncWindow.Add(latest); latest > 0 {
		s.doubtful.Store(latest >= doubtfulSync)
	}
	s.otherWindow.Add(max(s.others.Take(), hang))
	s.frozen.Store(!s.readEnded.Swap(false) && hang > 0)
	syncs := s.syncWindow.Typical()
	s.latency.Store(int64(max(syncs, s.otherWindow.Typical(), hang)))
	s.hang.Store(int64(hang))
	s.syncing.Store(syncs > 0)
}

func (s *speed) hanging() bool { return s.hang.Load() > 0 }

// SetSlow says which volumes the NameNode finds slow. They take new replicas only if no other can.
func (s *Store) SetSlow(dirs []string) {
	for _, v := range *s.volumes.Load() {
		v.fs.speed.slow.Store(slices.Contains(dirs, v.dir))
	}
}

// choosePrompt is choose among the volumes that neither hang nor are slow, if there are any.
func choosePrompt(id wire.BlockID, volumes []*volume, size int64) int {
	lags := func(v *volume) bool { return v.fs.speed.hanging() || v.fs.speed.slow.Load() }
	if slices.ContainsFunc(volumes, lags) {
		if prompt := slices.DeleteFunc(slices.Clone(volumes), lags); len(prompt) > 0 {
			return slices.Index(volumes, prompt[choose(id, prompt, size)])
		}
	}
	return choose(id, volumes, size)
}

// retest syncs a volume that is or may be slow. Writers avoid it, so it has no other work by which to be judged.
func (v *volume) retest() {
	if v.fs.speed.slow.Load() || v.fs.speed.doubtful.Load() {
		_ = v.fs.withGate(v.seen.gate, func() error { return v.writeSeen(v.seen.stored) }) // the guard deals with a failure
	}
}

// beginRead admits a read of a replica. If it succeeds, the caller calls endRead.
func (v *volume) beginRead() error {
	if speed := &v.fs.speed; speed.reads.Add(1) > maxStuckReads && speed.frozen.Load() {
		speed.reads.Add(-1)
		return wire.Busy.Errorf("the volume %s does not answer", v.dir)
	}
	return nil
}

func (v *volume) endRead() {
	v.fs.speed.reads.Add(-1)
	v.fs.speed.readEnded.Store(true)
}

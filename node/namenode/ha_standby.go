package namenode

import (
	"context"
	"slices"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
)

const stillStarting = "it is in safe mode until the DataNodes have reported"

// fitnessMonitor ends a standby's start-up, and tells the journal whether this node should be the active.
type fitnessMonitor struct {
	name       wire.NodeName
	journal    *editLog
	replicas   *replicaManager
	leadership *leadership
	safeMode   *safeMode
	clock      *clock
	events     *eventLog
}

func (f *fitnessMonitor) watch(ctx context.Context) {
	every(ctx, tickInterval, func() {
		_, starting := f.replicas.startup()
		if starting && f.leadership.current.Load() == nil && f.journal.CaughtUp() {
			starting = !f.endStandbyStartup()
		}
		switch lowDisk := f.safeMode.lowDisk.Load(); {
		case lowDisk != nil:
			f.journal.SetUnfit(lowDisk.Message)
		case starting:
			f.journal.SetUnfit(stillStarting)
		default:
			f.journal.SetUnfit("")
		}
	})
}

func (f *fitnessMonitor) endStandbyStartup() (ended bool) {
	serving := slices.ContainsFunc(f.journal.Members(), func(m wire.MemberStatus) bool {
		return m.State == wire.MemberActive && m.Name != f.name && m.Unfit == ""
	})
	f.replicas.update(func(_ *namespace.Namespace, blocks *replicas.Map) {
		if now := f.clock.now(); blocks.StartupDone(now) || serving && blocks.EnoughReported(now) {
			blocks.EndStartup()
			ended = true
		}
	})
	if ended {
		f.events.record(wire.SeverityOK, wire.CodeStartupDone, "", "%s is ready to take over", f.name)
	}
	return ended
}

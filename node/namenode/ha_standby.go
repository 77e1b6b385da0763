package namenode

import (
	"context"
	"slices"

	"dfsctl/wire"
)

const stillStarting = "it is in safe mode until the DataNodes have reported"

// keepFit ends a standby's start-up, and tells the journal whether this node should be the active.
func (n *nameNode) keepFit(ctx context.Context) {
	every(ctx, tickInterval, func() {
		starting := reading(n, func() bool { _, starting := n.replicas.Startup(); return starting })
		if starting && n.office.Load() == nil && n.journal.CaughtUp() {
			starting = !n.endStandbyStartup()
		}
		switch lowDisk := n.lowDisk.Load(); {
		case lowDisk != nil:
			n.journal.SetUnfit(lowDisk.Message)
		case starting:
			n.journal.SetUnfit(stillStarting)
		default:
			n.journal.SetUnfit("")
		}
	})
}

func (n *nameNode) endStandbyStartup() (ended bool) {
	serving := slices.ContainsFunc(n.journal.Members(), func(m wire.MemberStatus) bool {
		return m.State == wire.MemberActive && m.Name != n.name() && m.Unfit == ""
	})
	n.update(func() {
		if now := n.clock.now(); n.replicas.StartupDone(now) || serving && n.replicas.EnoughReported(now) {
			n.replicas.EndStartup()
			ended = true
		}
	})
	if ended {
		n.record(wire.SeverityOK, "STARTUP_DONE", "", "%s is ready to take over", n.name())
	}
	return ended
}

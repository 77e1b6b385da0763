package replicas

import (
	"time"

	"dfsctl/wire"
)

// heartbeatHistory is a node's recent heartbeat intervals. A node also sends a heartbeat whenever it has
// something to report, so time is counted and not messages.
type heartbeatHistory struct {
	// heard has a bit for each of count intervals, the newest lowest.
	heard uint32
	count int
	// until is the end of the newest interval.
	until time.Time
}

// missedIn counts the heartbeats that a silence has cost. Each may be half an interval late.
func missedIn(silence, interval time.Duration) int { return int(max(silence-interval/2, 0) / interval) }

func (p heartbeatHistory) with(intervals int, heard bool) heartbeatHistory {
	intervals = min(intervals, wire.HeartbeatsKept)
	p.heard, p.count = p.heard<<intervals, min(p.count+intervals, wire.HeartbeatsKept)
	if heard {
		p.heard |= 1<<intervals - 1
	}
	return p
}

func (p heartbeatHistory) record(last, now time.Time, interval time.Duration) heartbeatHistory {
	switch missed := missedIn(now.Sub(last), interval); {
	case p.count == 0:
		return heartbeatHistory{until: now}.with(1, true)
	case missed > 0:
		p.until = now
		return p.with(missed, false).with(1, true)
	}
	whole := max(now.Sub(p.until), 0).Truncate(interval)
	p.until = p.until.Add(whole)
	return p.with(int(whole/interval), true)
}

func (p heartbeatHistory) list(last, now time.Time, interval time.Duration) []bool {
	p = p.with(missedIn(now.Sub(last), interval), false)
	history := make([]bool, p.count)
	for i := range history {
		history[i] = p.heard>>(p.count-1-i)&1 == 1
	}
	return history
}

// countTraffic adds what a node has moved since its last heartbeat. The first of a registration only sets the base.
func (m *Map) countTraffic(n *node, total wire.Traffic, now time.Time) {
	if n.seq > 0 {
		m.traffic.Read += max(total.Read-n.traffic.Read, 0)
		m.traffic.Written += max(total.Written-n.traffic.Written, 0)
		n.throughput.record(total, now)
	} else {
		n.throughput = throughput{base: total, since: now}
	}
	n.traffic = total
}

// throughput is a node's bytes a second, between two heartbeats that are far enough apart.
type throughput struct {
	rate, base wire.Traffic
	since      time.Time
}

func (t *throughput) record(total wire.Traffic, now time.Time) {
	if seconds := now.Sub(t.since).Seconds(); seconds >= 2 {
		perSecond := func(bytes int64) int64 { return int64(float64(max(bytes, 0)) / seconds) }
		*t = throughput{wire.Traffic{Read: perSecond(total.Read - t.base.Read), Written: perSecond(total.Written - t.base.Written)}, total, now}
	}
}

// Traffic is what DataNodes have moved for clients since this NameNode started. It only reads.
func (m *Map) Traffic() wire.Traffic { return m.traffic }

package namenode

import (
	"iter"
	"slices"
	"testing"
	"time"

	"dfsctl/node/replicas"
	"dfsctl/wire"
)

func nodesWith(available ...int64) iter.Seq[wire.NodeStatus] {
	var nodes []wire.NodeStatus
	for _, bytes := range available {
		nodes = append(nodes, wire.NodeStatus{State: wire.NodeLive, Space: wire.Space{Available: bytes}, Volumes: []wire.VolumeStatus{{State: wire.VolumeOK}}})
	}
	return slices.Values(nodes)
}

func TestTheForecastFollowsTheLastHoursAndIgnoresALostNode(t *testing.T) {
	policy, now, free := wire.Policy{Heartbeat: 3 * time.Second}, time.Now(), int64(100_000)
	var seen trends
	pass := func(minutes int, perMinute int64) time.Duration {
		for range minutes {
			now, free = now.Add(time.Minute), free-perMinute
			seen = seen.withSpace(now, nodesWith(free, 0))
		}
		return seen.fullIn(free, &policy)
	}
	if got := pass(600, 0); got != 0 {
		t.Errorf("an idle cluster is full in %v", got)
	}
	if got := pass(400, 100); (got - 10*time.Hour).Abs() > time.Minute {
		t.Errorf("60,000 bytes last %v at 100 a minute", got)
	}
	if len(seen.available.points) > trendPoints+2 {
		t.Errorf("the trend has %d points", len(seen.available.points))
	}
	if got := seen.withSpace(now.Add(time.Minute), nodesWith(10)).fullIn(10, &policy); got != 0 {
		t.Errorf("the loss of a node is taken for filling: full in %v", got)
	}
	if got := pass(400, -100); got != 0 {
		t.Errorf("a cluster that empties is full in %v", got)
	}
}

func TestThePaceOfRepairLeavesOutIdleTime(t *testing.T) {
	now := time.Now()
	var seen trends
	for i := range 100 {
		seen = seen.withRepair(now.Add(time.Duration(i-99)*time.Second), 0, replicas.Copied{})
	}
	seen = seen.withRepair(now.Add(2*time.Second), 50, replicas.Copied{Replicas: 10, Bytes: 1000})
	if got, want := seen.repairPace(50), (wire.Pace{Rate: 500, SecondsLeft: 10}); got != want {
		t.Errorf("the pace is %+v, want %+v", got, want)
	}
}

func TestASlowAnswerIsNoSkew(t *testing.T) {
	sent := time.Now()
	for theirs, want := range map[time.Duration]time.Duration{0: 0, 90 * time.Second: 0, time.Hour: 58 * time.Minute, -time.Hour: -time.Hour} {
		if got := provenSkew(sent, sent.Add(theirs), sent.Add(2*time.Minute)); got != want {
			t.Errorf("a time %v after the call is a skew of %v, want %v", theirs, got, want)
		}
	}
}

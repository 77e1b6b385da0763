package datanode

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"dfsctl/wire"
)

// scanLog is a store that notes when each of its replicas is verified.
type scanLog struct {
	mu       sync.Mutex
	replicas []wire.Replica
	verified map[wire.BlockID][]time.Time
}

func newScanLog(count int, length int64) *scanLog {
	s := &scanLog{verified: map[wire.BlockID][]time.Time{}}
	for i := range count {
		s.replicas = append(s.replicas, wire.Replica{Block: wire.Block{ID: wire.BlockID(i + 1), Length: length}, State: wire.ReplicaFinished})
	}
	return s
}

func (s *scanLog) Volumes() []wire.VolumeStatus { return make([]wire.VolumeStatus, 1) }

func (s *scanLog) List(from wire.BlockID, limit int) []wire.Replica {
	s.mu.Lock()
	defer s.mu.Unlock()
	first, _ := slices.BinarySearchFunc(s.replicas, from, func(r wire.Replica, id wire.BlockID) int { return int(r.ID) - int(id) })
	return slices.Clone(s.replicas[first:min(first+limit, len(s.replicas))])
}

func (s *scanLog) Verify(want wire.Block, pace func(int) error) (wire.CheckedReplica, error) {
	for left := want.Length; left > 0; left -= wire.MaxPacketBytes {
		if err := pace(int(min(left, wire.MaxPacketBytes))); err != nil {
			return wire.CheckedReplica{}, err
		}
	}
	s.verified[want.ID] = append(s.verified[want.ID], time.Now())
	return wire.CheckedReplica{}, nil
}

func withPeriod(period time.Duration) *wire.NodeSettings {
	return &wire.NodeSettings{Policy: wire.Policy{ScanPeriod: period}}
}

// scan runs a scanner while meanwhile does.
func (s *scanLog) scan(period time.Duration, meanwhile func(*settings)) {
	current := newSettings()
	current.adopt(withPeriod(period), true)
	ctx, cancel := context.WithCancel(context.Background())
	var scanning sync.WaitGroup
	scanning.Go(func() { newScanner(s, current, quiet).run(ctx) })
	meanwhile(current)
	cancel()
	scanning.Wait()
}

func lasting(d time.Duration) func(*settings) { return func(*settings) { time.Sleep(d) } }

func TestTheScannerSpreadsEachRoundOverItsPeriod(t *testing.T) {
	for _, period := range []time.Duration{3 * time.Second, 24 * time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			store, start := newScanLog(40, 1<<20), time.Now()
			store.scan(period, lasting(2*period))
			var early int
			for _, replica := range store.replicas {
				times := store.verified[replica.ID]
				if len(times) < 2 || len(times) > 3 || times[0].Sub(start) > period || times[1].Sub(times[0]) > period {
					t.Fatalf("period %v: %v was verified at %v", period, replica.ID, times)
				}
				if times[0].Sub(start) < period/4 {
					early++
				}
			}
			if early < 9 || early > 13 {
				t.Errorf("period %v: %d of 40 were verified in the first quarter", period, early)
			}
		})
	}
}

func TestTheScannerTakesUpANewPeriodWithinItsSpeedLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newScanLog(100, maxScanSpeedPerVolume)
		store.scan(168*time.Hour, func(current *settings) {
			time.Sleep(time.Second)
			current.adopt(withPeriod(time.Second), true)
			time.Sleep(30 * time.Second)
		})
		if got := len(store.verified); got < 25 || got > 30 {
			t.Errorf("%d replicas were verified in 30 s, at a limit of one a second", got)
		}
	})
}

func TestRestartsStarveNoReplica(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newScanLog(10, 1000)
		for range 600 {
			store.scan(100*time.Second, lasting(5*time.Second))
		}
		if len(store.verified) != 10 {
			t.Errorf("only %d of 10 replicas were verified", len(store.verified))
		}
	})
}

func TestNewReplicasStarveNoOldOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newScanLog(10, 1000)
		store.scan(time.Minute, func(*settings) {
			for range 3000 {
				time.Sleep(100 * time.Millisecond)
				store.mu.Lock()
				store.replicas[9].ID++
				store.mu.Unlock()
			}
		})
		if times := len(store.verified[1]); times < 4 {
			t.Errorf("the oldest replica was verified %d times in five periods", times)
		}
	})
}

func TestTheScannerFindsDamageButNoneBesideAppends(t *testing.T) {
	c := newCluster(t, 1, func(policy *wire.Policy) { policy.ScanPeriod = 10 * time.Millisecond })
	n, data := c.nodes[0], content(120_000)
	damaged, vanished, growing := c.write(1, data, n), c.write(2, data, n), c.write(3, data[:100_000], n)
	c.wantReported(vanished, wire.ReplicaFinished, n)
	for growing.Length < int64(len(data)) {
		pipeline := c.open(targets(n), c.request(3, growing.Stamp+1, &growing))
		check(t, send(pipeline, data[:growing.Length+100], int(growing.Length), wire.Packet{Last: true}))
		pipeline.Close()
		growing = blockOf(3, growing.Stamp+1, data[:growing.Length+100])
	}
	n.flip(1, 77_777)
	check(t, n.disk.Remove(find(n.disk, "/a", 2)))
	c.wantReported(damaged, wire.ReplicaCorrupt, n)
	c.wantReported(vanished, wire.ReplicaGone, n)
	c.wantReported(growing, wire.ReplicaFinished, n)
}

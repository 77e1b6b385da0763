package datanode

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"dfsctl/wire"
	"dfsctl/wire/wait"
)

const (
	sweepInterval = time.Minute
	// seekCost is what finding a replica costs, in bytes, so that many small ones are not read in a burst.
	seekCost = 32 << 10
	// scanHeadroom ends a round a little early, so that one slow read does not make it late.
	scanHeadroom = 1.1
	// The bounds on how fast the scanner reads, in bytes a second.
	minScanSpeed          = 16 << 20
	maxScanSpeedPerVolume = 64 << 20
)

// scanned is the part of the store that the scanner uses.
type scanned interface {
	Volumes() []wire.VolumeStatus
	List(from wire.BlockID, limit int) []wire.Replica
	Verify(want wire.Block, pace func(bytes int) error) (wire.CheckedReplica, error)
}

// scanner goes round the replicas in the order of their IDs, once in each scan period. It earns
// credit at the rate which that takes, and spends it on one replica at a time.
type scanner struct {
	store    scanned
	settings *settings
	log      *slog.Logger
	speed    *rate.Limiter

	// A round ends at last. Otherwise a steady supply of new replicas could keep it from the old ones.
	next, last wire.BlockID
	credit     float64
	earned     time.Time

	total    int64 // the cost of one round
	highest  wire.BlockID
	measured time.Time

	verified, verifiedBytes, damaged atomic.Int64
}

func newScanner(store scanned, settings *settings, log *slog.Logger) *scanner {
	return &scanner{store: store, settings: settings, log: log, speed: rate.NewLimiter(minScanSpeed, wire.MaxPacketBytes), earned: time.Now()}
}

func scanCost(replica wire.Replica) int64 { return replica.Length + seekCost }

func (s *scanner) run(ctx context.Context) {
	s.startAnywhere()
	for ctx.Err() == nil {
		period := s.settings.policy().ScanPeriod
		s.addCredit(period)
		replica, ok := s.upcoming()
		if !ok || s.credit < float64(scanCost(replica)) {
			wait.Sleep(ctx, max(10*time.Millisecond, min(period/50, time.Second)))
			continue
		}
		s.credit -= float64(scanCost(replica))
		s.next = replica.ID + 1
		if err := s.verify(ctx, replica); err != nil && ctx.Err() == nil {
			s.log.Warn("cannot scan a replica", "block", replica.ID, "error", err)
		}
	}
}

// startAnywhere begins at a random point of the round, so that a node that restarts often favours no replica.
func (s *scanner) startAnywhere() {
	s.measureRound()
	s.last = s.highest
	point := rand.Int64N(max(s.total, 1))
	for replica := range s.replicas {
		if point < scanCost(replica) {
			s.next, s.credit = replica.ID, float64(point)
			return
		}
		point -= scanCost(replica)
	}
}

func (s *scanner) replicas(yield func(wire.Replica) bool) {
	for page := s.store.List(0, wire.MaxPage); len(page) > 0; page = s.store.List(page[len(page)-1].ID+1, wire.MaxPage) {
		for _, replica := range page {
			if !yield(replica) {
				return
			}
		}
		if len(page) < wire.MaxPage {
			return
		}
	}
}

func (s *scanner) measureRound() {
	s.total, s.measured = 0, time.Now()
	for replica := range s.replicas {
		s.total, s.highest = s.total+scanCost(replica), replica.ID
	}
}

func (s *scanner) addCredit(period time.Duration) {
	if time.Since(s.measured) >= min(period/10, time.Minute) {
		s.measureRound()
	}
	now := time.Now()
	perSecond := scanHeadroom * float64(s.total) / period.Seconds()
	s.credit = min(s.credit+perSecond*now.Sub(s.earned).Seconds(), float64(s.total))
	s.earned = now
	s.speed.SetLimit(rate.Limit(max(minScanSpeed, min(2*perSecond, float64(maxScanSpeedPerVolume*len(s.store.Volumes()))))))
}

func (s *scanner) upcoming() (wire.Replica, bool) {
	found := s.store.List(s.next, 1)
	if len(found) == 0 || found[0].ID > s.last {
		s.next, s.last = 0, s.highest
		found = s.store.List(0, 1)
	}
	if len(found) == 0 {
		return wire.Replica{}, false
	}
	return found[0], true
}

// verify leaves it to the store to report what it finds.
func (s *scanner) verify(ctx context.Context, replica wire.Replica) error {
	pace := func(bytes int) error { return s.speed.WaitN(ctx, bytes) }
	if err := pace(seekCost); err != nil || !believedHealthy(replica) {
		return err
	}
	found, err := s.store.Verify(replica.Block, pace)
	if err != nil {
		return err
	}
	s.verified.Add(1)
	s.verifiedBytes.Add(replica.Length)
	if found.State == wire.ReplicaCorrupt {
		s.damaged.Add(1)
	}
	return nil
}

// sweep notices vanished files long before the scanner would come to them.
func (n *node) sweep(ctx context.Context) {
	for wait.Sleep(ctx, sweepInterval) {
		n.store.Sweep(ctx)
	}
}

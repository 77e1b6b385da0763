package client

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// A writer goes on without a node that lags, once enough others have done their part. That costs a repair,
// so the node gets several times as long as the others took, and at least one of these.
const (
	lagPatience = 480 * time.Millisecond
	// slowPatience is for a node that is known to be slow.
	slowPatience = 40 * time.Millisecond
)

var errLagging = wire.Busy.Errorf("it lags far behind the other DataNodes")

// quorumOf is how many of a write's nodes must be prompt before the others count as lagging.
func quorumOf(nodes, minCopies int) int { return max(minCopies, nodes/2+1) }

// knownSlow adds the nodes that have lagged this client's writes to those that the NameNode has named.
func (c *Client) knownSlow(named []wire.NodeName) []wire.NodeName {
	return append(c.slowToWrite.list(), named...)
}

// leaveBehind is blame for a node that works. It is avoided only where another can take its place.
func (retry *retrier) leaveBehind(node wire.Node, asked time.Time) {
	retry.note(node, errLagging)
	retry.client.slowToWrite.blame(node.Name, asked)
	retry.client.slowToRead.blame(node.Name, asked)
}

// shortHandedFor is how long a block is written on without a laggard. Repair leaves an open block alone, and a log's may be open for days.
const shortHandedFor = time.Minute

// awaitsRepair reports whether the block should end, so that it gets back the copy that a laggard has cost it.
func (r *replicaSet) awaitsRepair() bool {
	return !r.laggedAt.IsZero() && len(r.members) < r.lease.hint.replication && time.Since(r.laggedAt) >= shortHandedFor
}

// stragglers ends the wait for the last targets of a small block. They have been sent it, and may still store it.
type stragglers struct {
	asked  time.Time
	slow   []wire.NodeName
	giveUp context.CancelFunc

	mu sync.Mutex
	// needed, left and leftPrompt count the answers that must come, that may, and that may from nodes that are not slow.
	needed, left, leftPrompt int
	timer                    *time.Timer
}

func newStragglers(targets []wire.Node, slow []wire.NodeName, minCopies int, giveUp context.CancelFunc) *stragglers {
	s := &stragglers{asked: time.Now(), slow: slow, giveUp: giveUp, needed: quorumOf(len(targets), minCopies), left: len(targets)}
	for _, node := range targets {
		if !slices.Contains(slow, node.Name) {
			s.leftPrompt++
		}
	}
	return s
}

// stored notes that a node has synced the block.
func (s *stragglers) stored(node wire.NodeName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.needed, s.left = s.needed-1, s.left-1; !slices.Contains(s.slow, node) {
		s.leftPrompt--
	}
	if s.needed > 0 || s.left == 0 {
		return
	}
	patience := lagPatience
	if s.leftPrompt == 0 {
		patience = slowPatience
	}
	s.stop()
	s.timer = time.AfterFunc(max(patience, 3*time.Since(s.asked)), s.giveUp)
}

// stop is for the holder of the lock, or for when all calls have ended.
func (s *stragglers) stop() {
	if s.timer != nil {
		s.timer.Stop()
	}
}

// lagRounds is in how many rounds of questions in a row a member must lag. Each lasts as long as all the wait before it.
const lagRounds = 3

// lagWatch finds the member that holds up a pipeline. A chain of acks cannot tell which, so
// when one is overdue the watch asks each member. Until then it is only a timer.
type lagWatch struct {
	client  *Client
	block   wire.BlockID
	members []wire.Node
	slow    []wire.NodeName
	quorum  int
	// ctx ends with the laggard's error, if there is one.
	ctx    context.Context
	cancel context.CancelCauseFunc

	overdue time.Duration
	timer   *time.Timer
	// changes tells one wait from the next.
	changes atomic.Int64
}

// watchLag returns a watch on the members. The caller stops it.
func (r *replicaSet) watchLag() *lagWatch {
	w := &lagWatch{
		client: r.client, block: r.block.ID, members: r.members, slow: r.client.knownSlow(r.slow),
		quorum: quorumOf(len(r.members), r.minCopies), overdue: lagPatience >> lagRounds,
	}
	if slices.ContainsFunc(w.members, func(node wire.Node) bool { return slices.Contains(w.slow, node.Name) }) {
		w.overdue = slowPatience >> lagRounds
	}
	w.ctx, w.cancel = context.WithCancelCause(r.lease.ctx)
	w.timer = time.AfterFunc(time.Hour, w.investigate)
	w.timer.Stop()
	return w
}

// await begins a new wait for an ack or, with owed false, ends the last.
func (w *lagWatch) await(owed bool) {
	w.changes.Add(1)
	if owed && len(w.members) > w.quorum {
		w.timer.Reset(w.overdue)
	} else {
		w.timer.Stop()
	}
}

func (w *lagWatch) stop() {
	w.await(false)
	w.cancel(nil)
}

// explain replaces a pipeline's error, if it came of the watch's finding a laggard.
func (w *lagWatch) explain(err error) error {
	if cause := context.Cause(w.ctx); err != nil && errors.Is(cause, errLagging) {
		return cause
	}
	return err
}

func (w *lagWatch) investigate() {
	wait, rounds := w.changes.Load(), make([]int, len(w.members))
	for waited := w.overdue; ; {
		answers := w.askMembers(waited)
		if w.changes.Load() != wait || w.ctx.Err() != nil {
			return
		}
		waited *= 2
		prompt := 0
		for _, answer := range answers {
			if answer == memberPrompt {
				prompt++
			}
		}
		for i, node := range w.members {
			if answers[i] != memberLags || prompt < w.quorum {
				rounds[i] = 0
			} else if rounds[i]++; rounds[i] >= lagRounds && (waited >= lagPatience || slices.Contains(w.slow, node.Name)) {
				w.cancel(&rpc.PipelineError{Node: node.Name, Err: errLagging})
				return
			}
		}
	}
}

type lagAnswer int

const (
	memberFailed lagAnswer = iota // which the pipeline finds out by itself
	memberPrompt
	memberLags
)

// askMembers takes all of round. A member lags if it does not answer in that time, or is waiting for its disk.
func (w *lagWatch) askMembers(round time.Duration) []lagAnswer {
	ctx, cancel := context.WithCancel(w.ctx) // a deadline would close a silent connection under other calls
	defer time.AfterFunc(round, cancel).Stop()
	answers := make([]lagAnswer, len(w.members))
	var questions sync.WaitGroup
	for i, node := range w.members {
		questions.Go(func() {
			var reply wire.PipelineStateReply
			conn, err := w.client.pool.Conn(ctx, node.Endpoint())
			if err == nil {
				reply, err = rpc.Invoke(ctx, conn, wire.PipelineState, &wire.PipelineStateRequest{Block: w.block})
			}
			if reply.OnDisk || errors.Is(err, context.Canceled) {
				answers[i] = memberLags
			} else if err == nil {
				answers[i] = memberPrompt
			}
		})
	}
	<-ctx.Done()
	questions.Wait()
	return answers
}

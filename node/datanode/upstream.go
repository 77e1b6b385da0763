package datanode

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"dfsctl/node/blockstore"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// abortTimeout bounds the sending of a pipeline's last word.
const abortTimeout = time.Second

// upstream answers whoever sends a pipeline's packets, and shows it that this node is at work.
type upstream struct {
	link   *rpc.Link
	intake *intake
	// endSoon is set once the volume is nearly full, or a node downstream has asked for the block to end.
	endSoon atomic.Bool
	// writer is set once the replica is open.
	writer atomic.Pointer[blockstore.Writer]
	owed   atomic.Int64
	// diskSteps rises before and after each use of the disk, so it is odd during one.
	diskSteps atomic.Int64
	// answered is when the last packet was acknowledged, which only one goroutine does.
	answered time.Time

	mu       sync.Mutex
	ack      wire.Ack // kept here to spare an allocation for each packet
	complete bool     // the last packet is acknowledged
	aborted  bool
}

// begin notes that the request awaits its answer.
func (u *upstream) begin() {
	u.owe()
	u.link.SetWriteDeadline(time.Now().Add(rpc.PipelineIdleTimeout))
}

func (u *upstream) owe() { u.owed.Add(1) }

func (u *upstream) onDisk(work func() error) error {
	u.diskSteps.Add(1)
	defer u.diskSteps.Add(1)
	return work()
}

func (u *upstream) acknowledge(done receipt) error {
	defer u.owed.Add(-1)
	ack := wire.Ack{Length: done.length}
	if u.link.Peer.Role == wire.RoleDataNode && !done.began.IsZero() {
		now := time.Now()
		ack.Held, u.answered = max(min(now.Sub(done.began), now.Sub(u.answered)), 1), now
	}
	return u.send(ack, done.last)
}

// abort interrupts the receiving of packets and says why, unless the pipeline is complete.
func (u *upstream) abort(reason *rpc.PipelineError) {
	u.link.SetReadDeadline(time.Now())
	u.link.SetWriteDeadline(time.Now().Add(abortTimeout))
	_ = u.send(wire.Ack{Error: wire.AsError(reason.Err), Failed: reason.Node, Suspect: reason.Suspect}, false) // it may be gone
}

// send sends nothing after the pipeline's end, where it would pass for an answer in the next one.
func (u *upstream) send(ack wire.Ack, last bool) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.complete || u.aborted {
		return nil
	}
	u.ack = ack
	u.ack.Draining = u.draining()
	err := u.link.Send(&u.ack, nil)
	u.complete, u.aborted = last && err == nil, ack.Error != nil
	return err
}

func (u *upstream) draining() bool {
	writer := u.writer.Load()
	return u.intake.closed.Load() || u.endSoon.Load() || writer != nil && writer.Draining()
}

func (u *upstream) completed() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.complete
}

// watch sends busy acks until ctx ends, or the disk or the writer has stalled. One also tells an idle writer of a drain.
func (u *upstream) watch(ctx context.Context) error {
	ticker := time.NewTicker(rpc.PipelineBusyInterval)
	defer ticker.Stop()
	stalls := stallDetector{previous: u.activity()}
	for told := false; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		u.link.SetWriteDeadline(time.Now().Add(rpc.PipelineIdleTimeout))
		busy, err := stalls.tick(u.activity())
		if draining := u.draining(); err == nil && (busy || draining && !told) {
			told = draining
			err = u.send(wire.Ack{Busy: true}, false)
		}
		if err != nil {
			return err
		}
	}
}

func (u *upstream) activity() activity {
	return activity{received: u.link.Received(), owed: u.owed.Load(), diskSteps: u.diskSteps.Load()}
}

// activity is a reading of a pipeline's counters.
type activity struct {
	received, owed, diskSteps int64
}

// stallDetector judges a pipeline by one reading for each PipelineBusyInterval. It counts readings
// and not time, so that a pause of this process is not held against the disk or the writer.
type stallDetector struct {
	previous     activity
	onDisk, idle time.Duration
}

// tick says whether the node is at work, or else why the pipeline must end, if it must.
func (d *stallDetector) tick(now activity) (busy bool, err error) {
	d.onDisk += rpc.PipelineBusyInterval
	d.idle += rpc.PipelineBusyInterval
	if now.diskSteps%2 == 0 || now.diskSteps != d.previous.diskSteps {
		d.onDisk = 0
	}
	if busy = now.owed > 0 || now.received != d.previous.received; busy {
		d.idle = 0
	}
	d.previous = now
	switch {
	case d.onDisk >= rpc.PipelineDiskTimeout:
		return false, wire.Failed.Errorf("its disk has not answered for %v", rpc.PipelineDiskTimeout)
	case d.idle >= rpc.PipelineIdleTimeout:
		return false, &rpc.PipelineError{Err: wire.NoAnswer.Errorf("the writer sent nothing for %v", rpc.PipelineIdleTimeout)}
	}
	return busy, nil
}

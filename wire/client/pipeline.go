package client

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
	"dfsctl/wire/wait"
)

type packet struct {
	wire.Packet
	data *wire.Buffer
	sent time.Time
	// release frees the packet's memory and its place in flight.
	release func()

	// A packet that syncs is committed once after is closed, which keeps commits in order.
	after     <-chan struct{}
	committed chan struct{}
	then      afterSend
}

func (p *packet) end() int64 { return p.Offset + int64(len(p.data.Bytes())) }

// blockWriter sends one block's packets down a pipeline, and through another if that one fails.
type blockWriter struct {
	replicaSet
	wake chan struct{}
	// onDraining is told that a member is leaving service, is nearly full, or was left behind a while ago.
	onDraining func()
	endSoon    atomic.Bool

	mu sync.Mutex
	// packets are not acknowledged yet. The first sent of them are the ack queue, the rest the data queue.
	packets []*packet
	sent    int
	end     int64 // written only by the Writer
	stopped bool
}

func newBlockWriter(l *lease, capacity int64) *blockWriter {
	return &blockWriter{replicaSet: replicaSet{lease: l, client: l.session.client, capacity: capacity}, wake: make(chan struct{}, 1)}
}

// reopenBlock continues the last block of a file. It returns no pipeline if too few holders answer.
func reopenBlock(l *lease, capacity int64) (*blockWriter, *rpc.Pipeline, error) {
	b := newBlockWriter(l, capacity)
	b.block, b.end = *l.file.Last, l.file.Last.Length
	pipeline, err := b.adopt()
	return b, pipeline, err
}

func (b *blockWriter) room() int64 { return b.capacity - b.end }

func (b *blockWriter) enqueue(p *packet) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.stopped {
		p.release()
		return
	}
	b.packets, b.end = append(b.packets, p), p.end()
	wait.Signal(b.wake)
}

// run writes the block until its last packet is committed, or else fails the lease. pipeline may be nil.
func (b *blockWriter) run(pipeline *rpc.Pipeline) {
	defer b.stop()
	for ; ; pipeline = nil {
		var err error
		if pipeline == nil {
			pipeline, err = b.connect()
		}
		if err == nil {
			if err = b.stream(pipeline); err == nil {
				return
			}
			err = b.replaceFailed(err, b.rewind())
		}
		if err != nil {
			b.lease.fail(err)
			return
		}
	}
}

func (b *blockWriter) stop() {
	b.settleID()
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, p := range b.packets {
		p.release()
	}
	b.packets, b.stopped = nil, true
}

// rewind puts the ack queue back in the data queue, and returns since when an answer was owed.
func (b *blockWriter) rewind() time.Time {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.sent == 0 {
		return time.Now()
	}
	b.sent = 0
	return b.packets[0].sent
}

// stream uses a pipeline until the block is committed or something fails, and closes it.
func (b *blockWriter) stream(pipeline *rpc.Pipeline) error {
	var sender sync.WaitGroup
	defer sender.Wait()
	defer pipeline.Close()
	watch := b.watchLag()
	defer watch.stop()
	context.AfterFunc(watch.ctx, pipeline.Close)
	pipeline.OnDraining = b.onDraining
	sender.Go(func() { b.sendPackets(watch, pipeline) })
	for {
		length, err := pipeline.ReceiveAck()
		if err != nil {
			return watch.explain(err)
		}
		p := b.acknowledge(length, watch)
		if p == nil {
			return &rpc.PipelineError{Node: b.members[0].Name, Err: wire.Failed.Errorf("it acknowledged %d bytes out of turn", length)}
		}
		b.advance(length)
		err = b.commit(p)
		p.release()
		if err != nil || p.Last {
			return err
		}
		if b.awaitsRepair() {
			b.onDraining()
		}
	}
}

// acknowledge takes the oldest packet off the ack queue, or returns nil if it does not end at length.
func (b *blockWriter) acknowledge(length int64, watch *lagWatch) *packet {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.sent == 0 || b.packets[0].end() != length {
		return nil
	}
	p := b.packets[0]
	b.packets, b.sent = b.packets[1:], b.sent-1
	watch.await(b.sent > 0)
	return p
}

// commit publishes the block up to p, if p has synced it.
func (b *blockWriter) commit(p *packet) error {
	if p.committed == nil {
		return nil
	}
	if err := awaitClosed(b.lease.ctx, p.after); err != nil {
		return err
	}
	stored := wire.StoredBlock{Block: b.block, Nodes: wire.Names(b.members)}
	if piece := b.lease.piece; piece != nil {
		piece.blocks, piece.from, b.from = append(piece.blocks, stored), append(piece.from, b.from), nil
	} else if err := b.lease.commit(&stored, p.then); err != nil {
		return err
	}
	b.settleID()
	close(p.committed)
	return nil
}

// sendPackets leaves it to ReceiveAck to report a failure.
func (b *blockWriter) sendPackets(watch *lagWatch, pipeline *rpc.Pipeline) {
	idle := time.NewTicker(rpc.PipelineKeepAlive)
	defer idle.Stop()
	for keepAlive := false; ; {
		if p := b.nextToSend(keepAlive, watch); p != nil {
			if pipeline.Send(&p.Packet, p.data.Bytes()) != nil || p.Last {
				return
			}
			keepAlive = false
			continue
		}
		select {
		case <-watch.ctx.Done():
			return
		case <-b.wake:
		case <-idle.C:
			keepAlive = true
		}
	}
}

// nextToSend moves a packet from the data queue to the ack queue. With keepAlive, an empty one will do.
func (b *blockWriter) nextToSend(keepAlive bool, watch *lagWatch) *packet {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.sent == len(b.packets) {
		if !keepAlive {
			return nil
		}
		b.packets = append(b.packets, &packet{Packet: wire.Packet{Offset: b.end}, release: func() {}})
	}
	p := b.packets[b.sent]
	p.sent = time.Now()
	if b.sent++; b.sent == 1 {
		watch.await(true)
	}
	return p
}

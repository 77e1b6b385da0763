package hadoop

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"dfsctl/node/gateway/hadoop/protobuf"
	"dfsctl/wire"
	"dfsctl/wire/wait"
)

// stageCreate begins a new block. Every other stage goes on with one, which no client of the gateway has reason to do.
const stageCreate = 6

type writeRequest struct {
	Header operationHeader `pb:"1"`
	// Targets are the entries of the pipeline after the first.
	Targets  []empty  `pb:"2"`
	Stage    int32    `pb:"4"`
	Chunking chunking `pb:"9"`
}

type ack struct {
	Seqno int64 `pb:"1,zigzag"`
	// Statuses has one for each entry of the pipeline, up to the first that failed.
	Statuses []transferStatus `pb:"2"`
}

// maxUnacknowledged is far beyond any client's window.
const maxUnacknowledged = 1 << 16

// blockWriter takes one block's packets. hflush has no mark on the wire: it only waits for the acknowledgement of
// its last packet. So none is acknowledged until a commit covers it, and one commit covers all that have arrived.
type blockWriter struct {
	*conn
	file    *openFile
	allWell []transferStatus
	// due asks for a commit, and so does pause when no packet has come for a while.
	due   chan struct{}
	pause *time.Timer

	mu      sync.Mutex
	waiting []int64 // the packets that the file's writer has taken since the last commit began
	ended   bool    // the last of them ends the block
	pace    pace
}

func (c *conn) writeBlock(request *writeRequest) error {
	if request.Stage != stageCreate || !request.Chunking.valid() {
		return wire.Incompatible.Errorf("the gateway writes only new blocks, with CRC32 or CRC32C")
	}
	file, err := c.files.beginBlock(&request.Header.Base)
	if err != nil {
		return err
	}
	c.proved()
	if err := c.reply(&transferReply{BadLink: new("")}); err != nil {
		file.leaveBlock(err)
		return err
	}
	w := &blockWriter{conn: c, file: file, due: make(chan struct{}, 1), pause: time.NewTimer(stallTimeout)}
	defer w.pause.Stop()
	w.allWell = slices.Repeat([]transferStatus{transferOK}, 1+min(len(request.Targets), 1))
	ctx, fail := context.WithCancelCause(file.ctx)
	defer fail(nil)
	interrupt := context.AfterFunc(ctx, func() { _ = c.SetReadDeadline(time.Now()) })
	var acknowledger sync.WaitGroup
	acknowledger.Add(1)
	c.workers.Go(func() {
		defer acknowledger.Done()
		if err = w.acknowledge(ctx); err != nil {
			fail(err)
		}
	})
	if err := w.receive(ctx, request.Chunking); err != nil {
		fail(err)
	}
	acknowledger.Wait()
	interrupt()
	c.unproved()
	if err == nil {
		return nil
	}
	file.leaveBlock(context.Cause(ctx))
	return w.report(context.Cause(ctx))
}

// report tells the caller that the block has failed. See blockOf for how it learns why.
func (w *blockWriter) report(err error) error {
	if errors.Is(err, errCut) {
		return err
	}
	w.allow(greetingTimeout)
	if _, failure := w.Write(protobuf.AppendDelimited(nil, &ack{unknownSeqno, []transferStatus{transferFailed}})); failure == nil {
		_, _ = w.in.Discard(1 << 30) // until the caller leaves, so that it sees that before a broken connection
	}
	return lateError{err}
}

// receive passes packets to the file's writer, up to the last of the block.
func (w *blockWriter) receive(ctx context.Context, sums chunking) error {
	for {
		if w.allow(stallTimeout); ctx.Err() != nil {
			return ctx.Err()
		}
		p, err := readPacket(w.in, sums)
		if err != nil {
			return err
		}
		w.pause.Stop()
		if p.Seqno != heartbeatSeqno {
			err = w.file.write(p.Offset, p.data)
			w.meter.Moved(0, len(p.data))
		}
		p.buffer.Release()
		if err == nil {
			err = w.await(&p.packetHeader)
		}
		if err != nil || p.Last {
			return err
		}
	}
}

// await lists a packet for the next commit.
func (w *blockWriter) await(p *packetHeader) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.waiting) == maxUnacknowledged {
		return wire.Invalid.Errorf("the writer does not read its acknowledgements")
	}
	w.waiting, w.ended = append(w.waiting, p.Seqno), p.Last
	if w.pace.isDue(p, len(w.waiting)) {
		wait.Signal(w.due)
	} else {
		w.pause.Reset(longestPause)
	}
	return nil
}

// acknowledge commits and acknowledges until the block has ended.
func (w *blockWriter) acknowledge(ctx context.Context) error {
	var acks []byte
	for ended := false; !ended; {
		paused := false
		select {
		case <-w.due:
		case <-w.pause.C:
			paused = true
		case <-ctx.Done():
			return ctx.Err()
		}
		if acks, ended = w.take(acks[:0], paused); len(acks) == 0 {
			continue
		}
		if err := w.file.commit(ended); err != nil {
			return err
		}
		if _, err := w.Write(acks); err != nil {
			return errCut
		}
	}
	return nil
}

// take appends the acknowledgements of the packets that are waiting, to be sent after a commit.
func (w *blockWriter) take(acks []byte, paused bool) (_ []byte, ended bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if paused {
		w.pace.paused(len(w.waiting))
	}
	for _, seqno := range w.waiting {
		acks = protobuf.AppendDelimited(acks, &ack{seqno, w.allWell})
	}
	w.waiting = w.waiting[:0]
	select {
	case <-w.due: // it was about those
	default:
	}
	return acks, w.ended
}

package rpc

import (
	"context"
	"runtime"
	"time"

	"dfsctl/wire"
)

// stallTimeout ends a connection whose peer has stopped reading.
const stallTimeout = time.Minute

// frame waits to be sent, and owns its memory.
type frame struct {
	header  *wire.Encoder
	payload *wire.Buffer
	// A reply counts against its caller's account until it is sent.
	account *account
	held    int
}

func (f frame) size() int { return len(f.header.Bytes()) + len(f.payload.Bytes()) }

func (f frame) release() {
	f.header.Release()
	f.payload.Release()
	f.account.endCall(f.held)
}

// outbox lets many goroutines send on one link, and packs what they send into few writes.
type outbox chan frame

func newOutbox() outbox { return make(outbox, 64) }

// run sends frames until ctx ends or the link fails. expectMore says whether others are likely soon.
func (o outbox) run(ctx context.Context, link *Link, expectMore func() bool) error {
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case first := <-o:
			if err := o.sendBatch(link, first, expectMore); err != nil {
				return err
			}
		}
	}
}

func (o outbox) sendBatch(link *Link, f frame, expectMore func() bool) error {
	link.SetWriteDeadline(time.Now().Add(stallTimeout))
	for batched := 0; ; f = <-o {
		batched += f.size()
		err := link.write(f.header.Bytes(), f.payload.Bytes())
		f.release()
		if err != nil {
			return err
		}
		if len(o) == 0 && batched < recordSize && expectMore() {
			runtime.Gosched() // a system call costs more than letting runnable senders add their frames
		}
		if len(o) == 0 || batched >= socketBufferSize {
			return link.flush()
		}
	}
}

package rpc

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"dfsctl/wire"
)

const (
	refusedOffset = -1
	stuckOffset   = -2
)

// laneReader has a lane open to a DataNode that answers each read with one byte, the offset's lowest.
type laneReader struct {
	*Conn
	t    *testing.T
	pool *Pool
	// last is the server's end of the connection that carried the latest read.
	last  chan *Caller
	stuck chan struct{}
}

func newLaneReader(t *testing.T, dial wire.DialFunc) (r *laneReader, shared *Caller) {
	r = &laneReader{t: t, last: make(chan *Caller, 1), stuck: make(chan struct{})}
	endpoint, _ := serve(t, dn1, func(server *Server) {
		Handle(server, wire.ReadBlock, func(ctx context.Context, call *Call, request *wire.ReadBlockRequest) (reply wire.ReadBlockReply, err error) {
			switch request.Offset {
			case refusedOffset:
				return reply, wire.Corrupt.Errorf("it has rotted")
			case stuckOffset:
				close(r.stuck)
				<-ctx.Done()
				return reply, ctx.Err()
			}
			call.ReplyPayload = wire.NewBuffer(1)
			call.ReplyPayload.B[0] = byte(request.Offset)
			r.last <- call.Caller
			return reply, nil
		})
	})
	r.pool = poolOf(t, credentialsOf(alice), dial)
	r.Conn = must(r.pool.Conn(t.Context(), endpoint))
	shared = r.read(0)
	for offset := int64(1); r.read(offset) == shared; offset++ {
		if offset == 1000*laneAfter {
			t.Fatal("no lane was opened")
		}
	}
	return r, shared
}

func (r *laneReader) read(offset int64) (servedFor *Caller) {
	r.t.Helper()
	_, payload, err := r.ReadBlock(r.t.Context(), &wire.ReadBlockRequest{Offset: offset})
	if err != nil || len(payload.Bytes()) != 1 || payload.B[0] != byte(offset) {
		r.t.Fatalf("a read at %d gave %v, %v", offset, payload.Bytes(), err)
	}
	return <-r.last
}

func TestALaneOutlastsARefusalAndEndsWithItsConnection(t *testing.T) {
	r, _ := newLaneReader(t, nil)
	lane := r.read(1)
	_, _, err := r.ReadBlock(t.Context(), &wire.ReadBlockRequest{Offset: refusedOffset})
	wantKind(t, err, wire.Corrupt)
	if r.read(2) != lane {
		t.Fatal("a refusal ended the lane")
	}
	r.fail(context.Canceled)
	<-lane.Gone
}

func TestAReadOnABrokenLaneIsRepeatedOnTheSharedConnection(t *testing.T) {
	r, shared := newLaneReader(t, nil)
	r.lane.link.Load().Close()
	if r.read(1) != shared {
		t.Fatal("the read used another connection")
	}
}

func TestAStuckLaneHoldsUpNeitherOtherReadsNorItsCaller(t *testing.T) {
	r, shared := newLaneReader(t, nil)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, _, err := r.ReadBlock(ctx, &wire.ReadBlockRequest{Offset: stuckOffset})
		ended <- err
	}()
	<-r.stuck
	if r.read(1) != shared {
		t.Fatal("a second read did not use the shared connection")
	}
	cancel()
	wantKind(t, <-ended, wire.Unavailable)
	r.read(2)
}

func TestALaneThatFailsToOpenIsTriedAgain(t *testing.T) {
	var dials atomic.Int32
	newLaneReader(t, func(ctx context.Context, address string) (net.Conn, error) {
		if dials.Add(1) == 2 {
			return nil, errors.New("out of descriptors")
		}
		return dialTCP(ctx, address)
	})
}

func TestClosingThePoolEndsAReadOnALane(t *testing.T) {
	r, _ := newLaneReader(t, nil)
	ctx, cancel := context.WithCancel(t.Context())
	defer time.AfterFunc(10*time.Second, cancel).Stop()
	go func() {
		<-r.stuck
		r.pool.Close()
	}()
	_, _, err := r.ReadBlock(ctx, &wire.ReadBlockRequest{Offset: stuckOffset})
	if ctx.Err() != nil {
		t.Fatal("the read went on until it was cancelled")
	}
	wantKind(t, err, wire.Unavailable)
}

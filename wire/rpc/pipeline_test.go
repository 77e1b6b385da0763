package rpc

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"dfsctl/wire"
)

// acknowledgeAll plays a DataNode that stores nothing.
func acknowledgeAll(_ context.Context, link *Link) {
	for {
		var packet wire.Packet // a request reads as an empty one
		data, err := link.Receive(&packet)
		if err != nil || link.Send(&wire.Ack{Busy: true}, nil) != nil || link.Send(&wire.Ack{Length: packet.Offset + int64(len(data.Bytes()))}, nil) != nil {
			return
		}
	}
}

func TestPipelinesReuseAConnectionAndReplaceOneThatDied(t *testing.T) {
	setUp := func(s *Server) { s.Streams = acknowledgeAll }
	endpoint, stop := serve(t, dn1, setUp)
	var dials atomic.Int32
	pool := poolOf(t, credentialsOf(alice), func(ctx context.Context, address string) (net.Conn, error) {
		dials.Add(1)
		return dialTCP(ctx, address)
	})
	write := func(finish bool, wantDials int32) {
		t.Helper()
		pipeline := must(pool.OpenPipeline(t.Context(), []wire.Node{{Name: "dn1", Address: endpoint.Address}}, wire.PipelineRequest{}))
		defer pipeline.Close()
		if err := pipeline.Send(&wire.Packet{Last: finish}, []byte("abc")); err != nil {
			t.Fatal(err)
		}
		if length := must(pipeline.ReceiveAck()); length != 3 || dials.Load() != wantDials {
			t.Fatalf("%d bytes were acknowledged after %d dials", length, dials.Load())
		}
		if finish {
			if _, err := pipeline.ReceiveAck(); !errors.Is(err, io.EOF) {
				t.Fatalf("after the last ack came %v", err)
			}
		}
	}
	write(true, 1)
	write(false, 1)
	write(true, 2)
	stop()
	serveAt(t, endpoint.Address, dn1, setUp)
	write(true, 3)
}

// pipedLinks returns the two ends of a link in memory.
func pipedLinks() (near, far *Link) {
	a, b := net.Pipe()
	near, far = &Link{credentials: credentialsOf(alice), socket: &bufferedSocket{Conn: a}}, &Link{credentials: credentialsOf(alice), socket: &bufferedSocket{Conn: b}}
	near.carry(near.socket, a)
	far.carry(far.socket, b)
	return near, far
}

func TestOnlySilenceWhileAnAnswerIsOwedFailsAPipeline(t *testing.T) {
	credentials := credentialsOf(dn1)
	synctest.Test(t, func(t *testing.T) {
		pool, targets := poolOf(t, credentials, nil), []wire.Node{{Name: "dn2"}, {Name: "dn3"}}
		near, far := pipedLinks()
		defer far.Close()
		go func() {
			must(far.Receive(new(wire.PipelineRequest)))
			_ = far.Send(&wire.Ack{}, nil)
			must(far.Receive(new(wire.Packet)))
			for range PipelineDiskTimeout / PipelineBusyInterval {
				time.Sleep(PipelineBusyInterval)
				_ = far.Send(&wire.Ack{Busy: true}, nil)
			}
			_ = far.Send(&wire.Ack{Length: 1}, nil)
		}()
		pool.KeepStream(targets[0].Endpoint(), near)
		pipeline := must(pool.OpenPipeline(t.Context(), targets, wire.PipelineRequest{}))
		defer pipeline.Close()
		acks := make(chan error, 2)
		go func() {
			for range 2 {
				_, err := pipeline.ReceiveAck()
				acks <- err
			}
		}()

		time.Sleep(time.Hour)
		if err := errors.Join(pipeline.Send(&wire.Packet{Sync: true}, []byte{1}), <-acks); err != nil {
			t.Fatalf("an idle writer and a slow disk gave %v", err)
		}
		frozen := time.Now()
		err := pipeline.Send(&wire.Packet{Offset: 1}, []byte{2})
		wantKind(t, err, wire.NoAnswer)
		blamed, _ := errors.AsType[*PipelineError](err)
		if !errors.Is(<-acks, blamed) || blamed.Node != "dn2" || blamed.Suspect != "dn1" {
			t.Errorf("got %+v", blamed)
		}
		if waited := time.Since(frozen); waited != silenceTimeout(2) || waited >= silenceTimeout(3) {
			t.Errorf("gave up after %v", waited)
		}
	})
}

func TestAFailedSendReportsWhatTheNodeSaidBeforeItHungUp(t *testing.T) {
	endpoint, _ := serve(t, dn1, func(s *Server) {
		s.Streams = func(_ context.Context, link *Link) {
			must(link.Receive(new(wire.PipelineRequest)))
			_ = link.Send(&wire.Ack{}, nil)
			_ = link.Send(&wire.Ack{Error: wire.NoSpace.Errorf("full"), Failed: "dn3"}, nil)
		}
	})
	pipeline := must(poolOf(t, credentialsOf(alice), nil).OpenPipeline(t.Context(), []wire.Node{{Name: "dn1", Address: endpoint.Address}}, wire.PipelineRequest{}))
	defer pipeline.Close()
	var err error
	for err == nil {
		err = pipeline.Send(&wire.Packet{}, make([]byte, 1000))
	}
	wantKind(t, err, wire.NoSpace)
	if err.Error() != "dn3: full" {
		t.Errorf("got %q", err)
	}
}

func TestSurvivorsDropTheFailedNodeAndPutTheSuspectLast(t *testing.T) {
	targets := []wire.Node{{Name: "a"}, {Name: "b"}, {Name: "c"}}
	for failure, want := range map[PipelineError][]wire.NodeName{
		{}:                        {"a", "b", "c"},
		{Node: "a"}:               {"b", "c"},
		{Node: "b", Suspect: "a"}: {"c", "a"},
	} {
		if got := wire.Names(failure.Survivors(targets)); !slices.Equal(got, want) {
			t.Errorf("after %s failed: %v, want %v", failure.Node, got, want)
		}
	}
}

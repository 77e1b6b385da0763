package wire

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"
)

var (
	bob  = Identity{Name: "bob", Role: RoleUser}
	root = Identity{Name: "root", Role: RoleAdmin}
)

func declare(header, payload int) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(header)), uint32(payload))
}

func requestFrame(op string, body any) []byte {
	e := newEncoder()
	defer e.release()
	if err := e.request(1, op, 0, body); err != nil {
		panic(err)
	}
	return append(declare(e.out.Len(), 0), e.out.Bytes()...)
}

// bareLink is a connection for calls on which the test sends bytes of its own.
func bareLink(t *testing.T, who Identity, endpoint Endpoint) *Link {
	link := must(poolOf(t, credentialsOf(who), nil).connect(t.Context(), endpoint, hello{Version: Version}))
	t.Cleanup(link.Close)
	return link
}

func wantHangUp(t *testing.T, conn net.Conn) {
	t.Helper()
	_ = conn.SetReadDeadline(time.Now().Add(5 * time.Second))
	if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal("the server did not hang up")
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(10 * time.Second); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func TestSilentStrangersMakeWayAndALongHandshakeIsCut(t *testing.T) {
	endpoint, _ := serve(t, nn1, func(s *Server) { s.limits.handshakes.most = 3 })
	dial := func() net.Conn {
		conn := must(dialTCP(t.Context(), endpoint.Address))
		t.Cleanup(func() { _ = conn.Close() })
		return conn
	}
	oldest, _, _ := dial(), dial(), dial()
	must(Ping.Call(t.Context(), connect(t, alice, endpoint), &Empty{}))
	wantHangUp(t, oldest)

	link := &gatherer{Conn: scripted{in: bytes.NewReader(make([]byte, 1<<20))}}
	if n, err := io.Copy(io.Discard, link); !errors.Is(err, errLongHandshake) || n > 2*maxHandshakeBytes {
		t.Errorf("read %d bytes of a handshake, and then %v", n, err)
	}
}

func TestConnectionsAreBoundedButNodesAndAdministratorsGetIn(t *testing.T) {
	endpoint, _ := serve(t, nn1, func(s *Server) { s.limits.each[connections], s.limits.shared.most[connections] = 2, 3 })
	try := func(who Identity) error {
		_, err := poolOf(t, credentialsOf(who), nil).Conn(t.Context(), endpoint)
		return err
	}
	first := bareLink(t, alice, endpoint)
	bareLink(t, alice, endpoint)
	wantKind(t, try(alice), Overloaded)
	bareLink(t, bob, endpoint)
	wantKind(t, try(bob), Overloaded)
	bareLink(t, root, endpoint)
	bareLink(t, dn1, endpoint)
	first.Close()
	eventually(t, "room for a connection", func() bool { return try(alice) == nil })
}

func TestCallsPastTheLimitAreRefusedAtOnce(t *testing.T) {
	slow := Op[Empty, Empty]{"slow", Anyone}
	entered, release := make(chan struct{}), make(chan struct{})
	endpoint, _ := serve(t, nn1, func(s *Server) {
		s.limits.each[calls], s.limits.each[workers] = 2, 1
		slow.Handle(s, func(context.Context, *Call, *Empty) (Empty, error) {
			entered <- struct{}{}
			<-release
			return Empty{}, nil
		})
	})
	var callers sync.WaitGroup
	for range 2 {
		conn := connect(t, alice, endpoint)
		callers.Go(func() { must(slow.Call(t.Context(), conn, &Empty{})) })
		<-entered
	}
	conn := connect(t, alice, endpoint)
	_, err := Ping.Call(t.Context(), conn, &Empty{})
	wantKind(t, err, Overloaded)
	must(Ping.Call(t.Context(), connect(t, bob, endpoint), &Empty{}))
	close(release)
	callers.Wait()
	must(Ping.Call(t.Context(), conn, &Empty{}))
}

func TestAFrameCostsOnlyWhatHasArrivedAndMustNotStall(t *testing.T) {
	var spent *account
	endpoint, _ := serve(t, nn1, func(s *Server) {
		s.limits.frameTime, s.limits.each[heldBytes] = 300*time.Millisecond, 1<<20
		spent = s.limits.accountOf(alice)
	})
	idle := connect(t, alice, endpoint)
	starts := [][]byte{{0}, declare(MaxHeaderBytes, MaxPayloadBytes), append(declare(1, MaxPayloadBytes), 0xc0, 1, 2, 3)}
	links := []*Link{bareLink(t, alice, endpoint), bareLink(t, alice, endpoint), bareLink(t, alice, endpoint)}
	var before, after runtime.MemStats
	runtime.GC()
	runtime.GC() // empties the pools
	runtime.ReadMemStats(&before)
	for i, link := range links {
		must(link.sink.Write(starts[i]))
	}
	for _, link := range links {
		wantHangUp(t, link.socket)
	}
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 1<<20 {
		t.Errorf("frames that never came cost %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
	must(Ping.Call(t.Context(), idle, &Empty{}))

	_, _, err := Ping.Exchange(t.Context(), idle, &Empty{}, make([]byte, 2<<20))
	wantKind(t, err, NoAnswer)
	eventually(t, "the bytes to be given back", func() bool { return spent.used[heldBytes].Load() == 0 })
}

func TestASmallRequestThatDecodesLargeIsRefused(t *testing.T) {
	takesNodes := Op[[]Node, Empty]{"takes_nodes", Anyone}
	endpoint, _ := serve(t, nn1, func(s *Server) {
		takesNodes.Handle(s, func(context.Context, *Call, *[]Node) (Empty, error) { return Empty{}, nil })
	})
	conn, asNils := connect(t, alice, endpoint), Op[[]*Node, Empty]{Name: takesNodes.Name}
	_, err := asNils.Call(t.Context(), conn, new(make([]*Node, MaxElements)))
	wantKind(t, err, Invalid)
	must(asNils.Call(t.Context(), conn, new(make([]*Node, MaxPage))))
}

func TestRepliesThatAreNotReadAreBoundedAndThenFreed(t *testing.T) {
	large := Op[Empty, Empty]{"large", Anyone}
	var spent *account
	endpoint, _ := serve(t, nn1, func(s *Server) {
		s.limits.each[heldBytes] = 4 << 20
		spent = s.limits.accountOf(alice)
		large.Handle(s, func(_ context.Context, call *Call, _ *Empty) (Empty, error) {
			call.ReplyPayload = NewBuffer(1 << 20)
			return Empty{}, nil
		})
	})
	deaf, conn := bareLink(t, alice, endpoint), connect(t, alice, endpoint)
	eventually(t, "a refusal", func() bool {
		must(deaf.sink.Write(requestFrame(large.Name, &Empty{})))
		_, err := large.Call(t.Context(), conn, &Empty{})
		return KindOf(err) == Overloaded
	})
	must(large.Call(t.Context(), connect(t, bob, endpoint), &Empty{}))
	deaf.Close()
	eventually(t, "all to be given back", func() bool { return spent.used[heldBytes].Load() == 0 && spent.used[calls].Load() == 0 })
	must(large.Call(t.Context(), conn, &Empty{}))
}

// scripted is a connection whose peer has sent all that it will.
type scripted struct {
	net.Conn
	in io.Reader
}

func (s scripted) Read(p []byte) (int, error) { return s.in.Read(p) }

func FuzzFrames(f *testing.F) {
	block := &StoredBlock{Block: Block{ID: 1}, Nodes: []NodeName{"dn1"}}
	f.Add(slices.Concat(requestFrame("create", &CreateRequest{Path: "/a", Block: block}), requestFrame("ping", &Empty{})))
	f.Add(requestFrame("copy_replica", &CopyReplicaRequest{Sources: []Node{{Name: "dn1"}}, Order: &Order{}}))
	f.Add(requestFrame("set_policy", &SetPolicyRequest{Policy: DefaultPolicy()}))
	f.Add(slices.Concat(declare(1, 5000), []byte{0x80}, EncodeReport([]Replica{{Block: block.Block}}), make([]byte, 5000)))
	f.Fuzz(func(t *testing.T, sent []byte) {
		link := &Link{}
		link.carry(bytes.NewReader(sent), io.Discard)
		for left := len(sent); ; {
			arrived, err := link.read()
			if err != nil {
				return
			}
			header, payload := arrived.header.B, arrived.payload.Bytes()
			whole := slices.Concat(declare(len(header), len(payload)), header, payload)
			if !bytes.HasPrefix(sent[len(sent)-left:], whole) {
				t.Fatalf("read the frame %x, which was not sent", whole)
			}
			left -= len(whole)
			_, _ = ParseReport(payload)
			_ = ParseListing(payload, func(*FileStatus) bool { return true })
			if head, err := parseRequest(header); err == nil {
				header = head.body
			}
			for _, message := range []any{new(CreateRequest), new(CopyReplicaRequest), new(SetPolicyRequest), new(HeartbeatRequest), new(PipelineRequest), new(LocateReply)} {
				_ = decode(header, message)
			}
		}
	})
}

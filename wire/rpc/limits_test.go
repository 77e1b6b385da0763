package rpc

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

	"dfsctl/wire"
)

var (
	bob  = wire.Identity{Name: "bob", Role: wire.RoleUser}
	root = wire.Identity{Name: "root", Role: wire.RoleAdmin}
)

func declare(header, payload int) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(header)), uint32(payload))
}

func requestFrame(op string, body any) []byte {
	e := wire.NewEncoder()
	defer e.Release()
	if err := encodeRequest(e, 1, op, 0, body); err != nil {
		panic(err)
	}
	return append(declare(len(e.Bytes()), 0), e.Bytes()...)
}

// bareLink is a connection for calls on which the test sends bytes of its own.
func bareLink(t *testing.T, who wire.Identity, endpoint wire.Endpoint) *Link {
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
	must(Invoke(t.Context(), connect(t, alice, endpoint), wire.Ping, &wire.Empty{}))
	wantHangUp(t, oldest)

	link := &bufferedSocket{Conn: scripted{in: bytes.NewReader(make([]byte, 1<<20))}}
	if n, err := io.Copy(io.Discard, link); !errors.Is(err, errLongHandshake) || n > 2*maxHandshakeBytes {
		t.Errorf("read %d bytes of a handshake, and then %v", n, err)
	}
}

func TestConnectionsAreBoundedButNodesAndAdministratorsGetIn(t *testing.T) {
	endpoint, _ := serve(t, nn1, func(s *Server) { s.limits.each[connections], s.limits.shared.most[connections] = 2, 3 })
	try := func(who wire.Identity) error {
		_, err := poolOf(t, credentialsOf(who), nil).Conn(t.Context(), endpoint)
		return err
	}
	first := bareLink(t, alice, endpoint)
	bareLink(t, alice, endpoint)
	wantKind(t, try(alice), wire.Overloaded)
	bareLink(t, bob, endpoint)
	wantKind(t, try(bob), wire.Overloaded)
	bareLink(t, root, endpoint)
	bareLink(t, dn1, endpoint)
	first.Close()
	eventually(t, "room for a connection", func() bool { return try(alice) == nil })
}

func TestAGatewaysUsersHaveLimitsOfTheirOwn(t *testing.T) {
	endpoint, _ := serve(t, nn1, func(s *Server) { s.limits.each[connections] = 1 })
	gateway := wire.Identity{Name: "gw1", Role: wire.RoleGateway}
	for _, step := range []struct {
		who  wire.Identity
		user string
		want wire.Kind
	}{{gateway, "ann", ""}, {gateway, "ann", wire.Overloaded}, {gateway, "bob", ""}, {gateway, "", ""}, {alice, "ann", ""}, {alice, "bob", wire.Overloaded}} {
		pool := poolOf(t, credentialsOf(step.who), nil)
		pool.User = step.user
		if _, err := pool.Conn(t.Context(), endpoint); wire.KindOf(err) != step.want {
			t.Errorf("%s for %q: %v", step.who.Name, step.user, err)
		}
	}
}

func TestCallsPastTheLimitAreRefusedAtOnce(t *testing.T) {
	slow := wire.Op[wire.Empty, wire.Empty]{Name: "slow", Callers: wire.Anyone}
	entered, release := make(chan struct{}), make(chan struct{})
	endpoint, _ := serve(t, nn1, func(s *Server) {
		s.limits.each[calls], s.limits.each[workers] = 2, 1
		Handle(s, slow, func(context.Context, *Call, *wire.Empty) (wire.Empty, error) {
			entered <- struct{}{}
			<-release
			return wire.Empty{}, nil
		})
	})
	var callers sync.WaitGroup
	for range 2 {
		conn := connect(t, alice, endpoint)
		callers.Go(func() { must(Invoke(t.Context(), conn, slow, &wire.Empty{})) })
		<-entered
	}
	conn := connect(t, alice, endpoint)
	_, err := Invoke(t.Context(), conn, wire.Ping, &wire.Empty{})
	wantKind(t, err, wire.Overloaded)
	must(Invoke(t.Context(), connect(t, bob, endpoint), wire.Ping, &wire.Empty{}))
	close(release)
	callers.Wait()
	must(Invoke(t.Context(), conn, wire.Ping, &wire.Empty{}))
}

func TestAFrameCostsOnlyWhatHasArrivedAndMustNotStall(t *testing.T) {
	var spent *account
	endpoint, _ := serve(t, nn1, func(s *Server) {
		s.limits.frameTime, s.limits.each[heldBytes] = 300*time.Millisecond, 1<<20
		spent = s.limits.accountOf(accountKey{name: alice.Name, role: alice.Role})
	})
	idle := connect(t, alice, endpoint)
	starts := [][]byte{{0}, declare(wire.MaxHeaderBytes, wire.MaxPayloadBytes), append(declare(1, wire.MaxPayloadBytes), 0xc0, 1, 2, 3)}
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
	must(Invoke(t.Context(), idle, wire.Ping, &wire.Empty{}))

	_, _, err := Exchange(t.Context(), idle, wire.Ping, &wire.Empty{}, make([]byte, 2<<20))
	wantKind(t, err, wire.NoAnswer)
	eventually(t, "the bytes to be given back", func() bool { return spent.used[heldBytes].Load() == 0 })
}

func TestASmallRequestThatDecodesLargeIsRefused(t *testing.T) {
	takesNodes := wire.Op[[]wire.Node, wire.Empty]{Name: "takes_nodes", Callers: wire.Anyone}
	endpoint, _ := serve(t, nn1, func(s *Server) {
		Handle(s, takesNodes, func(context.Context, *Call, *[]wire.Node) (wire.Empty, error) { return wire.Empty{}, nil })
	})
	conn, asNils := connect(t, alice, endpoint), wire.Op[[]*wire.Node, wire.Empty]{Name: takesNodes.Name}
	_, err := Invoke(t.Context(), conn, asNils, new(make([]*wire.Node, wire.MaxElements)))
	wantKind(t, err, wire.Invalid)
	must(Invoke(t.Context(), conn, asNils, new(make([]*wire.Node, wire.MaxPage))))
}

func TestRepliesThatAreNotReadAreBoundedAndThenFreed(t *testing.T) {
	large := wire.Op[wire.Empty, wire.Empty]{Name: "large", Callers: wire.Anyone}
	var spent *account
	endpoint, _ := serve(t, nn1, func(s *Server) {
		s.limits.each[heldBytes] = 4 << 20
		spent = s.limits.accountOf(accountKey{name: alice.Name, role: alice.Role})
		Handle(s, large, func(_ context.Context, call *Call, _ *wire.Empty) (wire.Empty, error) {
			call.ReplyPayload = wire.NewBuffer(1 << 20)
			return wire.Empty{}, nil
		})
	})
	deaf, conn := bareLink(t, alice, endpoint), connect(t, alice, endpoint)
	eventually(t, "a refusal", func() bool {
		must(deaf.sink.Write(requestFrame(large.Name, &wire.Empty{})))
		_, err := Invoke(t.Context(), conn, large, &wire.Empty{})
		return wire.KindOf(err) == wire.Overloaded
	})
	must(Invoke(t.Context(), connect(t, bob, endpoint), large, &wire.Empty{}))
	deaf.Close()
	eventually(t, "all to be given back", func() bool { return spent.used[heldBytes].Load() == 0 && spent.used[calls].Load() == 0 })
	must(Invoke(t.Context(), conn, large, &wire.Empty{}))
}

// scripted is a connection whose peer has sent all that it will.
type scripted struct {
	net.Conn
	in io.Reader
}

func (s scripted) Read(p []byte) (int, error) { return s.in.Read(p) }

func FuzzFrames(f *testing.F) {
	block := &wire.StoredBlock{Block: wire.Block{ID: 1}, Nodes: []wire.NodeName{"dn1"}}
	f.Add(slices.Concat(requestFrame("create", &wire.CreateRequest{Path: "/a", Block: block}), requestFrame("ping", &wire.Empty{})))
	f.Add(requestFrame("copy_replica", &wire.CopyReplicaRequest{Sources: []wire.Node{{Name: "dn1"}}, Order: &wire.Order{}}))
	f.Add(requestFrame("set_policy", &wire.SetPolicyRequest{Policy: wire.DefaultPolicy()}))
	f.Add(slices.Concat(declare(1, 5000), []byte{0x80}, wire.EncodeReport([]wire.Replica{{Block: block.Block}}), make([]byte, 5000)))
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
			_, _ = wire.ParseReport(payload)
			_ = wire.ParseListing(payload, func(*wire.FileStatus) bool { return true })
			if head, err := parseRequest(header); err == nil {
				header = head.body
			}
			for _, message := range []any{new(wire.CreateRequest), new(wire.CopyReplicaRequest), new(wire.SetPolicyRequest), new(wire.HeartbeatRequest), new(wire.PipelineRequest), new(wire.LocateReply)} {
				_ = wire.UnmarshalChecked(header, message)
			}
		}
	})
}

package rpc

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"dfsctl/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	alice = wire.Identity{Name: "alice", Role: wire.RoleUser, Groups: []string{"staff"}}
	dn1   = wire.Identity{Name: "dn1", Role: wire.RoleDataNode}
	nn1   = wire.Identity{Name: "nn1", Role: wire.RoleNameNode}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var authority = must(wire.NewAuthority(time.Now()))

func credentialsOf(who wire.Identity) *wire.Credentials {
	return must(must(authority.Issue(who, time.Now())).Parse())
}

// serve runs a server on loopback until stop is called or the test ends.
func serve(t testing.TB, who wire.Identity, setUp func(*Server)) (endpoint wire.Endpoint, stop func()) {
	return serveAt(t, "127.0.0.1:0", who, setUp)
}

func serveAt(t testing.TB, address string, who wire.Identity, setUp func(*Server)) (endpoint wire.Endpoint, stop func()) {
	server := NewServer(credentialsOf(who), slog.New(slog.DiscardHandler))
	if setUp != nil {
		setUp(server)
	}
	listener := must(net.Listen("tcp", address))
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- server.Serve(ctx, listener) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Errorf("Serve: %v", err)
		}
	})
	t.Cleanup(stop)
	return wire.Endpoint{Address: listener.Addr().String(), Role: who.Role, Name: wire.NodeName(who.Name)}, stop
}

func poolOf(t testing.TB, credentials *wire.Credentials, dial wire.DialFunc) *Pool {
	pool := NewPool(credentials, dial)
	t.Cleanup(pool.Close)
	return pool
}

func connect(t testing.TB, who wire.Identity, endpoint wire.Endpoint) *Conn {
	return must(poolOf(t, credentialsOf(who), nil).Conn(t.Context(), endpoint))
}

func wantKind(t *testing.T, err error, kind wire.Kind) {
	t.Helper()
	if wire.KindOf(err) != kind || !errors.Is(err, kind) {
		t.Fatalf("got error %v of kind %q, want kind %q", err, string(wire.KindOf(err)), string(kind))
	}
}

type note struct {
	Text string `msgpack:"text"`
}

var echo = wire.Op[note, note]{Name: "echo", Callers: wire.Anyone}

func handleEcho(server *Server) {
	Handle(server, echo, func(_ context.Context, call *Call, request *note) (note, error) {
		if len(call.Payload) > 0 {
			call.ReplyPayload = wire.NewBuffer(len(call.Payload))
			copy(call.ReplyPayload.B, call.Payload)
		}
		return *request, nil
	})
}

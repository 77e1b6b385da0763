package rpc

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"dfsctl/wire"
)

// tap notes whether a secret is ever written to a connection in the clear.
type tap struct {
	net.Conn
	seen *atomic.Bool
}

const secret = "the words inside"

func (c tap) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte(secret)) {
		c.seen.Store(true)
	}
	return c.Conn.Write(p)
}

func TestPayloadsArriveWholeAndOnlyBlockTrafficLeavesTLS(t *testing.T) {
	for name, c := range map[string]struct {
		caller, server   wire.Identity
		plain, wantClear bool
	}{
		"tls":                {alice, dn1, false, false},
		"plain":              {alice, dn1, true, true},
		"orders stay in tls": {nn1, dn1, true, false},
		"namespace in tls":   {alice, nn1, true, false},
	} {
		t.Run(name, func(t *testing.T) {
			endpoint, _ := serve(t, c.server, func(s *Server) {
				handleEcho(s)
				s.PlainBlocks = func() bool { return c.plain }
			})
			var seen atomic.Bool
			pool := poolOf(t, credentialsOf(c.caller), func(ctx context.Context, address string) (net.Conn, error) {
				conn, err := dialTCP(ctx, address)
				return tap{conn, &seen}, err
			})
			conn := must(pool.Conn(t.Context(), endpoint))
			content := bytes.Repeat([]byte(secret+"!"), wire.MaxPayloadBytes/len(secret))
			for _, size := range []int{0, 1, recordSize - 20, recordSize, recordSize + 1, socketBufferSize + 1, wire.MaxPayloadBytes} {
				reply, payload, err := Exchange(t.Context(), conn, echo, &note{"hi"}, content[:size])
				if err != nil || reply.Text != "hi" || !bytes.Equal(payload.Bytes(), content[:size]) {
					t.Fatalf("%d bytes came back as %d, with %v, %v", size, len(payload.Bytes()), reply, err)
				}
				payload.Release()
			}
			if seen.Load() != c.wantClear {
				t.Errorf("bytes in the clear: %v, want %v", seen.Load(), c.wantClear)
			}
		})
	}
}

func TestCallsOvertakeASlowOneAndGetTheirOwnReplies(t *testing.T) {
	slow := wire.Op[wire.Empty, wire.Empty]{Name: "slow", Callers: wire.Anyone}
	entered, release := make(chan struct{}), make(chan struct{})
	endpoint, _ := serve(t, nn1, func(s *Server) {
		handleEcho(s)
		Handle(s, slow, func(context.Context, *Call, *wire.Empty) (wire.Empty, error) {
			close(entered)
			<-release
			return wire.Empty{}, nil
		})
	})
	conn := connect(t, alice, endpoint)
	slowDone := make(chan error)
	go func() {
		_, err := Invoke(t.Context(), conn, slow, &wire.Empty{})
		slowDone <- err
	}()
	<-entered
	var callers sync.WaitGroup
	for i := range 2 * wire.MaxCallsInFlight {
		callers.Go(func() {
			sent := note{fmt.Sprint(i)}
			if reply, err := Invoke(t.Context(), conn, echo, &sent); reply != sent || err != nil {
				t.Errorf("sent %v, got %v, %v", sent, reply, err)
			}
		})
	}
	callers.Wait()
	close(release)
	if err := <-slowDone; err != nil {
		t.Fatal(err)
	}
}

func TestHandlerLearnsCallerAndDeadline(t *testing.T) {
	var caller Caller
	var deadline time.Time
	endpoint, _ := serve(t, nn1, func(s *Server) {
		Handle(s, echo, func(ctx context.Context, call *Call, _ *note) (note, error) {
			caller = *call.Caller
			deadline, _ = ctx.Deadline()
			return note{}, nil
		})
	})
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Minute)
	defer cancel()
	conn := connect(t, alice, endpoint)
	must(Invoke(ctx, conn, echo, &note{}))
	if got, want := caller.Identity.Authority, wire.AuthorityIDOf(wire.ParseCertificates(authority.Certificate)[0]); got != want {
		t.Errorf("the caller's authority was %q, want %q", got, want)
	}
	caller.Identity.Serial, caller.Identity.Authority = 0, ""
	if !reflect.DeepEqual(caller.Identity, alice) || !caller.Host.IsLoopback() || !conn.SameHost() {
		t.Errorf("the caller was %+v", caller)
	}
	if left := time.Until(deadline); left < 29*time.Minute || left > 31*time.Minute {
		t.Errorf("the handler had %v", left)
	}
}

func TestACallWithoutAReplyIsNoAnswer(t *testing.T) {
	hang := wire.Op[wire.Empty, wire.Empty]{Name: "hang", Callers: wire.Anyone}
	entered := make(chan struct{}, 1)
	endpoint, stop := serve(t, nn1, func(s *Server) {
		Handle(s, hang, func(_ context.Context, call *Call, _ *wire.Empty) (wire.Empty, error) {
			entered <- struct{}{}
			<-call.Gone
			return wire.Empty{}, errors.New("gone")
		})
	})
	pool := poolOf(t, credentialsOf(alice), nil)
	conn := must(pool.Conn(t.Context(), endpoint))

	cancelled, cancel := context.WithCancel(t.Context())
	go func() { <-entered; cancel() }()
	_, err := Invoke(cancelled, conn, hang, &wire.Empty{})
	wantKind(t, err, wire.NoAnswer)
	must(Invoke(t.Context(), conn, wire.Ping, &wire.Empty{})) // giving a call up spares the connection
	_, err = Invoke(cancelled, conn, wire.Ping, &wire.Empty{})
	wantKind(t, err, wire.Unavailable)

	brief, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err = Invoke(brief, conn, hang, &wire.Empty{})
	wantKind(t, err, wire.NoAnswer)
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("%v does not show the deadline", err)
	}
	<-entered
	<-conn.Broken() // silence up to a deadline does not

	conn = must(pool.Conn(t.Context(), endpoint))
	go func() { <-entered; stop() }()
	_, err = Invoke(t.Context(), conn, hang, &wire.Empty{})
	wantKind(t, err, wire.NoAnswer)
	stop()
	<-conn.Broken()
	_, err = pool.Conn(t.Context(), endpoint)
	wantKind(t, err, wire.Unavailable)
}

func TestErrorsKeepTheirKindAndText(t *testing.T) {
	failures := map[string]error{
		"not_found": wire.NotFound.At("/a"),
		"safe_mode": fmt.Errorf("while starting: %w", wire.SafeMode.Errorf("wait")),
		"failed":    errors.New("no kind"),
	}
	endpoint, _ := serve(t, nn1, func(s *Server) {
		Handle(s, echo, func(_ context.Context, _ *Call, request *note) (note, error) { return note{}, failures[request.Text] })
	})
	conn := connect(t, alice, endpoint)
	for kind, sent := range failures {
		_, err := Invoke(t.Context(), conn, echo, &note{kind})
		wantKind(t, err, wire.Kind(kind))
		if err.Error() != sent.Error() || errors.Is(err, fs.ErrNotExist) != (kind == "not_found") {
			t.Errorf("%v arrived as %v", sent, err)
		}
	}
}

func TestRefusedCallsLeaveTheConnectionUsable(t *testing.T) {
	forAdmins, huge := wire.Op[wire.Empty, wire.Empty]{Name: "for_admins", Callers: wire.Admins}, wire.Op[wire.Empty, note]{Name: "huge", Callers: wire.Anyone}
	endpoint, _ := serve(t, nn1, func(s *Server) {
		handleEcho(s)
		Handle(s, forAdmins, func(context.Context, *Call, *wire.Empty) (wire.Empty, error) { return wire.Empty{}, nil })
		Handle(s, huge, func(context.Context, *Call, *wire.Empty) (note, error) {
			return note{strings.Repeat("x", wire.MaxHeaderBytes)}, nil
		})
	})
	ctx, conn := t.Context(), connect(t, alice, endpoint)
	_, err := Invoke(ctx, conn, forAdmins, &wire.Empty{})
	wantKind(t, err, wire.Denied)
	must(Invoke(ctx, connect(t, wire.Identity{Name: "root", Role: wire.RoleAdmin}, endpoint), forAdmins, &wire.Empty{}))
	_, err = Invoke(ctx, conn, wire.Op[wire.Empty, wire.Empty]{Name: "from_the_future"}, &wire.Empty{})
	wantKind(t, err, wire.Incompatible)
	_, err = Invoke(ctx, conn, wire.Op[map[string]bool, wire.Empty]{Name: "echo"}, &map[string]bool{"text": true})
	wantKind(t, err, wire.Invalid)
	_, _, err = Exchange(ctx, conn, echo, &note{}, make([]byte, wire.MaxPayloadBytes+1))
	wantKind(t, err, wire.Invalid)
	_, err = Invoke(ctx, conn, huge, &wire.Empty{})
	wantKind(t, err, wire.Invalid)
	must(Invoke(ctx, conn, wire.Ping, &wire.Empty{}))
}

func TestUnknownFieldsAreIgnoredInMessagesButNotInStorage(t *testing.T) {
	type newer struct {
		Extra map[string][]int `msgpack:"extra"`
		Text  string           `msgpack:"text"`
	}
	sent := newer{map[string][]int{"a": {1, 2}}, "kept"}
	endpoint, _ := serve(t, nn1, handleEcho)
	conn := connect(t, alice, endpoint)
	if reply := must(Invoke(t.Context(), conn, wire.Op[newer, note]{Name: "echo"}, &sent)); reply.Text != "kept" {
		t.Errorf("got %v", reply)
	}
	must(Invoke(t.Context(), conn, wire.Op[note, wire.Empty]{Name: "echo"}, &note{"a field that the caller lacks"}))
	if err := wire.UnmarshalStrict(must(wire.Marshal(&sent)), new(note)); err == nil {
		t.Error("a stored message with an unknown field was accepted")
	}
}

func TestOnlyTheRightPeersConnect(t *testing.T) {
	endpoint, _ := serve(t, dn1, nil)
	foreign := must(must(wire.NewAuthority(time.Now())).Issue(alice, time.Now()))
	trustsUs := wire.PEM{Authority: authority.Certificate, Certificate: foreign.Certificate, Key: foreign.Key}
	expired := must(authority.Issue(alice, time.Now().AddDate(-wire.CertificateYears-1, 0, 0)))
	impostor, _ := serve(t, wire.Identity{Name: "dn1", Role: wire.RoleUser}, nil)
	for name, c := range map[string]struct {
		credentials *wire.Credentials
		endpoint    wire.Endpoint
		want        wire.Kind
	}{
		"foreign server":   {must(foreign.Parse()), endpoint, wire.Unauthenticated},
		"foreign client":   {must(trustsUs.Parse()), endpoint, wire.Unauthenticated},
		"expired client":   {must(expired.Parse()), endpoint, wire.Unauthenticated},
		"wrong role":       {credentialsOf(alice), wire.Endpoint{Address: endpoint.Address, Role: wire.RoleNameNode}, wire.Unauthenticated},
		"user as a server": {credentialsOf(alice), wire.Endpoint{Address: impostor.Address, Role: wire.RoleDataNode}, wire.Unauthenticated},
		"wrong name":       {credentialsOf(alice), wire.Endpoint{Address: endpoint.Address, Role: wire.RoleDataNode, Name: "dn2"}, wire.Unavailable},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := poolOf(t, c.credentials, nil).Conn(t.Context(), c.endpoint)
			wantKind(t, err, c.want)
		})
	}
}

func TestAnotherVersionOrAnUnservedStreamIsIncompatible(t *testing.T) {
	endpoint, _ := serve(t, nn1, nil)
	pool := poolOf(t, credentialsOf(alice), nil)
	_, err := pool.connect(t.Context(), endpoint, hello{Version: Version + 1})
	wantKind(t, err, wire.Incompatible)
	_, err = pool.NewStream(t.Context(), endpoint)
	wantKind(t, err, wire.Incompatible)
}

func TestABadFrameEndsOnlyItsOwnConnection(t *testing.T) {
	prefix := func(header, payload int) []byte {
		return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(header)), uint32(payload))
	}
	framed := func(header ...byte) []byte { return append(prefix(len(header), 0), header...) }
	endpoint, _ := serve(t, nn1, nil)
	pool := poolOf(t, credentialsOf(alice), nil)
	bystander := must(pool.Conn(t.Context(), endpoint))
	for name, sent := range map[string][]byte{
		"oversized header":  prefix(wire.MaxHeaderBytes+1, 0),
		"oversized payload": prefix(1, wire.MaxPayloadBytes+1),
		"empty header":      framed(),
		"not an array":      framed(0x01),
		"short array":       framed(0x92, 0x01, 0xa0),
		"op is no string":   framed(0x94, 0x01, 0x01, 0x00, 0x80),
		"endless array":     framed(0xdd, 0xff, 0xff, 0xff, 0xff),
	} {
		t.Run(name, func(t *testing.T) {
			link := must(pool.connect(t.Context(), endpoint, hello{Version: Version}))
			defer link.Close()
			must(link.sink.Write(sent))
			link.SetReadDeadline(time.Now().Add(10 * time.Second))
			if _, err := link.read(); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
				t.Errorf("the server did not hang up: %v", err)
			}
			must(Invoke(t.Context(), bystander, wire.Ping, &wire.Empty{}))
		})
	}
}

func BenchmarkSmallCalls(b *testing.B) {
	for _, callers := range []int{1, 64} {
		b.Run(fmt.Sprintf("callers=%d", callers), func(b *testing.B) {
			endpoint, _ := serve(b, nn1, handleEcho)
			conn := connect(b, alice, endpoint)
			var started atomic.Int64
			var running sync.WaitGroup
			b.ReportAllocs()
			b.ResetTimer()
			for range callers {
				running.Go(func() {
					for started.Add(1) <= int64(b.N) {
						must(Invoke(b.Context(), conn, echo, &note{"/user/alice/file"}))
					}
				})
			}
			running.Wait()
		})
	}
}

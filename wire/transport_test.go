package wire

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
		caller, server   Identity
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
			content := bytes.Repeat([]byte(secret+"!"), MaxPayloadBytes/len(secret))
			for _, size := range []int{0, 1, recordSize - 20, recordSize, recordSize + 1, gatherSize + 1, MaxPayloadBytes} {
				reply, payload, err := echo.Exchange(t.Context(), conn, &note{"hi"}, content[:size])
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
	slow := Op[Empty, Empty]{"slow", Anyone}
	entered, release := make(chan struct{}), make(chan struct{})
	endpoint, _ := serve(t, nn1, func(s *Server) {
		handleEcho(s)
		slow.Handle(s, func(context.Context, *Call, *Empty) (Empty, error) {
			close(entered)
			<-release
			return Empty{}, nil
		})
	})
	conn := connect(t, alice, endpoint)
	slowDone := make(chan error)
	go func() {
		_, err := slow.Call(t.Context(), conn, &Empty{})
		slowDone <- err
	}()
	<-entered
	var callers sync.WaitGroup
	for i := range 2 * MaxCallsInFlight {
		callers.Go(func() {
			sent := note{fmt.Sprint(i)}
			if reply, err := echo.Call(t.Context(), conn, &sent); reply != sent || err != nil {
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
		echo.Handle(s, func(ctx context.Context, call *Call, _ *note) (note, error) {
			caller = *call.Caller
			deadline, _ = ctx.Deadline()
			return note{}, nil
		})
	})
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Minute)
	defer cancel()
	conn := connect(t, alice, endpoint)
	must(echo.Call(ctx, conn, &note{}))
	caller.Identity.Serial = 0
	if !reflect.DeepEqual(caller.Identity, alice) || !caller.Host.IsLoopback() || !conn.SameHost() {
		t.Errorf("the caller was %+v", caller)
	}
	if left := time.Until(deadline); left < 29*time.Minute || left > 31*time.Minute {
		t.Errorf("the handler had %v", left)
	}
}

func TestACallWithoutAReplyIsNoAnswer(t *testing.T) {
	hang := Op[Empty, Empty]{"hang", Anyone}
	entered := make(chan struct{}, 1)
	endpoint, stop := serve(t, nn1, func(s *Server) {
		hang.Handle(s, func(_ context.Context, call *Call, _ *Empty) (Empty, error) {
			entered <- struct{}{}
			<-call.Gone
			return Empty{}, errors.New("gone")
		})
	})
	pool := poolOf(t, credentialsOf(alice), nil)
	conn := must(pool.Conn(t.Context(), endpoint))

	cancelled, cancel := context.WithCancel(t.Context())
	go func() { <-entered; cancel() }()
	_, err := hang.Call(cancelled, conn, &Empty{})
	wantKind(t, err, NoAnswer)
	must(Ping.Call(t.Context(), conn, &Empty{})) // giving a call up spares the connection
	_, err = Ping.Call(cancelled, conn, &Empty{})
	wantKind(t, err, Unavailable)

	brief, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err = hang.Call(brief, conn, &Empty{})
	wantKind(t, err, NoAnswer)
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("%v does not show the deadline", err)
	}
	<-entered
	<-conn.Broken() // silence up to a deadline does not

	conn = must(pool.Conn(t.Context(), endpoint))
	go func() { <-entered; stop() }()
	_, err = hang.Call(t.Context(), conn, &Empty{})
	wantKind(t, err, NoAnswer)
	stop()
	<-conn.Broken()
	_, err = pool.Conn(t.Context(), endpoint)
	wantKind(t, err, Unavailable)
}

func TestErrorsKeepTheirKindAndText(t *testing.T) {
	failures := map[string]error{
		"not_found": NotFound.At("/a"),
		"safe_mode": fmt.Errorf("while starting: %w", SafeMode.Errorf("wait")),
		"failed":    errors.New("no kind"),
	}
	endpoint, _ := serve(t, nn1, func(s *Server) {
		echo.Handle(s, func(_ context.Context, _ *Call, request *note) (note, error) { return note{}, failures[request.Text] })
	})
	conn := connect(t, alice, endpoint)
	for kind, sent := range failures {
		_, err := echo.Call(t.Context(), conn, &note{kind})
		wantKind(t, err, Kind(kind))
		if err.Error() != sent.Error() || errors.Is(err, fs.ErrNotExist) != (kind == "not_found") {
			t.Errorf("%v arrived as %v", sent, err)
		}
	}
}

func TestRefusedCallsLeaveTheConnectionUsable(t *testing.T) {
	forAdmins, huge := Op[Empty, Empty]{"for_admins", Admins}, Op[Empty, note]{"huge", Anyone}
	endpoint, _ := serve(t, nn1, func(s *Server) {
		handleEcho(s)
		forAdmins.Handle(s, func(context.Context, *Call, *Empty) (Empty, error) { return Empty{}, nil })
		huge.Handle(s, func(context.Context, *Call, *Empty) (note, error) {
			return note{strings.Repeat("x", MaxHeaderBytes)}, nil
		})
	})
	ctx, conn := t.Context(), connect(t, alice, endpoint)
	_, err := forAdmins.Call(ctx, conn, &Empty{})
	wantKind(t, err, Denied)
	must(forAdmins.Call(ctx, connect(t, Identity{Name: "root", Role: RoleAdmin}, endpoint), &Empty{}))
	_, err = Op[Empty, Empty]{Name: "from_the_future"}.Call(ctx, conn, &Empty{})
	wantKind(t, err, Incompatible)
	_, err = Op[map[string]bool, Empty]{Name: "echo"}.Call(ctx, conn, &map[string]bool{"text": true})
	wantKind(t, err, Invalid)
	_, _, err = echo.Exchange(ctx, conn, &note{}, make([]byte, MaxPayloadBytes+1))
	wantKind(t, err, Invalid)
	_, err = huge.Call(ctx, conn, &Empty{})
	wantKind(t, err, Invalid)
	must(Ping.Call(ctx, conn, &Empty{}))
}

func TestUnknownFieldsAreIgnoredInMessagesButNotInStorage(t *testing.T) {
	type newer struct {
		Extra map[string][]int `msgpack:"extra"`
		Text  string           `msgpack:"text"`
	}
	sent := newer{map[string][]int{"a": {1, 2}}, "kept"}
	endpoint, _ := serve(t, nn1, handleEcho)
	conn := connect(t, alice, endpoint)
	if reply := must(Op[newer, note]{Name: "echo"}.Call(t.Context(), conn, &sent)); reply.Text != "kept" {
		t.Errorf("got %v", reply)
	}
	must(Op[note, Empty]{Name: "echo"}.Call(t.Context(), conn, &note{"a field that the caller lacks"}))
	if err := UnmarshalStrict(must(Marshal(&sent)), new(note)); err == nil {
		t.Error("a stored message with an unknown field was accepted")
	}
}

func TestOnlyTheRightPeersConnect(t *testing.T) {
	endpoint, _ := serve(t, dn1, nil)
	foreign := must(must(NewAuthority(time.Now())).Issue(alice, time.Now()))
	trustsUs := PEM{Authority: authority.Certificate, Certificate: foreign.Certificate, Key: foreign.Key}
	expired := must(authority.Issue(alice, time.Now().AddDate(-certificateYears-1, 0, 0)))
	impostor, _ := serve(t, Identity{Name: "dn1", Role: RoleUser}, nil)
	for name, c := range map[string]struct {
		credentials *Credentials
		endpoint    Endpoint
		want        Kind
	}{
		"foreign server":   {must(foreign.Parse()), endpoint, Unauthenticated},
		"foreign client":   {must(trustsUs.Parse()), endpoint, Unauthenticated},
		"expired client":   {must(expired.Parse()), endpoint, Unauthenticated},
		"wrong role":       {credentialsOf(alice), Endpoint{Address: endpoint.Address, Role: RoleNameNode}, Unauthenticated},
		"user as a server": {credentialsOf(alice), Endpoint{Address: impostor.Address, Role: RoleDataNode}, Unauthenticated},
		"wrong name":       {credentialsOf(alice), Endpoint{Address: endpoint.Address, Role: RoleDataNode, Name: "dn2"}, Unavailable},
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
	wantKind(t, err, Incompatible)
	_, err = pool.NewStream(t.Context(), endpoint)
	wantKind(t, err, Incompatible)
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
		"oversized header":  prefix(MaxHeaderBytes+1, 0),
		"oversized payload": prefix(1, MaxPayloadBytes+1),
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
			must(Ping.Call(t.Context(), bystander, &Empty{}))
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
						must(echo.Call(b.Context(), conn, &note{"/user/alice/file"}))
					}
				})
			}
			running.Wait()
		})
	}
}

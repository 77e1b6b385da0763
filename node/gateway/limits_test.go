package gateway

import (
	"cmp"
	"crypto/rand"
	"errors"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

func TestStreamsWaitAWhileAndLeaveRoomForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStreams(3, 2)
		for i, step := range []struct {
			user string
			want wire.Kind
		}{{"ann", ""}, {"ann", ""}, {"ann", wire.Overloaded}, {"bob", ""}, {"eve", wire.Overloaded}} {
			if err := s.begin(t.Context(), step.user); wire.KindOf(err) != step.want {
				t.Fatalf("step %d: %v", i, err)
			}
		}
		time.AfterFunc(time.Second, func() { s.end("ann") })
		if err := s.begin(t.Context(), "eve"); err != nil {
			t.Fatal(err)
		}
	})
}

// crowd is a listener at which someone is always waiting.
type crowd struct{ net.Listener }

func (crowd) Close() error { return nil }

func (crowd) Accept() (net.Conn, error) {
	conn, _ := net.Pipe()
	return conn, nil
}

func TestConnectionsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, accepted := newPort(crowd{}, nil, 2), make(chan net.Conn, 10)
		defer p.Close()
		go func() {
			for conn, err := p.Accept(); err == nil; conn, err = p.Accept() {
				accepted <- conn
			}
		}()
		first := <-accepted
		first.Close()
		first.Close()
		if synctest.Wait(); len(accepted) != 2 {
			t.Fatalf("%d connections are open", len(accepted))
		}
	})
}

func TestSilentConnectionsMakeWayAndBusyOnesStay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := newPort(crowd{}, nil, 2), time.Now()
		defer p.Close()
		accept := func() *Conn {
			conn, err := p.Accept()
			if err != nil {
				t.Fatal(err)
			}
			return conn.(*Conn)
		}
		busy, silent := accept(), accept()
		p.setBusy(busy, true)
		accept()
		if waited := time.Since(began); waited != idleGrace || busy.released.Load() || !silent.released.Load() {
			t.Errorf("after %v, the busy one is closed: %v, and the silent one: %v", waited, busy.released.Load(), silent.released.Load())
		}
	})
}

func TestNoUserTakesAllCallersOrRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all, err := newCallers(client.Config{NameNodes: []string{"never called"}, Credentials: new(wire.Credentials)}, 4, 8)
		if err != nil {
			t.Fatal(err)
		}
		defer all.close()
		var last *Caller
		hold := func(user string, tokens string, want wire.Kind) {
			t.Helper()
			for _, token := range []byte(tokens) {
				c, err := all.hold(wire.Proof{Secret: []byte{token}}, &wire.IdentifyReply{TokenHolder: wire.TokenHolder{User: user}})
				if wire.KindOf(err) != want {
					t.Fatalf("%s with the token %c: %v", user, token, err)
				}
				last = cmp.Or(c, last)
			}
		}
		hold("ann", "abc", "")
		hold("ann", "d", wire.Overloaded)
		hold("ann", "aaa", "")
		hold("ann", "a", wire.Overloaded)
		all.Release(last)
		hold("ann", "a", "")
		hold("bob", "ee", "")
	})
}

func TestIdleCallersMakeRoomAndBusyOnesStay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all, err := newCallers(client.Config{NameNodes: []string{"never called"}, Credentials: new(wire.Credentials)}, maxCallers, maxConnections)
		if err != nil {
			t.Fatal(err)
		}
		defer all.close()
		add := func() (*Caller, error) {
			return all.hold(wire.Proof{Secret: wire.NewTokenSecret()}, &wire.IdentifyReply{TokenHolder: wire.TokenHolder{User: rand.Text()}})
		}
		var last *Caller
		for range maxCallers {
			last, _ = add()
		}
		if _, err := add(); !errors.Is(err, wire.Overloaded) {
			t.Fatalf("with all busy: %v", err)
		}
		all.Release(last)
		if _, err := add(); err != nil || last.ctx.Err() == nil || len(all.byProof) != maxCallers {
			t.Fatalf("with one idle: %v, and %d callers", err, len(all.byProof))
		}
	})
}

package rpc

import (
	"net"
	"testing"
	"testing/synctest"
	"time"
)

type fromHost struct {
	net.Conn
	host   byte
	closed bool
}

func (c *fromHost) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(10, 0, 0, c.host)} }

func (c *fromHost) Close() error {
	c.closed = true
	return nil
}

func TestManyHostsTakeTurnsAndOnlyAGreedyOneIsDisplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHandshakes(hostShare)
		var conns []*fromHost
		var ends []func()
		begin := func(host byte) {
			conn := &fromHost{host: host}
			end := h.begin(&bufferedSocket{Conn: conn})
			conns, ends = append(conns, conn), append(ends, end)
		}
		for host := range byte(hostShare) {
			begin(host)
		}
		const greedy = 5
		go begin(greedy)
		if synctest.Wait(); len(conns) != hostShare {
			t.Fatal("a handshake began past the limit")
		}
		ends[0]()
		synctest.Wait()
		begin(100)
		for i, conn := range conns {
			if conn.closed != (i == greedy) {
				t.Errorf("connection %d, from host %d: closed is %v", i, conn.host, conn.closed)
			}
		}
	})
}

func TestSilentConnectionsFromManyHostsSoonMakeWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, began := newHandshakes(hostShare), time.Now()
		var conns []*fromHost
		for host := range byte(hostShare + 1) {
			conns = append(conns, &fromHost{host: host})
			socket := &bufferedSocket{Conn: conns[host]}
			if host == 0 {
				socket.received.Store(1)
			}
			h.begin(socket)
		}
		if waited := time.Since(began); waited != silenceGrace || conns[0].closed || !conns[1].closed || conns[2].closed {
			t.Errorf("after %v, the first three are %+v, %+v and %+v", waited, conns[0], conns[1], conns[2])
		}
	})
}

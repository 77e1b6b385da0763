package daemon

import (
	"net"
	"net/http"
	"testing"
)

type closable struct {
	net.Conn
	closed bool
}

func (c *closable) Close() error {
	c.closed = true
	return nil
}

func TestTheOldestConnectionToTheHealthPortMakesWay(t *testing.T) {
	note, conns := keepNewest(2), []*closable{{}, {}, {}, {}}
	note(conns[0], http.StateNew)
	note(conns[1], http.StateNew)
	note(conns[1], http.StateClosed)
	if note(conns[2], http.StateNew); conns[0].closed {
		t.Error("a connection was closed while there was room")
	}
	if note(conns[3], http.StateNew); !conns[0].closed || conns[2].closed || conns[3].closed {
		t.Errorf("past the limit, they are %+v, %+v and %+v", conns[0], conns[2], conns[3])
	}
}

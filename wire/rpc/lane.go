package rpc

import (
	"context"
	"sync/atomic"

	"dfsctl/wire"
)

// laneAfter is how many reads in a row must have been alone before a lane is worth its handshake.
const laneAfter = 256

// lane is a second connection to a DataNode, for one read at a time. Each end does a whole call in one
// goroutine, because waking threads to hand it over takes longer than reading a few KiB does.
type lane struct {
	connect func() (*Link, error)
	// readers counts the reads under way on either connection, and alone those in a row that met no other.
	readers, alone atomic.Int32
	// link is used only by a read that found no other under way.
	link atomic.Pointer[Link]
}

// ReadBlock is the call of that name, and is quicker for a caller that makes one after another.
func (c *Conn) ReadBlock(ctx context.Context, request *wire.ReadBlockRequest) (reply wire.ReadBlockReply, payload *wire.Buffer, err error) {
	l := &c.lane
	defer l.readers.Add(-1)
	if l.readers.Add(1) > 1 {
		l.alone.Store(0)
	} else if link := l.link.Load(); link != nil {
		if answered, ok := callOn(ctx, link, wire.ReadBlock.Name, request); ok {
			payload, err = answered.open(&reply)
			return reply, payload, err
		}
		l.close() // a read can be repeated, and the shared connection tells whether the node is at fault
		l.alone.Store(0)
	} else if l.alone.Add(1) == laneAfter {
		go c.openLane()
	}
	return Exchange(ctx, c, wire.ReadBlock, request, nil)
}

// openLane makes a link that lasts no longer than the shared connection.
func (c *Conn) openLane() {
	if link, err := c.lane.connect(); err != nil {
		c.lane.alone.Store(0) // as many reads again earn another try
	} else if !c.lane.link.CompareAndSwap(nil, link) {
		link.Close()
	}
	if c.alive.Err() != nil {
		c.lane.close()
	}
}

func (l *lane) close() {
	if link := l.link.Swap(nil); link != nil {
		link.Close()
	}
}

// callOn makes a call on a link that carries no other. Unless it is answered, the link is of no more use.
func callOn(ctx context.Context, link *Link, op string, request any) (_ answer, ok bool) {
	header := wire.NewEncoder()
	defer header.Release()
	stop := context.AfterFunc(ctx, link.Close)
	if encodeRequest(header, 1, op, timeLeft(ctx), request) != nil || link.write(header.Bytes(), nil) != nil || link.flush() != nil {
		stop()
		return answer{}, false
	}
	arrived, err := link.read()
	return answer(arrived), stop() && err == nil
}

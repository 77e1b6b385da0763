package workload

import (
	"context"
	"net"
	"sync"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// tailSize is enough for a writer to send some of it to the DataNodes without being told to.
const tailSize = 2*wire.MaxSmallBlock + wire.ChunkSize

// stream writes a file through a Writer. One that is abandoned leaves replicas that are longer than the
// file, so a short append follows, to which their tails are wrong bytes.
func (a *actor) stream(ctx context.Context, in *arena, opening call) {
	if !a.oneIn(5) {
		a.writeParts(ctx, a.client, in, opening, nil)
		return
	}
	opening.piece = a.pieceOf(int(opening.piece.length) + tailSize)
	if a.oneIn(3) {
		a.writeAndVanish(ctx, in, opening)
		return
	}
	a.writeParts(ctx, a.client, in, opening, func() {})
	if in.doubtCount() == 0 {
		a.pause(ctx)
		a.writeParts(ctx, a.client, in, call{verb: reopen, name: opening.name, piece: a.pieceOf(1 + a.random.IntN(2*wire.ChunkSize))}, nil)
	}
}

// writeAndVanish ends as a killed process would, and leaves its lease and its block IDs to lapse.
func (a *actor) writeAndVanish(ctx context.Context, in *arena, opening call) {
	config := a.config.Connect(a.number)
	line := &line{dial: config.Dial}
	config.Dial = line.open
	if doomed, err := client.New(config); err == nil { // Run has made one of the same configuration
		defer doomed.Close()
		a.writeParts(ctx, doomed, in, opening, line.cut)
	}
}

// writeParts opens a file and writes a piece to it, with syncs and pauses. It closes the file unless there is
// a beforeAbort, in which case the piece's tail is not synced.
func (a *actor) writeParts(ctx context.Context, through *client.Client, in *arena, opening call, beforeAbort func()) {
	var w *client.Writer
	opened := a.do(in, opening, func(c *call) (err error) {
		w, err = openWriter(ctx, through, in.pathOf(live, c.name), c)
		return err
	})
	if opened.err != nil {
		return
	}
	defer w.Abort()
	left, last := opening.piece, w.Close
	if beforeAbort != nil {
		defer beforeAbort()
		left.length, last = left.length-tailSize, w.Sync
	}
	size := opened.size
	for parts := 1 + a.random.IntN(3); parts > 0; parts-- {
		part, acknowledge := left, last
		if parts > 1 {
			part.length, acknowledge = a.random.Uint32N(left.length+1), w.Sync
		}
		left, size = piece{left.start + part.length, left.length - part.length}, size+int64(part.length)
		c := a.do(in, call{verb: synced, name: opening.name, piece: part, size: size}, func(*call) error {
			if _, err := w.Write(a.bytes.of(part)); err != nil {
				return err
			}
			return acknowledge()
		})
		if c.err != nil {
			return
		}
		if parts > 1 {
			a.pause(ctx)
		}
	}
	if beforeAbort != nil {
		_, _ = w.Write(a.bytes.of(piece{left.start, tailSize})) // nothing is promised of these bytes
		a.pause(ctx)
	}
}

// openWriter makes a create or reopen call, and notes in the latter where the new bytes will go.
func openWriter(ctx context.Context, through *client.Client, path string, c *call) (*client.Writer, error) {
	if c.verb == create {
		return through.Create(ctx, path, c.createOptions(false))
	}
	w, err := through.Append(ctx, path)
	if err != nil {
		return nil, err
	}
	status, err := through.Stat(ctx, path)
	if err != nil {
		w.Abort()
		return nil, err
	}
	c.size = status.Size
	return w, nil
}

// line is all the connections of one client, which can be cut for good.
type line struct {
	dial wire.DialFunc

	mu    sync.Mutex
	conns []net.Conn
	dead  bool
}

func (l *line) open(ctx context.Context, address string) (conn net.Conn, err error) {
	if l.dial != nil {
		conn, err = l.dial(ctx, address)
	} else {
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.dead {
		_ = conn.Close()
		return nil, net.ErrClosed
	}
	l.conns = append(l.conns, conn)
	return conn, nil
}

func (l *line) cut() {
	l.mu.Lock()
	conns := l.conns
	l.dead = true
	l.mu.Unlock()
	for _, conn := range conns {
		_ = conn.Close()
	}
}

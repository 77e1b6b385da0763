package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

// Server answers calls. Set its fields and register handlers with Op.Handle before Serve.
type Server struct {
	// Streams, if set, serves stream connections. The link is closed when it returns or ctx ends.
	Streams func(ctx context.Context, link *Link)
	// PlainBlocks, if set, says whether new connections for block bytes should drop TLS.
	PlainBlocks func() bool

	tls    *tls.Config
	log    *slog.Logger
	routes map[string]route
}

type route struct {
	callers Callers
	handle  func(ctx context.Context, call *Call, body []byte) (reply any, err error)
}

// Call is what a handler knows of a call besides its request.
type Call struct {
	*Caller
	// Payload is valid until the handler returns.
	Payload []byte
	// ReplyPayload, if the handler sets it, is sent with a successful reply and then released.
	ReplyPayload *Buffer
}

// Caller is the other end of a connection.
type Caller struct {
	Identity Identity
	Host     netip.Addr
	// Gone is closed when the connection ends.
	Gone <-chan struct{}
}

// NewServer returns a server that answers Ping.
func NewServer(credentials *Credentials, log *slog.Logger) *Server {
	s := &Server{tls: credentials.tlsConfig(""), log: log, routes: map[string]route{}}
	Ping.Handle(s, func(context.Context, *Call, *Empty) (PingReply, error) {
		return PingReply{Time: TimeOf(time.Now())}, nil
	})
	return s
}

// Serve accepts connections until ctx ends. It closes listener, and returns when all handlers have.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	var connections sync.WaitGroup
	defer connections.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for {
		raw, err := listener.Accept()
		switch {
		case err == nil:
			connections.Go(func() { s.serveConnection(ctx, raw) })
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default: // out of descriptors, most likely, which passes
			s.log.Warn("cannot accept a connection", "error", err)
			time.Sleep(100 * time.Millisecond)
		}
	}
}

func (s *Server) serveConnection(ctx context.Context, raw net.Conn) {
	var asked hello
	link, err := secure(ctx, raw, tls.Server, s.tls, func(link *Link) (hello, welcome, error) {
		if _, err := link.Receive(&asked); err != nil {
			return asked, welcome{}, err
		}
		answer := s.welcome(asked)
		return asked, answer, link.Send(&answer, nil)
	})
	if err != nil {
		s.log.Debug("refused a connection", "from", raw.RemoteAddr(), "error", err)
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, link.Close)
	if asked.Stream {
		s.Streams(ctx, link)
		return
	}
	c := &serverConn{
		server: s, outbox: newOutbox(), idle: make(chan incoming),
		caller: &Caller{Identity: link.Peer, Host: hostOf(raw.RemoteAddr()), Gone: ctx.Done()},
	}
	c.workers.Go(func() {
		defer cancel()
		_ = c.outbox.run(ctx, link, func() bool { return c.inFlight.Load() > 0 }) // the caller sees the connection end
	})
	err = c.receive(ctx, link)
	s.log.Debug("connection ended", "peer", link.Peer.Name, "error", err)
	cancel()
	close(c.idle)
	c.workers.Wait()
}

func (s *Server) welcome(asked hello) welcome {
	answer := welcome{Version: Version}
	switch {
	case asked.Version != Version:
		answer.Error = Incompatible.Errorf("it speaks protocol version %d, not %d; use matching releases of dfsctl", Version, asked.Version)
	case asked.Stream && s.Streams == nil:
		answer.Error = Incompatible.Errorf("it takes no pipelines")
	default:
		answer.Plain = asked.Blocks && s.PlainBlocks != nil && s.PlainBlocks()
	}
	return answer
}

// serverConn serves the calls of one connection.
type serverConn struct {
	server   *Server
	caller   *Caller
	outbox   outbox
	idle     chan incoming // received from by workers with nothing to do
	workers  sync.WaitGroup
	inFlight atomic.Int32
}

type incoming struct {
	requestHead
	header, payload *Buffer
}

// receive hands each call to a worker. Workers are kept, because growing a new goroutine's
// stack costs more than most calls do.
func (c *serverConn) receive(ctx context.Context, link *Link) error {
	for started := 0; ; {
		header, payload, err := link.read()
		if err != nil {
			return err
		}
		head, err := parseRequest(header.B)
		if err != nil {
			return err
		}
		in := incoming{head, header, payload}
		c.inFlight.Add(1)
		select {
		case c.idle <- in:
			continue
		default:
		}
		if started < MaxCallsInFlight {
			started++
			c.workers.Go(func() {
				for more := true; more; in, more = <-c.idle {
					c.answer(ctx, in)
				}
			})
			continue
		}
		select {
		case c.idle <- in:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *serverConn) answer(ctx context.Context, in incoming) {
	call := &Call{Caller: c.caller, Payload: in.payload.Bytes()}
	reply, err := c.dispatch(ctx, call, in.requestHead)
	in.header.Release()
	in.payload.Release()
	f := frame{header: newEncoder(), payload: call.ReplyPayload}
	if err == nil {
		err = errors.Join(f.header.reply(in.id, nil, reply), checkFrameSize(f.header.out.Len(), len(f.payload.Bytes())))
	}
	if err != nil {
		f.payload.Release()
		f.payload = nil
		f.header.out.Reset()
		_ = f.header.reply(in.id, AsError(err), nil) // three strings always encode
	}
	c.inFlight.Add(-1)
	select {
	case c.outbox <- f:
	case <-ctx.Done():
	}
}

func (c *serverConn) dispatch(ctx context.Context, call *Call, head requestHead) (any, error) {
	route, ok := c.server.routes[head.op]
	if !ok {
		return nil, Incompatible.Errorf("this node has no call %.40q; it may run an older dfsctl", head.op)
	}
	if who := c.caller.Identity; !route.callers.Admits(who) {
		return nil, Denied.Errorf("Permission denied: the %s %s may not call %s", who.Role, who.Name, head.op)
	}
	ctx, cancel := context.WithTimeout(ctx, head.timeout)
	defer cancel()
	reply, err := route.handle(ctx, call, head.body)
	if KindOf(err) == Failed && ctx.Err() != nil {
		err = NoAnswer.Errorf("the call was cut short: %v", err)
	}
	return reply, err
}

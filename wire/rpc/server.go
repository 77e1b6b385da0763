package rpc

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/descriptors"
)

// Server answers calls. Set its fields and register handlers with Handle before Serve.
type Server struct {
	// Streams, if set, serves stream connections. The link is closed when it returns or ctx ends.
	Streams func(ctx context.Context, link *Link)
	// PlainBlocks, if set, says whether new connections for block bytes should drop TLS.
	PlainBlocks func() bool
	// Audit, if set, is told of each call that its op's rule records, and of each revoked caller, with Connect as the op.
	// request points to the call's request, and is nil if the caller was refused before that was read.
	Audit func(call *Call, op string, request any, err error)
	// Meter, if set, is asked once for each op that is handled, and returns what is told of each such call.
	Meter func(op string) func(took time.Duration, err error)
	// Vouch, if set, says for whom a gateway acts. It is asked at each call.
	Vouch func(ctx context.Context, claim *wire.Delegation) (wire.Holder, error)
	// Level, if set, gives the cluster's format level. A node that does not know it is refused.
	Level func() wire.Level
	// NodeConnects, if set, is told of each connection from a node, even one that is too old, and returns what is told of its end.
	NodeConnects func(caller *Caller) (ended func())

	credentials *wire.Credentials
	log         *slog.Logger
	routes      map[string]*route
	limits      *limits
}

// Connect stands for the opening of a connection where the name of a call is expected.
const Connect = "connect"

// route is a wire.Op without its types, and its handler.
type route struct {
	name      string
	delegable bool
	audit     wire.AuditRule
	callers   wire.Callers
	handle    func(ctx context.Context, call *Call, body []byte) (reply any, err error)
}

// Caller is the other end of a connection.
type Caller struct {
	Identity wire.Identity
	// Expires is when the caller's certificate does.
	Expires time.Time
	Host    netip.Addr
	// HostText is Host, spelled once for all calls.
	HostText string
	Build    wire.Build
	// Gone is closed when the connection ends.
	Gone <-chan struct{}
	// Via is set if the connection is a gateway's, on behalf of someone.
	Via *wire.Delegation

	account *account
}

// CallsInFlight counts the unanswered calls of the caller's identity, on all its connections.
func (c *Caller) CallsInFlight() int { return int(c.account.used[calls].Load()) }

// ChargedUser is the caller's name or, for a gateway, that of the user whose limits it has asked to be charged. It grants nothing.
func (c *Caller) ChargedUser() string { return cmp.Or(c.account.key.user, c.Identity.Name) }

func hostText(host netip.Addr) string {
	if !host.IsValid() { // the network is in memory
		return "local"
	}
	return host.WithZone("").String()
}

// NewServer returns a server that answers Ping.
func NewServer(credentials *wire.Credentials, log *slog.Logger) *Server {
	s := &Server{credentials: credentials, log: log, routes: map[string]*route{}, limits: newLimits(credentials.Identity.Role)}
	Handle(s, wire.Ping, func(context.Context, *Call, *wire.Empty) (wire.PingReply, error) {
		return wire.PingReply{Time: wire.TimeOf(time.Now())}, nil
	})
	return s
}

// Serve accepts connections until ctx ends. It closes listener, and returns when all handlers have.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	running.Go(func() { s.credentials.FollowRenewals(ctx, s.log) })
	for {
		raw, err := listener.Accept()
		switch {
		case err == nil:
			socket := &bufferedSocket{Conn: raw}
			greeted := s.limits.handshakes.begin(socket)
			running.Go(func() { s.serveConnection(ctx, socket, greeted) })
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default: // out of descriptors, most likely, which passes
			s.log.Warn("cannot accept a connection", "error", err)
			descriptors.GiveWay(err)
			time.Sleep(100 * time.Millisecond)
		}
	}
}

func (s *Server) serveConnection(ctx context.Context, raw *bufferedSocket, greeted func()) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var asked hello
	caller := &Caller{Host: hostOf(raw.RemoteAddr()), Gone: ctx.Done()}
	caller.HostText = hostText(caller.Host)
	ended := func() {}
	defer func() {
		s.limits.disconnect(caller.account)
		ended()
	}()
	link, err := secure(ctx, s.credentials, raw, tls.Server, "", func(link *Link) (hello, welcome, error) {
		if _, err := link.Receive(&asked); err != nil {
			return asked, welcome{}, err
		}
		caller.Identity, caller.Expires, caller.Build = link.Peer, link.peerExpires, asked.OrFirst()
		caller.Via = wire.DelegationOf(link.Peer, asked.For)
		answer := welcome{Version: Version, Build: wire.ThisBuild(), Error: s.admit(link, caller, asked)}
		if answer.Error == nil && s.NodeConnects != nil && link.Peer.Role.IsNode() {
			ended = s.NodeConnects(caller)
		}
		answer.Error = cmp.Or(answer.Error, s.refuseOldNode(caller))
		answer.Plain = asked.Blocks && s.PlainBlocks != nil && s.PlainBlocks()
		return asked, answer, link.Send(&answer, nil)
	})
	greeted()
	if err != nil {
		s.log.Debug("refused a connection", "from", raw.RemoteAddr(), "error", err)
		return
	}
	defer link.Close()
	context.AfterFunc(ctx, link.Close)
	link.intake = newIntake(link, caller.account, s.limits.frameTime)
	if asked.Stream {
		link.PeerHost = caller.HostText
		s.Streams(ctx, link)
		return
	}
	calls := newServerConn(s, caller)
	if asked.Serial && s.credentials.Identity.Role == wire.RoleDataNode {
		err = calls.serveInTurn(ctx, link)
	} else {
		err = calls.serve(ctx, cancel, link)
	}
	s.log.Debug("connection ended", "peer", link.Peer.Name, "error", err)
}

// admit charges the connection to the caller's account, or says why it is refused.
func (s *Server) admit(link *Link, caller *Caller, asked hello) *wire.Error {
	who := caller.Identity
	switch {
	case asked.Version != Version:
		return wire.Incompatible.Errorf("it speaks protocol version %d, not %d; use matching releases of dfsctl", Version, asked.Version)
	case !link.track():
		refusal := wire.Unauthenticated.Errorf("the certificate of %s was revoked; ask an administrator for a new one", who.Name)
		s.audit(&Call{Caller: caller}, Connect, wire.AuditRefusals, nil, refusal)
		return refusal
	case asked.Stream && s.Streams == nil:
		return wire.Incompatible.Errorf("it takes no pipelines")
	}
	if caller.account = s.limits.connect(who, asked.User); caller.account == nil {
		return wire.Overloaded.Errorf("it has too many connections from %s, or from all users; close some", who.Name)
	}
	return nil
}

// refuseOldNode is asked at each call too, because the level may rise while a connection is open.
func (s *Server) refuseOldNode(caller *Caller) *wire.Error {
	if s.Level == nil || caller.Build.Level >= s.Level() || !caller.Identity.Role.IsNode() {
		return nil
	}
	return wire.Incompatible.Errorf("the cluster is at format level %d, which %s does not know; install dfsctl %s or later on it",
		s.Level(), caller.Identity.Name, wire.Release)
}

func (s *Server) audit(call *Call, op string, rule wire.AuditRule, request any, err error) {
	if s.Audit != nil && rule.Records(&call.Identity, request, err) {
		s.Audit(call, op, request, err)
	}
}

package wire

import (
	"context"
	"time"
)

// Op is one kind of call, with the types of its request and reply.
type Op[Request, Reply any] struct {
	Name    string
	Callers Callers
}

// Callers is the set of identities that may make a call.
type Callers uint8

// The classes of caller. An administrator is a user too.
const (
	Users Callers = 1 << iota
	Admins
	DataNodes
	NameNodes
	// Members are NameNodes, JournalNodes and checkpoint nodes.
	Members
	Monitors
	Gateways
	// Anyone leaves out only gateways.
	Anyone = Users | Monitors | DataNodes | Members
)

// Admits reports whether who is in the set.
func (c Callers) Admits(who Identity) bool {
	switch who.Role {
	case RoleUser:
		return c&Users != 0
	case RoleAdmin:
		return c&(Users|Admins) != 0
	case RoleMonitor:
		return c&Monitors != 0
	case RoleGateway:
		return c&Gateways != 0
	case RoleDataNode:
		return c&DataNodes != 0
	case RoleNameNode:
		return c&(NameNodes|Members) != 0
	case RoleJournalNode, RoleCheckpointNode:
		return c&Members != 0
	}
	return false
}

// Empty is a request or reply without fields.
type Empty struct{}

// Call makes the call on conn and waits for its reply or for ctx, whose deadline the server is told.
// An error of kind NoAnswer means that the server may have acted.
func (op Op[Request, Reply]) Call(ctx context.Context, conn *Conn, request *Request) (Reply, error) {
	reply, payload, err := op.Exchange(ctx, conn, request, nil)
	payload.Release()
	return reply, err
}

// Exchange is Call with payloads. It copies the one given; the caller releases the one returned.
func (op Op[Request, Reply]) Exchange(ctx context.Context, conn *Conn, request *Request, payload []byte) (Reply, *Buffer, error) {
	var reply Reply
	received, err := conn.call(ctx, op.Name, request, payload, &reply)
	return reply, received, err
}

// Handle has server answer the call with handler, which runs concurrently with others.
func (op Op[Request, Reply]) Handle(server *Server, handler func(context.Context, *Call, *Request) (Reply, error)) {
	handler = op.metered(server, handler)
	server.routes[op.Name] = route{op.Callers, func(ctx context.Context, call *Call, body []byte) (any, error) {
		var request Request
		if err := decode(body, &request); err != nil {
			return nil, Invalid.Errorf("malformed %s request: %v", op.Name, err)
		}
		reply, err := handler(ctx, call, &request)
		server.audit(call.Caller, op.Name, &request, err)
		return &reply, err
	}}
}

func (op Op[Request, Reply]) metered(server *Server, handler func(context.Context, *Call, *Request) (Reply, error)) func(context.Context, *Call, *Request) (Reply, error) {
	if server.Meter == nil {
		return handler
	}
	count := server.Meter(op.Name)
	if count == nil {
		return handler
	}
	// time.Now reads two clocks, and time.Since only one.
	origin := time.Now()
	return func(ctx context.Context, call *Call, request *Request) (Reply, error) {
		began := time.Since(origin)
		reply, err := handler(ctx, call, request)
		count(time.Since(origin)-began, err)
		return reply, err
	}
}

// Ping is answered by every node.
var Ping = Op[Empty, PingReply]{"ping", Anyone | Gateways}

// PingReply gives the node's clock.
type PingReply struct {
	Time Time `msgpack:"time"`
}

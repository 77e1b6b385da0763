// Package rpc is the transport: it carries the calls that package wire defines, and pipelines of block
// bytes, over authenticated connections, and bounds what each caller may cost a server.
package rpc

import (
	"context"
	"time"

	"dfsctl/wire"
)

// Invoke makes the call on conn and waits for its reply or for ctx, whose deadline the server is told.
// An error of kind NoAnswer means that the server may have acted.
func Invoke[Request, Reply any](ctx context.Context, conn *Conn, op wire.Op[Request, Reply], request *Request) (Reply, error) {
	reply, payload, err := Exchange(ctx, conn, op, request, nil)
	payload.Release()
	return reply, err
}

// Exchange is Invoke with payloads. It copies the one given; the caller releases the one returned.
func Exchange[Request, Reply any](ctx context.Context, conn *Conn, op wire.Op[Request, Reply], request *Request, payload []byte) (Reply, *wire.Buffer, error) {
	return exchange(ctx, conn, op, request, wire.BufferOf(payload))
}

// Deliver is Invoke with a payload that it shares, so that the same bytes go to several servers without a copy for each.
func Deliver[Request any](ctx context.Context, conn *Conn, op wire.Op[Request, wire.Empty], request *Request, payload *wire.Buffer) error {
	_, received, err := exchange(ctx, conn, op, request, payload.Share())
	received.Release()
	return err
}

func exchange[Request, Reply any](ctx context.Context, conn *Conn, op wire.Op[Request, Reply], request *Request, payload *wire.Buffer) (Reply, *wire.Buffer, error) {
	var reply Reply
	// Release 0.1 would ignore a field that it does not know. A later server checks the cluster's level itself.
	if err := op.CheckLevel(conn.link.peerBuild.Level, request); err != nil {
		return reply, nil, err
	}
	received, err := conn.call(ctx, op.Name, request, payload, &reply)
	return reply, received, err
}

// Handle has server answer the call with handler, which runs concurrently with others.
func Handle[Request, Reply any](server *Server, op wire.Op[Request, Reply], handler func(context.Context, *Call, *Request) (Reply, error)) {
	handler = metered(server, op.Name, handler)
	decode := wire.UnmarshalChecked
	if op.Changes() { // to ignore a condition would be a wrong result
		decode = wire.UnmarshalCheckedStrict
	}
	serve := func(ctx context.Context, call *Call, body []byte) (any, error) {
		var request Request
		if err := decode(body, &request); err != nil {
			return nil, wire.Invalid.Errorf("malformed %s request: %v", op.Name, err)
		}
		reply, err := handler(ctx, call, &request)
		server.audit(call, op.Name, op.Audit, &request, err)
		return &reply, err
	}
	server.routes[op.Name] = &route{name: op.Name, callers: op.Callers, delegable: op.Delegable, audit: op.Audit, handle: serve}
}

func metered[Request, Reply any](server *Server, op string, handler func(context.Context, *Call, *Request) (Reply, error)) func(context.Context, *Call, *Request) (Reply, error) {
	if server.Meter == nil {
		return handler
	}
	count := server.Meter(op)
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

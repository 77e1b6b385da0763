package hadoop

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"os"
	"runtime"
	"sync"
	"time"

	"dfsctl/node/gateway"
	"dfsctl/node/gateway/hadoop/protobuf"
	"dfsctl/wire"
)

// session is a connection on which a caller has proved a token.
type session struct {
	*conn
	caller *gateway.Caller
	// ctx ends with the connection.
	ctx context.Context
	out outbox
}

// serveCalls works on many calls at once, because all the threads of a Hadoop client share one connection.
func (c *conn) serveCalls() {
	caller := c.authenticate()
	if caller == nil {
		return
	}
	defer c.gateway.Release(caller)
	c.proved()
	ctx, cancel := context.WithCancel(c.ctx)
	s := &session{conn: c, caller: caller, ctx: ctx, out: outbox{conn: c}}
	var calls sync.WaitGroup
	defer calls.Wait()
	defer cancel()
	for slots, budget := make(chan struct{}, maxCallsInFlight), c.budgetOf(caller.User); s.awaitCall(); {
		cost := costOfNext(c.in)
		if budget.Acquire(ctx, cost) != nil {
			return
		}
		header, rest, ok := s.readCall()
		if !ok {
			budget.Release(cost)
			return
		} else if header.CallID < 0 { // a ping, or the connection's context, whose user counts for nothing
			budget.Release(cost)
			continue
		}
		slots <- struct{}{}
		calls.Add(1)
		c.workers.Go(func() {
			defer calls.Done()
			s.answer(&header, rest, len(slots) > 1)
			budget.Release(cost)
			<-slots
		})
	}
}

// costOfNext is how much of its user's budget the next call takes. It leaves errors to readFrame.
func costOfNext(in *bufio.Reader) int64 {
	prefix, err := in.Peek(4)
	if err != nil {
		return leastCallCost
	}
	return min(max(int64(binary.BigEndian.Uint32(prefix)), leastCallCost), maxCallBytes)
}

// readCall reports false if the connection must end, and has then told the caller why.
func (s *session) readCall() (header requestHeader, rest []byte, ok bool) {
	header, rest, err := readFrame(s.in, maxCallBytes)
	switch {
	case wire.KindOf(err) == wire.Invalid:
		s.out.send(errorReply(nil, &requestHeader{CallID: noCallID}, fatal, badHeader, err))
	case err == nil && header.CallID >= 0 && s.caller.Err() != nil:
		s.out.send(errorReply(nil, &header, fatal, unauthorized, asRefusal(s.caller.Err())))
	default:
		ok = err == nil
	}
	return header, rest, ok
}

// awaitCall keeps an idle connection for as long as its token holds, because some clients never connect again.
func (s *session) awaitCall() bool {
	for s.in.Buffered() == 0 {
		_ = s.SetReadDeadline(time.Now().Add(time.Minute)) // if it fails, so does the read
		if _, err := s.in.Peek(1); err != nil && (!errors.Is(err, os.ErrDeadlineExceeded) || s.caller.Err() != nil) {
			return false
		}
	}
	s.allow(stallTimeout)
	return true
}

// replies are buffers to build them in.
var replies = sync.Pool{New: func() any { return new([]byte) }}

func (s *session) answer(header *requestHeader, request []byte, crowded bool) {
	began, buffer := time.Now(), replies.Get().(*[]byte)
	defer replies.Put(buffer)
	var named methodHeader
	request, err := protobuf.Cut(request, &named)
	serve, known := methods[named.Method]
	reply, detail := (*buffer)[:0], inApplication
	switch {
	case err != nil:
		named.Method, err = unknownOp, malformed(err)
	case !known || named.Protocol != clientProtocol:
		named.Method, err, detail = unknownOp, unknownMethod(named), noSuchMethod
	default:
		reply, err = serve(s, header, request, beginReply(reply, header, replyHeader{}))
	}
	if err != nil {
		reply = errorReply(reply[:0], header, failed, detail, err)
	}
	*buffer = endReply(reply)
	s.served(named.Method, began, err)
	if crowded {
		s.out.sendWithOthers(reply)
	} else {
		s.out.send(reply)
	}
}

// method serves one kind of call, and appends its reply to b.
type method func(s *session, header *requestHeader, request, b []byte) ([]byte, error)

func handle[Request, Reply any](serve func(*session, *Request) (Reply, error)) method {
	return func(s *session, _ *requestHeader, message, b []byte) ([]byte, error) {
		var request Request
		if _, err := protobuf.Cut(message, &request); err != nil {
			return b, malformed(err)
		}
		reply, err := serve(s, &request)
		if err != nil {
			return b, err
		}
		return protobuf.AppendDelimited(b, &reply), nil
	}
}

// perform is handle for a call whose reply is empty.
func perform[Request any](serve func(*session, *Request) error) method {
	return handle(func(s *session, request *Request) (empty, error) { return empty{}, serve(s, request) })
}

// outbox lets replies that are ready together share a system call.
type outbox struct {
	conn *conn
	// writing is held during a write, so that a caller who reads nothing gets no more work done.
	writing sync.Mutex
	spare   []byte

	mu     sync.Mutex
	queued []byte
}

func (o *outbox) send(reply []byte) {
	o.queue(reply)
	o.flush()
}

// sendWithOthers first lets the other calls that can run add their replies.
func (o *outbox) sendWithOthers(reply []byte) {
	if o.queue(reply) {
		runtime.Gosched()
		o.flush()
	}
}

// queue reports whether the caller must flush: its reply is the first to wait, or too much is waiting.
func (o *outbox) queue(reply []byte) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.queued = append(o.queued, reply...)
	return len(o.queued) == len(reply) || len(o.queued) > gateway.WriteBatch
}

func (o *outbox) flush() {
	o.writing.Lock()
	defer o.writing.Unlock()
	o.mu.Lock()
	batch := o.queued
	o.queued = o.spare[:0]
	o.mu.Unlock()
	if len(batch) > 0 {
		if _, err := o.conn.Write(batch); err != nil {
			_ = o.conn.Close() // which ends serveCalls
		}
	}
	if o.spare = batch; cap(batch) > maxCallBytes {
		o.spare = nil
	}
}

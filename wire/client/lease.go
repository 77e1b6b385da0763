package client

import (
	"context"
	"sync"
	"sync/atomic"

	"dfsctl/wire"
	"dfsctl/wire/wait"
)

// openMode is how a file came to be open.
type openMode int

const (
	uploading openMode = iota
	streaming
	appending
)

// lease is the hold on a file that a Writer shares with the goroutines that write its blocks.
type lease struct {
	session *session
	file    wire.OpenFile
	hint    placementHint
	mode    openMode
	// piece, if set, takes the blocks in place of the NameNode.
	piece *storedPiece
	// ctx ends when the file is closed or the writing has failed.
	ctx    context.Context
	cancel context.CancelFunc
	// released is closed after that, once the lease is given up or the file is known to be closed.
	released chan struct{}
	// digests go with the commit that closes the file.
	digests atomic.Pointer[wire.Digests]

	mu        sync.Mutex
	failure   error
	published bool // some bytes are committed
	unsure    bool // some commit is in doubt
	closed    bool
}

// takeLease makes the call that opens a file.
func takeLease[Request any, P changeRequest[Request]](ctx context.Context, c *Client, op wire.Op[Request, wire.OpenFile], request P, mode openMode) (*lease, error) {
	if ctx.Err() != nil {
		return nil, interrupted(ctx)
	}
	// Only the answer names the file that a cancelled caller must give up, so wait a moment for it.
	lingering, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() {
		wait.Sleep(lingering, closeTimeout)
		cancel(context.Cause(ctx))
	})()
	l := &lease{mode: mode, released: make(chan struct{})}
	err := c.inSession(ctx, func(s *session) (err error) {
		l.session = s
		l.file, err = change(lingering, s, op, request, mode == streaming)
		switch kind := wire.KindOf(err); {
		case err == nil:
			s.hold()
		case kind == wire.NoAnswer, kind == wire.Unavailable, kind == wire.SafeMode:
			s.retire() // the file may be open, and without its ID only the session's end frees it
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	l.ctx, l.cancel = context.WithCancel(ctx)
	detach := context.AfterFunc(c.open, func() { l.fail(errClosed) })
	context.AfterFunc(l.ctx, func() {
		defer close(l.released)
		detach()
		defer l.session.release()
		if !l.isClosed() {
			l.session.abandon(l.file.ID)
		}
	})
	return l, nil
}

// abandon gives the lease up, unless the file is closed.
func (l *lease) abandon() {
	l.cancel()
	<-l.released
}

// abandon gives up a file. It waits only a moment, but keeps trying for as long as the session
// lives, because nothing else would free the file.
func (s *session) abandon(file wire.FileID) {
	c := s.client
	waiting, done := context.WithTimeout(c.open, closeTimeout)
	defer done()
	started := c.spawn(&c.background, func() {
		defer done()
		for ; c.open.Err() == nil; wait.Sleep(c.open, longestPause) {
			_, err := change(c.open, s, wire.Abandon, &wire.AbandonRequest{File: file}, invisible)
			if kind := wire.KindOf(err); kind != wire.Unavailable && kind != wire.SafeMode {
				return
			}
		}
	})
	if started {
		<-waiting.Done()
	}
}

// commit publishes block, which may be nil, and then seals it or closes the file if that is to follow.
func (l *lease) commit(block *wire.StoredBlock, then afterSend) error {
	closing := then == thenClose
	request := &wire.CommitRequest{File: l.file.ID, Block: block, Close: closing, Seal: then == thenSeal}
	if closing {
		request.Digests = l.digests.Load()
	}
	_, err := change(l.ctx, l.session, wire.Commit, request, effect(closing || l.mode != uploading))
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unsure = l.unsure || wire.KindOf(err) == wire.NoAnswer
	if err == nil {
		l.published, l.closed = true, closing
	}
	return err
}

func (l *lease) isClosed() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.closed
}

// fail ends the writing. The first reason counts.
func (l *lease) fail(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failure == nil {
		l.failure = err
	}
	l.cancel()
}

// finalError is the failure as the user should see it, once no commit is under way.
func (l *lease) finalError() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.failure
	if wire.KindOf(err) == wire.SessionExpired {
		err = wire.LeaseLost.Errorf("the file was closed because this client was silent for too long")
	}
	switch {
	case l.mode == appending && l.published:
		return restate(wire.NoAnswer, err, "; some of the bytes were appended")
	case l.unsure && wire.KindOf(err) != wire.NoAnswer:
		return inDoubt(err)
	}
	return err
}

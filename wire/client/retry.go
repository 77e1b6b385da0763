package client

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"dfsctl/wire"
)

const (
	firstPause   = 10 * time.Millisecond
	longestPause = 200 * time.Millisecond
	// longestCall bounds a call that takes as long as its job is large.
	longestCall = time.Hour
)

// effort paces the attempts at one step, and remembers why they failed.
type effort struct {
	client   *Client
	deadline time.Time
	// patience is how long the next attempt may take.
	patience time.Duration
	pause    time.Duration
	setbacks []setback // the latest from each source, oldest first
}

type setback struct {
	node wire.Node // a NameNode has only an address
	err  error
}

func (c *Client) newEffort() effort {
	return effort{client: c, deadline: time.Now().Add(c.config.Timeout), patience: c.patience, pause: firstPause}
}

// attempt returns the context for one attempt, which may outlast the deadline by a moment.
func (e *effort) attempt(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, min(e.patience, max(time.Until(e.deadline), longestPause)))
}

func (e *effort) note(node wire.Node, err error) {
	e.setbacks = slices.DeleteFunc(e.setbacks, func(s setback) bool { return s.node == node })
	e.setbacks = append(e.setbacks, setback{node, err})
}

func (e *effort) expired() bool { return !time.Now().Before(e.deadline) }

// check returns an error if there may be no further attempt. It says that what could not be done.
func (e *effort) check(ctx context.Context, what string) error {
	switch {
	case e.client.open.Err() != nil:
		return errClosed
	case ctx.Err() != nil:
		return interrupted(ctx)
	case !e.expired():
		return nil
	}
	return wire.Unavailable.Errorf("%s within %v: %s", what, e.client.config.Timeout, e.reasons())
}

// wait pauses before another round of attempts, and then is check.
func (e *effort) wait(ctx context.Context, what string) error {
	sleep(ctx, min(e.pause/2+rand.N(e.pause/2), time.Until(e.deadline)))
	e.pause = min(2*e.pause, longestPause)
	return e.check(ctx, what)
}

// allowMoreTime follows an attempt that timed out, because a slow node may be the only one.
func (e *effort) allowMoreTime() { e.patience = min(2*e.patience, e.client.config.Timeout) }

func (e *effort) reasons() string {
	texts := make([]string, len(e.setbacks))
	for i, s := range e.setbacks {
		texts[i] = s.err.Error()
		if !strings.Contains(texts[i], s.node.Address) {
			texts[i] = fmt.Sprintf("%s: %v", strings.TrimPrefix(string(s.node.Name)+" at "+s.node.Address, " at "), s.err)
		}
	}
	return strings.Join(texts, "; ")
}

// callPatiently makes a call that may take long, for as long as the server answers pings within patience.
func callPatiently[Request, Reply any](ctx context.Context, conn *wire.Conn, patience time.Duration,
	op wire.Op[Request, Reply], request *Request,
) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, longestCall)
	defer cancel()
	var silence error
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		defer cancel()
		for sleep(ctx, patience/4); ctx.Err() == nil; sleep(ctx, patience/4) {
			if err := ping(ctx, conn, patience); err != nil && ctx.Err() == nil {
				silence = wire.NoAnswer.Errorf("%v", err)
				return
			}
		}
	}()
	reply, err := op.Call(ctx, conn, request)
	cancel()
	<-watched
	if err != nil && silence != nil {
		err = silence
	}
	return reply, err
}

func ping(ctx context.Context, conn *wire.Conn, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := wire.Ping.Call(ctx, conn, &wire.Empty{})
	return err
}

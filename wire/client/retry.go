package client

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
	"dfsctl/wire/wait"
)

const (
	firstPause   = 10 * time.Millisecond
	longestPause = 200 * time.Millisecond
	// longestCall bounds a call that takes as long as its job is large.
	longestCall = time.Hour
)

// retrier paces the attempts at one step, and remembers why they failed.
type retrier struct {
	client   *Client
	deadline time.Time
	// attemptTimeout is how long the next attempt may take.
	attemptTimeout time.Duration
	pause          time.Duration
	failures       []nodeFailure // the latest from each source, oldest first
}

type nodeFailure struct {
	node wire.Node // a NameNode has only an address
	err  error
}

func (c *Client) newRetrier() retrier {
	return retrier{client: c, deadline: time.Now().Add(c.config.Timeout), attemptTimeout: c.attemptTimeout, pause: firstPause}
}

// attempt returns the context for one attempt, which may outlast the deadline by a moment.
func (retry *retrier) attempt(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, min(retry.attemptTimeout, max(time.Until(retry.deadline), longestPause)))
}

func (retry *retrier) note(node wire.Node, err error) {
	retry.failures = slices.DeleteFunc(retry.failures, func(s nodeFailure) bool { return s.node == node })
	retry.failures = append(retry.failures, nodeFailure{node, err})
}

func (retry *retrier) expired() bool { return !time.Now().Before(retry.deadline) }

// check returns an error if there may be no further attempt. It says that what could not be done.
func (retry *retrier) check(ctx context.Context, what string) error {
	switch {
	case retry.client.open.Err() != nil:
		return errClosed
	case ctx.Err() != nil:
		return interrupted(ctx)
	case !retry.expired():
		return nil
	}
	return wire.Unavailable.Errorf("%s within %v: %s", what, retry.client.config.Timeout, retry.reasons())
}

// wait pauses before another round of attempts, and then is check.
func (retry *retrier) wait(ctx context.Context, what string) error {
	wait.Sleep(ctx, min(retry.pause/2+rand.N(retry.pause/2), time.Until(retry.deadline)))
	retry.pause = min(2*retry.pause, longestPause)
	return retry.check(ctx, what)
}

// allowMoreTime follows an attempt that timed out, because a slow node may be the only one.
func (retry *retrier) allowMoreTime() {
	retry.attemptTimeout = min(2*retry.attemptTimeout, retry.client.config.Timeout)
}

func (retry *retrier) reasons() string {
	texts := make([]string, len(retry.failures))
	for i, s := range retry.failures {
		texts[i] = s.err.Error()
		if !strings.Contains(texts[i], s.node.Address) {
			texts[i] = fmt.Sprintf("%s: %v", strings.TrimPrefix(string(s.node.Name)+" at "+s.node.Address, " at "), s.err)
		}
	}
	return strings.Join(texts, "; ")
}

// callPatiently makes a call that may take long, for as long as the server answers pings within timeout.
func callPatiently[Request, Reply any](ctx context.Context, conn *rpc.Conn, timeout time.Duration,
	op wire.Op[Request, Reply], request *Request,
) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, longestCall)
	defer cancel()
	var silence error
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		defer cancel()
		for wait.Sleep(ctx, timeout/4) {
			if err := ping(ctx, conn, timeout); err != nil && ctx.Err() == nil {
				silence = wire.NoAnswer.Errorf("%v", err)
				return
			}
		}
	}()
	reply, err := rpc.Invoke(ctx, conn, op, request)
	cancel()
	<-watched
	if err != nil && silence != nil {
		err = silence
	}
	return reply, err
}

func ping(ctx context.Context, conn *rpc.Conn, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	_, err := rpc.Invoke(ctx, conn, wire.Ping, &wire.Empty{})
	return err
}

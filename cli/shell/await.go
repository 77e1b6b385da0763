package shell

import (
	"context"
	"fmt"
	"time"

	"dfsctl/tui/text"
	"dfsctl/wire/wait"
)

// Await calls check until nothing is pending, or it fails. A change in the text of what is pending
// is progress, which a terminal is shown. After --timeout without any, Await gives up with exit code 3.
func (e *Env) Await(ctx context.Context, interval time.Duration, check func() (pending, err error)) error {
	const quietFor = 2 * time.Second
	shown, told := "", time.Now()
	return e.AwaitQuietly(ctx, interval, func() (pending, err error) {
		if pending, err = check(); pending != nil && e.StderrIsTerminal && pending.Error() != shown && time.Since(told) >= quietFor {
			e.Warnf("waiting: %v", pending)
			shown, told = pending.Error(), time.Now()
		}
		return pending, err
	})
}

// AwaitQuietly is Await for a caller that shows the progress itself.
func (e *Env) AwaitQuietly(ctx context.Context, interval time.Duration, check func() (pending, err error)) error {
	var waitingFor string
	for progressed := time.Now(); ; {
		pending, err := check()
		switch {
		case pending == nil || err != nil:
			return err
		case pending.Error() != waitingFor:
			waitingFor, progressed = pending.Error(), time.Now()
		case time.Since(progressed) >= e.Timeout:
			return WithCode(ExitUnavailable, fmt.Errorf("gave up after %s without progress: %w", text.FormatDuration(e.Timeout), pending))
		}
		if !wait.Sleep(ctx, interval) {
			return ctx.Err()
		}
	}
}

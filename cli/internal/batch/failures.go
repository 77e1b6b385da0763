package batch

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// OK reports err, if there is one, as a failure at path. A failure that every other path would
// meet too stops the job, so that an outage costs one timeout.
func (j *Job) OK(path string, err error) bool {
	j.Fail(path, err)
	if isOutage(err) {
		j.stop()
	}
	return err == nil
}

// ReadOK is OK for reading content. One file's replicas may be out of reach while the rest are fine.
func (j *Job) ReadOK(path string, err error) bool {
	if wire.KindOf(err) == wire.Unavailable && !j.Stopped() && j.servesData() {
		j.Fail(path, err)
		return false
	}
	return j.OK(path, err)
}

// ArgumentOK is OK for an error about an argument, which a refused URL names already.
func (j *Job) ArgumentOK(text string, err error) bool {
	if err != nil && strings.HasPrefix(err.Error(), "`"+text+"'") {
		text = ""
	}
	return j.OK(text, err)
}

// Fail reports err, if there is one, as a failure at path, and never stops the job.
func (j *Job) Fail(path string, err error) {
	if err == nil || j.Stopped() && shell.CodeOf(err) != shell.ExitUncertain {
		return
	}
	if named, ok := errors.AsType[*wire.Error](err); ok && named.Kind == wire.Invalid && strings.HasSuffix(named.Path, "...") {
		path = "" // the error has it abridged
	}
	j.failures.Add(1)
	j.Report(path, err)
}

// Failures returns how many failures have been reported.
func (j *Job) Failures() int64 { return j.failures.Load() }

// Succeeded reports whether the job has neither failed at any path nor been stopped.
func (j *Job) Succeeded() bool { return j.Failures() == 0 && !j.Stopped() }

func isOutage(err error) bool {
	switch wire.KindOf(err) {
	case wire.Unavailable, wire.SafeMode, wire.NotActive, wire.NoAnswer, wire.Unauthenticated, wire.Incompatible:
		return true
	}
	return false
}

// ProbeTimeout bounds a question that is asked after a failure, which may have taken a whole timeout.
const ProbeTimeout = time.Second

// servesData reports whether any DataNode answers. The NameNode may not have missed them yet.
func (j *Job) servesData() bool {
	ctx, cancel := context.WithTimeout(j.Ctx, ProbeTimeout)
	defer cancel()
	var pings sync.WaitGroup
	var answered atomic.Bool
	for node, err := range j.DFS.Nodes(ctx) {
		if err != nil {
			break
		}
		pings.Go(func() {
			if _, err := client.CallNode(ctx, j.DFS, node.Endpoint(), wire.Ping, &wire.Empty{}); err == nil {
				answered.Store(true)
				cancel()
			}
		})
	}
	pings.Wait()
	return answered.Load()
}

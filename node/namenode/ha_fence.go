package namenode

import (
	"context"
	"os"
	"time"

	"dfsctl/wire"
)

const fenceTimeout = 30 * time.Second

// fencer deals with the active from which this node has taken over.
type fencer struct {
	name    wire.NodeName
	command string
	journal *editLog
	events  *eventLog
}

// run records a failover, and runs the fence command against an old active that does not answer.
// Raft has fenced it already, so nothing waits for this.
func (f *fencer) run(ctx context.Context) {
	old, failed := f.journal.Predecessor()
	if !failed {
		return
	}
	f.events.record(wire.SeverityWarn, wire.CodeFailover, "", "%s took over from %s, which had stopped answering", f.name, old.Name)
	if f.command == "" {
		return
	}
	if _, err := f.journal.Ask(ctx, old.ID); err == nil || ctx.Err() != nil {
		return
	}
	if output, err := runFence(ctx, f.command, old); err != nil {
		f.events.record(wire.SeverityWarn, wire.CodeFenceFailed, "", "the fence command failed for %s (%v): %q", old.Name, err, output)
	} else {
		f.events.record(wire.SeverityOK, wire.CodeFenced, "", "the fence command succeeded for %s", old.Name)
	}
}

// runFence passes the target in the environment, so that its name never becomes part of the command.
func runFence(ctx context.Context, command string, target wire.Member) (output []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, fenceTimeout)
	defer cancel()
	cmd := scriptCommand(ctx, "/bin/sh", "-c", command)
	cmd.Env = append(os.Environ(), "DFSCTL_FENCE_NAME="+string(target.Name), "DFSCTL_FENCE_ADDRESS="+target.Address)
	cmd.WaitDelay = time.Second
	var first headWriter
	cmd.Stdout, cmd.Stderr = &first, &first
	err = cmd.Run()
	return first, err
}

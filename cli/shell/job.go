package shell

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/wire/client"
)

// Job is one run of a command.
type Job struct {
	*Env
	// Ctx ends when the command is interrupted, or its output cannot be written.
	Ctx context.Context
	// DFS is the client of the configured cluster. It is nil until Connect has succeeded.
	DFS *client.Client
}

// Run is the body of a command.
type Run func(j *Job, args []string) error

// Define makes run the body of cmd, and returns cmd. A command takes no arguments unless cmd.Args allows them.
func (e *Env) Define(run Run, cmd *cobra.Command) *cobra.Command {
	if cmd.Args == nil {
		cmd.Args = cobra.NoArgs
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		e.flags = cmd.Flags()
		return run(e.Job(cmd.Context()), args)
	}
	return cmd
}

// Connected returns a body that connects to the configured cluster, and then calls run.
func Connected(run Run) Run {
	return func(j *Job, args []string) error {
		if err := j.Connect(); err != nil {
			return err
		}
		return run(j, args)
	}
}

// Job returns a job that runs in e until ctx ends.
func (e *Env) Job(ctx context.Context) *Job { return &Job{Env: e, Ctx: ctx} }

// Connect sets DFS. It fails on bad settings or credentials; no node is dialled before the first call.
func (j *Job) Connect() (err error) {
	j.DFS, err = j.Client()
	return err
}

// Given reports whether the flag of that name is on the command line.
func (e *Env) Given(flag string) bool { return e.flags != nil && e.flags.Changed(flag) }

// DefaultTimeout sets Timeout unless --timeout was given. It must come before Connect.
func (e *Env) DefaultTimeout(timeout time.Duration) {
	if !e.Given("timeout") {
		e.Timeout = timeout
	}
}

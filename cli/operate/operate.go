// Package operate has the commands with which an operator steps in, or follows what happens.
package operate

import (
	"context"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/wire/client"
)

// job is one run of a command, with its cluster.
type job struct {
	*shell.Env
	ctx context.Context
	dfs *client.Client
}

// define completes cmd, which calls run with a job and its arguments.
func define(env *shell.Env, run func(j job, args []string) error, cmd *cobra.Command) *cobra.Command {
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cluster, err := env.Client()
		if err != nil {
			return err
		}
		return run(job{env, cmd.Context(), cluster}, args)
	}
	if cmd.Args == nil {
		cmd.Args = cobra.NoArgs
	}
	return cmd
}

package files

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

// completePath offers the cluster's paths to a shell.
func completePath(env *shell.Env) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), probeTimeout)
		defer cancel()
		env.Quiet = true // a prompt is no place for a warning
		j, err := newJob(ctx, env)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		paths := j.pathsStartingWith(typed)
		if len(paths) == 1 && strings.HasSuffix(paths[0], "/") {
			return paths, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
		}
		return paths, cobra.ShellCompDirectiveNoFileComp
	}
}

// completeBoth is for commands whose first argument is on one side, and whose last on the other.
func completeBoth(first, rest cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return first(cmd, args, typed)
		}
		return rest(cmd, args, typed)
	}
}

var completeLocal = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)

func (j *job) pathsStartingWith(typed string) (paths []string) {
	dir := typed[:strings.LastIndex(typed, "/")+1]
	a, err := j.parse(cmp.Or(dir, "."))
	if err != nil {
		return nil
	}
	for status, err := range j.dfs.List(j.ctx, a.path) {
		if err != nil || len(paths) == wire.MaxPage {
			break
		}
		candidate := dir + status.Name
		if status.Dir {
			candidate += "/"
		}
		if strings.HasPrefix(candidate, typed) && text.Escape(candidate) == candidate {
			paths = append(paths, candidate)
		}
	}
	return paths
}

package batch

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

// CompletePath offers the cluster's paths to a shell.
func CompletePath(env *shell.Env) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) (paths []string, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), ProbeTimeout)
		defer cancel()
		env.Quiet = true // a prompt is no place for a warning, or for an error
		_ = Run(env.Job(ctx), func(j *Job) error {
			paths = j.pathsStartingWith(typed)
			return nil
		})
		if len(paths) == 1 && strings.HasSuffix(paths[0], "/") {
			return paths, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
		}
		return paths, cobra.ShellCompDirectiveNoFileComp
	}
}

// CompleteLocal leaves the completion of a local path to the shell.
var CompleteLocal = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)

func (j *Job) pathsStartingWith(typed string) (paths []string) {
	dir := typed[:strings.LastIndex(typed, "/")+1]
	a, err := j.Parse(cmp.Or(dir, "."))
	if err != nil {
		return nil
	}
	for status, err := range j.DFS.List(j.Ctx, a.Path) {
		if err != nil || len(paths) >= wire.MaxPage {
			break
		}
		candidate := dir + status.Name
		if status.Dir {
			candidate += "/"
		}
		if !strings.HasPrefix(candidate, typed) || text.Escape(candidate) != candidate {
			continue
		}
		if paths = append(paths, candidate); status.IsLink() { // either the link or its directory may be meant
			if end, err := j.DFS.Stat(j.Ctx, wire.JoinPath(a.Path, status.Name)); err == nil && end.Dir {
				paths = append(paths, candidate+"/")
			}
		}
	}
	return paths
}

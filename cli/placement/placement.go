// Package placement has `dfsctl placement`.
package placement

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

type placementJSON struct {
	Path string `json:"path"`
	wire.PlacementReply
}

// rule is what `placement set` is told.
type rule struct {
	policy   wire.Placement
	together bool
}

// Command returns `dfsctl placement`.
func Command(env *shell.Env) *cobra.Command {
	var wanted rule
	set := env.Define(wanted.set, &cobra.Command{
		Use:   "set DIR... [--policy POLICY] [--together]",
		Short: "Give a directory a rule for where its replicas go",
		Long: `Give a directory a rule, in place of any that it has. The rule applies to all
files below the directory, old and new, except those under a subdirectory that
has its own rule. Each policy puts the first replica on the writer's node.

  default  the next two in one other rack
  classic  the second in the same rack, the third in another
  spread   in as many racks as possible`,
		Example: "  dfsctl placement set /archive --policy spread\n  dfsctl placement set /tables/orders --together",
		Args:    cobra.MinimumNArgs(1),
	})
	set.Flags().Func("policy", "`POLICY` is default, classic or spread (default: the cluster's)", func(text string) error {
		wanted.policy = wire.Placement(strings.ToLower(text))
		return wanted.policy.Check()
	})
	set.Flags().BoolVar(&wanted.together, "together", false, "keep the files on the same DataNodes, so that they can be read locally")
	cmd := &cobra.Command{Use: "placement", Short: "Choose where a directory's replicas go"}
	cmd.AddCommand(set, env.Define(getRule, &cobra.Command{
		Use:   "get PATH...",
		Short: "Show the rule in force, and the directory that has it",
		Args:  cobra.MinimumNArgs(1),
	}), env.Define(clearRule, &cobra.Command{
		Use:   "clear DIR...",
		Short: "Remove a directory's own rule",
		Args:  cobra.MinimumNArgs(1),
	}))
	return cmd
}

func (r *rule) set(j *shell.Job, args []string) error {
	if *r == (rule{}) {
		return shell.Usagef("give --policy, --together or both; `dfsctl placement clear` removes a rule")
	}
	return place(j, args, r)
}

func getRule(j *shell.Job, args []string) error   { return place(j, args, nil) }
func clearRule(j *shell.Job, args []string) error { return place(j, args, &rule{}) }

// place sets a rule on each path, if there is one to set, and shows what is then in force.
func place(j *shell.Job, args []string, set *rule) error {
	if err := j.Connect(); err != nil {
		return err
	}
	rows := [][]string{{"PATH", "POLICY", "TOGETHER", "FROM"}}
	for _, arg := range args {
		var now wire.PlacementReply
		path, err := j.Path(arg)
		if err == nil && set != nil {
			err = j.DFS.SetPlacement(j.Ctx, path, set.policy, set.together)
		}
		if err == nil {
			now, err = j.DFS.Placement(j.Ctx, path)
		}
		if j.Report("", err); err != nil {
			continue
		}
		if j.JSON {
			j.PrintJSON(placementJSON{path, now})
		}
		together := "no"
		if now.Together {
			together = cmp.Or(text.Names(now.Nodes), "yes")
		}
		rows = append(rows, []string{path, string(now.Policy), together, cmp.Or(now.From, "the cluster")})
	}
	if !j.JSON && len(rows) > 1 && (set == nil || !j.Quiet) {
		j.PrintTable(rows)
	}
	return nil
}

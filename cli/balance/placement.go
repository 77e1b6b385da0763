package balance

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/wire"
)

type placementJSON struct {
	Path     string          `json:"path"`
	From     string          `json:"from,omitempty"`
	Policy   wire.Placement  `json:"policy"`
	Together bool            `json:"together"`
	Nodes    []wire.NodeName `json:"nodes,omitempty"`
}

// rule is what `placement set` is told.
type rule struct {
	policy   wire.Placement
	together bool
}

// PlacementCommand returns `dfsctl placement`.
func PlacementCommand(env *shell.Env) *cobra.Command {
	var wanted rule
	set := &cobra.Command{
		Use:   "set DIR... [--policy POLICY] [--together]",
		Short: "Give a directory a rule for where its replicas go",
		Long: `Give a directory a rule, in place of any that it has. The rule holds for all files below it, old and
new, but for those under a deeper rule. Each policy puts the first replica on the writer's node.

  default  the next two in one other rack
  classic  the second in the same rack, the third in another
  spread   in as many racks as possible`,
		Example: "  dfsctl placement set /archive --policy spread\n  dfsctl placement set /tables/orders --together",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if wanted == (rule{}) {
				return shell.Usagef("give --policy, --together or both; `dfsctl placement clear` removes a rule")
			}
			return place(cmd.Context(), env, args, &wanted)
		},
	}
	set.Flags().Func("policy", "`POLICY` is default, classic or spread (default: the cluster's)", func(text string) error {
		wanted.policy = wire.Placement(strings.ToLower(text))
		return wanted.policy.Check()
	})
	set.Flags().BoolVar(&wanted.together, "together", false, "keep the files on the same DataNodes, so that they can be read locally")
	cmd := &cobra.Command{Use: "placement", Short: "Choose where a directory's replicas go"}
	cmd.AddCommand(set, &cobra.Command{
		Use:   "get PATH...",
		Short: "Show the rule in force, and the directory that has it",
		Args:  cobra.MinimumNArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return place(cmd.Context(), env, args, nil) },
	}, &cobra.Command{
		Use:   "clear DIR...",
		Short: "Remove a directory's own rule",
		Args:  cobra.MinimumNArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return place(cmd.Context(), env, args, &rule{}) },
	})
	return cmd
}

// place sets a rule on each path, if there is one to set, and shows what is then in force.
func place(ctx context.Context, env *shell.Env, args []string, set *rule) error {
	dfs, err := env.Client()
	if err != nil {
		return err
	}
	rows := [][]string{{"PATH", "POLICY", "TOGETHER", "FROM"}}
	for _, arg := range args {
		var now wire.PlacementReply
		path, err := env.Path(arg)
		if err == nil && set != nil {
			err = dfs.SetPlacement(ctx, path, set.policy, set.together)
		}
		if err == nil {
			now, err = dfs.Placement(ctx, path)
		}
		if env.Report("", err); err != nil {
			continue
		}
		if env.JSON {
			env.PrintJSON(placementJSON{path, now.From, now.Policy, now.Together, now.Nodes})
		}
		together := "no"
		if now.Together {
			together = cmp.Or(shell.Names(now.Nodes), "yes")
		}
		rows = append(rows, []string{path, string(now.Policy), together, cmp.Or(now.From, "the cluster")})
	}
	if !env.JSON && len(rows) > 1 && (set == nil || !env.Quiet) {
		env.PrintTable(rows)
	}
	return nil
}

// Package ha has the commands that watch and steer the group of NameNodes, JournalNodes and checkpoint nodes.
package ha

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// Command returns `dfsctl ha`.
func Command(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ha",
		Short: "Watch the NameNodes, move the lead, and add or remove members",
		Long: `NameNodes and JournalNodes vote, and the cluster serves while more than half of the voters answer.
Failover is automatic. A checkpoint node is a member too, but has no vote.`,
	}
	cmd.AddCommand(statusCommand(env), failoverCommand(env), addCommand(env), removeCommand(env), replaceCommand(env))
	return cmd
}

func failoverCommand(env *shell.Env) *cobra.Command {
	var request wire.FailoverRequest
	cmd := &cobra.Command{
		Use:   "failover [--to NAME] [--from NAME]",
		Short: "Make another NameNode the active one",
		Long: `Hand the lead to the NameNode named, or to the fittest standby, and return when it serves.
Clients pause for a moment, and lose nothing. A target that is unfit is refused, with the reason.`,
		Example: `  dfsctl ha failover --to nn2
  dfsctl ha failover --from nn1 --yes    # before stopping nn1; does nothing unless nn1 is active`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			for _, name := range []string{"to", "from"} {
				if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
					return shell.Usagef("--%s is empty; is a variable unset?", name)
				}
			}
			if request.To != "" && request.To == request.From {
				return shell.Usagef("--to and --from both name %s", request.To)
			}
			return failOver(cmd.Context(), env, request)
		},
	}
	cmd.Flags().StringVar((*string)(&request.To), "to", "", "the `NAME` of the NameNode that is to lead (default: the fittest)")
	cmd.Flags().StringVar((*string)(&request.From), "from", "", "the `NAME` of the NameNode that is not to lead (default: the active)")
	return cmd
}

func failOver(ctx context.Context, env *shell.Env, request wire.FailoverRequest) error {
	cluster, err := env.Client()
	if err != nil {
		return err
	}
	// The active takes any other name in --from for a member that does not lead, which would hide a typing error.
	if request.From != "" {
		if _, _, err := findMember(ctx, cluster, request.From); err != nil {
			return err
		}
	}
	target := "another NameNode"
	if request.To != "" {
		target = string(request.To)
	}
	if err := env.Confirm(ctx, "make "+target+" the active one, which pauses clients for a moment"); err != nil {
		return err
	}
	from, to, err := cluster.Failover(ctx, request)
	if err != nil {
		return err
	}
	if env.JSON {
		env.PrintJSON(map[string]wire.NodeName{"from": from, "active": to})
	}
	if from == to {
		env.Infof("%s is active already; nothing was changed.", to)
	} else {
		env.Infof("%s is active, and %s is a standby.", to, from)
	}
	return nil
}

func findMember(ctx context.Context, cluster *client.Client, name wire.NodeName) (client.Group, client.MemberReport, error) {
	group, err := cluster.Members(ctx)
	if err != nil {
		return nil, client.MemberReport{}, err
	}
	member, found := group.Named(name)
	if !found {
		var names []string
		for _, m := range group {
			names = append(names, string(m.Name))
		}
		err = fmt.Errorf("%q is not a member; the members are %s", name, strings.Join(names, ", "))
	}
	return group, member, err
}

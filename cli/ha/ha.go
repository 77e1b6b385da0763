// Package ha has the commands that watch and steer the group of NameNodes, JournalNodes and checkpoint nodes.
package ha

import (
	"github.com/spf13/cobra"

	"dfsctl/cli/internal/members"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// Command returns `dfsctl ha`.
func Command(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ha",
		Short: "Watch the NameNodes, fail over, and add or remove members",
		Long: `The members are the nodes that keep the metadata: NameNodes, JournalNodes and
checkpoint nodes. NameNodes and JournalNodes are also voters. The cluster serves
while it has a quorum, which is more than half of the voters. Failover is
automatic.`,
	}
	cmd.AddCommand(statusCommand(env), failoverCommand(env), addCommand(env), removeCommand(env), replaceCommand(env))
	return cmd
}

func failoverCommand(env *shell.Env) *cobra.Command {
	var request wire.FailoverRequest
	cmd := &cobra.Command{
		Use:   "failover [--to NAME] [--from NAME]",
		Short: "Make another NameNode the active one",
		Long: `Make another NameNode the active one, and return when it serves. Without --to,
the standby that is best able to take over is chosen. Clients pause for a
moment, and lose nothing. If the chosen NameNode cannot take over, the command
says why and changes nothing.`,
		Example: `  dfsctl ha failover --to nn2
  dfsctl ha failover --from nn1 --yes    # before stopping nn1; does nothing unless nn1 is active`,
	}
	cmd.Flags().StringVar((*string)(&request.To), "to", "", "the `NAME` of the NameNode to make active (default: the best standby)")
	cmd.Flags().StringVar((*string)(&request.From), "from", "", "the `NAME` of the NameNode that must stop being active (default: the active one)")
	return env.Define(func(j *shell.Job, _ []string) error { return failOver(j, request) }, cmd)
}

func failOver(j *shell.Job, request wire.FailoverRequest) error {
	if request.To != "" && request.To == request.From {
		return shell.Usagef("--to and --from both name %s", request.To)
	}
	if err := j.Connect(); err != nil {
		return err
	}
	from, to, err := members.Failover(j, request)
	if err != nil {
		return err
	}
	if j.JSON {
		j.PrintJSON(map[string]wire.NodeName{"from": from, "active": to})
	}
	if from == to {
		j.Infof("%s is active already; nothing was changed.", to)
	} else {
		j.Infof("%s is active, and %s is a standby.", to, from)
	}
	return nil
}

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
	}
	cmd.Flags().StringVar((*string)(&request.To), "to", "", "the `NAME` of the NameNode that is to lead (default: the fittest)")
	cmd.Flags().StringVar((*string)(&request.From), "from", "", "the `NAME` of the NameNode that is not to lead (default: the active)")
	return env.Define(func(j *shell.Job, _ []string) error { return failOver(j, request) }, cmd)
}

func failOver(j *shell.Job, request wire.FailoverRequest) error {
	switch {
	case j.Given("to") && request.To == "":
		return shell.Usagef("--to is empty; is a variable unset?")
	case j.Given("from") && request.From == "":
		return shell.Usagef("--from is empty; is a variable unset?")
	case request.To != "" && request.To == request.From:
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

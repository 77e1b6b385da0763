package ha

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/cert"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

const pollInterval = 50 * time.Millisecond

// onMember completes a command whose argument names a member.
func onMember(env *shell.Env, cmd *cobra.Command, run func(context.Context, *client.Client, wire.NodeName) error) *cobra.Command {
	cmd.Args = cobra.ExactArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if args[0] == "" {
			return shell.Usagef("the name is empty; is a variable unset?")
		}
		cluster, err := env.Client()
		if err != nil {
			return err
		}
		return run(cmd.Context(), cluster, wire.NodeName(args[0]))
	}
	return cmd
}

func waitFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("wait", false, "return when the node has joined and caught up, or after --timeout without progress")
}

func addCommand(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add NAME",
		Short: "Invite a new NameNode, JournalNode or checkpoint node",
		Long: `Invite a node, while the cluster goes on serving. It joins when it is started on a blank directory, in the
role that its certificate states, and gets a vote once it has caught up. Running this again changes nothing.

Keep the number of voters odd: two need both, and three survive the loss of one.`,
		Example: "  dfsctl ha add nn2\n  dfsctl ha add nn2 --wait --timeout 10m",
	}
	wait := waitFlag(cmd)
	return onMember(env, cmd, func(ctx context.Context, cluster *client.Client, name wire.NodeName) error {
		if err := cert.CheckName(string(name)); err != nil {
			return err
		}
		// The node may have joined since an earlier run.
		if _, err := client.Query(ctx, cluster, wire.AddMember, &wire.MemberRequest{Name: name}); err != nil && wire.KindOf(err) != wire.Exists {
			return err
		}
		return followUp(ctx, env, cluster, name, *wait, func() {
			env.Infof("Invited %s. Start it on a blank directory, and it joins. Do not run `format`.", name)
			env.Infof("If it has no credentials and settings yet, `dfsctl init` or `dfsctl cert issue` writes them.")
		})
	})
}

// followUp tells how far an invited node has come, and advises if it has yet to be started.
func followUp(ctx context.Context, env *shell.Env, cluster *client.Client, name wire.NodeName, wait bool, advise func()) error {
	group, member, err := findMember(ctx, cluster, name)
	switch {
	case err != nil:
		return err
	case !member.Joined():
		advise()
	case !member.Answers():
		env.Infof("%s is a member already, but does not answer. If it has lost its directory, run `dfsctl ha replace %[1]s`.", name)
	case !wait:
		env.Infof("%s is a member already.", name)
	}
	if wait {
		env.Stdout.Flush()
		err = env.Await(ctx, pollInterval, func() (pending, err error) {
			if group, member, err = findMember(ctx, cluster, name); wire.KindOf(err) == wire.Unavailable {
				return err, nil
			}
			return cmp.Or(Unsettled(member), Unfit(member)), err
		})
		if err != nil {
			return err
		}
		env.Infof("%s has joined and caught up. %s", name, text.GroupVerdict(group))
	}
	if env.JSON {
		env.PrintJSON(Describe(client.Group{member})[0])
	}
	return nil
}

// Unsettled says what a member still lacks, or is nil once it has caught up and has any vote that is due to it.
func Unsettled(m client.MemberReport) error {
	switch {
	case !m.Joined():
		return fmt.Errorf("%s has not joined", m.Name)
	case !m.Answers():
		return fmt.Errorf("%s does not answer", m.Name)
	case m.Leader == "":
		return fmt.Errorf("%s knows no leader", m.Name)
	case m.Lagging || !m.Voter && m.Role != wire.RoleCheckpointNode:
		return fmt.Errorf("%s is catching up, and is at transaction %d", m.Name, m.Applied)
	}
	return nil
}

// Unfit says why a standby could not take over, or is nil.
func Unfit(m client.MemberReport) error {
	if m.State != wire.MemberStandby || m.Unfit == "" {
		return nil
	}
	return fmt.Errorf("%s cannot take over yet: %s", m.Name, m.Unfit)
}

func removeCommand(env *shell.Env) *cobra.Command {
	return onMember(env, &cobra.Command{
		Use:   "remove NAME",
		Short: "Take a member out of the group, or withdraw an invitation",
		Long: `Take a member out of the group for good. The active hands over first. It is refused if the voters that are
left and answer would be no majority, or include no NameNode. The member's directory is of no use afterwards.`,
	}, func(ctx context.Context, cluster *client.Client, name wire.NodeName) error {
		group, member, err := findMember(ctx, cluster, name)
		if err != nil {
			return err
		}
		left := slices.DeleteFunc(group, func(m client.MemberReport) bool { return m.Name == name })
		_, voters := left.Votes()
		if err := env.Confirm(ctx, fmt.Sprintf("remove %s for good, and leave %s", name, text.Count(voters, "voter"))); err != nil {
			return err
		}
		// The member was there a moment ago, so NotFound is the answer to a call that was sent twice.
		if _, err := client.Query(ctx, cluster, wire.RemoveMember, &wire.MemberRequest{Name: name}); err != nil && wire.KindOf(err) != wire.NotFound {
			return err
		}
		env.Announce(map[string]wire.NodeName{"removed": name}, "Removed %s, which leaves %s.", name, text.Count(voters, "voter"))
		if member.Role == wire.RoleNameNode {
			env.Infof("Take %s out of namenodes in the files of settings.", member.Address)
		}
		if voters == 2 {
			env.Infof("Two voters need each other. Add a third, or remove one more.")
		}
		return nil
	})
}

func replaceCommand(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replace NAME",
		Short: "Let a member that has lost its directory or its host join anew",
		Long: `A member that has lost its directory has forgotten how it voted, so it may not return as it was. This removes
it and invites its name again. Start it on a blank directory, on the same host or another, and it copies the
metadata from the others. Its old directory is of no use afterwards.`,
		Example: "  dfsctl ha replace nn2 --yes",
	}
	wait := waitFlag(cmd)
	return onMember(env, cmd, func(ctx context.Context, cluster *client.Client, name wire.NodeName) error {
		_, member, err := findMember(ctx, cluster, name)
		if err != nil {
			return err
		}
		if member.Joined() {
			if err := env.Confirm(ctx, fmt.Sprintf("retire %s's directory for good, and let %[1]s join again with a blank one", name)); err != nil {
				return err
			}
			if _, err := client.Query(ctx, cluster, wire.ReplaceMember, &wire.MemberRequest{Name: name}); err != nil {
				return err
			}
		}
		return followUp(ctx, env, cluster, name, *wait, func() {
			env.Infof("%s is invited again. Start it on a blank directory, and it joins. Do not run `format`.", name)
		})
	})
}

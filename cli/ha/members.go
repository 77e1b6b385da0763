package ha

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/authority"
	"dfsctl/cli/internal/members"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

const pollInterval = 50 * time.Millisecond

// onMember is the body of a command whose one argument names a member.
func onMember(run func(*shell.Job, wire.NodeName) error) shell.Run {
	return func(j *shell.Job, args []string) error {
		if args[0] == "" {
			return shell.ErrEmpty("the name")
		}
		if err := j.Connect(); err != nil {
			return err
		}
		return run(j, wire.NodeName(args[0]))
	}
}

func waitFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("wait", false, "return when the node has joined and caught up, or after --timeout without progress")
}

func addCommand(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add NAME",
		Args:  cobra.ExactArgs(1),
		Short: "Invite a new NameNode, JournalNode or checkpoint node",
		Long: `Invite a new member, while the cluster goes on serving. The node joins when it
is started on a blank directory, in the role that its certificate states, and
gets a vote once it has caught up. Running this again changes nothing.

Keep the number of voters odd. With two voters, the cluster stops if either
fails. With three, it survives the loss of one.`,
		Example: "  dfsctl ha add nn2\n  dfsctl ha add nn2 --wait --timeout 10m",
	}
	wait := waitFlag(cmd)
	return env.Define(onMember(func(j *shell.Job, name wire.NodeName) error {
		if err := authority.CheckName(string(name)); err != nil {
			return err
		}
		if err := j.DFS.Invite(j.Ctx, name); err != nil {
			return err
		}
		return reportJoining(j, name, *wait, func() {
			j.Infof("Invited %s. Start it on a blank directory, and it joins. Do not run `format`.", name)
			j.Infof("If it has no credentials and settings yet, `dfsctl init` or `dfsctl cert issue` writes them.")
		})
	}), cmd)
}

// reportJoining tells how far an invited node has come, and advises if it has yet to be started.
func reportJoining(j *shell.Job, name wire.NodeName, wait bool, advise func()) error {
	group, member, err := members.Find(j.Ctx, j.DFS, name)
	switch {
	case err != nil:
		return err
	case !member.Joined():
		advise()
	case !member.Answers():
		j.Infof("%s is a member already, but does not answer. If it has lost its directory, run `dfsctl ha replace %[1]s`.", name)
	case !wait:
		j.Infof("%s is a member already.", name)
	}
	if wait {
		j.Stdout.Flush()
		err = j.Await(j.Ctx, pollInterval, func() (pending, err error) {
			if group, member, err = members.Find(j.Ctx, j.DFS, name); wire.KindOf(err) == wire.Unavailable {
				return err, nil
			}
			return cmp.Or(members.NotCaughtUp(member), members.Unfit(member)), err
		})
		if err != nil {
			return err
		}
		j.Infof("%s has joined and caught up. %s", name, text.GroupVerdict(group))
	}
	if j.JSON {
		j.PrintJSON(members.Describe(client.Group{member})[0])
	}
	return nil
}

func removeCommand(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove NAME",
		Args:  cobra.ExactArgs(1),
		Short: "Take a member out of the group, or withdraw an invitation",
		Long: `Take a member out of the group for good. If it is the active NameNode, it hands
over to another first. The command is refused unless a majority of the remaining
voters answer, with a NameNode among them. The member cannot be started on its
old directory again.`,
	}
	return env.Define(onMember(func(j *shell.Job, name wire.NodeName) error {
		group, member, err := members.Find(j.Ctx, j.DFS, name)
		if err != nil {
			return err
		}
		left := slices.DeleteFunc(group, func(m client.MemberReport) bool { return m.Name == name })
		_, voters := left.Votes()
		if err := j.Confirm(j.Ctx, fmt.Sprintf("remove %s for good, and leave %s", name, text.Count(voters, "voter"))); err != nil {
			return err
		}
		// The member was there a moment ago, so NotFound is the answer to a call that was sent twice.
		if _, err := client.Query(j.Ctx, j.DFS, wire.RemoveMember, &wire.MemberRequest{Name: name}); err != nil && wire.KindOf(err) != wire.NotFound {
			return err
		}
		j.Announce(map[string]wire.NodeName{"removed": name}, "Removed %s, which leaves %s.", name, text.Count(voters, "voter"))
		if member.Role == wire.RoleNameNode {
			j.Infof("Take %s out of namenodes in the settings files.", member.Address)
		}
		if voters == 2 {
			j.Infof("With two voters, the cluster stops if either fails. Add a third, or remove one more.")
		}
		return nil
	}), cmd)
}

func replaceCommand(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replace NAME",
		Args:  cobra.ExactArgs(1),
		Short: "Let a member that has lost its directory or its host join anew",
		Long: `Remove a member and invite its name again. Use this when a member has lost its
directory: it no longer knows how it voted, so it cannot simply be restarted.

Then start the member on a blank directory, on the same host or another. It
copies the metadata from the other members. It cannot be started on its old
directory again.`,
		Example: "  dfsctl ha replace nn2 --yes",
	}
	wait := waitFlag(cmd)
	return env.Define(onMember(func(j *shell.Job, name wire.NodeName) error {
		_, member, err := members.Find(j.Ctx, j.DFS, name)
		if err != nil {
			return err
		}
		if member.Joined() {
			if err := j.Confirm(j.Ctx, fmt.Sprintf("retire %s's directory for good, and let %[1]s join again with a blank one", name)); err != nil {
				return err
			}
			if _, err := client.Query(j.Ctx, j.DFS, wire.ReplaceMember, &wire.MemberRequest{Name: name}); err != nil {
				return err
			}
		}
		return reportJoining(j, name, *wait, func() {
			j.Infof("%s is invited again. Start it on a blank directory, and it joins. Do not run `format`.", name)
		})
	}), cmd)
}

// Package group has the commands for the groups that the cluster keeps.
package group

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/authority"
	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/people"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// Command returns `dfsctl group`.
func Command(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{Use: "group", Short: "Add users to groups, and remove them"}
	cmd.AddCommand(addCommand(env), removeCommand(env), listCommand(env))
	return cmd
}

type options struct {
	authorityDir string
	forget       bool
}

func (o *options) define(env *shell.Env, run shell.Run, cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&o.authorityDir, "ca", "", "the authority's `DIR`, which lists the users and the groups in their certificates")
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	return env.Define(shell.Connected(run), cmd)
}

func (o *options) read(j *shell.Job) (*people.Groups, error) {
	if o.authorityDir == "" {
		return people.ReadGroups(j, nil)
	}
	a, err := authority.Open(o.authorityDir)
	if err != nil {
		return nil, err
	}
	return people.ReadGroups(j, a)
}

// prepare checks the arguments of a change, and that the cluster can make it.
func (o *options) prepare(j *shell.Job, args []string) (g *people.Groups, group string, users []string, err error) {
	if err := authority.CheckNames(args[1:], args[:1]); err != nil {
		return nil, "", nil, err
	}
	if err = j.DFS.RequireLevel2(j.Ctx, "changing a group"); err == nil {
		g, err = o.read(j)
	}
	if wire.KindOf(err) == wire.Denied {
		err = wire.Denied.Errorf("Permission denied: only an administrator may change a group, so ask one")
	}
	return g, args[0], slices.Compact(slices.Sorted(slices.Values(args[1:]))), err
}

type changeJSON struct {
	Group  string `json:"group"`
	User   string `json:"user"`
	Member bool   `json:"member"`
}

func addCommand(env *shell.Env) *cobra.Command {
	var o options
	return o.define(env, o.add, &cobra.Command{
		Use:   "add GROUP USER...",
		Short: "Put users in a group",
		Long: `Put users in a group, which need not exist yet. It takes effect at once, also on
open connections and on tokens.

To catch typing mistakes, the command needs --yes for a user whom it does not
know, and for a new group whose name is close to that of an existing group.`,
		Example: "  dfsctl group add dev ann bob",
		Args:    batch.Needs("GROUP", "USER"),
	})
}

func (o *options) add(j *shell.Job, args []string) error {
	g, group, users, err := o.prepare(j, args)
	if err != nil {
		return err
	}
	known, err := isKnownGroup(j, g, group)
	if err == nil && !j.Yes {
		err = checkAddition(j, g, group, known, users)
	}
	if err == nil {
		err = j.DFS.AddToGroup(j.Ctx, group, users...)
	}
	if err != nil {
		return err
	}
	kind := "group"
	if !known {
		kind = "new group"
	}
	for _, user := range users {
		j.Announce(changeJSON{group, user, true}, "Added %s to the %s %s.", user, kind, group)
	}
	return nil
}

func removeCommand(env *shell.Env) *cobra.Command {
	var o options
	cmd := o.define(env, o.remove, &cobra.Command{
		Use:     "rm GROUP USER...",
		Aliases: []string{"remove"},
		Short:   "Take users out of a group, whatever their certificates say",
		Long: `Take users out of a group. It takes effect at once, also on open connections and
on tokens. The removal overrides the groups in their certificates, even in
certificates issued later, and survives a restore of the metadata. To undo it,
use "group add" or --forget.

To remove a user who is not known to be in the group, give --yes.`,
		Example: "  dfsctl group rm dev bob",
		Args:    batch.Needs("GROUP", "USER"),
	})
	cmd.Flags().BoolVar(&o.forget, "forget", false, "undo an earlier group add or group rm, so that certificates and tokens decide again")
	return cmd
}

func (o *options) remove(j *shell.Job, args []string) error {
	g, group, users, err := o.prepare(j, args)
	switch {
	case err != nil:
		return err
	case o.forget:
		return forget(j, g, group, users)
	case !j.Yes:
		err = checkRemoval(j, g, group, users)
	}
	if err == nil {
		err = j.DFS.RemoveFromGroup(j.Ctx, group, users...)
	}
	if err != nil {
		return err
	}
	for _, user := range users {
		j.Announce(changeJSON{group, user, false}, "Removed %s from the group %s.", user, group)
	}
	return nil
}

func forget(j *shell.Job, g *people.Groups, group string, users []string) error {
	for _, user := range users {
		if _, found := g.Kept.Find(user, group); !found {
			return wire.NotFound.Errorf("the cluster has no entry for %s in the group %s, so nothing was changed; see `dfsctl group ls`", user, group)
		}
	}
	if err := j.Confirm(j.Ctx, "leave "+strings.Join(users, ", ")+" in the group "+group+" if a certificate or a token says so"); err != nil {
		return err
	}
	if err := j.DFS.ForgetInGroup(j.Ctx, group, users...); err != nil {
		return err
	}
	for _, user := range users {
		j.Announce(changeJSON{group, user, slices.Contains(g.Certified[user], group)}, "Certificates and tokens now decide whether %s is in the group %s.", user, group)
	}
	return nil
}

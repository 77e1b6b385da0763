package cert

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"dfsctl/cli/internal/authority"
	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

const (
	// retirePatience lets nodes whose folders were copied just now take them up. An idle gateway is the slowest.
	retirePatience = 12 * time.Second
	retireInterval = 500 * time.Millisecond
)

var errActiveIsOld = errors.New("the active NameNode still needs the old authority. Copy each node's folder to its host")

func retireCommand(env *shell.Env, authorityDir *string) *cobra.Command {
	var force bool
	var out string
	cmd := &cobra.Command{
		Use:   "retire-authority --ca DIR",
		Short: "End the old authority, once nothing needs it",
		Long: `Finish what "dfsctl cert replace-authority" began. From then on nothing that the
old authority signed is accepted, also on open connections, and the access
tokens that its certificates issued end. It cannot be undone.

The command is refused until every node has used its new credentials, and the
DataNodes' copy of the metadata is encrypted for the new authority. It asks
first if a user has not used their new credentials, if an access token would
stop working, or if a copy of the metadata from before a restore would be lost.`,
		Example: "  dfsctl cert retire-authority --ca prod/ca",
	}
	cmd.Flags().BoolVar(&force, "force", false, "wait only for a NameNode and most voters; a node that lacks its new credentials is shut out until it has them")
	cmd.Flags().StringVar(&out, "out", "", "the `DIR` that replace-authority was given, whose folders then lose the old authority too")
	return env.Define(func(j *shell.Job, _ []string) error {
		j.DefaultTimeout(retirePatience)
		return authority.Change(*authorityDir, func(a *authority.Folder) error { return retire(j, a, out, force) })
	}, cmd)
}

func retire(j *shell.Job, a *authority.Folder, out string, force bool) error {
	if err := checkNotOldCopy(j, a); err != nil {
		return err
	}
	trust := a.Trust()
	result := map[string]wire.AuthorityID{"authority": trust.Authority}
	if trust.Replaced == "" {
		if len(authority.Retired(a.Dir)) == 0 {
			return shell.Usagef("no authority is being replaced; begin with `%s`", commandFor("replace-authority", a))
		}
		j.Announce(result, "The old authority is retired already.")
		return nil
	}
	if err := checkCluster(j.Env, a); err != nil {
		return err
	}
	if credentials, err := j.Credentials(); err != nil {
		return err
	} else if credentials.Current().Authority != trust.Authority {
		return wire.Denied.Errorf("your own credentials are from the old authority; replace them with the new ones; `%s` prints where those are", commandFor("replace-authority", a))
	}
	if err := awaitActive(j, trust.Authority); err != nil {
		return err
	}
	if err := connectAtLevel2(j, a); err != nil {
		return err
	}
	revoked, err := revocations(j, a)
	if err != nil {
		return err
	}
	if !revoked.Retires(trust.Replaced) {
		if err := approveRetirement(j, a, revoked, force); err != nil {
			return err
		}
	}
	if _, err := client.Change(j.Ctx, j.DFS, wire.RetireAuthority, &wire.RetireAuthorityRequest{Authority: trust.Replaced, Force: force}); err != nil {
		return err
	}
	dirs, kept, err := a.Retire(out)
	if err != nil {
		return fmt.Errorf("the cluster has retired the old authority, but some folders still list it; run the command again: %w", err)
	}
	result["retired"] = trust.Replaced
	j.Announce(result, "Retired the authority %s. The cluster accepts only %s.", trust.Replaced, trust.Authority)
	j.Infof("It is taken out of %s, and its key is kept in %s.", english.Plural(len(dirs), "folder", ""), kept)
	j.Infof("Next: copy the folders to their hosts and users once more, so that no %s lists it.", wire.AuthorityFile)
	return nil
}

// awaitActive waits until the active NameNode has the new authority. It uses a client of its own, because
// a connection from before that shows the caller's old certificate, which may not call for the retirement.
func awaitActive(j *shell.Job, newest wire.AuthorityID) error {
	conf, err := j.Settings("namenodes")
	if err != nil {
		return err
	}
	credentials, err := j.Credentials()
	if err != nil {
		return err
	}
	dfs, err := client.New(client.Config{NameNodes: conf.NameNodes, Credentials: credentials, Timeout: j.Timeout})
	if err != nil {
		return err
	}
	defer dfs.Close()
	return j.Await(j.Ctx, retireInterval, func() (pending, err error) {
		status, err := client.Query(j.Ctx, dfs, wire.GetAuthority, &wire.Empty{})
		if err == nil && status.Authority != newest {
			pending = errActiveIsOld
		}
		return pending, err
	})
}

// approveRetirement waits briefly for the nodes, and then asks about whatever else would end.
func approveRetirement(j *shell.Job, a *authority.Folder, revoked wire.Revocations, force bool) error {
	var d dependents
	err := j.Await(j.Ctx, retireInterval, func() (pending, err error) {
		if d, err = findDependents(j, a, revoked); err == nil && force && !d.activeIsOld {
			return quorumObstacle(j, a.Trust().Authority, d.nodes)
		}
		return d.obstacle(), err
	})
	if err != nil {
		return err
	}
	var losses []string
	lose := func(names []string, what, why string) {
		if len(names) > 0 {
			j.Warnf("%s: %s", why, strings.Join(names, ", "))
			losses = append(losses, what)
		}
	}
	lose(d.nodes, "shut out the nodes that lack their new credentials", "these nodes have not used their new credentials")
	lose(d.users, "shut out the users who lack their new credentials", "these users have not used their new credentials since the active NameNode started, or still use the old too")
	lose(d.tokens, "end "+english.Plural(len(d.tokens), "access token", ""), "the old authority's certificates issued these tokens")
	lose(d.unsealed, "delete the copies of the metadata that only the old authority can decrypt", "these DataNodes have no copy of the metadata that the new authority opens")
	lose(d.earlier, "delete the copies of the metadata from before a restore", "these DataNodes keep a copy from before a restore, which the old key opens")
	if len(losses) == 0 {
		return nil
	}
	return j.Confirm(j.Ctx, english.OxfordWordSeries(append([]string{"retire the old authority for good"}, losses...), "and"))
}

// obstacle says what a retirement waits for, or is nil.
func (d dependents) obstacle() error {
	switch {
	case d.activeIsOld:
		return errActiveIsOld
	case len(d.nodes) > 0:
		return fmt.Errorf("these nodes may still need the old authority: %s. Copy each one's folder to its host, and start it if it is down. "+
			"If one is gone for good, run `dfsctl ha remove NAME` for a member or `dfsctl node forget NAME` for a DataNode, "+
			"and then `dfsctl cert revoke NAME` for any node. To go on without them, give --force", strings.Join(d.nodes, ", "))
	case len(d.unsealed) > 0:
		return fmt.Errorf("the copy of the metadata is not yet sealed to the new authority on %s; see `dfsctl status`", strings.Join(d.unsealed, ", "))
	}
	return nil
}

package cert

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/authority"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

type renewOptions struct {
	out                 string
	groups              []string
	admin, keepOld, all bool
}

func renewCommand(env *shell.Env, authorityDir *string) *cobra.Command {
	var o renewOptions
	cmd := &cobra.Command{
		Use:   "renew NAME --ca DIR --out DIR | --all --ca DIR",
		Short: "Give a folder, or every user and node, a new key and certificate",
		Long: `Give NAME's folder a new key and certificate. Its settings stay. A running node
notices the new files by itself. If the node runs on another host, copy the
three .pem files there.

A renewal that takes away a group or the administrator's role also revokes
NAME's older certificates and access tokens, so it needs the cluster. Any other
renewal leaves them working, and needs no cluster.

--all renews every user and node that the authority has issued to, with the
rights that each has now. It skips those that are revoked, and needs the cluster
to find out which those are.

` + whereFoldersGo,
		Example: `  dfsctl cert renew dn1 --ca ca --out dn1
  dfsctl cert renew ann --group dev --group ops --ca ca --out ann
  dfsctl cert renew bob --admin=false --ca ca --out bob
  dfsctl cert renew --all --ca prod/ca`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch given := cmd.Flags().Changed; {
			case !o.all:
				_ = cmd.MarkFlagRequired("out") // fails only for a flag that is not there
				return cobra.ExactArgs(1)(cmd, args)
			case len(args) > 0 || given("group") || given("admin") || given("keep-old"):
				return shell.Usagef("--all renews every name with the rights that it has, so it takes no name, --group, --admin or --keep-old")
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&o.out, "out", "", "the `DIR` that holds the credentials or, with --all, where to write those that cannot be renewed in place")
	cmd.Flags().BoolVar(&o.all, "all", false, "renew every user and node")
	cmd.Flags().StringSliceVar(&o.groups, "group", nil, "a `GROUP` that the user is in from now on, in place of the old ones; '' for none")
	shell.EmptyIsNone(cmd.Flags(), "group")
	cmd.Flags().BoolVar(&o.admin, "admin", false, "make the user an administrator or, as --admin=false, an ordinary user")
	cmd.Flags().BoolVar(&o.keepOld, "keep-old", false, "let older certificates and tokens keep the rights that are taken away")
	return env.Define(func(j *shell.Job, args []string) error {
		if o.all {
			return authority.Change(*authorityDir, func(a *authority.Folder) error { return renewAll(j, a, o.out) })
		}
		a, err := authority.Open(*authorityDir)
		if err != nil {
			return err
		}
		return o.renew(j, a, args[0])
	}, cmd)
}

func (o *renewOptions) renew(j *shell.Job, a *authority.Folder, name string) error {
	if err := checkMaySign(j, a); err != nil {
		return err
	}
	var lost string
	var own bool
	// The old rights end before the folder changes, so that a renewal that fails can just be run again.
	// Only the caller's own must wait until there is a new certificate to call with.
	renewed, err := a.Renew(name, o.out, func(who *wire.Identity) { o.change(j, who) }, func(old, renewed wire.Holder) (err error) {
		if j.Given("admin") && !wire.Users.Admits(old.Identity) {
			return shell.Usagef("--admin is for users, not for a %s", old.Role)
		}
		if !j.Given("group") && !j.Given("admin") {
			return checkNotOutdated(j, a, old)
		}
		if lost = lostRights(old.Identity, renewed.Identity); lost == "" || o.keepOld {
			return nil
		}
		if own, err = isCaller(j, a, name); err == nil && (!own || renewed.Role != wire.RoleAdmin) {
			own, err = false, endOlder(j, renewed.Identity)
		}
		if err != nil {
			return fmt.Errorf("%s was not renewed, because the old certificate would keep %s (--keep-old allows that): %w", name, lost, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if own {
		if err := endOlder(j, renewed.Identity); err != nil {
			return fmt.Errorf("%s was renewed, but the old certificate keeps %s until you run `dfsctl cert revoke %[1]s --except %[3]s`: %[4]w", name, lost, o.out, err)
		}
	}
	j.Announce(describe(renewed), "Renewed %s %s in %s, until %s.", renewed.Role, renewed.Name, o.out, renewed.Expires.Local().Format(time.DateOnly))
	if j.Given("group") {
		warnOfOverrides(j, a.Dir, renewed.Identity)
	}
	switch {
	case lost == "":
	case o.keepOld:
		j.Infof("Copies of the old certificate still have %s. Revoke them with: dfsctl cert revoke %s --except %s", lost, name, o.out)
	default:
		j.Infof("The older certificates of %s had %s, so they are revoked, with the tokens that %[1]s held or had issued.", name, lost)
	}
	return nil
}

func (o *renewOptions) change(j *shell.Job, who *wire.Identity) {
	if j.Given("group") {
		who.Groups = o.groups
	}
	switch {
	case !j.Given("admin") || !wire.Users.Admits(*who):
	case o.admin:
		who.Role = wire.RoleAdmin
	default:
		who.Role = wire.RoleUser
	}
}

// isCaller reports whether the configured credentials are name's. It fails unless they are from this authority.
func isCaller(j *shell.Job, a *authority.Folder, name string) (bool, error) {
	if err := checkCluster(j.Env, a); err != nil {
		return false, err
	}
	caller, err := j.User()
	return caller == name, err
}

// endOlder revokes what the name had before this certificate.
func endOlder(j *shell.Job, who wire.Identity) error {
	if _, err := revoke(j, &wire.RevokeRequest{Revocation: wire.Revocation{Name: who.Name, Through: who.Serial - 1}, Exact: true}); err != nil {
		return err
	}
	// If this host's clock is behind the NameNode's, the latest tokens seem newer than the certificate.
	for token, err := range j.DFS.Tokens(j.Ctx) {
		if err == nil && token.User == who.Name && lostRights(token.Identity(), who) != "" {
			err = j.DFS.RevokeToken(j.Ctx, token.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

package cert

import (
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/authority"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func replaceCommand(env *shell.Env, authorityDir *string) *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "replace-authority --ca DIR",
		Short: "Make a new authority, and give every user and node credentials that work with both",
		Long: `Begin to replace the authority, because its key has leaked or it is about to
expire. The cluster keeps running.

This adds a new authority to DIR. Every user and node that is not revoked gets a
new key, with a certificate from each authority. Old and new credentials work
with one another, so you can hand them out in any order. The old authority, and
whoever has its key, is accepted until you run "dfsctl cert retire-authority".
Running this command again only finishes what is left.

` + whereFoldersGo,
		Example: "  dfsctl cert replace-authority --ca prod/ca",
	}
	cmd.Flags().StringVar(&out, "out", "", "the `DIR` for the credentials that cannot be renewed in place")
	return env.Define(func(j *shell.Job, _ []string) error {
		return authority.Change(*authorityDir, func(a *authority.Folder) error { return replace(j, a, out) })
	}, cmd)
}

func replace(j *shell.Job, a *authority.Folder, out string) error {
	if err := checkNotOldCopy(j, a); err != nil {
		return err
	}
	action := "make a new authority, whose credentials every user and node must then be given"
	// Once the authority has expired, the cluster cannot be asked until some certificates have been renewed by a new one.
	if a.CheckNotExpired() != nil {
		action += ". By this host's clock, the old one expired on " + a.Trust().Expires.Std().Format(time.DateOnly)
	} else if err := checkMayReplace(j, a); err != nil && a.ReplacesExpired() {
		return explainUnasked(a, err)
	} else if err != nil {
		return err
	}
	if a.Trust().Replaced == "" {
		if err := j.Confirm(j.Ctx, action); err != nil {
			return err
		}
		if err := a.Replace(); err != nil {
			return err
		}
	}
	trust := a.Trust()
	j.Infof("The authority %s is replacing %s. Both are in %s.", trust.Authority, trust.Replaced, a.Dir)
	if _, err := renewEach(j, a, authority.Renewal{Out: out, OnlyOld: true}); err != nil {
		return err
	}
	j.Infof("Next:")
	j.Infof("  1. Make a new copy of %s. An older copy cannot open the DataNodes' copy of the metadata from now on.", a.Dir)
	j.Infof("  2. Copy each node's folder to its host, unless it runs from that folder, and give each user theirs. Nothing needs a restart.")
	j.Infof("  3. Issue again the access tokens that must go on working.")
	retire := commandFor("retire-authority", a)
	if out != "" {
		retire += " --out " + text.Quote(out)
	}
	j.Infof("  4. Run `%s`.", retire)
	return nil
}

// checkMayReplace keeps an old copy of the authority's folder from starting a second replacement.
func checkMayReplace(j *shell.Job, a *authority.Folder) error {
	if err := connectAtLevel2(j, a); err != nil {
		return err
	}
	status, err := client.Query(j.Ctx, j.DFS, wire.GetAuthority, &wire.Empty{})
	switch trust := a.Trust(); {
	case err != nil:
		return err
	case !a.Has(status.Authority):
		return checkHas(a, status.Authority)
	case status.Replaced != "" && trust.Replaced == "":
		return wire.Busy.Errorf("the active NameNode still trusts the authority %s; copy its folder to its host again first", status.Replaced)
	case status.Authority == trust.Authority && status.Replaced == "" && trust.Replaced != "":
		return errAllButRetired(a)
	}
	return nil
}

func connectAtLevel2(j *shell.Job, a *authority.Folder) error {
	if err := checkCluster(j.Env, a); err != nil {
		return err
	}
	if err := j.Connect(); err != nil {
		return err
	}
	return j.DFS.RequireLevel2(j.Ctx, "replacing the authority")
}

package cert

import (
	"fmt"

	"dfsctl/cli/internal/authority"
	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// checkHas fails if the cluster has an authority that the folder lacks, which is then a copy from before a replacement.
func checkHas(a *authority.Folder, newest wire.AuthorityID) error {
	if a.Has(newest) {
		return nil
	}
	return wire.Stale.Errorf("the cluster has the authority %s, which %s lacks; use the folder in which that was made", newest, a.Dir)
}

// checkNotOldCopy goes by the configured credentials, if they are this cluster's, and so needs no node.
func checkNotOldCopy(j *shell.Job, a *authority.Folder) error {
	files, err := configuredCredentials(j.Env)
	if err == nil && wire.ShareAuthority(files.Authority, a.Certificate) {
		return checkHas(a, wire.AuthorityIDOf(wire.ParseCertificates(files.Authority)[0]))
	}
	return nil
}

// checkMaySign keeps an old copy of the authority's folder from making credentials that end with the old authority.
func checkMaySign(j *shell.Job, a *authority.Folder) error {
	if err := checkNotOldCopy(j, a); err != nil && !j.Yes {
		return unlessLost(err)
	}
	return a.CheckNotExpired()
}

// checkMayRenewAll also asks the cluster, because the caller's credentials may be as old as the folder.
func checkMayRenewAll(j *shell.Job, a *authority.Folder, revoked wire.Revocations) error {
	if replaced := a.Trust().Replaced; replaced != "" && revoked.Retires(replaced) {
		return errAllButRetired(a)
	}
	level, err := j.DFS.Level(j.Ctx)
	if err != nil || level < wire.Level2 || j.Yes {
		return err
	}
	status, err := client.Query(j.Ctx, j.DFS, wire.GetAuthority, &wire.Empty{})
	if err == nil && !a.Has(status.Authority) {
		err = unlessLost(checkHas(a, status.Authority))
	}
	return err
}

func unlessLost(err error) error {
	return fmt.Errorf("%w. If that folder is lost, give --yes to go back to the old authority", err)
}

func errAllButRetired(a *authority.Folder) error {
	return wire.Stale.Errorf("the previous replacement of the authority is not quite finished; run `%s` first", commandFor("retire-authority", a))
}

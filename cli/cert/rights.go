package cert

import (
	"slices"
	"strings"
	"time"

	"dfsctl/cli/internal/authority"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// lostRights names what old allows and fresh does not, or is empty.
func lostRights(old, fresh wire.Identity) string {
	var lost []string
	switch {
	case old.Role == wire.RoleAdmin && fresh.Role != wire.RoleAdmin:
		lost = append(lost, "the administrator's role")
	case old.Role == wire.RoleUser && fresh.Role == wire.RoleMonitor:
		lost = append(lost, "access to files")
	}
	for _, group := range slices.Sorted(slices.Values(old.Groups)) {
		if !slices.Contains(fresh.Groups, group) {
			lost = append(lost, "the group "+group)
		}
	}
	return strings.Join(lost, " and ")
}

// checkNoWiderCertificate keeps a second certificate from being taken for the end of the first one's rights.
func checkNoWiderCertificate(j *shell.Job, a *authority.Folder, who wire.Identity) error {
	if j.Yes || who.Role.IsNode() {
		return nil
	}
	newest, err := a.Newest(who.Name)
	lost := lostRights(newest.Identity, who)
	if err != nil || lost == "" || newest.Authority == "" || time.Now().After(newest.Expires) {
		return err
	}
	j.DefaultTimeout(askTimeout)
	if revoked, _ := revocations(j, a); revoked.EndsHolder(newest.Identity) { // if the cluster does not say, it may work
		return nil
	}
	return wire.Exists.Errorf("%s has a certificate with %s, which would go on working. To end it, use `dfsctl cert renew %[1]s` with --group or --admin=false, "+
		"or run `dfsctl cert revoke %[1]s` first; to have both, give --yes", who.Name, lost)
}

// checkNotOutdated keeps the renewal of an old copy of a folder from giving back rights that were taken away.
func checkNotOutdated(j *shell.Job, a *authority.Folder, old wire.Holder) error {
	newest, err := a.Newest(old.Name)
	lost := lostRights(old.Identity, newest.Identity)
	if err != nil || lost == "" || j.Yes || newest.Serial <= old.Serial {
		return err
	}
	j.DefaultTimeout(askTimeout)
	if revoked, err := revocations(j, a); err == nil && !revoked.Ends(old.Name, old.Serial) {
		return nil // both are meant to work
	}
	return wire.Stale.Errorf("this folder's certificate has %s, which the newest of %s lacks. Renew the folder that has the newest, "+
		"or state the rights with --group or --admin, or give --yes", lost, old.Name)
}

package cert

import (
	"fmt"
	"strings"
	"time"

	"dfsctl/cli/internal/authority"
	"dfsctl/cli/internal/safemode"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

const whereFoldersGo = `Folders that lie beside the authority's folder, or in the "hosts" folder beside
it, are renewed in place. That covers a local cluster, and what "dfsctl init"
wrote. For any other user or node, the three new files are written to
` + authority.RenewedDir + `/NAME in the authority's folder, or to NAME in the folder given by --out.`

type renewedJSON struct {
	certificateJSON
	Folder string `json:"folder"`
}

func commandFor(verb string, a *authority.Folder) string {
	return "dfsctl cert " + verb + " --ca " + text.Quote(a.Dir)
}

func renewAll(j *shell.Job, a *authority.Folder, out string) error {
	if err := checkMaySign(j, a); err != nil {
		return err
	}
	count, err := renewEach(j, a, authority.Renewal{Out: out})
	if err == nil {
		j.Infof("Renewed the credentials in %d folders. The old certificates work until they expire.", count)
		j.Infof("Next: copy each node's folder to its host, unless it runs from that folder, and give each user theirs. Nothing needs a restart.")
	}
	return err
}

// renewEach renews the names that the cluster has not revoked, and counts the folders.
func renewEach(j *shell.Job, a *authority.Folder, r authority.Renewal) (count int, err error) {
	r.Asked = time.Now()
	if err := checkRevocationsKnown(j, a); err != nil {
		return 0, explainUnasked(a, err)
	}
	if r.Revoked, err = revocations(j, a); err != nil {
		return 0, explainUnasked(a, err)
	}
	if err := checkMayRenewAll(j, a, r.Revoked); err != nil {
		return 0, err
	}
	current, expired, err := a.Current(r.Revoked, r.Asked)
	if err != nil {
		return 0, err
	}
	r.Done = func(holder wire.Holder, dir string, inUse bool) {
		count++
		note := ""
		if !inUse {
			note = " Its own folder is elsewhere: copy these files into it."
		}
		j.Announce(renewedJSON{describe(holder), dir}, "%s %s is in %s, until %s.%s", holder.Role, holder.Name, dir, holder.Expires.Local().Format(time.DateOnly), note)
	}
	r.Outdated = func(holder wire.Holder, dir string) {
		j.Warnf("%s is left as it is, because its certificate is revoked, or has other rights than the newest of %s", dir, holder.Name)
	}
	if err := a.RenewAll(j.Ctx, current, r); err != nil {
		return count, fmt.Errorf("%w; the command is safe to run again", err)
	}
	if len(expired) > 0 {
		j.Warnf("these have expired, and are not renewed: %s. To bring one back, use `dfsctl cert renew NAME`", strings.Join(namesOf(expired), ", "))
	}
	return count, nil
}

// checkRevocationsKnown keeps old metadata from letting in again those who were revoked since.
func checkRevocationsKnown(j *shell.Job, a *authority.Folder) error {
	if err := checkCluster(j.Env, a); err != nil || j.Yes {
		return err
	}
	unconfirmed, err := safemode.IsOnFor(j, wire.SafeModeUnconfirmed)
	if unconfirmed {
		return wire.SafeMode.Errorf("nothing was renewed, because too few DataNodes have confirmed the metadata, which may lack revocations. Start them. " +
			"If their credentials have expired, give --yes; if the metadata was restored, then revoke again any renewed user or node that had been revoked")
	}
	return err
}

// explainUnasked says what to do if err means that the cluster could not be asked.
func explainUnasked(a *authority.Folder, err error) error {
	if kind := wire.KindOf(err); kind != wire.Unavailable && kind != wire.Unauthenticated {
		return err
	}
	const why = "nothing was renewed, because only the cluster knows which names are revoked"
	if a.ReplacesExpired() {
		return fmt.Errorf("%s, and the old authority has expired. Renew your own folder and each member's with `%s --out FOLDER`, "+
			"copy the members' to their hosts, start any that is stopped, and run this command again: %w", why, commandFor("renew NAME", a), err)
	}
	return fmt.Errorf("%s. Start it. If certificates have expired, first renew yours and the members' with `dfsctl cert renew NAME`: %w", why, err)
}

func namesOf(holders []wire.Holder) (names []string) {
	for _, holder := range holders {
		names = append(names, holder.Name)
	}
	return names
}

package cert

import (
	"slices"

	"dfsctl/cli/internal/authority"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// warnOfOverrides says where the groups that the cluster keeps differ from those that a new certificate states.
// Certificates need no cluster, so it says nothing if that does not answer.
func warnOfOverrides(j *shell.Job, authorityDir string, who wire.Identity) {
	j.DefaultTimeout(askTimeout)
	if a, err := authority.Open(authorityDir); err != nil || checkCluster(j.Env, a) != nil || j.Connect() != nil {
		return
	}
	kept, _ := j.DFS.Memberships(j.Ctx)
	for _, m := range kept.Of(who.Name) {
		switch stated := slices.Contains(who.Groups, m.Group); {
		case stated && m.Removed:
			j.Warnf("%s is still not in %s, because `group rm` overrides certificates; to change that, run `dfsctl group add %[2]s %[1]s`", who.Name, m.Group)
		case !stated && !m.Removed:
			j.Warnf("%s is still in %s, because `group add` overrides certificates; to change that, run `dfsctl group rm %[2]s %[1]s`", who.Name, m.Group)
		}
	}
}

package cert

import (
	"slices"

	"dfsctl/cli/internal/authority"
	"dfsctl/cli/internal/people"
	"dfsctl/cli/internal/spelling"
	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// checkKnown fails for a name that nobody has, because revoking it would leave in whoever was meant. a may be nil.
func checkKnown(j *shell.Job, a *authority.Folder, name string) error {
	names, err := recordedNames(j, a)
	if err != nil || slices.Contains(names, name) {
		return err
	}
	if err := j.Connect(); err != nil {
		return err
	}
	earlier, err := client.Query(j.Ctx, j.DFS, wire.ListRevocations, &wire.Empty{})
	if err != nil {
		return err
	}
	recorded := len(names) > 0
	inCluster, err := namesInCluster(j, !recorded)
	if names = append(names, inCluster...); err != nil || slices.Contains(names, name) {
		return err
	}
	next := "See `dfsctl cert ls`"
	if !recorded {
		next = "Give --ca DIR to look in the authority's record"
	}
	if nearest := spelling.Nearest(name, names); nearest != "" {
		next = "Did you mean `dfsctl cert revoke " + nearest + "`? If not, check the name"
	} else if earlier.Revoked.Ends(name, 0) {
		return nil // the command is being repeated, and the name's tokens went the first time
	}
	return wire.NotFound.Errorf("no user or node is known as %s, so nothing was revoked. %s, or give --yes to revoke it anyway", name, next)
}

// recordedNames lists those to whom the authority has issued, if it is at hand.
func recordedNames(j *shell.Job, a *authority.Folder) (names []string, err error) {
	holders, err := people.Recorded(j, a)
	for _, holder := range holders {
		names = append(names, holder.Name)
	}
	return names, err
}

// namesInCluster lists the users whom the cluster knows, and the nodes.
func namesInCluster(j *shell.Job, withHomes bool) (names []string, err error) {
	if names, err = people.InCluster(j, withHomes); err != nil {
		return nil, err
	}
	members, err := j.DFS.Members(j.Ctx)
	if err != nil {
		return nil, err
	}
	for _, member := range members {
		names = append(names, string(member.Name))
	}
	for node, err := range j.DFS.Nodes(j.Ctx) {
		if err != nil {
			return nil, err
		}
		names = append(names, string(node.Name))
	}
	return names, nil
}

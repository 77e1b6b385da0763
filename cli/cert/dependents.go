package cert

import (
	"fmt"
	"slices"
	"time"

	"dfsctl/cli/internal/authority"
	"dfsctl/cli/shell"
	"dfsctl/node/metacopy"
	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/rpc"
)

// dependents is what may still need the authority that is being replaced.
type dependents struct {
	// activeIsOld means that the active NameNode lacks the new authority, and so can tell nothing else.
	activeIsOld          bool
	nodes, users, tokens []string
	// unsealed are the DataNodes that should have a copy of the metadata for the new authority, and have none.
	// earlier are those that keep one from before a restore for the old.
	unsealed, earlier []string
}

func findDependents(j *shell.Job, a *authority.Folder, revoked wire.Revocations) (d dependents, _ error) {
	trust := a.Trust()
	status, err := client.Query(j.Ctx, j.DFS, wire.GetAuthority, &wire.Empty{})
	if d.activeIsOld = status.Authority != trust.Authority; err != nil || d.activeIsOld {
		return d, err
	}
	current, _, err := a.Current(revoked, time.Now())
	if err != nil {
		return d, err
	}
	dataNodes, err := expectedDataNodes(j)
	if err != nil {
		return d, err
	}
	d.nodes = status.Waiting
	for _, holder := range current {
		switch _, moved := slices.BinarySearch(status.Moved, holder.Name); {
		case moved:
		case !holder.Role.IsNode():
			d.users = append(d.users, holder.Name)
		// Of those that are down, the cluster forgets a gateway, and cannot know that a revoked DataNode was renewed.
		case holder.Role == wire.RoleGateway, dataNodes[holder.Name]:
			d.nodes = append(d.nodes, holder.Name)
		}
	}
	slices.Sort(d.nodes)
	d.nodes = slices.Compact(d.nodes)
	for token, err := range j.DFS.Tokens(j.Ctx) {
		if err != nil {
			return d, err
		}
		if _, ends := slices.BinarySearch(status.Tokens, token.ID); ends {
			d.tokens = append(d.tokens, fmt.Sprintf("%s (%s)", token.ID, token.User))
		}
	}
	return d, d.findCopies(j, trust)
}

// expectedDataNodes are those that were neither forgotten nor decommissioned.
func expectedDataNodes(j *shell.Job) (map[string]bool, error) {
	expected := map[string]bool{}
	for node, err := range j.DFS.Nodes(j.Ctx) {
		if err != nil {
			return nil, err
		}
		expected[string(node.Name)] = node.Service != wire.Decommissioned
	}
	return expected, nil
}

// findCopies asks the DataNodes themselves what they have, as a restore would.
func (d *dependents) findCopies(j *shell.Job, trust wire.Trust) error {
	credentials, err := j.Credentials()
	if err != nil {
		return err
	}
	signers, err := metacopy.TrustOf(credentials)
	if err != nil {
		return err
	}
	pool := rpc.NewPool(credentials, nil)
	defer pool.Close()
	var places []metacopy.Place
	names := map[string]string{} // by address
	for node, err := range j.DFS.Nodes(j.Ctx) {
		if err != nil {
			return err
		}
		if node.State == wire.NodeLive {
			places, names[node.Address] = append(places, metacopy.AtDataNode(pool, credentials, node.Address)), string(node.Name)
		}
	}
	var sealed []string
	for _, f := range metacopy.Survey(j.Ctx, signers, places) {
		switch name := names[f.Place.String()]; {
		case f.Head == nil:
		case f.Kept && f.Head.SealedTo() == trust.Replaced && !slices.Contains(d.earlier, name):
			d.earlier = append(d.earlier, name)
		case !f.Earlier && f.Head.SealedTo() == trust.Authority:
			sealed = append(sealed, name)
		}
	}
	slices.Sort(d.earlier)
	holders, err := copyHolders(j)
	d.unsealed = slices.DeleteFunc(holders, func(name string) bool { return slices.Contains(sealed, name) })
	if len(sealed) == 0 && len(d.unsealed) == 0 && len(places) > 0 {
		d.unsealed = []string{"any DataNode"}
	}
	return err
}

func copyHolders(j *shell.Job) (names []string, _ error) {
	members, err := j.DFS.Members(j.Ctx)
	for _, member := range members {
		if member.MetadataCopy != nil {
			for _, name := range member.MetadataCopy.Holders {
				names = append(names, string(name))
			}
		}
	}
	return names, err
}

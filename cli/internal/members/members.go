// Package members shows and steers the group of NameNodes, JournalNodes and checkpoint nodes.
package members

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// Find returns the group, and the member of that name.
func Find(ctx context.Context, cluster *client.Client, name wire.NodeName) (client.Group, client.MemberReport, error) {
	group, err := cluster.Members(ctx)
	if err != nil {
		return nil, client.MemberReport{}, err
	}
	member, found := group.Named(name)
	if !found {
		var names []string
		for _, m := range group {
			names = append(names, string(m.Name))
		}
		err = fmt.Errorf("%q is not a member; the members are %s", name, strings.Join(names, ", "))
	}
	return group, member, err
}

// NotCaughtUp says what a member still lacks, or is nil once it has caught up and has any vote that is due to it.
func NotCaughtUp(m client.MemberReport) error {
	switch {
	case !m.Joined():
		return fmt.Errorf("%s has not joined", m.Name)
	case !m.Answers():
		return fmt.Errorf("%s does not answer", m.Name)
	case m.Leader == "":
		return fmt.Errorf("%s does not know which NameNode is active", m.Name)
	case m.Lagging || !m.Voter && m.Role != wire.RoleCheckpointNode:
		return fmt.Errorf("%s is catching up, and is at transaction %d", m.Name, m.Applied)
	}
	return nil
}

// Unfit says why a standby could not take over, or is nil.
func Unfit(m client.MemberReport) error {
	if m.State != wire.MemberStandby || m.Unfit == "" {
		return nil
	}
	return fmt.Errorf("%s cannot take over yet: %s", m.Name, m.Unfit)
}

// Failover asks the user, and then moves the lead. The names are equal if there was nothing to do.
func Failover(j *shell.Job, request wire.FailoverRequest) (from, to wire.NodeName, err error) {
	// The active takes any other name in From for a member that does not lead, which would hide a typing error.
	if request.From != "" {
		if _, _, err := Find(j.Ctx, j.DFS, request.From); err != nil {
			return "", "", err
		}
	}
	target := cmp.Or(string(request.To), "another NameNode")
	if err := j.Confirm(j.Ctx, "make "+target+" the active one, which pauses clients for a moment"); err != nil {
		return "", "", err
	}
	return j.DFS.Failover(j.Ctx, request)
}

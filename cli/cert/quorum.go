package cert

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/rpc"
)

// voterTimeout is how long a voter has to show its certificate.
const voterTimeout = 3 * time.Second

// quorumObstacle says why the cluster would stop if the nodes in shutOut were shut out, or is nil.
// It asks each voter for its certificate. The NameNode's word would not do, because whoever has the old key
// can make any node look as if it still used it, and so could prevent the retirement.
func quorumObstacle(j *shell.Job, newest wire.AuthorityID, shutOut []string) (pending, err error) {
	group, err := j.DFS.Members(j.Ctx)
	if err != nil {
		return nil, err
	}
	voters := slices.DeleteFunc(group, func(m client.MemberReport) bool { return !m.Voter })
	if !slices.ContainsFunc(voters, func(m client.MemberReport) bool { return slices.Contains(shutOut, string(m.Name)) }) {
		return nil, nil
	}
	credentials, err := j.Credentials()
	if err != nil {
		return nil, err
	}
	var lost []string
	nameNodeStays := false
	for i, authority := range authoritiesOf(j.Ctx, credentials, voters) {
		if m := voters[i]; authority != newest || m.Diverged {
			lost = append(lost, string(m.Name))
		} else if m.Role == wire.RoleNameNode {
			nameNodeStays = true
		}
	}
	left := fmt.Sprintf("only %d of %d voters", len(voters)-len(lost), len(voters))
	if 2*len(lost) < len(voters) {
		if nameNodeStays {
			return nil, nil
		}
		left = "no NameNode"
	}
	slices.Sort(lost)
	return fmt.Errorf("the retirement would leave %s, which stops the cluster, so even --force waits for these members: %s. "+
		"Copy each one's folder to its host, and start it if it is down. If one is gone for good, run `dfsctl ha remove NAME`",
		left, strings.Join(lost, ", ")), nil
}

// authoritiesOf returns the authority of the certificate that each member shows, or "" if it does not answer.
func authoritiesOf(ctx context.Context, credentials *wire.Credentials, members client.Group) []wire.AuthorityID {
	ctx, cancel := context.WithTimeout(ctx, voterTimeout)
	defer cancel()
	pool := rpc.NewPool(credentials, nil)
	defer pool.Close()
	authorities := make([]wire.AuthorityID, len(members))
	var asking sync.WaitGroup
	for i, m := range members {
		asking.Go(func() {
			if conn, err := pool.Conn(ctx, m.Endpoint()); err == nil {
				authorities[i] = conn.PeerAuthority()
			}
		})
	}
	asking.Wait()
	return authorities
}

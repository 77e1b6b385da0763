package namenode

import (
	"maps"
	"slices"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
)

// authorityService tells where a replacement of the authority stands, and retires the old one.
type authorityService struct {
	credentials *wire.Credentials
	journal     *editLog
	namespace   *namespaceStore
	replicas    *replicaManager
	builds      *buildRegistry
	clock       *clock
}

func (s *authorityService) serve(rt *router) {
	handleRead(rt, wire.GetAuthority, func(request, *wire.Empty) (wire.AuthorityStatus, error) { return s.status(), nil })
	handleRead(rt, wire.RetireAuthority, s.retire)
}

func (s *authorityService) status() wire.AuthorityStatus {
	status := wire.AuthorityStatus{Trust: s.credentials.Trust()}
	if status.Replaced == "" {
		return status
	}
	moved, members := s.credentials.Moved(), s.journal.Members()
	status.Moved = slices.Sorted(maps.Keys(moved))
	s.replicas.read(func(ns *namespace.Namespace, blocks *replicas.Map) {
		status.Waiting = nodesNotMoved(moved, members, blocks.Nodes(s.clock.now()), s.builds.recent(ns.Policy().LateAfter), ns.Settings.Revoked)
		status.Tokens = ns.TokensEndingWith(status.Replaced, wire.TimeOf(s.clock.date()))
	})
	return status
}

// nodesNotMoved names the nodes that may still need the old authority. One that is down counts too,
// unless it is not expected back, because it was decommissioned or revoked.
func nodesNotMoved(moved map[string]bool, members []wire.MemberStatus, dataNodes []wire.NodeStatus, recent []wire.NodeBuild, revoked wire.Revocations) (names []string) {
	for _, m := range members {
		if m.Joined() {
			names = append(names, string(m.Name))
		}
	}
	for _, node := range dataNodes {
		if left := node.Service == wire.Decommissioned || revoked.Ends(string(node.Name), 0); node.State == wire.NodeLive || !left {
			names = append(names, string(node.Name))
		}
	}
	for _, node := range recent {
		if node.Role == wire.RoleGateway {
			names = append(names, string(node.Name))
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(names, func(name string) bool { return moved[name] })
}

func (s *authorityService) retire(q request, r *wire.RetireAuthorityRequest) (none wire.Empty, _ error) {
	if readNamespace(s.namespace, func(ns *namespace.Namespace) bool { return ns.Settings.Revoked.Retires(r.Authority) }) {
		return none, nil
	}
	switch status := s.status(); {
	case r.Authority == "" || r.Authority != status.Replaced:
		return none, wire.Invalid.Errorf("the active NameNode has no credentials that replace the authority %.40q", r.Authority)
	case q.user().Authority != status.Authority:
		return none, wire.Denied.Errorf("Permission denied: only a certificate of the new authority can retire the old one")
	case len(status.Waiting) > 0 && !r.Force:
		return none, wire.Busy.Errorf("these nodes may still need the old authority: %s", some(status.Waiting))
	}
	if _, err := change(q, steering, namespace.RetireAuthority, retirementOf(r.Authority, s.clock)); err != nil {
		return none, err
	}
	q.active.revocations.spreadNow(q.ctx)
	q.note(wire.CodeCertRevoked, "the authority %s is retired, with its certificates and their tokens", r.Authority)
	return none, nil
}

func retirementOf(authority wire.AuthorityID, clock *clock) *namespace.Retirement {
	key := wire.NewTokenKey(0)
	key.Made = wire.TimeOf(clock.date())
	return &namespace.Retirement{Authority: authority, Key: key}
}

func (e *examination) checkAuthority(credentials *wire.Credentials, builds *buildRegistry, revoked wire.Revocations) {
	trust := credentials.Trust()
	if expires := trust.Expires.Std(); time.Until(expires) < wire.AuthorityNotice {
		e.report(wire.SeverityWarn, wire.CodeAuthorityExpiring, "Run `dfsctl cert replace-authority --ca DIR`. The cluster keeps running.",
			"The cluster's authority expires on %s, and then no certificate will work.", expires.Format(time.DateOnly))
	}
	if trust.Replaced == "" {
		return
	}
	const retire = "`dfsctl cert retire-authority --ca DIR`"
	next, nodes := "Give the users their new credentials, and then run "+retire+".", "Every node has the new one"
	if waiting := nodesNotMoved(credentials.Moved(), e.members, e.nodes, builds.recent(e.policy.LateAfter), revoked); len(waiting) > 0 {
		next, nodes = "Copy each node's folder to its host, start those that are down, and then run "+retire+".", "These nodes have yet to use the new one: "+some(waiting)
	}
	e.report(wire.SeverityWarn, wire.CodeAuthorityPending, next, "The authority is being replaced, and the old one still works. %s.", nodes)
}

package namenode

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// furthestRevocation bounds how far ahead a wrong clock can lock a name out.
const furthestRevocation = 24 * time.Hour

// revocationService answers the calls that revoke certificates.
type revocationService struct {
	credentials *wire.Credentials
	journal     *editLog
}

func (s *revocationService) serve(rt *router) {
	handleRead(rt, wire.Revoke, s.revoke)
	handleLookup(rt, wire.ListRevocations, func(_ request, ns *namespace.Namespace, _ *wire.Empty) (wire.ListRevocationsReply, error) {
		return wire.ListRevocationsReply{Revoked: ns.Settings.Revoked}, nil
	})
}

func (s *revocationService) revoke(q request, r *wire.RevokeRequest) (wire.Revocation, error) {
	now := time.Now()
	if !r.Exact {
		r.Through = max(r.Through, wire.SerialAt(now))
	}
	switch {
	case r.Name == "" || len(r.Name) > wire.MaxNameBytes || !printable(r.Name):
		return wire.Revocation{}, wire.Invalid.Errorf("%.100q is not the name of a user or a node", r.Name)
	case r.Through > wire.SerialAt(now.Add(furthestRevocation)):
		return wire.Revocation{}, wire.Invalid.Errorf("that would also revoke what is issued until %s; check the clocks", r.Through.Time().Format(time.RFC3339))
	}
	if err := s.checkLockOut(q.user(), r.Revocation); err != nil {
		return wire.Revocation{}, err
	}
	if _, err := change(q, steering, namespace.Revoke, r); err != nil {
		return wire.Revocation{}, err
	}
	q.active.revocations.spreadNow(q.ctx)
	q.note(wire.CodeCertRevoked, "the certificates of %s that were issued up to %s are revoked", r.Name, r.Through.Time().Format(time.RFC3339))
	return r.Revocation, nil
}

// checkLockOut lets a member that is down be revoked, because its key may be in other hands.
func (s *revocationService) checkLockOut(caller *wire.Identity, r wire.Revocation) error {
	ends := func(who wire.Identity) bool { return wire.Revocations{r}.Ends(who.Name, who.Serial) }
	if ends(*caller) {
		return wire.Busy.Errorf("that would lock you out. Do it as another administrator, "+
			"or run `dfsctl cert renew` and then `dfsctl cert revoke %s --except DIR` with the new certificate", r.Name)
	}
	_, listed := s.journal.Roster().Named(wire.NodeName(r.Name))
	if node := s.credentials.Nodes()[r.Name]; listed && ends(node.Identity) {
		return wire.Busy.Errorf("that would lock out the %s %s, which is running. Remove it with `dfsctl ha remove %[2]s` first, "+
			"or give it a new certificate with `dfsctl cert renew` and then run `dfsctl cert revoke %[2]s --except DIR`", node.Role, r.Name)
	}
	return nil
}

// checkCertificates looks at the caller's, and at those of the nodes that are connected.
func (e *examination) checkCertificates(holders map[string]wire.Holder, caller wire.Holder) {
	holders[caller.Name] = caller
	var expiring []string
	for _, name := range slices.Sorted(maps.Keys(holders)) {
		if expires := holders[name].Expires; time.Until(expires) < wire.ExpiryNotice {
			expiring = append(expiring, fmt.Sprintf("%s (%s)", name, expires.Format(time.DateOnly)))
		}
	}
	if len(expiring) > 0 {
		e.report(wire.SeverityWarn, wire.CodeCertExpiring, "Run `dfsctl cert renew --all`, or `dfsctl cert renew NAME` for each, and copy each folder to its host. A node needs no restart.",
			"Certificates expire soon, and their holders will be locked out: %s.", some(expiring))
	}
}

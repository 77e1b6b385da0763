package namenode

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// furthestRevocation bounds how far ahead a wrong clock can lock a name out.
const furthestRevocation = 24 * time.Hour

func (n *nameNode) serveTrust(server *rpc.Server) {
	handleRead(n, server, wire.Revoke, (*request).revoke)
	handleLookup(n, server, wire.ListRevocations, func(q *request, _ *wire.Empty) (wire.ListRevocationsReply, error) {
		return wire.ListRevocationsReply{Revoked: q.ns.Settings.Revoked}, nil
	})
}

func (q *request) revoke(r *wire.RevokeRequest) (wire.Revocation, error) {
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
	if err := q.checkLockOut(r.Revocation); err != nil {
		return wire.Revocation{}, err
	}
	if _, err := change(q, steering, namespace.Revoke, r); err != nil {
		return wire.Revocation{}, err
	}
	q.note("CERT_REVOKED", "the certificates of %s that were issued up to %s are revoked", r.Name, r.Through.Time().Format(time.RFC3339))
	return r.Revocation, nil
}

// checkLockOut lets a member that is down be revoked, because its key may be in other hands.
func (q *request) checkLockOut(r wire.Revocation) error {
	ends := func(who wire.Identity) bool { return wire.Revocations{r}.Ends(who.Name, who.Serial) }
	if ends(q.Identity) {
		return wire.Busy.Errorf("that would lock you out. Do it as another administrator, "+
			"or run `dfsctl cert renew` and then `dfsctl cert revoke %s --except DIR` with the new certificate", r.Name)
	}
	_, listed := q.journal.Roster().Named(wire.NodeName(r.Name))
	if node := q.config.Credentials.Nodes()[r.Name]; listed && ends(node.Identity) {
		return wire.Busy.Errorf("that would lock out the %s %s, which is running. Remove it with `dfsctl ha remove %[2]s` first, "+
			"or give it a new certificate with `dfsctl cert renew` and then run `dfsctl cert revoke %[2]s --except DIR`", node.Role, r.Name)
	}
	return nil
}

func (o *office) rotateKeys(ctx context.Context) (more bool, err error) {
	o.mu.RLock()
	newest := o.ns.Settings.Keys.Newest()
	// A key from the future was made by a wrong clock, and must not stay for good.
	due := o.date().Sub(newest.Made.Std()).Abs() >= o.ns.Policy().TokenKeyPeriod && o.permit(steering) == nil
	o.mu.RUnlock()
	if due {
		key := wire.NewTokenKey(newest.ID + 1)
		key.Made = wire.TimeOf(o.date())
		_, err = logEdit(ctx, o, namespace.RotateKeys, o.self, &key)
	}
	return false, err
}

// sign must run under the lock.
func (n *nameNode) sign(user *wire.Identity, grant wire.Grant) wire.Token {
	grant.User, grant.Serial = user.Name, user.Serial
	if user == n.self { // whose certificate may have been renewed, and the first one revoked
		grant.Serial = n.config.Credentials.Current().Serial
	}
	grant.Expires = wire.TimeOf(n.date().Add(n.ns.Policy().TokenLife))
	return n.ns.Settings.Keys.Sign(grant)
}

// checkCertificates looks at the caller's, and at those of the nodes that are connected.
func (e *examination) checkCertificates(q *request) {
	holders := q.config.Credentials.Nodes()
	holders[q.Identity.Name] = wire.Holder{Identity: q.Identity, Expires: q.Expires}
	var expiring []string
	for _, name := range slices.Sorted(maps.Keys(holders)) {
		if expires := holders[name].Expires; time.Until(expires) < wire.ExpiryNotice {
			expiring = append(expiring, fmt.Sprintf("%s (%s)", name, expires.Format(time.DateOnly)))
		}
	}
	if len(expiring) > 0 {
		e.report(wire.SeverityWarn, "CERT_EXPIRING", "Run `dfsctl cert renew NAME` for each, and copy the folder to its host. A node needs no restart.",
			"Certificates expire soon, and their holders will be locked out: %s.", some(expiring))
	}
}

package namenode

import (
	"context"
	"crypto/sha256"
	"slices"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

func (n *nameNode) serveTokens(server *rpc.Server) {
	server.Vouch = n.vouch
	handleRead(n, server, wire.IssueToken, (*request).issueToken)
	handle(n, server, wire.RevokeToken, func(q *request, r *wire.RevokeTokenRequest) (wire.Empty, error) {
		_, err := change(q, steering, namespace.RevokeToken, r)
		return wire.Empty{}, err
	})
	handleLookup(n, server, wire.ListTokens, func(q *request, r *wire.ListTokensRequest) (wire.ListTokensReply, error) {
		return q.ns.ListTokens(q.user(), r.After, wire.TimeOf(time.Now())), nil
	})
	handleRead(n, server, wire.Identify, func(q *request, r *wire.Proof) (wire.IdentifyReply, error) {
		holder, err := q.judge(q.config.Credentials.DelegationOf(q.Identity, r))
		return wire.IdentifyReply{TokenHolder: wire.HolderOf(holder.Identity), Expires: wire.TimeOf(holder.Expires)}, err
	})
}

// vouch says for whom a gateway acts. A deposed NameNode that accepts a revoked proof fails the call itself later.
func (n *nameNode) vouch(ctx context.Context, claim *wire.Delegation) (wire.Holder, error) {
	o, err := n.active()
	if err != nil {
		return wire.Holder{}, err
	}
	if holder, err := n.judge(claim); err == nil {
		return holder, nil
	}
	if err := o.confirm(ctx); err != nil { // a successor may have issued the token
		return wire.Holder{}, err
	}
	return n.judge(claim)
}

func (n *nameNode) judge(claim *wire.Delegation) (wire.Holder, error) {
	now := time.Now()
	if claim.Digest != nil {
		n.mu.RLock()
		defer n.mu.RUnlock()
		return n.ns.Bearer(claim.Digest, wire.TimeOf(now))
	}
	holder, err := claim.Certified()
	if err == nil && (now.After(holder.Expires) || reading(n, func() bool { return n.ns.Settings.Revoked.Ends(holder.Name, holder.Serial) })) {
		err = wire.Unauthenticated.Errorf("the certificate of %s was revoked or has expired; ask an administrator for a new one", holder.Name)
	}
	return holder, err
}

func (q *request) issueToken(r *wire.IssueTokenRequest) (wire.AccessToken, error) {
	if err := q.checkMayIssue(r); err != nil {
		return wire.AccessToken{}, err
	}
	if err := checkToken(r); err != nil {
		return wire.AccessToken{}, err
	}
	order := &namespace.TokenOrder{IssueTokenRequest: *r, IssuerSerial: q.Identity.Serial}
	if q.Identity.Role != wire.RoleAdmin {
		order.Life = min(order.Life, time.Until(q.Expires))
	}
	if _, err := change(q, steering, namespace.IssueToken, order); err != nil {
		return wire.AccessToken{}, err
	}
	q.mu.RLock()
	defer q.mu.RUnlock()
	token, found := q.ns.Token(r.Digest)
	if !found {
		return token, wire.Stale.Errorf("the token ended as soon as it was issued")
	}
	return token, nil
}

// checkMayIssue lets nobody but an administrator give more than they have, and no token outlive itself in another.
func (q *request) checkMayIssue(r *wire.IssueTokenRequest) error {
	who := q.Identity
	own := r.User == who.Name && (!r.Admin || who.Role == wire.RoleAdmin) &&
		!slices.ContainsFunc(r.Groups, func(group string) bool { return !slices.Contains(who.Groups, group) })
	switch {
	case q.Via != nil && (q.Via.Digest != nil || !own || r.Life > wire.MaxGatewayTokenLife):
		return wire.Denied.Errorf("Permission denied: a gateway gets only tokens of up to a day, for the holder of a certificate")
	case !own && who.Role != wire.RoleAdmin:
		return wire.Denied.Errorf("Permission denied: %s may issue tokens only in that name, and with its own groups; ask an administrator", who.Name)
	}
	return nil
}

func checkToken(r *wire.IssueTokenRequest) error {
	const mostGroups = 64
	for _, name := range append([]string{r.User}, r.Groups...) {
		if name == "" || len(name) > wire.MaxNameBytes || !printable(name) {
			return wire.Invalid.Errorf("%.100q is not the name of a user or a group", name)
		}
	}
	switch {
	case len(r.Groups) > mostGroups:
		return wire.Invalid.Errorf("a user can be in up to %d groups", mostGroups)
	case r.User == wire.RootOwner && !r.Admin:
		return wire.Invalid.Errorf("%s owns the root directory, so only an administrator may have that name", r.User)
	case len(r.Digest) != sha256.Size:
		return wire.Invalid.Errorf("the digest is not a SHA-256")
	case r.Life < time.Second || r.Life > wire.MaxTokenLife:
		return wire.Invalid.Errorf("a token lasts from a second to %d days, not %v", wire.MaxTokenLife/(24*time.Hour), r.Life)
	}
	return nil
}

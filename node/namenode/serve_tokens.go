package namenode

import (
	"context"
	"crypto/sha256"
	"slices"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// tokenService answers the calls about access tokens, and judges what callers have shown a gateway.
type tokenService struct {
	namespace  *namespaceStore
	leadership *leadership
}

func (s *tokenService) serve(rt *router) {
	rt.server.Vouch = s.vouch
	serveSigning(rt)
	handleRead(rt, wire.IssueToken, s.issueToken)
	handle(rt, wire.RevokeToken, func(q request, r *wire.RevokeTokenRequest) (none wire.Empty, err error) {
		if via := q.call.Via; via != nil && via.Digest.ID() != r.ID {
			return none, wire.Denied.Errorf("Permission denied: a token can revoke only itself")
		}
		if _, err = change(q, steering, namespace.RevokeToken, r); err == nil {
			q.active.revocations.spreadNow(q.ctx)
		}
		return none, err
	})
	handleLookup(rt, wire.ListTokens, func(q request, ns *namespace.Namespace, r *wire.ListTokensRequest) (wire.ListTokensReply, error) {
		reply := ns.ListTokens(q.user(), r.After, wire.TimeOf(time.Now()))
		for i := range reply.Tokens {
			reply.Tokens[i].TokenHolder = s.withGroups(reply.Tokens[i].TokenHolder)
		}
		return reply, nil
	})
	handleRead(rt, wire.Identify, func(q request, r *wire.Proof) (wire.IdentifyReply, error) {
		holder, err := s.judge(wire.DelegationOf(q.call.Identity, r))
		return wire.IdentifyReply{TokenHolder: s.withGroups(wire.HolderOf(holder.Identity)), Expires: wire.TimeOf(holder.Expires)}, err
	})
}

// withGroups gives a token's holder the groups that it is in now.
func (s *tokenService) withGroups(holder wire.TokenHolder) wire.TokenHolder {
	holder.Groups = s.namespace.memberships().Groups(holder.User, holder.Groups)
	return holder
}

// vouch says for whom a gateway acts. A deposed NameNode that accepts a revoked proof fails the call
// itself later, and a standby asks again once it has caught up.
func (s *tokenService) vouch(ctx context.Context, claim *wire.Delegation) (wire.Holder, error) {
	if holder, err := s.judge(claim); err == nil {
		return holder, nil
	}
	a, err := s.leadership.active()
	if err != nil {
		return wire.Holder{}, err
	}
	if err := a.editor.confirm(ctx); err != nil { // a successor may have issued the token
		return wire.Holder{}, err
	}
	return s.judge(claim)
}

func (s *tokenService) judge(claim *wire.Delegation) (holder wire.Holder, err error) {
	if claim.Digest == nil { // a gateway of release 0.1 passes on certificates too
		return holder, wire.Unauthenticated.Errorf("a gateway takes only tokens, and no certificate; get one with `dfsctl token issue`")
	}
	s.namespace.read(func(ns *namespace.Namespace) { holder, err = ns.Bearer(claim.Digest, wire.TimeOf(time.Now())) })
	return holder, err
}

func (s *tokenService) issueToken(q request, r *wire.IssueTokenRequest) (token wire.IssuedToken, err error) {
	if q.user().Role != wire.RoleAdmin { // a token must not keep a group that only the cluster gave
		r.Groups = slices.DeleteFunc(r.Groups, func(group string) bool {
			_, decided := s.namespace.memberships().Find(r.User, group)
			return decided
		})
	}
	if err := checkMayIssue(q.user(), r); err != nil {
		return token, err
	}
	if err := checkToken(r); err != nil {
		return token, err
	}
	order := &namespace.TokenOrder{IssueTokenRequest: *r, IssuerSerial: q.call.Identity.Serial}
	if s.namespace.level() >= wire.Level2 {
		order.IssuerAuthority = q.call.Identity.Authority
	}
	if q.call.Identity.Role != wire.RoleAdmin {
		order.Life = min(order.Life, time.Until(q.call.Expires))
	}
	if r.Secret != nil {
		order.SigningKey = wire.NewTokenSecret()
	}
	if _, err := change(q, steering, namespace.IssueToken, order); err != nil {
		return token, err
	}
	var found bool
	s.namespace.read(func(ns *namespace.Namespace) {
		// A repeated call is not applied, so its digest may be of a token that someone else issued.
		token.AccessToken, found = ns.Token(r.Digest)
		if found && r.Secret != nil && token.Issuer == q.user().Name {
			token.SigningSecret, _, err = ns.SigningSecret(token.ID, token.Issued)
		}
	})
	if !found {
		return token, wire.Stale.Errorf("the token was revoked or expired as soon as it was issued")
	}
	token.TokenHolder = s.withGroups(token.TokenHolder)
	return token, err
}

// checkMayIssue lets nobody but an administrator give more than they have.
func checkMayIssue(who *wire.Identity, r *wire.IssueTokenRequest) error {
	own := r.User == who.Name && (!r.Admin || who.Role == wire.RoleAdmin) &&
		!slices.ContainsFunc(r.Groups, func(group string) bool { return !slices.Contains(who.Groups, group) })
	if !own && who.Role != wire.RoleAdmin {
		return wire.Denied.Errorf("Permission denied: %s may issue tokens only for themselves, and with their own groups; ask an administrator", who.Name)
	}
	return nil
}

func checkToken(r *wire.IssueTokenRequest) error {
	const mostGroups = 64
	if err := checkPrincipals(append([]string{r.User}, r.Groups...)); err != nil {
		return err
	}
	switch {
	case len(r.Groups) > mostGroups:
		return wire.Invalid.Errorf("a user can be in up to %d groups", mostGroups)
	case r.User == wire.RootOwner && !r.Admin:
		return wire.Invalid.Errorf("%s owns the root directory, so only an administrator may have that name", r.User)
	case len(r.Digest) != sha256.Size:
		return wire.Invalid.Errorf("the digest is not a SHA-256")
	case r.Secret != nil && (len(r.Secret) != wire.TokenSecretSize || !slices.Equal(r.Secret.Digest(), r.Digest)):
		return wire.Invalid.Errorf("the secret must be the %d bytes that have the digest", wire.TokenSecretSize)
	case r.Life < time.Second || r.Life > wire.MaxTokenLife:
		return wire.Invalid.Errorf("a token lasts from a second to %d days, not %v", wire.MaxTokenLife/(24*time.Hour), r.Life)
	}
	return nil
}

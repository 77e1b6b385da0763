package namespace

import (
	"cmp"
	"crypto/subtle"
	"slices"
	"time"

	"dfsctl/wire"
)

// Edits of access tokens.
var (
	IssueToken  = define("issue_token", (*txn).issueToken)
	RevokeToken = define("revoke_token", (*txn).revokeToken)
)

// TokenOrder is a request for a token, and the serial of the certificate that made it.
type TokenOrder struct {
	wire.IssueTokenRequest `msgpack:",inline"`
	IssuerSerial           wire.Serial      `msgpack:"issuer_serial"`
	IssuerAuthority        wire.AuthorityID `msgpack:"issuer_authority,omitempty" level:"2"`
	// SigningKey becomes the cluster's if it has none. The NameNode draws it.
	SigningKey []byte `msgpack:"signing_key,omitempty" level:"2"`
}

// tokenRecord is an access token that is not revoked.
type tokenRecord struct {
	wire.AccessToken `msgpack:",inline"`
	Digest           wire.TokenDigest `msgpack:"digest"`
	IssuerSerial     wire.Serial      `msgpack:"issuer_serial"`
	// IssuerAuthority is empty for a token from level 1, when the cluster still had its first.
	IssuerAuthority wire.AuthorityID `msgpack:"issuer_authority,omitempty" level:"2"`
	// Secret is kept only for a token that signs.
	Secret wire.TokenSecret `msgpack:"secret,omitempty" level:"2"`
}

// identity has the serial of a certificate issued at the same time, so that a revocation ends both.
func (r *tokenRecord) identity() wire.Identity {
	who := r.Identity()
	who.Serial = wire.SerialAt(r.Issued.Std())
	return who
}

// endedBy also covers what a stolen certificate has issued.
func (r *tokenRecord) endedBy(revoked wire.Revocations) bool {
	return revoked.Ends(r.User, r.identity().Serial) || revoked.EndsHolder(wire.Identity{Name: r.Issuer, Serial: r.IssuerSerial, Authority: r.IssuerAuthority})
}

func (r *tokenRecord) shownTo(user *wire.Identity) bool { return isAdmin(user) || r.User == user.Name }

func (ns *Namespace) findToken(id wire.TokenID) (int, bool) {
	return slices.BinarySearchFunc(ns.Tokens, id, func(r tokenRecord, id wire.TokenID) int { return cmp.Compare(r.ID, id) })
}

func (t *txn) dropDeadTokens() {
	t.Tokens = slices.DeleteFunc(t.Tokens, func(r tokenRecord) bool { return r.Expires <= t.now || r.endedBy(t.Settings.Revoked) })
}

func (t *txn) issueToken(r *TokenOrder) error {
	t.dropDeadTokens()
	token := tokenRecord{Digest: r.Digest, Secret: r.Secret, IssuerSerial: r.IssuerSerial, IssuerAuthority: r.IssuerAuthority, AccessToken: wire.AccessToken{
		ID: r.Digest.ID(), TokenHolder: r.TokenHolder, Issuer: t.user.Name, Issued: t.now, Expires: wire.TimeOf(t.now.Std().Add(r.Life)),
	}}
	own := 0
	for i := range t.Tokens {
		if t.Tokens[i].Issuer == t.user.Name {
			own++
		}
	}
	at, taken := t.findToken(token.ID)
	switch {
	case taken:
		return wire.Exists.Errorf("the token's ID is taken; try again")
	case token.endedBy(t.Settings.Revoked):
		return wire.Denied.Errorf("Permission denied: what is issued now to %s or by %s is revoked; check the clocks", r.User, t.user.Name)
	case len(t.Tokens) >= wire.MaxAccessTokens:
		return wire.NoSpace.Errorf("the cluster has %d tokens, which is the most; end some with `dfsctl token revoke`", len(t.Tokens))
	case own >= wire.MaxOwnTokens && !isAdmin(t.user):
		return wire.NoSpace.Errorf("%s has issued %d tokens, which is the most; end some with `dfsctl token revoke`", t.user.Name, own)
	}
	t.Tokens = slices.Insert(t.Tokens, at, token)
	if t.SigningKey == nil {
		t.SigningKey = r.SigningKey
	}
	return nil
}

func (t *txn) revokeToken(r *wire.RevokeTokenRequest) error {
	at, found := t.findToken(r.ID)
	if !found || !t.Tokens[at].shownTo(t.user) {
		return wire.NotFound.Errorf("there is no token %.40q; see `dfsctl token ls`", r.ID)
	}
	t.Tokens, t.tokenRevoked = slices.Delete(t.Tokens, at, at+1), t.LastEdit
	return nil
}

// Token returns the access token with a digest, expired or not.
func (ns *Namespace) Token(digest wire.TokenDigest) (wire.AccessToken, bool) {
	if r := ns.tokenWith(digest); r != nil {
		return r.AccessToken, true
	}
	return wire.AccessToken{}, false
}

func (ns *Namespace) tokenWith(digest wire.TokenDigest) *tokenRecord {
	if at, found := ns.findToken(digest.ID()); found && subtle.ConstantTimeCompare(ns.Tokens[at].Digest, digest) == 1 {
		return &ns.Tokens[at]
	}
	return nil
}

// Bearer returns whom the token with a digest makes its bearer now, or an Unauthenticated error.
func (ns *Namespace) Bearer(digest wire.TokenDigest, now wire.Time) (wire.Holder, error) {
	switch r := ns.tokenWith(digest); {
	case r == nil:
		return wire.Holder{}, errNoToken(digest.ID())
	case r.Expires <= now:
		return wire.Holder{}, wire.Unauthenticated.Errorf("the token %s expired at %s; get another with `dfsctl token issue`", r.ID, r.Expires.Std().UTC().Format(time.RFC3339))
	default:
		return wire.Holder{Identity: r.identity(), Expires: r.Expires.Std()}, nil
	}
}

func errNoToken(id wire.TokenID) error {
	return wire.Unauthenticated.Errorf("the token %.40s is revoked, has expired or is not this cluster's; get another with `dfsctl token issue`", id)
}

// ListTokens returns a page of the tokens that work now, and that the user may see.
func (ns *Namespace) ListTokens(user *wire.Identity, after wire.TokenID, now wire.Time) (reply wire.ListTokensReply) {
	const page = 128 // which fits a frame whatever the groups
	from, found := ns.findToken(after)
	if found {
		from++
	}
	for _, r := range ns.Tokens[from:] {
		if len(reply.Tokens) == page {
			reply.Next = reply.Tokens[page-1].ID
			break
		}
		if r.Expires > now && r.shownTo(user) {
			reply.Tokens = append(reply.Tokens, r.AccessToken)
		}
	}
	return reply
}

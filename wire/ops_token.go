package wire

import "time"

// Calls about access tokens, with which people prove themselves to a gateway.
var (
	// IssueToken lets an administrator issue for anyone, and other users for themselves.
	IssueToken = Op[IssueTokenRequest, IssuedToken]{Name: "issue_token", Callers: Users}
	// ListTokens and RevokeToken reach an administrator to every token, and other users to their own.
	// Through a gateway, a token can revoke only itself.
	ListTokens  = Op[ListTokensRequest, ListTokensReply]{Name: "list_tokens", Callers: Users}
	RevokeToken = Op[RevokeTokenRequest, Empty]{Name: "revoke_token", Callers: Users, Delegable: true}
	// Identify says whom a proof stands for, or fails as Unauthenticated.
	Identify = Op[Proof, IdentifyReply]{Name: "identify", Callers: Gateways, Audit: AuditAllButGateways}
	// CheckAccess fails as Denied unless the caller has the access to a path.
	CheckAccess = Op[CheckAccessRequest, Empty]{Name: "check_access", Callers: Users, Delegable: true, ReadsFiles: true, Standbys: true}
)

// Limits of access tokens.
const (
	MaxAccessTokens = 16384
	// MaxOwnTokens bounds those that one user issues without an administrator.
	MaxOwnTokens = 256
	MaxTokenLife = 366 * 24 * time.Hour
)

// TokenHolder is whom an access token makes its bearer.
type TokenHolder struct {
	User   string   `msgpack:"user"`
	Groups []string `msgpack:"groups,omitempty"`
	Admin  bool     `msgpack:"admin,omitempty"`
}

// HolderOf is the holder with all the rights of a user's or administrator's certificate.
func HolderOf(who Identity) TokenHolder {
	return TokenHolder{User: who.Name, Groups: who.Groups, Admin: who.Role == RoleAdmin}
}

// Identity is the reverse of HolderOf.
func (h TokenHolder) Identity() Identity {
	who := Identity{Name: h.User, Role: RoleUser, Groups: h.Groups}
	if h.Admin {
		who.Role = RoleAdmin
	}
	return who
}

// AccessToken is what may be told of a token.
type AccessToken struct {
	ID          TokenID `msgpack:"id"`
	TokenHolder `msgpack:",inline"`
	Issuer      string `msgpack:"issuer"`
	Issued      Time   `msgpack:"issued"`
	Expires     Time   `msgpack:"expires"`
}

// IssueTokenRequest makes a token of a secret that the caller has drawn.
type IssueTokenRequest struct {
	CallID      `msgpack:",inline"`
	TokenHolder `msgpack:",inline"`
	Digest      TokenDigest   `msgpack:"digest"`
	Life        time.Duration `msgpack:"life"`
	// Secret is sent only for a token that signs. The NameNode keeps it, and gives it to a gateway for a sound signature.
	Secret TokenSecret `msgpack:"secret,omitempty" level:"2"`
}

// IssuedToken is the only reply that has a token's signing secret.
type IssuedToken struct {
	AccessToken   `msgpack:",inline"`
	SigningSecret SigningSecret `msgpack:"signing_secret,omitempty" level:"2"`
}

// ListTokensRequest asks for the tokens that work, in order of their IDs.
type ListTokensRequest struct {
	After TokenID `msgpack:"after,omitempty"`
}

// ListTokensReply is a page of tokens. Next is the After of the next page, or empty at the end.
type ListTokensReply struct {
	Tokens []AccessToken `msgpack:"tokens"`
	Next   TokenID       `msgpack:"next,omitempty"`
}

// RevokeTokenRequest ends one token.
type RevokeTokenRequest struct {
	CallID `msgpack:",inline"`
	ID     TokenID `msgpack:"id"`
}

// IdentifyReply says who has given a proof, and until when it holds.
type IdentifyReply struct {
	TokenHolder `msgpack:",inline"`
	Expires     Time `msgpack:"expires"`
}

// CheckAccessRequest asks for the sum of 4 to read, 2 to write and 1 to search.
type CheckAccessRequest struct {
	Path   string `msgpack:"path"`
	Access Mode   `msgpack:"access"`
}

package wire

// Calls with which the authority is replaced. No call makes a node trust a new one: only its folder does.
var (
	GetAuthority = Op[Empty, AuthorityStatus]{Name: "get_authority", Callers: Admins, Level: Level2}
	// RetireAuthority takes a caller with a certificate of the new authority. It fails as Busy while a node needs the old.
	RetireAuthority = Op[RetireAuthorityRequest, Empty]{Name: "retire_authority", Callers: Admins, Level: Level2}
)

// AuthorityStatus says where a replacement stands, as the active NameNode sees it. Without one, it has only Trust.
type AuthorityStatus struct {
	Trust `msgpack:",inline"`
	// Moved are the users and nodes that have used the new authority, and have no connection under the old.
	Moved []string `msgpack:"moved,omitempty"`
	// Waiting are the cluster's other members, DataNodes and connected gateways, but for those that are revoked.
	Waiting []string `msgpack:"waiting,omitempty"`
	// Tokens are the access tokens that the retirement would end.
	Tokens []TokenID `msgpack:"tokens,omitempty"`
}

// RetireAuthorityRequest ends all that an authority has signed, the access tokens that its certificates
// have issued, and all block tokens. With Force, the nodes that still need it are shut out.
type RetireAuthorityRequest struct {
	CallID    `msgpack:",inline"`
	Authority AuthorityID `msgpack:"authority"`
	Force     bool        `msgpack:"force,omitempty"`
}

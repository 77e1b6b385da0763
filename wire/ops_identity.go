package wire

// Calls that end certificates. The authority that issues them is a folder, and takes no calls.
var (
	// Revoke fails as Busy, with a way to proceed, if it would lock out the caller or a member that is running.
	Revoke          = Op[RevokeRequest, Revocation]{Name: "revoke", Callers: Admins}
	ListRevocations = Op[Empty, ListRevocationsReply]{Name: "list_revocations", Callers: Admins}
)

// MaxRevocations bounds the names that are revoked at one time.
const MaxRevocations = 16384

// RevokeRequest ends the certificates of Name, and their block tokens, up to Through. Unless Exact,
// it also ends those issued up to now by the NameNode's clock. The reply says how far it went.
type RevokeRequest struct {
	CallID     `msgpack:",inline"`
	Revocation `msgpack:",inline"`
	Exact      bool `msgpack:"exact,omitempty"`
}

// ListRevocationsReply is all that is revoked and has not yet expired.
type ListRevocationsReply struct {
	Revoked Revocations `msgpack:"revoked"`
}

package wire

// Calls with which a gateway has a signature judged. S3 and hdfs:// prove a token's signing secret without sending it,
// and no gateway can derive that secret. A sound signature earns the token's Proof, which ends when the token does.
var (
	// ProveSigV4 fails as BadSignature, or as Unauthenticated if there is no such signing token.
	ProveSigV4 = Op[SigV4, SigV4Reply]{Name: "prove_sigv4", Callers: Gateways, Audit: AuditAllButGateways, Level: Level2}
	// NewNonce begins DIGEST-MD5. The nonce serves only the gateway that asked, for a minute.
	NewNonce = Op[Empty, NonceReply]{Name: "new_nonce", Callers: Gateways, Audit: AuditAllButGateways, Level: Level2}
	// ProveDigest fails as ProveSigV4 does. The gateway must check that the nonce is the one that it gave that connection.
	ProveDigest = Op[DigestRequest, DigestReply]{Name: "prove_digest", Callers: Gateways, Audit: AuditAllButGateways, Level: Level2}
)

// SigV4 is a signature of AWS's version 4. StringToSign has four lines: the algorithm, the time, the scope and the request's hash.
type SigV4 struct {
	AccessKey    TokenID `msgpack:"access_key"`
	StringToSign string  `msgpack:"string_to_sign"`
	// Signature is in hex.
	Signature string `msgpack:"signature"`
}

// SigV4Reply has the key of the signature's scope, with which the gateway checks chunks and later requests itself.
type SigV4Reply struct {
	Proof Proof    `msgpack:"proof"`
	Key   ScopeKey `msgpack:"key"`
}

// NonceReply is for a DIGEST-MD5 challenge.
type NonceReply struct {
	Nonce string `msgpack:"nonce"`
}

// DigestRequest is a client's answer to a challenge. The password is the token's signing secret.
type DigestRequest struct {
	Token     TokenID `msgpack:"token"`
	DigestMD5 `msgpack:",inline"`
	// Response is in hex.
	Response string `msgpack:"response"`
}

// DigestReply has the `rspauth` by which the client knows that the server has the secret too.
type DigestReply struct {
	Proof   Proof  `msgpack:"proof"`
	RspAuth string `msgpack:"rspauth"`
}

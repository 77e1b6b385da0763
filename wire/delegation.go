package wire

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
)

// TokenSecret is the part of an access token that proves something. Only that of a token that signs is stored, by the NameNodes.
type TokenSecret []byte

// TokenSecretSize is the length of every TokenSecret.
const TokenSecretSize = 32

// NewTokenSecret draws a secret at random.
func NewTokenSecret() TokenSecret {
	secret := make(TokenSecret, TokenSecretSize)
	_, _ = rand.Read(secret) // never fails
	return secret
}

// Digest is what the namespace keeps of the secret.
func (s TokenSecret) Digest() TokenDigest {
	sum := sha256.Sum256(s)
	return sum[:]
}

// TokenDigest is the SHA-256 of a TokenSecret.
type TokenDigest []byte

// TokenID names an access token, and is no secret.
type TokenID string

// ID is the start of the digest, in hex.
func (d TokenDigest) ID() TokenID { return TokenID(hex.EncodeToString(d[:min(len(d), 6)])) }

// Proof is what someone has shown a gateway. It is never a certificate: those are public, and a NameNode
// would have only the gateway's word that the caller holds the key.
type Proof struct {
	Secret TokenSecret `msgpack:"secret,omitempty"`
}

// Delegation is a gateway's claim to act for someone.
type Delegation struct {
	Gateway string
	// Digest is nil if the gateway has shown no secret.
	Digest TokenDigest
}

// DelegationOf returns nil unless caller is a gateway and has a proof.
func DelegationOf(caller Identity, proof *Proof) *Delegation {
	switch {
	case caller.Role != RoleGateway || proof == nil:
		return nil
	case len(proof.Secret) == 0:
		return &Delegation{Gateway: caller.Name}
	}
	return &Delegation{Gateway: caller.Name, Digest: proof.Secret.Digest()}
}

// HTTPS is the TLS of a gateway's port, which asks for no client's certificate. It follows renewals.
func (c *Credentials) HTTPS() *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS12,
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			_ = c.Renew() // the old certificate may still do
			return c.current.Load().certificateFor(hello)
		},
		DynamicRecordSizingDisabled: true,
	}
}

package wire

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"sync"
)

// TokenSecret is the part of an access token that proves something. No node stores it.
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

// Proof is what someone has shown a gateway: a token's secret, or else a certificate, in DER, whose
// key they have proved to hold.
type Proof struct {
	Secret      TokenSecret `msgpack:"secret,omitempty"`
	Certificate []byte      `msgpack:"certificate,omitempty"`
}

// Delegation is a gateway's claim to act for someone.
type Delegation struct {
	Gateway string
	// Digest is nil if the proof is a certificate.
	Digest TokenDigest
	// Certified verifies the certificate, once.
	Certified func() (Holder, error)
}

// DelegationOf returns nil unless caller is a gateway and has a proof.
func (c *Credentials) DelegationOf(caller Identity, proof *Proof) *Delegation {
	switch {
	case caller.Role != RoleGateway || proof == nil:
		return nil
	case proof.Certificate == nil:
		return &Delegation{Gateway: caller.Name, Digest: proof.Secret.Digest()}
	}
	return &Delegation{Gateway: caller.Name, Certified: sync.OnceValues(func() (Holder, error) { return c.verifyUser(proof.Certificate) })}
}

func (c *Credentials) verifyUser(der []byte) (Holder, error) {
	certificate, err := x509.ParseCertificate(der)
	if err == nil {
		_, err = certificate.Verify(x509.VerifyOptions{Roots: c.trusted, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
	}
	if err != nil {
		return Holder{}, Unauthenticated.Errorf("the certificate is refused: %v", err)
	}
	who, err := IdentityOf(certificate)
	if err == nil && !Users.Admits(who) {
		err = Unauthenticated.Errorf("the certificate is that of the %s %s, and not a user's", who.Role, who.Name)
	}
	return Holder{who, certificate.NotAfter}, err
}

// HTTPS is the TLS of a gateway's port, where a client's certificate is optional. It follows renewals.
func (c *Credentials) HTTPS() *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			_ = c.Renew() // the old certificate may still do
			return &c.current.Load().tls, nil
		},
		ClientCAs:                   c.trusted,
		ClientAuth:                  tls.VerifyClientCertIfGiven,
		DynamicRecordSizingDisabled: true,
	}
}

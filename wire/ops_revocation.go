package wire

import (
	"crypto"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"slices"
)

// KeepRevocations has a DataNode sync the payload, a signed RevocationRecord, and hand it back whenever it registers.
var KeepRevocations = Op[KeepRevocationsRequest, Empty]{Name: "keep_revocations", Callers: NameNodes, Level: Level2}

// KeepRevocationsRequest repeats the record's mark, by which a DataNode keeps only the newest.
type KeepRevocationsRequest struct {
	Order Order `msgpack:"order"`
	Mark  Mark  `msgpack:"mark"`
}

// RevocationRecord is what had been revoked at one point in a cluster's history. DataNodes keep it for
// a NameNode that is restored from before that point.
type RevocationRecord struct {
	Cluster ClusterID   `msgpack:"cluster"`
	Mark    Mark        `msgpack:"mark"`
	Time    Time        `msgpack:"time"`
	Revoked Revocations `msgpack:"revoked"`
	// Tokens are the access tokens that were not revoked, in order. Unlike those that were, their number is bounded.
	Tokens []TokenID `msgpack:"tokens"`
	// Removals are those of users from groups.
	Removals Memberships `msgpack:"removals,omitempty"`
}

// revocationPurpose keeps the signature from passing for one of anything else.
const revocationPurpose = "dfsctl revocations 1\x00"

// SignRevocations returns the record, the signer's certificate and the signature, each after its length.
// During a replacement the key's other certificate follows, for a NameNode that is restored with its old folder.
func (c *Credentials) SignRevocations(record *RevocationRecord) ([]byte, error) {
	body, err := Marshal(record)
	if err != nil {
		return nil, err
	}
	own := c.current.Load().own
	key, ok := own[0].PrivateKey.(crypto.Signer)
	if !ok {
		return nil, Failed.Errorf("the key cannot sign")
	}
	digest := sha256.Sum256(slices.Concat([]byte(revocationPurpose), body))
	signature, err := key.Sign(rand.Reader, digest[:], crypto.SHA256)
	signed := AppendBytes(AppendBytes(AppendBytes(nil, body), own[0].Leaf.Raw), signature)
	if len(own) > 1 {
		signed = AppendBytes(signed, own[1].Leaf.Raw)
	}
	return signed, err
}

// OpenRevocations returns a record that a NameNode of this authority signed, and who that was.
// The signer's certificate may have expired since.
func (c *Credentials) OpenRevocations(signed []byte) (record RevocationRecord, signer Identity, err error) {
	u := Unpacker{Rest: signed}
	body, der, signature := u.Bytes(), u.Bytes(), u.Bytes()
	keys := c.current.Load()
	certificate, err := x509.ParseCertificate(der)
	if err == nil && StatedIssuer(certificate, keys.authorities) == "" && len(u.Rest) > 0 {
		certificate, err = x509.ParseCertificate(u.Bytes())
	}
	if err != nil {
		return record, signer, err
	}
	chains, err := certificate.Verify(x509.VerifyOptions{Roots: keys.pool, DNSName: string(RoleNameNode), CurrentTime: certificate.NotBefore.Add(clockSlack)})
	if err != nil {
		return record, signer, err
	}
	if signer, err = VerifiedIdentity(chains); err != nil || signer.Role != RoleNameNode {
		return record, signer, Denied.Errorf("no NameNode signed it")
	}
	if err := certificate.CheckSignature(x509.ECDSAWithSHA256, slices.Concat([]byte(revocationPurpose), body), signature); err != nil {
		return record, signer, err
	}
	err = UnmarshalChecked(body, &record)
	// Or whoever has the old authority's key could retire the new one.
	record.Revoked = record.Revoked.Sparing(keys.Authority)
	return record, signer, err
}

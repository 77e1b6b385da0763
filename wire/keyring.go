package wire

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
)

// keyring is what credentials show and trust at one time. It is never changed.
type keyring struct {
	// Holder is that of own[0].
	Holder
	files PEM
	// authorities are those of the files that are not retired. pool and names have the same.
	authorities []*x509.Certificate
	pool        *x509.CertPool
	names       []string
	// own has a certificate from each of them that has issued one, newest first, and issuers says which.
	// If none has, it has the file's first, for the other end to refuse.
	own     []tls.Certificate
	issuers []AuthorityID
}

func newKeyring(files PEM, revoked Revocations) (*keyring, error) {
	pairs, err := withKeys(files.Certificate, files.Key)
	if err != nil {
		return nil, fmt.Errorf("%s and %s: %w", CertificateFile, KeyFile, err)
	}
	k := &keyring{files: files, pool: x509.NewCertPool()}
	listed := ParseCertificates(files.Authority)
	if len(listed) == 0 {
		return nil, fmt.Errorf("%s holds no certificate", AuthorityFile)
	}
	for _, authority := range listed {
		if id := AuthorityIDOf(authority); !revoked.Retires(id) {
			k.authorities, k.names = append(k.authorities, authority), append(k.names, id.name())
			k.pool.AddCert(authority)
		}
	}
	for _, pair := range pairs {
		if issuer := StatedIssuer(pair.Leaf, k.authorities); issuer != "" {
			k.own, k.issuers = append(k.own, pair), append(k.issuers, issuer)
		}
	}
	if len(k.own) == 0 {
		k.own, k.issuers = pairs[:1], []AuthorityID{""}
	}
	k.Identity, err = IdentityOf(k.own[0].Leaf)
	k.Authority, k.Expires = k.issuers[0], k.own[0].Leaf.NotAfter
	return k, err
}

// StatedIssuer returns which of the authorities a certificate names as its issuer, or "". It verifies nothing.
func StatedIssuer(certificate *x509.Certificate, authorities []*x509.Certificate) AuthorityID {
	for _, authority := range authorities {
		if bytes.Equal(certificate.RawIssuer, authority.RawSubject) {
			return AuthorityIDOf(authority)
		}
	}
	return ""
}

func (k *keyring) trusts(id AuthorityID) bool { return slices.Contains(k.names, id.name()) }

// replaced is the authority that is on its way out, or "".
func (k *keyring) replaced() AuthorityID {
	if len(k.issuers) < 2 {
		return ""
	}
	return k.issuers[1]
}

// certificateFor gives a client that names no authority the old one's certificate, which is all that it may trust.
func (k *keyring) certificateFor(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	for i, issuer := range k.issuers {
		if slices.Contains(hello.SupportedProtos, issuer.name()) {
			return &k.own[i], nil
		}
	}
	return &k.own[len(k.own)-1], nil
}

// checkFollows returns an error unless a running program can go on with k in place of last.
func (k *keyring) checkFollows(last *keyring) error {
	if k.Name != last.Name || k.Role != last.Role {
		return fmt.Errorf("it is that of the %s %s", k.Role, k.Name)
	}
	if !ShareAuthority(k.files.Authority, last.files.Authority) {
		return fmt.Errorf("it is from another authority, which only a restart takes up")
	}
	_, err := k.own[0].Leaf.Verify(x509.VerifyOptions{Roots: k.pool, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
	return err
}

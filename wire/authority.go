package wire

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"math/big"
	"time"
)

const (
	authorityYears = 20
	// CertificateYears is how long a certificate lasts.
	CertificateYears = 2
	// clockSlack lets a host whose clock is behind accept a certificate made just now.
	clockSlack = 24 * time.Hour
)

// Authority is a cluster's certificate authority, in PEM. While it is being replaced, Certificate
// holds the new one and then the old, and Key both their keys.
type Authority struct {
	Certificate, Key []byte
}

// NewAuthority makes an authority for a new cluster.
func NewAuthority(now time.Time) (Authority, error) {
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "dfsctl authority " + rand.Text()[:8]},
		NotBefore:             now.Add(-clockSlack),
		NotAfter:              now.AddDate(authorityYears, 0, 0),
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
		MaxPathLenZero:        true,
	}
	certificate, key, err := certify(template, nil)
	return Authority{Certificate: certificate, Key: key}, err
}

// Signers returns the authority with its key, and then the one that it is replacing, if any.
func (a Authority) Signers() ([]tls.Certificate, error) { return withKeys(a.Certificate, a.Key) }

// Replacing returns a together with the authority that it is to replace.
func (a Authority) Replacing(old Authority) Authority {
	return Authority{joinPEM(a.Certificate, old.Certificate), joinPEM(a.Key, old.Key)}
}

// Alone returns a without the authority that it is replacing.
func (a Authority) Alone() (Authority, error) { return a.part(0) }

// Replaced returns the authority that a is replacing.
func (a Authority) Replaced() (Authority, error) { return a.part(1) }

func (a Authority) part(i int) (Authority, error) {
	signers, err := a.Signers()
	if err != nil {
		return Authority{}, err
	} else if i >= len(signers) {
		return Authority{}, NotFound.Errorf("the key of the authority that is being replaced is missing")
	}
	key, err := encodeKey(signers[i].PrivateKey)
	return Authority{encodeCertificate(signers[i].Leaf.Raw), key}, err
}

// Issue makes credentials for who, with the serial of now. During a replacement their one key has
// a certificate from each authority, so that they work with all who trust either.
func (a Authority) Issue(who Identity, now time.Time) (PEM, error) {
	issuers, err := a.Signers()
	if err != nil {
		return PEM{}, err
	}
	unique := make([]byte, serialRandomBits/8)
	_, _ = rand.Read(unique) // never fails
	template := &x509.Certificate{
		SerialNumber: new(big.Int).SetBytes(append(big.NewInt(int64(SerialAt(now))).Bytes(), unique...)),
		Subject:      pkix.Name{CommonName: who.Name, OrganizationalUnit: []string{string(who.Role)}, Organization: who.Groups},
		NotBefore:    now.Add(-clockSlack),
		NotAfter:     now.AddDate(CertificateYears, 0, 0),
		KeyUsage:     x509.KeyUsageDigitalSignature,
		ExtKeyUsage:  []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	if who.Role.IsNode() {
		template.DNSNames = []string{string(who.Role)}
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	if err := addHosts(template, who); err != nil {
		return PEM{}, err
	}
	certificate, key, err := certify(template, issuers)
	return PEM{Authority: a.Certificate, Certificate: certificate, Key: key}, err
}

// Signed reports whether the authority issued a certificate, which may have expired since.
// One that it is replacing does not count, because its key may have leaked.
func (a Authority) Signed(certificatePEM []byte) bool {
	issuers, certificates := ParseCertificates(a.Certificate), ParseCertificates(certificatePEM)
	return len(issuers) > 0 && len(certificates) > 0 && certificates[0].CheckSignatureFrom(issuers[0]) == nil
}

// certify makes a key and its certificate from each issuer, or a self-signed one if there is none.
func certify(template *x509.Certificate, issuers []tls.Certificate) (certificatePEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	if len(issuers) == 0 {
		issuers = []tls.Certificate{{Leaf: template, PrivateKey: key}}
	}
	for _, issuer := range issuers {
		der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
		if err != nil {
			return nil, nil, err
		}
		certificatePEM = append(certificatePEM, encodeCertificate(der)...)
	}
	keyPEM, err = encodeKey(key)
	return certificatePEM, keyPEM, err
}

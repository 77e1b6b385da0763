package wire

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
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

// Authority is a cluster's certificate authority, in PEM.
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

// Issue makes credentials for who, with the serial of now.
func (a Authority) Issue(who Identity, now time.Time) (PEM, error) {
	issuer, err := tls.X509KeyPair(a.Certificate, a.Key)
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
	certificate, key, err := certify(template, &issuer)
	return PEM{Authority: a.Certificate, Certificate: certificate, Key: key}, err
}

// Signed reports whether the authority issued a certificate, which may have expired since.
func (a Authority) Signed(certificatePEM []byte) bool {
	issuer, err := tls.X509KeyPair(a.Certificate, a.Key)
	block, _ := pem.Decode(certificatePEM)
	if err != nil || block == nil {
		return false
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	return err == nil && certificate.CheckSignatureFrom(issuer.Leaf) == nil
}

// certify makes a key and its certificate, which is self-signed if there is no issuer.
func certify(template *x509.Certificate, issuer *tls.Certificate) (certificatePEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	parent, signer := template, crypto.PrivateKey(key)
	if issuer != nil {
		parent, signer = issuer.Leaf, issuer.PrivateKey
	}
	certificateDER, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	if err != nil {
		return nil, nil, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificateDER}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), nil
}

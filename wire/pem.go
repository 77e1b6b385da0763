package wire

import (
	"bytes"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"slices"
)

// ParseCertificates returns the certificates in a PEM file, in order. It passes over all else.
func ParseCertificates(file []byte) (certificates []*x509.Certificate) {
	for block, rest := pem.Decode(file); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			certificates = append(certificates, certificate)
		}
	}
	return certificates
}

// FirstCertificate returns a PEM file without all that follows its first certificate.
func FirstCertificate(file []byte) []byte {
	_, rest := pem.Decode(file)
	return file[:len(file)-len(rest)]
}

// ShareAuthority reports whether two files of authorities are of one cluster.
func ShareAuthority(one, other []byte) bool {
	others := ParseCertificates(other)
	return slices.ContainsFunc(ParseCertificates(one), func(c *x509.Certificate) bool { return slices.ContainsFunc(others, c.Equal) })
}

// withKeys returns the certificates whose key is among the keys. The first one's must be.
func withKeys(certificates, keys []byte) (pairs []tls.Certificate, _ error) {
	for _, certificate := range ParseCertificates(certificates) {
		encoded := encodeCertificate(certificate.Raw)
		pair, err := tls.X509KeyPair(encoded, keys)
		for key, rest := pem.Decode(keys); err != nil && key != nil; key, rest = pem.Decode(rest) {
			pair, err = tls.X509KeyPair(encoded, pem.EncodeToMemory(key))
		}
		if err == nil {
			pairs = append(pairs, pair)
		} else if len(pairs) == 0 {
			return nil, err
		}
	}
	if len(pairs) == 0 {
		return nil, Invalid.Errorf("it holds no certificate")
	}
	return pairs, nil
}

func encodeCertificate(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

func encodeKey(key crypto.PrivateKey) ([]byte, error) {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), err
}

// joinPEM does not rely on the first file's last newline, which an editor may have dropped.
func joinPEM(first, second []byte) []byte {
	return slices.Concat(bytes.TrimSpace(first), []byte("\n"), second)
}

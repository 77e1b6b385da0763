package metacopy

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/hpke"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"

	"dfsctl/wire"
)

// purpose keeps these signatures and seals apart from any other use of the same keys.
const purpose = "dfsctl metadata copy 1\x00"

var errOtherAlgorithm = wire.Incompatible.Errorf("the authority's key is not an ECDSA key")

func sealInfo(h *Header) []byte { return fmt.Appendf(nil, "%s%s %d", purpose, h.Copy, h.Offset) }

// SealedTo names the authority whose key opens the piece. A NameNode of that authority signed it.
func (h *Header) SealedTo() wire.AuthorityID { return wire.AuthorityIDOfDigest(h.Authority) }

func fingerprint(authority *x509.Certificate) []byte {
	return digest(authority.RawSubjectPublicKeyInfo)
}

// Trust tells what an authority's NameNodes have signed. While that is being replaced it has both, the new one first.
type Trust struct{ authorities []*x509.Certificate }

// TrustOf returns the trust in the authorities of credentials, which must be valid.
func TrustOf(credentials *wire.Credentials) (Trust, error) {
	_, _, err := newestOf(credentials)
	return Trust{credentials.Authorities()}, err
}

// newestOf returns the newest of the certificates, and the authority that issued it.
func newestOf(credentials *wire.Credentials) (own tls.Certificate, authority *x509.Certificate, _ error) {
	config := credentials.TLSConfig(wire.RoleNameNode)
	own = config.Certificates[0]
	chains, err := own.Leaf.Verify(x509.VerifyOptions{Roots: config.RootCAs, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}})
	if err != nil {
		return own, nil, err
	}
	return own, chains[0][len(chains[0])-1], nil
}

// verify returns who signed s. It ignores dates, because a copy must outlast the certificate of its signer.
func (t Trust) verify(s *signed) (signer, error) {
	i := slices.IndexFunc(t.authorities, func(a *x509.Certificate) bool { return bytes.Equal(s.Authority, fingerprint(a)) })
	if i < 0 {
		return signer{}, wire.Unauthenticated.Errorf("it is sealed to another authority (key %s, and this one has %s)", s.SealedTo(), wire.AuthorityIDOf(t.authorities[0]))
	}
	forged := wire.Unauthenticated.Errorf("it was forged or altered: no NameNode signed the piece at byte %d", s.Offset)
	certificate, err := x509.ParseCertificate(s.envelope.Certificate)
	if err != nil || certificate.CheckSignatureFrom(t.authorities[i]) != nil ||
		certificate.CheckSignature(x509.ECDSAWithSHA256, append([]byte(purpose), s.envelope.Header...), s.envelope.Signature) != nil {
		return signer{}, forged
	}
	who, err := wire.IdentityOf(certificate)
	if err != nil || who.Role != wire.RoleNameNode {
		return signer{}, forged
	}
	return signer{who.Name, who.Serial}, nil
}

func (t Trust) head(raw []byte) (*signed, error) {
	head, err := parseHead(raw)
	if err == nil {
		_, err = t.verify(head)
	}
	if err != nil {
		return nil, err
	}
	return head, nil
}

// sealer makes pieces.
type sealer struct {
	Trust
	// authority is the fingerprint of recipient.
	authority []byte
	recipient hpke.PublicKey
	own       tls.Certificate
	self      signer
}

func newSealer(credentials *wire.Credentials) (*sealer, error) {
	own, authority, err := newestOf(credentials)
	if err != nil {
		return nil, err
	}
	public, ok := authority.PublicKey.(*ecdsa.PublicKey)
	if !ok {
		return nil, errOtherAlgorithm
	}
	exchange, err := public.ECDH()
	if err != nil {
		return nil, err
	}
	s := &sealer{Trust: Trust{append([]*x509.Certificate{authority}, credentials.Authorities()...)}, authority: fingerprint(authority), own: own}
	who, err := wire.IdentityOf(s.own.Leaf)
	if err != nil {
		return nil, err
	}
	s.self = signer{who.Name, who.Serial}
	s.recipient, err = hpke.NewDHKEMPublicKey(exchange)
	return s, err
}

// seal makes the piece that follows previous, or a first one. It fills in h, but for Cluster, Copy, Image, Kind, Time and Whole.
func (s *sealer) seal(previous *signed, h Header, content []byte) (*signed, []byte, error) {
	if previous != nil {
		h.Offset, h.Previous, h.Signers = previous.end(), digest(previous.raw), previous.Signers
	}
	if !slices.Contains(h.Signers, s.self) {
		h.Signers = append(slices.Clone(h.Signers), s.self)
	}
	body, err := hpke.Seal(s.recipient, hpke.HKDFSHA256(), hpke.AES256GCM(), sealInfo(&h), content)
	if err != nil {
		return nil, nil, err
	}
	h.Authority, h.Size, h.Digest = s.authority, int64(len(body)), digest(body)
	piece := &signed{Header: h, envelope: envelope{Certificate: s.own.Leaf.Raw}}
	if piece.envelope.Header, err = wire.Marshal(h); err != nil {
		return nil, nil, err
	}
	message := append([]byte(purpose), piece.envelope.Header...)
	if piece.envelope.Signature, err = s.own.PrivateKey.(crypto.Signer).Sign(rand.Reader, digest(message), crypto.SHA256); err != nil {
		return nil, nil, err
	}
	if piece.raw, err = wire.Marshal(piece.envelope); err != nil {
		return nil, nil, err
	}
	return piece, encodePiece(piece, body), nil
}

// opener reads pieces with the authority's key.
type opener struct {
	Trust
	keys []hpke.PrivateKey
}

func newOpener(authority wire.Authority) (*opener, error) {
	pairs, err := authority.Signers()
	if err != nil {
		return nil, fmt.Errorf("reading the authority: %w", err)
	}
	o := new(opener)
	for _, pair := range pairs {
		private, ok := pair.PrivateKey.(*ecdsa.PrivateKey)
		if !ok {
			return nil, errOtherAlgorithm
		}
		exchange, err := private.ECDH()
		if err != nil {
			return nil, err
		}
		key, err := hpke.NewDHKEMPrivateKey(exchange)
		if err != nil {
			return nil, err
		}
		o.authorities, o.keys = append(o.authorities, pair.Leaf), append(o.keys, key)
	}
	return o, nil
}

func (o *opener) open(s *signed, body []byte) ([]byte, error) {
	for _, key := range o.keys {
		if content, err := hpke.Open(key, hpke.HKDFSHA256(), hpke.AES256GCM(), sealInfo(&s.Header), body); err == nil {
			return content, nil
		}
	}
	return nil, wire.Unauthenticated.Errorf("the authority's key does not open the piece at byte %d", s.Offset)
}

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

// Trust tells what an authority's NameNodes have signed.
type Trust struct{ authority *x509.Certificate }

// TrustOf returns the trust in the authority that issued credentials.
func TrustOf(credentials *wire.Credentials) (Trust, error) {
	config := credentials.TLSConfig(wire.RoleNameNode)
	own := config.Certificates[0].Leaf
	chains, err := own.Verify(x509.VerifyOptions{Roots: config.RootCAs, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}})
	if err != nil {
		return Trust{}, err
	}
	return Trust{chains[0][len(chains[0])-1]}, nil
}

func (t Trust) fingerprint() []byte { return digest(t.authority.RawSubjectPublicKeyInfo) }

// verify returns who signed s. It ignores dates, because a copy must outlast the certificate of its signer.
func (t Trust) verify(s *signed) (signer, error) {
	if !bytes.Equal(s.Authority, t.fingerprint()) {
		return signer{}, wire.Unauthenticated.Errorf("it is sealed to another authority (key %.8x, and this one has %.8x)", s.Authority, t.fingerprint())
	}
	forged := wire.Unauthenticated.Errorf("it was forged or altered: no NameNode signed the piece at byte %d", s.Offset)
	certificate, err := x509.ParseCertificate(s.envelope.Certificate)
	if err != nil || certificate.CheckSignatureFrom(t.authority) != nil ||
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
	recipient hpke.PublicKey
	own       tls.Certificate
	self      signer
}

func newSealer(credentials *wire.Credentials) (*sealer, error) {
	trust, err := TrustOf(credentials)
	if err != nil {
		return nil, err
	}
	public, ok := trust.authority.PublicKey.(*ecdsa.PublicKey)
	if !ok {
		return nil, errOtherAlgorithm
	}
	exchange, err := public.ECDH()
	if err != nil {
		return nil, err
	}
	s := &sealer{Trust: trust, own: credentials.TLSConfig(wire.RoleNameNode).Certificates[0]}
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
	h.Authority, h.Size, h.Digest = s.fingerprint(), int64(len(body)), digest(body)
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
	key hpke.PrivateKey
}

func newOpener(authority wire.Authority) (*opener, error) {
	pair, err := tls.X509KeyPair(authority.Certificate, authority.Key)
	if err != nil {
		return nil, fmt.Errorf("reading the authority: %w", err)
	}
	private, ok := pair.PrivateKey.(*ecdsa.PrivateKey)
	if !ok {
		return nil, errOtherAlgorithm
	}
	exchange, err := private.ECDH()
	if err != nil {
		return nil, err
	}
	key, err := hpke.NewDHKEMPrivateKey(exchange)
	return &opener{Trust{pair.Leaf}, key}, err
}

func (o *opener) open(s *signed, body []byte) ([]byte, error) {
	content, err := hpke.Open(o.key, hpke.HKDFSHA256(), hpke.AES256GCM(), sealInfo(&s.Header), body)
	if err != nil {
		return nil, wire.Unauthenticated.Errorf("the authority's key does not open the piece at byte %d", s.Offset)
	}
	return content, nil
}

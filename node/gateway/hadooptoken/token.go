// Package hadooptoken writes access tokens in the forms that Hadoop's client loads.
//
// A Hadoop token is four counted strings: identifier, password, kind and service. The password is
// the secret. The rest is for Hadoop to find and print the token by, and a gateway believes none of it.
package hadooptoken

import (
	"encoding/base64"
	"encoding/binary"
	"math/bits"
	"strings"

	"dfsctl/wire"
)

// The kinds that Hadoop looks for under webhdfs:// and swebhdfs://.
const (
	plainKind  = "WEBHDFS delegation"
	secureKind = "SWEBHDFS delegation"
)

// fileMagic begins a file of tokens.
const fileMagic = "HDTS\x00"

// Token is an access token with its secret.
type Token struct {
	User            string
	Issued, Expires wire.Time
	Secret          wire.TokenSecret
}

// Of joins a token and its secret.
func Of(token wire.AccessToken, secret wire.TokenSecret) Token {
	return Token{token.User, token.Issued, token.Expires, secret}
}

// Text is the form for a URL or an Authorization header.
func (t Token) Text() string {
	return base64.RawURLEncoding.EncodeToString(t.append(nil, plainKind, ""))
}

// File is the form for HADOOP_TOKEN_FILE_LOCATION. Hadoop uses it only at the services, each a HOST:PORT.
func (t Token) File(services []string) []byte {
	b := appendNumber([]byte(fileMagic), uint64(2*len(services)))
	for _, service := range services {
		// Each has an alias. A job that finds none of the service's own name tries to fetch a token.
		b = t.append(appendString(b, service), secureKind, service)
		b = t.append(appendString(b, "plain "+service), plainKind, service)
	}
	return appendNumber(b, 0) // secret keys
}

// identifierStart is the version, the owner, no renewer, and no real user.
func identifierStart(user string) []byte { return append(appendString([]byte{0}, user), 0, 0) }

func (t Token) identifier() []byte {
	b := appendNumber(appendNumber(identifierStart(t.User), uint64(t.Issued)), uint64(t.Expires))
	return append(b, 0, 0) // the sequence number, and the key's
}

func (t Token) append(b []byte, kind, service string) []byte {
	for _, field := range []string{string(t.identifier()), string(t.Secret), kind, service} {
		b = appendString(b, field)
	}
	return b
}

// A number above mostInOneByte is a byte of longNumber less its length, and then its bytes, big-endian.
const (
	mostInOneByte = 127
	longNumber    = 0x90
)

func appendNumber(b []byte, n uint64) []byte {
	if n <= mostInOneByte {
		return append(b, byte(n))
	}
	length := (bits.Len64(n) + 7) / 8
	return append(append(b, byte(longNumber-length)), binary.BigEndian.AppendUint64(nil, n)[8-length:]...)
}

func appendString(b []byte, s string) []byte { return append(appendNumber(b, uint64(len(s))), s...) }

// cutString takes a string of up to 64 KiB from the front of b. Both results are nil if there is none.
func cutString(b []byte) (s, rest []byte) {
	var length int
	switch {
	case len(b) > 0 && b[0] <= mostInOneByte:
		length, b = int(b[0]), b[1:]
	case len(b) > 1 && b[0] == longNumber-1:
		length, b = int(b[1]), b[2:]
	case len(b) > 2 && b[0] == longNumber-2:
		length, b = int(binary.BigEndian.Uint16(b[1:])), b[3:]
	default:
		return nil, nil
	}
	if length > len(b) {
		return nil, nil
	}
	return b[:length], b[length:]
}

// SecretOf reads what Text wrote, also after Hadoop has given it another kind or service.
func SecretOf(text string) (wire.TokenSecret, error) {
	b, err := base64.RawURLEncoding.Strict().DecodeString(strings.TrimRight(strings.TrimSpace(text), "="))
	_, b = cutString(b) // the identifier
	secret, b := cutString(b)
	_, b = cutString(b) // the kind
	service, extra := cutString(b)
	if err != nil || len(secret) != wire.TokenSecretSize || service == nil || len(extra) > 0 {
		return nil, wire.Unauthenticated.Errorf("that is not a whole token from `dfsctl token issue`; check that no character was lost or added")
	}
	return secret, nil
}

package wire

import (
	"crypto/hmac"
	"crypto/md5" //nolint:gosec // Hadoop's clients offer nothing else for tokens
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"strings"
	"time"
)

// SigningSecret is S3's secret key. Its bytes are also the password of a token for hdfs://.
type SigningSecret string

// ScopeKey is what SigV4 derives from a secret for one day, region and service.
type ScopeKey []byte

// The bounds of a SigV4 signature's time.
const (
	MaxSigV4Skew     = 15 * time.Minute
	MaxPresignedLife = 7 * 24 * time.Hour
	// SigV4TimeLayout is how that time is written.
	SigV4TimeLayout = "20060102T150405Z"
)

// MAC is the HMAC-SHA-256 of a text.
func MAC(key []byte, text string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

// ScopeKey derives the key for a scope such as 20270102/us-east-1/s3/aws4_request.
func (s SigningSecret) ScopeKey(scope string) ScopeKey {
	key := []byte("AWS4" + s)
	for part := range strings.SplitSeq(scope, "/") {
		key = MAC(key, part)
	}
	return key
}

// Sign returns a signature, in hex.
func (k ScopeKey) Sign(stringToSign string) string { return hex.EncodeToString(MAC(k, stringToSign)) }

// Signed reports, in constant time, whether the key made a signature.
func (k ScopeKey) Signed(stringToSign, signature string) bool {
	return hmac.Equal([]byte(k.Sign(stringToSign)), []byte(signature))
}

// Check returns the key of the signature's scope if the secret made the signature. A signature that is too old for any
// presigned URL is refused, so that one from a log earns nothing.
func (s *SigV4) Check(secret SigningSecret, now time.Time) (ScopeKey, error) {
	lines := strings.SplitN(s.StringToSign, "\n", 5)
	if len(lines) != 4 || lines[0] != "AWS4-HMAC-SHA256" {
		return nil, Invalid.Errorf("that is not the string to sign of a request")
	}
	signed, err := time.Parse(SigV4TimeLayout, lines[1])
	scope := lines[2]
	if err != nil || strings.Count(scope, "/") != 3 || !strings.HasPrefix(scope, signed.Format("20060102/")) || !strings.HasSuffix(scope, "/s3/aws4_request") {
		return nil, Invalid.Errorf("the signature's scope must be DAY/REGION/s3/aws4_request, with the day of its time")
	}
	if age := now.Sub(signed); age < -MaxSigV4Skew || age > MaxPresignedLife+MaxSigV4Skew {
		return nil, BadSignature.Errorf("the signature is dated %s; check the clocks", signed.Format(time.RFC3339))
	}
	key := secret.ScopeKey(scope)
	if !key.Signed(s.StringToSign, s.Signature) {
		return nil, BadSignature.Errorf("the signature was not made with the secret key of %s", s.AccessKey)
	}
	return key, nil
}

// DigestMD5 is what both sides of RFC 2831's exchange hash, at its first use of the nonce and with the protection `auth`.
type DigestMD5 struct {
	Username string `msgpack:"username"`
	Realm    string `msgpack:"realm"`
	Nonce    string `msgpack:"nonce"`
	CNonce   string `msgpack:"cnonce"`
	URI      string `msgpack:"uri"`
	AuthzID  string `msgpack:"authzid,omitempty"`
}

// Answers returns the client's `response` and the server's `rspauth` for a token's password, which Hadoop writes in base64.
func (d *DigestMD5) Answers(password []byte) (response, rspAuth string) {
	sum := func(parts ...string) string {
		hash := md5.Sum([]byte(strings.Join(parts, ":"))) //nolint:gosec // as above
		return string(hash[:])
	}
	inHex := func(hash string) string { return hex.EncodeToString([]byte(hash)) }
	session := []string{sum(d.Username, d.Realm, base64.StdEncoding.EncodeToString(password)), d.Nonce, d.CNonce}
	if d.AuthzID != "" {
		session = append(session, d.AuthzID)
	}
	answer := func(method string) string {
		return inHex(sum(inHex(sum(session...)), d.Nonce, "00000001", d.CNonce, "auth", inHex(sum(method, d.URI))))
	}
	return answer("AUTHENTICATE"), answer("")
}

// Check returns the `rspauth` if response was made with the password.
func (d *DigestMD5) Check(password []byte, response string) (rspAuth string, err error) {
	want, rspAuth := d.Answers(password)
	if !hmac.Equal([]byte(want), []byte(response)) {
		return "", BadSignature.Errorf("the response was not made with the token's password")
	}
	return rspAuth, nil
}

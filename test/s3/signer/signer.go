// Package signer signs S3 requests for tests and benchmarks. It shares only the HMAC chain with the gateway.
package signer

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"dfsctl/wire"
)

// Signer signs as of one moment.
type Signer struct {
	accessKey, stamp, scope string
	key                     wire.ScopeKey
}

// New returns one for a pair of keys.
func New(accessKey string, secret wire.SigningSecret, at time.Time) Signer {
	stamp := at.UTC().Format(wire.SigV4TimeLayout)
	scope := stamp[:8] + "/us-east-1/s3/aws4_request"
	return Signer{accessKey, stamp, scope, secret.ScopeKey(scope)}
}

// Hash is the SHA-256 of data, in hex.
func Hash(data string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(data))) }

// Link signs a text of some kind: "" for a request, "-PAYLOAD" for a chunk or "-TRAILER".
func (s Signer) Link(kind, text string) string {
	return s.key.Sign("AWS4-HMAC-SHA256" + kind + "\n" + s.stamp + "\n" + s.scope + "\n" + text)
}

func (s Signer) signature(r *http.Request, headers map[string]string, payload string) (names, signature string) {
	sorted, lines := slices.Sorted(maps.Keys(headers)), ""
	for _, name := range sorted {
		lines += name + ":" + headers[name] + "\n"
	}
	names, query := strings.Join(sorted, ";"), strings.ReplaceAll(r.URL.Query().Encode(), "+", "%20")
	return names, s.Link("", Hash(strings.Join([]string{r.Method, r.URL.EscapedPath(), query, lines, names, payload}, "\n")))
}

// Sign signs all of a request's headers, and returns the signature. Its body is unsigned unless a header says otherwise.
func (s Signer) Sign(r *http.Request) string {
	const payload = "X-Amz-Content-Sha256"
	if r.Header.Set("X-Amz-Date", s.stamp); r.Header.Get(payload) == "" {
		r.Header.Set(payload, "UNSIGNED-PAYLOAD")
	}
	headers := map[string]string{"host": r.URL.Host}
	for name, values := range r.Header {
		headers[strings.ToLower(name)] = values[0]
	}
	names, signature := s.signature(r, headers, r.Header.Get(payload))
	r.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential="+s.accessKey+"/"+s.scope+", SignedHeaders="+names+", Signature="+signature)
	return signature
}

// Presign signs a request in its query.
func (s Signer) Presign(r *http.Request, life time.Duration) {
	r.URL.RawQuery += fmt.Sprintf("&X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential=%s/%s&X-Amz-Date=%s&X-Amz-Expires=%.0f&X-Amz-SignedHeaders=host",
		s.accessKey, s.scope, s.stamp, life.Seconds())
	_, signature := s.signature(r, map[string]string{"host": r.URL.Host}, "UNSIGNED-PAYLOAD")
	r.URL.RawQuery += "&X-Amz-Signature=" + signature
}

package s3

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"dfsctl/wire"
)

const (
	algorithm       = "AWS4-HMAC-SHA256"
	unsignedPayload = "UNSIGNED-PAYLOAD"
	emptySHA256     = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	maxScopeBytes   = 128
	// maxSignedHeaders has room for the most metadata.
	maxSignedHeaders = 2 * wire.MaxXattrs
)

var signingParameters = []string{"X-Amz-Algorithm", "X-Amz-Credential", "X-Amz-Date", "X-Amz-Expires", "X-Amz-SignedHeaders", "X-Amz-Signature"}

// signature is a request's SigV4, from its Authorization header or from the query of a presigned URL.
type signature struct {
	accessKey wire.TokenID
	scope     string
	// stamp is the time, as it is signed.
	stamp         string
	signedHeaders string
	value         string
	// payload is the body's SHA-256, or says how it is signed instead.
	payload   string
	presigned bool
	// key is set once the signature is known to be sound.
	key wire.ScopeKey
}

// parseSignature refuses a signature that is malformed, or not for the time now.
func parseSignature(header http.Header, query url.Values, now time.Time) (*signature, error) {
	s := &signature{payload: header.Get("X-Amz-Content-Sha256")}
	var credential string
	scheme, fields, _ := strings.Cut(header.Get("Authorization"), " ")
	malformed := malformedAuth
	switch {
	case scheme == algorithm && !query.Has("X-Amz-Signature"):
		for field := range strings.SplitSeq(fields, ",") {
			switch name, value, _ := strings.Cut(strings.TrimSpace(field), "="); name {
			case "Credential":
				credential = value
			case "SignedHeaders":
				s.signedHeaders = value
			case "Signature":
				s.value = value
			}
		}
		if s.stamp = header.Get("X-Amz-Date"); s.stamp == "" {
			s.stamp = stampOfDate(header.Get("Date"))
		}
	case scheme == "" && query.Get("X-Amz-Algorithm") == algorithm:
		credential, s.stamp, s.signedHeaders, s.value = query.Get("X-Amz-Credential"), query.Get("X-Amz-Date"), query.Get("X-Amz-SignedHeaders"), query.Get("X-Amz-Signature")
		s.presigned, s.payload, malformed = true, cmp.Or(s.payload, unsignedPayload), malformedAuthQuery
	case scheme == "" && !query.Has("Signature") && !query.Has("X-Amz-Signature"):
		return nil, accessDenied.errorf("Nothing here is anonymous. Sign S3 requests with the keys from `dfsctl token issue USER --s3`, or use WebHDFS at /webhdfs/v1.")
	default:
		return nil, invalidRequest.errorf("The authorization mechanism you have provided is not supported. Please use %s.", algorithm)
	}
	accessKey, scope, _ := strings.Cut(credential, "/")
	s.accessKey, s.scope = wire.TokenID(accessKey), scope
	signed, err := time.Parse(wire.SigV4TimeLayout, s.stamp)
	switch {
	case err != nil || len(s.stamp) != len(wire.SigV4TimeLayout):
		return nil, accessDenied.errorf("A signed request needs a valid Date or X-Amz-Date.")
	case len(credential) > maxScopeBytes || strings.Count(scope, "/") != 3 || !strings.HasPrefix(scope, s.stamp[:8]+"/") || !strings.HasSuffix(scope, "/s3/aws4_request"):
		return nil, malformed.errorf("The credential must be ACCESS_KEY/DAY/REGION/s3/aws4_request, with the day of the request's time.")
	case s.value == "" || !s.signs("host"):
		return nil, malformed.errorf("The signature is missing, or does not cover the header host.")
	case !namesFewOnce(s.signedHeaders):
		return nil, malformed.errorf("A signature covers up to %d headers, and names each once.", maxSignedHeaders)
	case s.payload == "":
		return nil, invalidRequest.errorf("Missing required header for this request: x-amz-content-sha256.")
	}
	return s, cmp.Or(s.checkTime(now.Sub(signed), query), s.checkCoverage(header, query))
}

// namesFewOnce keeps a stranger from having one long header hashed thousands of times.
func namesFewOnce(signedHeaders string) bool {
	names := strings.SplitN(strings.ToLower(signedHeaders), ";", maxSignedHeaders+1)
	slices.Sort(names)
	return len(names) <= maxSignedHeaders && len(slices.Compact(names)) == len(names)
}

// stampOfDate returns "" unless it is given an HTTP date.
func stampOfDate(date string) string {
	for _, layout := range []string{http.TimeFormat, time.RFC1123Z} {
		if t, err := time.Parse(layout, date); err == nil {
			return t.UTC().Format(wire.SigV4TimeLayout)
		}
	}
	return ""
}

func (s *signature) checkTime(age time.Duration, query url.Values) error {
	if !s.presigned {
		if age.Abs() > wire.MaxSigV4Skew {
			return timeTooSkewed.errorf("The request's time is %v from the gateway's. Check the clocks.", age.Abs().Round(time.Second))
		}
		return nil
	}
	switch seconds, err := strconv.ParseInt(query.Get("X-Amz-Expires"), 10, 64); {
	case err != nil || seconds < 0 || seconds > int64(wire.MaxPresignedLife/time.Second):
		return malformedAuthQuery.errorf("X-Amz-Expires must be a number of seconds, up to those of 7 days.")
	case age < -wire.MaxSigV4Skew:
		return accessDenied.errorf("Request is not valid yet")
	case age > time.Duration(seconds)*time.Second:
		return accessDenied.errorf("Request has expired")
	}
	return nil
}

func (s *signature) signs(name string) bool {
	for signed := range strings.SplitSeq(s.signedHeaders, ";") {
		if strings.EqualFold(signed, name) {
			return true
		}
	}
	return false
}

// checkCoverage keeps whoever has a presigned URL from making it do more, as by adding X-Amz-Copy-Source.
func (s *signature) checkCoverage(header http.Header, query url.Values) error {
	inQuery := func(name string) bool {
		for parameter, values := range query {
			if strings.EqualFold(parameter, name) && slices.Equal(values, header[name]) {
				return true
			}
		}
		return false
	}
	for name := range header {
		if strings.HasPrefix(name, amzPrefix) && name != "X-Amz-Content-Sha256" && !s.signs(name) && !inQuery(name) {
			return accessDenied.errorf("The header %.64s is not signed.", strings.ToLower(name))
		}
	}
	return nil
}

// stringToSign takes the path in the form in which it is signed.
func (s *signature) stringToSign(r *http.Request, path string, query url.Values) string {
	b := append(make([]byte, 0, 512), r.Method...)
	b = append(append(append(b, '\n'), path...), '\n')
	b = append(appendCanonicalQuery(b, query), '\n')
	for name := range strings.SplitSeq(s.signedHeaders, ";") {
		b = append(append(b, name...), ':')
		for i, value := range headerValues(r, name) {
			if i > 0 {
				b = append(b, ',')
			}
			b = appendTrimmed(b, value)
		}
		b = append(b, '\n')
	}
	b = append(append(append(append(b, '\n'), s.signedHeaders...), '\n'), s.payload...)
	sum := sha256.Sum256(b)
	return algorithm + "\n" + s.stamp + "\n" + s.scope + "\n" + hex.EncodeToString(sum[:])
}

// headerValues also finds those that net/http takes out of the header.
func headerValues(r *http.Request, name string) []string {
	switch name {
	case "host":
		return []string{r.Host}
	case "transfer-encoding":
		return r.TransferEncoding
	}
	return r.Header.Values(name)
}

// appendTrimmed makes one space of each run of white space.
func appendTrimmed(b []byte, value string) []byte {
	start := len(b)
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ' ' || r == '\t' }) {
		if len(b) > start {
			b = append(b, ' ')
		}
		b = append(b, word...)
	}
	return b
}

func appendCanonicalQuery(b []byte, query url.Values) []byte {
	pairs := make([][2]string, 0, len(query))
	for name := range query {
		if name != "X-Amz-Signature" {
			pairs = append(pairs, [2]string{string(appendURIEncoded(nil, name, false)), query.Get(name)})
		}
	}
	slices.SortFunc(pairs, func(a, b [2]string) int { return strings.Compare(a[0], b[0]) })
	for i, pair := range pairs {
		if i > 0 {
			b = append(b, '&')
		}
		b = appendURIEncoded(append(append(b, pair[0]...), '='), pair[1], false)
	}
	return b
}

// signedPaths returns the forms in which a client may have signed a path: as it was sent, and as S3 would encode it.
func signedPaths(u *url.URL) []string {
	sent, canonical := cmp.Or(u.RawPath, u.EscapedPath()), string(appendURIEncoded(make([]byte, 0, 128), u.Path, true))
	return slices.Compact([]string{sent, canonical})
}

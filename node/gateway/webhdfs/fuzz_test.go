package webhdfs

import (
	"bytes"
	"encoding/base64"
	"maps"
	"net/url"
	"reflect"
	"testing"
	"time"

	"dfsctl/node/gateway/hadooptoken"
	"dfsctl/wire"
)

// plainNames leaves out the names that need escapes, which no operation reads.
func plainNames(values url.Values) url.Values {
	maps.DeleteFunc(values, func(name string, _ []string) bool { return url.QueryEscape(name) != name })
	return values
}

// FuzzQuery reads any text as a query, and as each kind of proof. A redirect must keep every parameter, and add none.
func FuzzQuery(f *testing.F) {
	secret, sealer, now := wire.TokenSecret(bytes.Repeat([]byte{7}, wire.TokenSecretSize)), newTickets(), time.Now()
	f.Add("OP=open&offset=5&offset=-1&permission=1777&overwrite=TRUE&xattr.name=user.a&xattr.name=user.%62&createflag=create,,overwrite")
	token, _ := base64.RawURLEncoding.DecodeString(hadooptoken.Token{User: "ann", Secret: secret}.Text())
	f.Add(string(token))
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := parseParams(text); err == nil {
			if again, err := parseParams(p.values.Encode()); err != nil || !reflect.DeepEqual(plainNames(again.values), plainNames(p.values)) {
				t.Fatalf("a redirect turns %q into %q, %v", p.values, again.values, err)
			}
		}
		p := params{values: url.Values{"x": {text}}}
		if n := p.number("x", -1); n < -1 || n < 0 && text != "" && text[0] != '-' && p.invalid == nil {
			t.Fatalf("%q passes for the number %d", text, n)
		}
		p.invalid = nil
		if mode := p.mode("x"); mode != nil && p.invalid == nil && *mode > 0o7777 {
			t.Fatalf("%q passes for the mode %o", text, *mode)
		}

		_, _ = hadooptoken.IDOf([]byte(text))
		for _, token := range []string{text, base64.RawURLEncoding.EncodeToString([]byte(text))} {
			if got, err := hadooptoken.SecretOf(token); err == nil && len(got) != wire.TokenSecretSize {
				t.Fatalf("%q has the secret %x", token, got)
			}
		}
		user := text[:min(len(text), wire.MaxNameBytes)]
		if got, err := hadooptoken.SecretOf(hadooptoken.Token{User: user, Secret: secret}.Text()); err != nil || !bytes.Equal(got, secret) {
			t.Fatalf("the token of %q has the secret %x, %v", user, got, err)
		}
		if _, err := sealer.redeem(text, "OPEN", now); err == nil {
			t.Fatalf("%q passes for a ticket", text)
		}
	})
}

package hadooptoken

import (
	"bytes"
	"encoding/base64"
	"errors"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"dfsctl/wire"
)

func TestOnlyAWholeSecretIsRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		token := Token{
			User:    strings.Repeat("u", rapid.IntRange(1, wire.MaxNameBytes).Draw(t, "name's length")),
			Expires: wire.Time(rapid.Int64Min(0).Draw(t, "expires")), Secret: wire.NewTokenSecret(),
		}
		text := token.Text()
		if got, err := SecretOf(text + "\n"); err != nil || !bytes.Equal(got, token.Secret) {
			t.Fatalf("got %x, %v", got, err)
		}
		if got, err := SecretOf(text[:rapid.IntRange(0, len(text)-1).Draw(t, "cut")]); err == nil {
			t.Fatalf("a part of a token gave %x", got)
		}
	})
}

func TestATokenWithMoreAfterItIsRefused(t *testing.T) {
	for _, user := range []string{"a", "ab", "abc"} { // base64 ends in three ways
		text := Token{User: user, Secret: wire.NewTokenSecret()}.Text()
		for _, changed := range []string{text + "x", text + "A", text + "AA", text + "AAAA", text + text, text[:len(text)-1] + "B"} {
			if _, err := SecretOf(changed); !errors.Is(err, wire.Unauthenticated) {
				t.Errorf("%s as %s: got %v", text, changed, err)
			}
		}
	}
}

func TestHadoopMayChangeTheKindAndTheService(t *testing.T) {
	token := Token{User: "ann", Secret: wire.NewTokenSecret()}
	text := base64.URLEncoding.EncodeToString(token.append(nil, secureKind, "10.0.0.9:14000"))
	if got, err := SecretOf(text); err != nil || !bytes.Equal(got, token.Secret) {
		t.Errorf("got %x, %v", got, err)
	}
}

func TestNumbersAreHadoops(t *testing.T) {
	for n, want := range map[uint64]string{0: "\x00", 127: "\x7f", 128: "\x8f\x80", 256: "\x8e\x01\x00", 1 << 40: "\x8a\x01\x00\x00\x00\x00\x00"} {
		if got := appendNumber(nil, n); string(got) != want {
			t.Errorf("%d is %x, want %x", n, got, want)
		}
	}
}

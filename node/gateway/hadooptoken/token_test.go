package hadooptoken

import (
	"bytes"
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
		if got, err := SecretOf(text[:rapid.IntRange(0, len(text)).Draw(t, "cut")]); err == nil && !bytes.Equal(got, token.Secret) {
			t.Fatalf("a part of a token gave %x", got)
		}
	})
}

func TestNumbersAreHadoops(t *testing.T) {
	for n, want := range map[uint64]string{0: "\x00", 127: "\x7f", 128: "\x8f\x80", 256: "\x8e\x01\x00", 1 << 40: "\x8a\x01\x00\x00\x00\x00\x00"} {
		if got := appendNumber(nil, n); string(got) != want {
			t.Errorf("%d is %x, want %x", n, got, want)
		}
	}
}

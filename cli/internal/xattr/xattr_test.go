package xattr

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"

	"dfsctl/tui/text"
	"dfsctl/wire"
)

func TestValuesAreReadAsOnLinux(t *testing.T) {
	for typed, want := range map[string]string{
		``: "", `""`: "", `"`: `"`, `red`: "red", `"0x41"`: "0x41", `0X00fF`: "\x00\xff", `0sAP9B`: "\x00\xffA", `0SYQ==`: "a",
		`a\101\\z\q`: `aA\z\q`, `"a\012\"b"`: "a\n\"b",
	} {
		if got, err := Decode(typed); err != nil || string(got) != want {
			t.Errorf("%s: got %q, %v", typed, got, err)
		}
	}
	for _, typed := range []string{"0x4", "0xzz", "0s!"} {
		if _, err := Decode(typed); err == nil {
			t.Errorf("%s was accepted", typed)
		}
	}
}

func TestAnyValueIsShownAsTextAndComesBack(t *testing.T) {
	piece := rapid.SampledFrom([]string{`"`, `\`, "0x", "0s", "7", "\n", "\x00", "\xff", "\x1b", "é", "\u202e", "\ufffd"})
	rapid.Check(t, func(t *rapid.T) {
		var value []byte
		for _, p := range rapid.SliceOf(piece).Draw(t, "pieces") {
			value = append(value, p...)
		}
		for _, encoding := range []wire.XattrEncoding{"", wire.XattrText, wire.XattrHex, wire.XattrBase64} {
			shown := Encode(value, encoding)
			if back, err := Decode(shown); err != nil || !bytes.Equal(back, value) || text.Escape(shown) != shown {
				t.Fatalf("%q was shown as %q, and came back as %q: %v", value, shown, back, err)
			}
		}
	})
}

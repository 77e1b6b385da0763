package client

import "testing"

func TestAPathFromTheAuditLogKeepsItsBytes(t *testing.T) {
	for quoted, want := range map[string]string{
		`"/plain é"`:                  "/plain é",
		`"/\u001b\u0022\u005cudcff"`:  "/\x1b\"\\udcff",
		`"/a\udcff\udc80b\\udcff"`:    "/a\xff\x80b\\udcff",
		`"/\udb40\udc80 is one rune"`: "/\U000e0080 is one rune",
	} {
		if got := unquotePath([]byte(quoted)); got != want {
			t.Errorf("%s is %q, not %q", quoted, got, want)
		}
	}
}

package wire

import (
	"strings"
	"testing"
)

func TestOnlyCleanAbsolutePathsWithinTheLimitsPass(t *testing.T) {
	longest, deepest := "/"+strings.Repeat("n", MaxNameBytes), strings.Repeat("/d", MaxPathDepth)
	for _, path := range []string{"/", JoinPath("/", "a"), JoinPath("/a", "b c"), "/...", "/naïve\n", longest, deepest} {
		if err := CheckPath(path); err != nil {
			t.Errorf("%q: %v", path, err)
		}
	}
	for _, path := range []string{"", "a", "//", "/a/", "/a//b", "/.", "/a/..", "/.snapshot", "/a\x00", longest + "n", deepest + "/d"} {
		err := CheckPath(path)
		wantKind(t, err, Invalid)
		if len(err.Error()) > 500 {
			t.Errorf("the message has %d bytes", len(err.Error()))
		}
	}
}

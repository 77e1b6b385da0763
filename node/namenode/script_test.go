package namenode

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTopologyScriptsAsPeopleSaveThem(t *testing.T) {
	const plain = "#!/bin/sh\necho /dc1/rack1\n"
	// All are written before any is run: a child that inherits one still open for writing makes it busy.
	wanted := map[string]string{}
	for content, want := range map[string]string{
		plain: "/dc1/rack1",
		"#!/bin/sh\nprintf ' dc1/rack1/ \\r\\n\\r\\n'": "/dc1/rack1",
		strings.ReplaceAll(plain, "\n", "\r\n"):        "racks.sh:1: its lines end in a carriage return",
		"\ufeff" + plain:                               "racks.sh:1: it starts with a byte-order mark",
		"\xff\xfe#\x00!\x00":                           "racks.sh:1: it starts with a byte-order mark",
	} {
		script := filepath.Join(t.TempDir(), "racks.sh")
		if err := os.WriteFile(script, []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
		wanted[script] = want
	}
	for script, want := range wanted {
		rack, err := runTopologyScript(t.Context(), script, "dn1")
		if rack != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("got %q and %v, want %q", rack, err, want)
		}
	}
}

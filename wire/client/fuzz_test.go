package client

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"dfsctl/wire"
	"dfsctl/wire/exactjson"
)

// FuzzLines reads any text as a line of the audit log and as an exclude file. Any names survive exact JSON, and
// an exclude file retires only the nodes that it mentions.
func FuzzLines(f *testing.F) {
	f.Add(`{"user":"ann","paths":["/\udcff\ud83d\ude00\\udc80",7]}`, "\xff\ufffd")
	f.Add("dn1, # dn2\r[10.0.0.1]:18020\n", `\ufffd`)
	f.Add("\xfe", "\xff")
	f.Fuzz(func(t *testing.T, text, other string) {
		_, _ = parseAuditLine([]byte(text))
		paths := []string{text, other, text}
		line, err := exactjson.Encode(map[string]any{"user": other, "paths": paths})
		if err != nil {
			t.Fatal(err)
		}
		if entry, err := parseAuditLine([]byte(line)); err != nil || !slices.Equal(entry.Paths, paths) {
			t.Fatalf("%q came back from %s as %q, %v", paths, line, entry.Paths, err)
		}

		d := &directory{known: map[string][]netip.Addr{}, lookUp: func(string) []netip.Addr { return nil }, nodes: []wire.NodeStatus{
			{Node: wire.Node{Name: "dn1", Address: "10.0.0.1:18020"}}, {Node: wire.Node{Name: "dn2", Address: "two:18020"}},
		}}
		listed, _, _ := readExcluded(strings.NewReader(text), d)
		letters := strings.ToLower(strings.ReplaceAll(text, "\x00", "")) // it may be UTF-16
		if listed["dn2"] && !strings.Contains(letters, "dn2") && !strings.Contains(letters, "two") {
			t.Fatalf("%q retires dn2", text)
		}
	})
}

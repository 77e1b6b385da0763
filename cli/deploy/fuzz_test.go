package deploy

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"dfsctl/cli/internal/settings"
)

// FuzzSettings reads any text as a file of hosts, as an assignment and as a file of settings. What is accepted must
// keep its meaning in the files that init writes.
func FuzzSettings(f *testing.F) {
	for _, seed := range []string{
		"10.0.0.1 namenode, datanode volumes='/a,/b' rack=/r1 volume_capacity = 1.5 TiB # one\n[::1]:7 gateway\nA.example. datanode tier=SSD",
		"dead_after=1d 2h", "repair_bandwidth=1.5M/s", "namenodes=a,[::1]:5", "safemode_threshold=0.5",
		"rack = '/r'\numask = \"027\"\nvolumes = ['a', '/b']\nreplication = 2",
	} {
		f.Add(seed)
	}
	dir := f.TempDir()
	load := func(t *testing.T, content []byte) (*settings.Settings, error) {
		file := filepath.Join(dir, "node.toml")
		if err := os.WriteFile(file, content, 0o600); err != nil {
			t.Fatal(err)
		}
		return settings.Load(file, nil)
	}
	spell := func(s *settings.Settings) (assignments []string) {
		for _, key := range s.Keys() {
			assignments = append(assignments, key.Assignment())
		}
		return assignments
	}
	wantKept := func(t *testing.T, s *settings.Settings) {
		content, err := s.Encode(dir)
		if err != nil {
			return
		}
		if again, err := load(t, content); err != nil || !slices.Equal(spell(again), spell(s)) {
			t.Fatalf("the settings are written as %q, which is read as something else: %v", content, err)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		requests, _ := parseHosts("hosts", text)
		for _, r := range requests {
			if host, _, err := parseHost(r.host); err != nil || host != r.host {
				t.Fatalf("the host %q is read again as %q, %v", r.host, host, err)
			}
			if _, err := parseAssignments(r.assignments); err != nil {
				t.Fatalf("%q is not read again: %v", r.assignments, err)
			}
		}
		if s, err := settings.Load("", []string{text}); err == nil {
			wantKept(t, s)
		}
		if s, err := load(t, []byte(text)); err == nil {
			wantKept(t, s)
		}
	})
}

package main

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReferenceIsCurrent(t *testing.T) {
	page, err := os.ReadFile("../reference/commands.md")
	if err != nil || !bytes.Equal(page, reference(commands())) {
		t.Fatalf("docs/reference/commands.md is stale (%v); run `go run ./docs/generate`", err)
	}
}

func TestHelpSurvivesMarkdown(t *testing.T) {
	got := markdown("Globs such as *.csv or `a*`:\n  ls <dir>\n    deeper\n\nDone.")
	want := "Globs such as \\*.csv or `a*`:\n\n```\nls <dir>\n  deeper\n```\n\nDone.\n"
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestManPageHasUsageFlagsAndExamples(t *testing.T) {
	dir := t.TempDir()
	if err := writeManPages(commands(), dir); err != nil {
		t.Fatal(err)
	}
	packed, err := os.ReadFile(filepath.Join(dir, "dfsctl-cert-issue.1.gz"))
	if err != nil {
		t.Fatal(err)
	}
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	page, err := io.ReadAll(unpacker)
	for _, want := range []string{`.TH "DFSCTL-CERT-ISSUE" "1"`, "NAME --ca DIR --out DIR", "--monitor", "--timeout", "dfsctl cert issue user ann"} {
		if !strings.Contains(string(page), want) {
			t.Errorf("the page lacks %q (%v):\n%s", want, err, page)
		}
	}
}

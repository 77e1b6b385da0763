package status

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestRunbookHasEveryCode(t *testing.T) {
	runbook, err := os.ReadFile("../../docs/runbook.md")
	if err != nil {
		t.Fatal(err)
	}
	for files, pattern := range map[string]string{
		"../../node/namenode/*.go": `\.report\([^"]*"([A-Z_]+)"`,
		"status.go":                `(?:Problem\{Code: |problem\.Next = )"([A-Z_]+)"`,
		"../../wire/*.go":          `\bSafeMode[A-Z]\w* += "(\w+)"`,
	} {
		paths, _ := filepath.Glob(files)
		codes := 0
		for _, path := range paths {
			source, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(source), -1) {
				if codes++; !strings.Contains(string(runbook), "\n| `"+match[1]+"` |") {
					t.Errorf("docs/runbook.md has no row for %s, from %s", match[1], path)
				}
			}
		}
		if codes == 0 {
			t.Errorf("no code was found in %s", files)
		}
	}
}

package status

import (
	"os"
	"slices"
	"strings"
	"testing"

	"dfsctl/wire"
)

func TestRunbookHasAnEntryForEachCodeAndNoOther(t *testing.T) {
	runbook, err := os.ReadFile("../../docs/operating/runbook.md")
	if err != nil {
		t.Fatal(err)
	}
	var problems []string
	for _, code := range slices.Concat(wire.ClusterProblemCodes(), wire.ClientProblemCodes()) {
		problems = append(problems, string(code))
	}
	for heading, codes := range map[string][]string{"Status codes": problems, "Safe mode": wire.SafeModeCodes()} {
		entries := entriesUnder(string(runbook), heading)
		for _, code := range codes {
			if !strings.Contains(entries[code], ". ") && !strings.Contains(entries[code], ".\n") {
				t.Errorf("docs/operating/runbook.md needs \"### %s\" under %q, with a sentence on what it means and one on what to do", code, heading)
			}
		}
		for code := range entries {
			if !slices.Contains(codes, code) {
				t.Errorf("docs/operating/runbook.md has an entry for %s under %q, but wire has no such code", code, heading)
			}
		}
	}
}

// entriesUnder returns the text under each subheading in one section of a page.
func entriesUnder(page, heading string) map[string]string {
	_, section, _ := strings.Cut(page, "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	entries := map[string]string{}
	for _, entry := range strings.Split(section, "\n### ")[1:] {
		code, text, _ := strings.Cut(entry, "\n")
		entries[code] = strings.TrimSpace(text)
	}
	return entries
}

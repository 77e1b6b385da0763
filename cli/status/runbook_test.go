package status

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"dfsctl/wire"
)

func TestRunbookHasARowForEachCodeAndNoOther(t *testing.T) {
	runbook, err := os.ReadFile("../../docs/operating/runbook.md")
	if err != nil {
		t.Fatal(err)
	}
	var problems []string
	for _, code := range slices.Concat(wire.ClusterProblemCodes(), wire.ClientProblemCodes()) {
		problems = append(problems, string(code))
	}
	for heading, codes := range map[string][]string{"Status codes": problems, "Safe mode": wire.SafeModeCodes()} {
		rows := rowsUnder(string(runbook), heading)
		for _, code := range codes {
			if !slices.Contains(rows, code) {
				t.Errorf("docs/operating/runbook.md has no row for %s under %q", code, heading)
			}
		}
		for _, row := range rows {
			if !slices.Contains(codes, row) {
				t.Errorf("docs/operating/runbook.md has a row for %s under %q, but wire has no such code", row, heading)
			}
		}
	}
}

// rowsUnder returns the first cell of each table row in one section of a page.
func rowsUnder(page, heading string) (cells []string) {
	_, section, _ := strings.Cut(page, "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, match := range regexp.MustCompile("(?m)^\\| `(.+?)` \\|").FindAllStringSubmatch(section, -1) {
		cells = append(cells, match[1])
	}
	return cells
}

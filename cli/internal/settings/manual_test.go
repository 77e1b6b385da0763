package settings

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the tables of settings in docs/reference/configuration.md")

// table is the reference for the local keys, or for the others.
func table(local bool) string {
	var rows strings.Builder
	rows.WriteString("| Key | Default | Meaning |\n|---|---|---|\n")
	for _, key := range Default().Keys() {
		if (key.Scope == Local) != local {
			continue
		}
		value := key.Value.String()
		if value != "" {
			value = "`" + value + "` "
		}
		fmt.Fprintf(&rows, "| `%s` | %s| %s%s |\n", key.Name, value, strings.ToUpper(key.Meaning[:1]), key.Meaning[1:])
	}
	return rows.String()
}

func TestTheReferenceIsCurrent(t *testing.T) {
	const file = "../../../docs/reference/configuration.md"
	content, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	manual := string(content)
	for name, rows := range map[string]string{"local": table(true), "policy": table(false)} {
		marker := "<!-- generated: " + name + "; go test ./cli/internal/settings -update -->\n\n"
		old := regexp.MustCompile(regexp.QuoteMeta(marker) + `(\|.*\n)+`)
		if !old.MatchString(manual) {
			t.Fatalf("%s has no table after %s", file, marker)
		}
		manual = old.ReplaceAllLiteralString(manual, marker+rows)
	}
	if *update {
		if err := os.WriteFile(file, []byte(manual), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if manual != string(content) {
		t.Errorf("%s is stale; run `go test ./cli/internal/settings -update`", file)
	}
}

package manual

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var repository = os.DirFS("../..")

// readPages returns the text of every Markdown file, by its path in the repository.
func readPages(t *testing.T) map[string]string {
	pages := map[string]string{}
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (name == ".git" || name == "dist"):
			return fs.SkipDir
		case path.Ext(name) == ".md":
			text, err := fs.ReadFile(repository, name)
			pages[name] = string(text)
			return err
		}
		return nil
	})
	if err != nil || pages["README.md"] == "" {
		t.Fatalf("found %d pages: %v", len(pages), err)
	}
	return pages
}

// A line of a page is in a block, whose kind is its fence's language, "text" or "setup", or else it is prose.
type line struct {
	number      int
	text, block string
	first       bool // in its block
}

// splitLines leaves out the fences, and takes a block's indentation off its lines.
func splitLines(page string) (lines []line) {
	var block, indent, end string
	opened := 0
	for i, text := range strings.Split(page, "\n") {
		bare := strings.TrimSpace(text)
		switch {
		case block != "" && bare == end:
			block, indent = "", ""
		case block == "" && strings.HasPrefix(bare, "```"):
			indent, _, _ = strings.Cut(text, "`")
			block, end, opened = cmp.Or(bare[3:], "text"), "```", i
		case block == "" && bare == "<!-- setup":
			block, end, opened = "setup", "-->", i
		default:
			lines = append(lines, line{i + 1, strings.TrimPrefix(text, indent), block, i == opened+1})
		}
	}
	return lines
}

// A step is a command, with the exit code and the output that the page shows.
type step struct {
	line, code     int
	command, shown string
}

const anything = "...\n"

var (
	directive = regexp.MustCompile(`^\s*<!-- (cluster:|setup) (.*) -->$`)
	exitCode  = regexp.MustCompile(`# exits (\d+)$`)
)

// parseSteps returns a page's commands, after the one that starts its cluster.
func parseSteps(page string) (steps []step, err error) {
	start := step{line: 1, command: "dfsctl local start --timeout 2m ", shown: anything}
	arguments, continued := "", false
	for _, l := range splitLines(page) {
		command, isCommand := strings.CutPrefix(l.text, "$ ")
		switch found := directive.FindStringSubmatch(l.text); {
		case l.block == "" && found != nil && found[1] == "cluster:":
			start.line, arguments = l.number, found[2]
		case l.block == "" && found != nil:
			steps = append(steps, step{line: l.number, command: found[2], shown: anything})
		case l.block == "setup":
			steps = append(steps, step{line: l.number, command: l.text, shown: anything})
		case l.block != "console":
		case continued:
			steps[len(steps)-1].command += "\n" + l.text
			continued = strings.HasSuffix(l.text, `\`)
		case isCommand:
			steps = append(steps, step{line: l.number, command: command})
			continued = strings.HasSuffix(l.text, `\`)
		case l.first:
			return nil, fmt.Errorf(`%d: a console block must start with "$ "`, l.number)
		default:
			steps[len(steps)-1].shown += l.text + "\n"
		}
	}
	for i, s := range steps {
		if found := exitCode.FindStringSubmatch(s.command); found != nil {
			steps[i].code, _ = strconv.Atoi(found[1])
		}
	}
	if len(steps) == 0 || arguments == "none" {
		return steps, nil
	}
	start.command += arguments
	return slices.Insert(steps, 0, start), nil
}

var (
	varying = regexp.MustCompile(`\d{4}-\d\d-\d\d|\d\d:\d\d(:\d\d(\.\d+)?)?`)
	port    = regexp.MustCompile(`127\.0\.0\.1:\d+`)
)

// steady takes out of a line what differs from one run to the next.
func steady(text string) string {
	text = varying.ReplaceAllString(port.ReplaceAllString(text, "ADDRESS"), "WHEN")
	return strings.Join(strings.Fields(text), " ") + "\n"
}

func matches(shown, printed string) bool {
	var pattern, subject strings.Builder
	for text := range strings.Lines(shown) {
		if text = steady(text); text == anything {
			pattern.WriteString(`(.*\n)*`)
		} else {
			pattern.WriteString(strings.ReplaceAll(regexp.QuoteMeta(text), `\.\.\.`, ".*"))
		}
	}
	for text := range strings.Lines(printed) {
		subject.WriteString(steady(text))
	}
	return regexp.MustCompile(`\A` + pattern.String() + `\z`).MatchString(subject.String())
}

func TestMatches(t *testing.T) {
	for _, c := range []struct {
		shown, printed string
		want           bool
	}{
		{"", "", true},
		{"", "a\n", false},
		{"a\n", "a\nb\n", false},
		{"a.c\n", "abc\n", false},
		{"a\n...\nb\n", "a\nb\n", true},
		{"a\n...\nb\n", "a\n1\n2\nb\n", true},
		{"a ... b\n", "a 1 2 b\n", true},
		{"a ... b\n", "a 1\n2 b\n", false},
		{"3  2030-01-31 09:00 127.0.0.1:7\n", "3 2027-02-01 23:59 127.0.0.1:10008\n", true},
		{"3 2030-01-31\n", "4 2030-01-31\n", false},
	} {
		if matches(c.shown, c.printed) != c.want {
			t.Errorf("%q against %q: want %v", c.shown, c.printed, c.want)
		}
	}
}

func TestParseSteps(t *testing.T) {
	steps, err := parseSteps("<!-- cluster: --gateway -->\n<!-- setup\na\n-->\n```\n$ no\n```\n  ```console\n  $ b \\\n  c # exits 2\n  d\n  ```\n")
	want := []step{{1, 0, "dfsctl local start --timeout 2m --gateway", anything}, {3, 0, "a", anything}, {9, 2, "b \\\nc # exits 2", "d\n"}}
	if err != nil || !reflect.DeepEqual(steps, want) {
		t.Errorf("got %+v, %v", steps, err)
	}
}

package manual

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"testing"
)

var (
	link        = regexp.MustCompile(`\]\(([^()\s]+)\)`)
	codeSpan    = regexp.MustCompile("`[^`]*`")
	heading     = regexp.MustCompile(`^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// anchors returns the names that GitHub gives a page's headings.
func anchors(page string) map[string]bool {
	names := map[string]bool{}
	for _, l := range splitLines(page) {
		if found := heading.FindStringSubmatch(l.text); found != nil && l.block == "" {
			words := punctuation.ReplaceAllString(link.ReplaceAllString(found[1], ""), "")
			base := strings.ReplaceAll(strings.ToLower(words), " ", "-")
			name := base
			for n := 1; names[name]; n++ {
				name = fmt.Sprintf("%s-%d", base, n)
			}
			names[name] = true
		}
	}
	return names
}

func TestLinks(t *testing.T) {
	pages := readPages(t)
	headings := map[string]map[string]bool{}
	for name, text := range pages {
		headings[name] = anchors(text)
	}
	for name, text := range pages {
		for _, l := range splitLines(text) {
			for _, found := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(l.text, ""), -1) {
				if l.block != "" || strings.Contains(found[1], "://") {
					continue
				}
				file, anchor, _ := strings.Cut(found[1], "#")
				target := name
				if file != "" {
					target = path.Join(path.Dir(name), file)
				}
				if _, err := fs.Stat(repository, target); err != nil {
					t.Errorf("%s:%d: there is no file %s", name, l.number, target)
				} else if anchor != "" && !headings[target][anchor] {
					t.Errorf("%s:%d: %s has no heading #%s", name, l.number, target, anchor)
				}
			}
		}
	}
}

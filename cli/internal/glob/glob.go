// Package glob matches names and expands paths with HDFS's patterns:
// *, ?, [a-c], [^a], [!a], nestable {a,b}, and \ to escape.
package glob

import (
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"dfsctl/wire"
	"dfsctl/wire/pattern"
)

const special = `*?[{\`

// maxAlternatives bounds brace expansion, which grows exponentially.
const maxAlternatives = 10_000

// Pattern is a compiled glob.
type Pattern struct {
	alternatives []string // without braces, in the syntax of path.Match
	// ThroughLinks lets Expand go on through a symbolic link that a wildcard has matched, as a shell does.
	ThroughLinks bool
}

// IsPattern reports whether text could match anything but itself.
func IsPattern(text string) bool { return strings.ContainsAny(text, special) }

// Quote returns the pattern that matches only text.
func Quote(text string) string {
	var quoted strings.Builder
	for _, b := range []byte(text) {
		if strings.IndexByte(special, b) >= 0 {
			quoted.WriteByte('\\')
		}
		quoted.WriteByte(b)
	}
	return quoted.String()
}

// Compile parses text.
func Compile(text string) (Pattern, error) { return parser{rest: text}.compile() }

// CompileStrict is Compile, but takes literally what offers no choice: [1], {a}, and a \ before a letter or digit.
// Those are parts of a name, and once photo[1].jpg is deleted it must not come to mean photo1.jpg.
func CompileStrict(text string) (Pattern, error) { return parser{rest: text, strict: true}.compile() }

func (p parser) compile() (Pattern, error) {
	alternatives, err := p.sequence(false)
	if err != nil {
		return Pattern{}, err
	}
	for _, alternative := range alternatives {
		for name := range strings.SplitSeq(alternative, "/") {
			if _, err := path.Match(name, ""); err != nil {
				return Pattern{}, malformed("a [ ] set is empty, incomplete or not closed")
			}
		}
	}
	return Pattern{alternatives: alternatives}, nil
}

// Match reports whether the whole of name matches.
func (p Pattern) Match(name string) bool {
	for _, alternative := range p.alternatives {
		if matches(alternative, name) {
			return true
		}
	}
	return false
}

// onlyWildcards matches a pattern that spells out no part of a name.
var onlyWildcards = pattern.Lazy(`^([*?./]|\[[^]]*\])*$`)

// Indiscriminate reports whether p matches names without spelling any part of them, as * and /*/*.* do.
func (p Pattern) Indiscriminate() bool {
	return slices.ContainsFunc(p.alternatives, func(alternative string) bool {
		return strings.Contains(alternative, "*") && onlyWildcards().MatchString(alternative)
	})
}

func matches(compiled, name string) bool {
	ok, _ := path.Match(compiled, name) // Compile has checked the syntax
	return ok
}

func malformed(cause string) *wire.Error { return wire.Invalid.Errorf("bad pattern: %s", cause) }

// ErrTooMany refuses a pattern that is well formed but too large.
var ErrTooMany = malformed("its { } groups make too many alternatives")

type parser struct {
	rest   string
	strict bool
}

// sequence reads up to the end or, in a group, up to the next comma or closing brace.
func (p *parser) sequence(inGroup bool) ([]string, error) {
	heads := []string{""}
	for p.rest != "" && (!inGroup || p.rest[0] != ',' && p.rest[0] != '}') {
		tails, err := p.element()
		if err != nil {
			return nil, err
		}
		if len(heads)*len(tails) > maxAlternatives {
			return nil, ErrTooMany
		}
		joined := make([]string, 0, len(heads)*len(tails))
		for _, head := range heads {
			for _, tail := range tails {
				joined = append(joined, head+tail)
			}
		}
		heads = joined
	}
	return heads, nil
}

func (p *parser) element() ([]string, error) {
	switch p.rest[0] {
	case '{':
		return p.group()
	case '[':
		return []string{p.set()}, nil
	case '\\':
		if len(p.rest) == 1 {
			return nil, malformed(`it ends in \`)
		}
		if next, _ := utf8.DecodeRuneInString(p.rest[1:]); p.strict && (unicode.IsLetter(next) || unicode.IsDigit(next)) {
			return []string{Quote(p.take(1))}, nil
		}
		return []string{p.take(2)}, nil
	}
	if plain := strings.IndexAny(p.rest, `{[\,}`); plain >= 0 {
		return []string{p.take(max(plain, 1))}, nil
	}
	return []string{p.take(len(p.rest))}, nil
}

func (p *parser) group() ([]string, error) {
	var choices []string
	parts := 0
	for ; p.take(1) != "}"; parts++ {
		more, err := p.sequence(true)
		if err != nil {
			return nil, err
		}
		if p.rest == "" {
			return nil, malformed("a { is not closed")
		}
		if choices = append(choices, more...); len(choices) > maxAlternatives {
			return nil, ErrTooMany
		}
	}
	if p.strict && parts == 1 {
		for i, choice := range choices {
			choices[i] = `\{` + choice + `}`
		}
	}
	return choices, nil
}

// set reads a whole [ ] set, in which braces and commas are plain.
func (p *parser) set() string {
	end := 1
	for end < len(p.rest) && p.rest[end] != ']' {
		if p.rest[end] == '\\' {
			end++
		}
		end++
	}
	set := p.take(min(end+1, len(p.rest)))
	if p.strict && utf8.RuneCountInString(set) == len("[1]") && strings.HasSuffix(set, "]") {
		return Quote(set)
	}
	if members, negated := strings.CutPrefix(set, "[!"); negated {
		return "[^" + members
	}
	return set
}

func (p *parser) take(n int) (taken string) {
	taken, p.rest = p.rest[:n], p.rest[n:]
	return taken
}

package glob

import (
	"context"
	"errors"
	"iter"
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"dfsctl/wire"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct{ pattern, yes, no string }{
		{"*.go", ".go a.go", "a.goo go"},
		{"a?c", "abc aéc", "ac abbc"},
		{"[a-c]x", "ax cx", "dx x"},
		{"[^a]", "b", "a"},
		{"[!a]", "b !", "a"},
		{"{a,b{c,d}}e", "ae bce bde", "be e"},
		{"x{,y}", "x xy", "y"},
		{"{[,}],z}", ", } z", "["},
		{`\*\{a,b}`, "*{a,b}", "xa"},
		{`[\]]`, "]", `\`},
	} {
		pattern, err := Compile(c.pattern)
		if err != nil {
			t.Fatalf("%s: %v", c.pattern, err)
		}
		for want, names := range map[bool]string{true: c.yes, false: c.no} {
			for name := range strings.FieldsSeq(names) {
				if pattern.Match(name) != want {
					t.Errorf("%s on %s: want %v", c.pattern, name, want)
				}
			}
		}
	}
}

func TestStrictPatternsTakeLiterallyWhatOffersNoChoice(t *testing.T) {
	for _, c := range []struct{ pattern, yes, no string }{
		{"a[1]", "a[1]", "a1"},
		{"*[é].jpg", "a[é].jpg", "aé.jpg"},
		{"[*]", "[*]", "*"},
		{"a{1}", "a{1}", "a1"},
		{"{{a,b}}", "{b}", "b"},
		{`a\b`, `a\b`, "ab"},
		{"a[12]{x,y}", "a1y", "a[12]x"},
		{`\[1\]*`, "[1]x", "1x"},
	} {
		if pattern, err := CompileStrict(c.pattern); err != nil || !pattern.Match(c.yes) || pattern.Match(c.no) {
			t.Errorf("%s became %q, %v", c.pattern, pattern.alternatives, err)
		}
	}
}

func TestBadPatterns(t *testing.T) {
	for _, text := range []string{"{a", "{a,{b}", "[a", "a[]", `a\`, `[a\`, "[a/b]", strings.Repeat("{a,b}", 40)} {
		if _, err := Compile(text); !errors.Is(err, wire.Invalid) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestQuotedTextMatchesOnlyItself(t *testing.T) {
	names := rapid.StringOfN(rapid.RuneFrom([]rune(`aé*?[]{},\!^-`)), 0, 6, -1)
	rapid.Check(t, func(t *rapid.T) {
		name, other := names.Draw(t, "name"), names.Draw(t, "other")
		pattern, err := Compile(Quote(name))
		if err != nil || !pattern.Match(name) || pattern.Match(other) != (name == other) {
			t.Fatalf("Quote gave %q: %v", Quote(name), err)
		}
	})
}

// paths is a namespace in which a name with a dot is a file, and /down cannot be listed.
type paths []string

func (p paths) Stat(_ context.Context, at string) (wire.FileStatus, error) {
	if at != "/" && !slices.Contains(p, at) {
		return wire.FileStatus{}, wire.NotFound
	}
	return wire.FileStatus{Name: path.Base(at), Dir: !strings.Contains(at, ".")}, nil
}

func (p paths) List(ctx context.Context, dir string) iter.Seq2[wire.FileStatus, error] {
	return func(yield func(wire.FileStatus, error) bool) {
		if dir == "/down" {
			yield(wire.FileStatus{}, wire.Unavailable)
			return
		}
		for _, at := range p {
			if path.Dir(at) == dir && !yield(p.Stat(ctx, at)) {
				return
			}
		}
	}
}

func TestExpand(t *testing.T) {
	tree := paths{"/a", "/a/1.txt", "/a/2.log", "/b", "/b/1.txt", "/b/c", "/b/c/3.txt", "/f.txt"}
	for text, want := range map[string]string{
		"/*":                "/a /b /f.txt",
		"/*/1.txt":          "/a/1.txt /b/1.txt",
		"/{b/c,a}/*.txt":    "/a/1.txt /b/c/3.txt",
		"/a/{1*,*.txt,x.y}": "/a/1.txt",
		"/*/*/*":            "/b/c/3.txt",
		"/{,a}":             "/a",
		"/a/{,}":            "",
		"/none/*":           "",
	} {
		pattern, _ := Compile(text)
		found, err := pattern.Expand(t.Context(), tree)
		var got []string
		for _, match := range found {
			got = append(got, match.Path)
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, %v; want %q", text, got, err, want)
		}
	}
	pattern, _ := Compile("/down/*")
	if _, err := pattern.Expand(t.Context(), tree); !errors.Is(err, wire.Unavailable) {
		t.Errorf("an outage must not look like no match: got %v", err)
	}
}

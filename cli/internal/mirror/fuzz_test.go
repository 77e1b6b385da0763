package mirror

import (
	"slices"
	"strings"
	"testing"
	"time"

	"dfsctl/cli/internal/glob"
	"dfsctl/cli/internal/perm"
	"dfsctl/cli/internal/query"
	"dfsctl/wire"
)

// FuzzArguments reads any text as a glob, an exclusion, an expression of find and a mode.
func FuzzArguments(f *testing.F) {
	for _, seed := range []string{
		`/a/{b,c{d,[!x-z]}}*\?/`, "photo[1]{a}.jpg", "u+rwX,go=u-w,+t", "02755",
		"( -name *.go -or ! -size +3k ) -mtime -1 -type f -exec echo {} + -print", "-iname [A-Z] -mmin 5 -delete",
	} {
		f.Add(seed, "a/b")
	}
	f.Fuzz(func(t *testing.T, text, name string) {
		text = text[:min(len(text), 200)] // braces multiply it by up to 10,000
		fuzzGlob(t, text, name)
		fuzzExpression(t, text, name)
		if change, err := perm.Parse(text); err == nil {
			if mode := change(0o2750, len(name)%2 == 0); mode > 0o7777 {
				t.Fatalf("%q gives the mode %o", text, mode)
			}
		}
	})
}

func fuzzGlob(t *testing.T, text, name string) {
	for _, compile := range []func(string) (glob.Pattern, error){glob.Compile, glob.CompileStrict} {
		if pattern, err := compile(text); err == nil {
			pattern.Indiscriminate()
			if matches := pattern.Match(name); !glob.IsPattern(text) && matches != (name == text) {
				t.Fatalf("whether %q matches %q: %v", text, name, matches)
			}
		}
		if quoted, err := compile(glob.Quote(text)); err != nil || !quoted.Match(text) || quoted.Match(name) != (name == text) {
			t.Fatalf("once quoted, %q does not match just itself: %v", text, err)
		}
	}
	var e Exclusions
	if e.Add(text) == nil && e.match(name, false) && !e.match(name, true) {
		t.Fatalf("%q excludes the file %q, but no such directory", text, name)
	}
	if e = nil; !strings.Contains(text, "/") && e.Add(glob.Quote(text)) == nil && !e.match("dir/"+text, false) {
		t.Fatalf("%q is not excluded at every depth", text)
	}
}

// fuzzExpression checks that an expression does only what it admits to, on which find's guards rely.
func fuzzExpression(t *testing.T, text, name string) {
	var terms []query.Term
	for words := strings.Fields(text); len(words) > 0; {
		term, taken := query.Term{Word: words[0]}, 1
		if term.Word == string(query.Exec) {
			taken += 1 + slices.IndexFunc(words[1:], func(word string) bool { return word == ";" || word == "+" })
			term.Command = words[1:taken]
		} else if len(words) > 1 && slices.Contains(strings.Fields("-name -iname -path -ipath -type -mtime -mmin -size -user -group"), term.Word) {
			term.Argument, taken = words[1], 2
		}
		terms, words = append(terms, term), words[taken:]
	}
	q, err := query.Parse(terms, time.Unix(1e9, 0))
	if err != nil {
		return
	}
	q.Run(query.Entry{Path: "/" + name, FileStatus: &wire.FileStatus{Name: name, Size: int64(len(name))}}, func(action query.Action, command *query.Command) bool {
		if !q.Does(action) || command != nil && (!slices.Contains(q.Commands(), command) || command.For(name)[0] != command.Words[0]) {
			t.Fatalf("%q does %s %v", text, action, command)
		}
		return true
	})
}

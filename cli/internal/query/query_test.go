package query

import (
	"slices"
	"strings"
	"testing"
	"time"

	"dfsctl/wire"
)

var now = time.Date(2030, 1, 10, 0, 0, 0, 0, time.UTC)

// parse reads terms written as "-word" or "-word=argument".
func parse(text string) (*Query, error) {
	var terms []Term
	for field := range strings.FieldsSeq(text) {
		word, argument, _ := strings.Cut(field, "=")
		terms = append(terms, Term{Word: word, Argument: argument, Command: strings.Split(argument, ","), ModTime: wire.TimeOf(now.Add(-47 * time.Hour))})
	}
	return Parse(terms, now)
}

func TestSelection(t *testing.T) {
	ago := func(d time.Duration) wire.Time { return wire.TimeOf(now.Add(-d)) }
	entries := []wire.FileStatus{
		{Name: "a.log", Size: 1025, Owner: "ann", ModTime: ago(90 * time.Second)},
		{Name: "B.LOG", Size: 1024, Owner: "bob", Group: "ops", ModTime: ago(47 * time.Hour)},
		{Name: "full", Dir: true, Children: 1, ModTime: ago(48 * time.Hour)},
		{Name: "link", Target: "full", ModTime: ago(30 * time.Hour)},
		{Name: "void", Dir: true, ModTime: ago(-time.Hour)},
	}
	for text, want := range map[string]string{
		"":                                       "a.log B.LOG full link void",
		"-type=l":                                "link",
		"-empty":                                 "void",
		"-newer":                                 "a.log link void",
		"-path=/*.log":                           "a.log",
		"-path=*/top/[fv]*":                      "full void",
		"-path=a.log":                            "",
		"-ipath=/TOP?*.log":                      "a.log B.LOG",
		"-type=f -exec=true,{},;":                "a.log B.LOG",
		"-name=*.log":                            "a.log",
		"-iname=*.Log":                           "a.log B.LOG",
		"-type=d -and -empty":                    "void",
		"-mtime=+1":                              "full",
		"-mtime=1":                               "B.LOG link",
		"-mtime=0":                               "a.log",
		"-mtime=-1":                              "a.log void",
		"-mmin=+1":                               "a.log B.LOG full link",
		"-mmin=-2":                               "a.log void",
		"-size=+1k":                              "a.log",
		"-size=2":                                "B.LOG",
		"-type=f -size=-1025c":                   "B.LOG",
		"-user=ann -or -group=ops":               "a.log B.LOG",
		"-user=ann -or -type=d -empty":           "a.log void",
		"( -user=ann -or -type=d ) ! -empty":     "a.log full",
		"-user=ann -or -user=bob -print":         "B.LOG",
		"-user=ann -delete -or -user=bob -print": "a.log B.LOG",
	} {
		q, err := parse(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		var got []string
		for _, entry := range entries {
			q.Run(Entry{"/top/" + entry.Name, &entry}, func(Action, *Command) bool { got = append(got, entry.Name); return true })
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestAFailedActionEndsItsChain(t *testing.T) {
	q, _ := parse("-delete -print")
	var got []Action
	q.Run(Entry{}, func(a Action, _ *Command) bool { got = append(got, a); return false })
	if !slices.Equal(got, []Action{Delete}) || !q.Does(Delete) || q.Does(Print0) {
		t.Errorf("got %v", got)
	}
}

func TestBadExpressions(t *testing.T) {
	for _, text := range []string{
		"(", "( )", "-empty )", "( -empty", "!", "-empty -or", "-or -empty", "-empty -and", "-empty stray",
		"-type=x", "-mtime=", "-mtime=1.5", "-mmin=+-1", "-size=1kk", "-size=k", "-name=[",
		"-delete -name=x", "( -delete ) ! -empty", "-prune -or -delete",
		"-exec=echo", "-exec=;", "-exec={},;", "-exec={},+", "-exec=echo,+", "-exec=cp,{}.old,{},+", "-exec=echo,{},+ -delete",
	} {
		if _, err := parse(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

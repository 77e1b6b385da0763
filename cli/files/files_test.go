package files

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"dfsctl/cli/shell"
	"dfsctl/wire"
)

func TestArguments(t *testing.T) {
	const home = "/user/a*b"
	for _, c := range []struct{ text, typed, path, shown, pattern string }{
		{"/x//y/../z/", "/x//y/../z/", "/x/z", "/x/z", "/x/z"},
		{"x/*", "x/*", "/user/a*b/x/*", "x/*", `/user/a\*b/x/*`},
		{".", ".", home, ".", `/user/a\*b`},
		{"../../..", "../../..", "/", "../../..", "/"},
		{"dfs://c/x", "/x", "/x", "dfs://c/x", "/x"},
		{"dfs://c", "/", "/", "dfs://c/", "/"},
	} {
		a := newArgument(c.text, c.typed, home)
		if a.path != c.path || a.shown != c.shown || a.pattern() != c.pattern {
			t.Errorf("%s: got %s, shown as %s, pattern %s", c.text, a.path, a.shown, a.pattern())
		}
	}
}

func TestRmSuspectsUnsetVariables(t *testing.T) {
	var trash, final rmOptions
	final.Recursive, final.SkipTrash = true, true
	for typed, want := range map[string][2]bool{
		"/": {true, true}, "/a/..": {true, true}, "//a": {true, true}, "/a//b": {true, true}, ".": {true, true},
		"/a/": {false, true}, "/a": {false, false}, "a/.b": {false, false},
	} {
		a := newArgument(typed, typed, "/user/ann")
		if got := [2]bool{trash.suspicion(a) != "", final.suspicion(a) != ""}; got != want {
			t.Errorf("%s: refused %v, want %v", typed, got, want)
		}
	}
}

func TestHumanSizes(t *testing.T) {
	for size, want := range map[int64]string{
		0: "0", 1023: "1023", 1024: "1 K", 1025: "1.0 K", 64 << 20: "64 M", 3 << 29: "1.5 G", 1<<20 - 1: "1.0 M", 1<<63 - 1: "8.0 E",
	} {
		if got := (sizeStyle{human: true}).spell(size); got != want {
			t.Errorf("%d: got %q, want %q", size, got, want)
		}
	}
}

func TestColumnsGrowAndEscapeOnlyForTerminals(t *testing.T) {
	for terminal, want := range map[bool]string{
		false: "é      1 a\x1b\nlong 100 b\n",
		true:  "é      1 a\\x1b\nlong 100 b\n",
	} {
		var out bytes.Buffer
		env := shell.New(shell.Process{Stdout: &out})
		env.StdoutIsTerminal = terminal
		table := columns{env: env, gap: " ", widths: []int{-1, 2}}
		table.add("é", "1", "a\x1b")
		table.add("long", "100", "b")
		table.flush()
		if env.Stdout.Flush(); out.String() != want {
			t.Errorf("got %q, want %q", out.String(), want)
		}
	}
}

func TestStatFormats(t *testing.T) {
	file := item{FileStatus: wire.FileStatus{Name: "%b", Size: 7, Mode: 0o640, ModTime: 86_400_500}}
	got, err := formatStatus("%n|%b|%a|%A|%F|%y|%Y|100%%", file)
	if want := "%b|7|640|rw-r-----|regular file|1970-01-02 00:00:00|86400500|100%"; err != nil || got != want {
		t.Errorf("got %q, %v", got, err)
	}
	for _, format := range []string{"%", "%z", "%é"} {
		if _, err := formatStatus(format, file); err == nil {
			t.Errorf("%q was accepted", format)
		}
	}
}

func TestTouchTimes(t *testing.T) {
	zone := time.FixedZone("", 3600)
	for _, text := range []string{"20300131:000000", "2030-01-31", "2030-01-31 00:00:00", "2030-01-30T23:00:00Z"} {
		if got, err := parseTime(text, zone); err != nil || !got.Equal(time.Date(2030, 1, 31, 0, 0, 0, 0, zone)) {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}

func TestHeadAndTailCountLines(t *testing.T) {
	piece := rapid.SampledFrom([]string{"\n", "a", strings.Repeat("b", scanBytes-1)})
	rapid.Check(t, func(t *rapid.T) {
		content := strings.Join(rapid.SliceOfN(piece, 0, 8).Draw(t, "pieces"), "")
		lines, n := slices.Collect(strings.Lines(content)), rapid.IntRange(0, 5).Draw(t, "n")

		var head strings.Builder
		_, err := copyHead(&head, iotest.DataErrReader(strings.NewReader(content)), extent{count: int64(n), lines: true})
		if err != nil || head.String() != strings.Join(lines[:min(n, len(lines))], "") {
			t.Fatalf("head has %d bytes: %v", head.Len(), err)
		}
		for from, skipped := range map[bool]int{false: len(lines) - n, true: n - 1} {
			start, err := tailStart(strings.NewReader(content), int64(len(content)), extent{int64(n), true, from})
			if err != nil || content[start:] != strings.Join(lines[min(max(skipped, 0), len(lines)):], "") {
				t.Fatalf("tail (from: %v) starts at %d: %v", from, start, err)
			}
		}
	})
}

func TestQueueOverlapsCallsAndKeepsTheirOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var q queue
		var got []int
		start := time.Now()
		for i := range 2 * maxInFlight {
			q.start(func() func() {
				time.Sleep(time.Second - time.Duration(i))
				return func() { got = append(got, i) }
			})
		}
		q.after(func() { got = append(got, len(got)) })
		q.wait()
		if rounds := time.Since(start).Round(time.Second); len(got) != 2*maxInFlight+1 || !slices.IsSorted(got) || rounds != 2*time.Second {
			t.Errorf("got %v after %v", got, rounds)
		}
	})
}

func TestQueueSerializesNestedPaths(t *testing.T) {
	for second, want := range map[string]time.Duration{"/a/b": 2, "/a/b/c": 2, "/a": 2, "/": 2, "/a/bc": 1} {
		synctest.Test(t, func(t *testing.T) {
			var q queue
			start := time.Now()
			for _, path := range []string{"/a/b", second} {
				q.startOn(path, func() func() { time.Sleep(time.Nanosecond); return func() {} })
			}
			if q.wait(); time.Since(start) != want {
				t.Errorf("%s: took %d rounds, want %d", second, time.Since(start), want)
			}
		})
	}
}

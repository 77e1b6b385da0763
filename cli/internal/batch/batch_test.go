package batch

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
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
		a := NewArgument(c.text, c.typed, home)
		if a.Path != c.path || a.Shown != c.shown || a.Pattern() != c.pattern {
			t.Errorf("%s: got %s, shown as %s, pattern %s", c.text, a.Path, a.Shown, a.Pattern())
		}
	}
}

func TestQueueOverlapsCallsAndKeepsTheirOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var q Queue
		var got []int
		start := time.Now()
		for i := range 2 * maxInFlight {
			q.Start(func() func() {
				time.Sleep(time.Second - time.Duration(i))
				return func() { got = append(got, i) }
			})
		}
		q.After(func() { got = append(got, len(got)) })
		q.Wait()
		if rounds := time.Since(start).Round(time.Second); len(got) != 2*maxInFlight+1 || !slices.IsSorted(got) || rounds != 2*time.Second {
			t.Errorf("got %v after %v", got, rounds)
		}
	})
}

func TestQueueSerializesNestedPaths(t *testing.T) {
	for second, want := range map[string]time.Duration{"/a/b": 2, "/a/b/c": 2, "/a": 2, "/": 2, "/a/bc": 1} {
		synctest.Test(t, func(t *testing.T) {
			var q Queue
			start := time.Now()
			for _, path := range []string{"/a/b", second} {
				q.StartOn(path, func() func() { time.Sleep(time.Nanosecond); return func() {} })
			}
			if q.Wait(); time.Since(start) != want {
				t.Errorf("%s: took %d rounds, want %d", second, time.Since(start), want)
			}
		})
	}
}

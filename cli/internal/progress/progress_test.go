package progress

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"dfsctl/tui/text"
)

func TestLine(t *testing.T) {
	for want, now := range map[string]reading{
		"[==        ]  25%  1.0 MiB of 4.0 MiB  512 KiB/s  6s left": {known: true, done: 1 << 20, total: 4 << 20, allFiles: 1},
		"[          ]   0%  0 B of 10 B  0 B/s  0/1,200 files":      {known: true, total: 10, allFiles: 1200},
		"[==========] 100%  20 B of 10 B  10 B/s":                   {known: true, done: 20, total: 10},
		"2.0 KiB  1.0 KiB/s  3 files":                               {done: 2048, total: 4096, files: 3, allFiles: 9},
	} {
		now.elapsed = 2 * time.Second
		if got := describe(reading{}, now, text.Size); got != want {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
}

func TestQuickWorkShowsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var screen strings.Builder
		m := Start(&screen, "put", text.Size)
		time.Sleep(quietFor - time.Millisecond)
		m.Stop()
		if screen.Len() > 0 {
			t.Errorf("drew %q", screen.String())
		}
	})
}

func TestLongWorkIsDrawnBelowMessagesAndErased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var screen strings.Builder
		m := Start(&screen, "put", text.Number)
		m.Expect(100)
		m.Settle()
		synctest.Wait()
		m.Advance(50)
		time.Sleep(time.Second + time.Millisecond)
		m.Clear()
		screen.WriteString("a message\n")
		m.Clear()
		time.Sleep(time.Second)
		m.Stop()
		got := screen.String()
		if !strings.Contains(got, "50 of 100  50/s  1s left"+wrapOn+erase+"a message\n") || !strings.HasSuffix(got, wrapOn+erase) {
			t.Errorf("drew %q", got)
		}
	})
}

func TestAStreamHasNoEstimate(t *testing.T) {
	m := Start(nil, "put", text.Size)
	defer m.Stop()
	m.Expect(10)
	m.Expect(-1)
	m.Settle()
	if m.read(0).known {
		t.Error("the total is taken as known")
	}
}

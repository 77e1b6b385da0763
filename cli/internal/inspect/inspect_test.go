package inspect

import (
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"dfsctl/cli/internal/batch"
	"dfsctl/wire"
)

func TestStatFormats(t *testing.T) {
	file := batch.Item{FileStatus: wire.FileStatus{Name: "%b", Size: 7, Mode: 0o640, ModTime: 86_400_500}}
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

func TestHeadAndTailCountLines(t *testing.T) {
	piece := rapid.SampledFrom([]string{"\n", "a", strings.Repeat("b", scanBytes-1)})
	rapid.Check(t, func(t *rapid.T) {
		content := strings.Join(rapid.SliceOfN(piece, 0, 8).Draw(t, "pieces"), "")
		lines, n := slices.Collect(strings.Lines(content)), rapid.IntRange(0, 5).Draw(t, "n")

		var head strings.Builder
		_, err := copyHead(&head, iotest.DataErrReader(strings.NewReader(content)), Extent{Count: int64(n), Lines: true})
		if err != nil || head.String() != strings.Join(lines[:min(n, len(lines))], "") {
			t.Fatalf("head has %d bytes: %v", head.Len(), err)
		}
		for from, skipped := range map[bool]int{false: len(lines) - n, true: n - 1} {
			start, err := tailStart(strings.NewReader(content), int64(len(content)), Extent{int64(n), true, from})
			if err != nil || content[start:] != strings.Join(lines[min(max(skipped, 0), len(lines)):], "") {
				t.Fatalf("tail (from: %v) starts at %d: %v", from, start, err)
			}
		}
	})
}

package text

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestSizes(t *testing.T) {
	for _, text := range []string{"128M", "128m", "128MB", "128MiB", " 128 MiB ", "128Mi", "134217728", "134217728B", "0.125g"} {
		if got, err := ParseSize(text); got != 128<<20 || err != nil {
			t.Errorf("%q: got %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "M", "-1", "1.5", "1,000", "1e3", "1X", "1MM", "1.2.3K", "8192P", "9223372036854775808"} {
		if got, err := ParseSize(text); err == nil {
			t.Errorf("%q was read as %d", text, got)
		}
	}
}

func TestARateIsNeverInBits(t *testing.T) {
	for text, known := range map[string]bool{"8M": true, "8MB/s": true, "8mb": true, "8MiB/s": true, "8Mb": false, "8 Mb/s": false, "8Mib": false, "8Mbit": false} {
		if got, err := ParseRate(text); (err == nil) != known || known && got != 8<<20 {
			t.Errorf("%q: got %d, %v", text, got, err)
		}
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{"0": 0, "1m": time.Minute, "5MS": 5 * time.Millisecond, "1H 30M": 90 * time.Minute, "1.5d": 36 * time.Hour, "1d12h": 36 * time.Hour} {
		if got, err := ParseDuration(text); got != want || err != nil {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "3", "d", "-1s", "-1d", "1d-1h", "1d5", "infd", "999999d", "1M", "6 M", "1M15d", "1d1M", "1 30m"} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

func TestUnitsAreWrittenExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		bytes := rapid.Int64Range(0, 1<<20).Draw(t, "bytes") << rapid.IntRange(0, 42).Draw(t, "shift")
		if got, err := ParseSize(FormatSize(bytes)); got != bytes || err != nil {
			t.Fatalf("%d came back as %d, %v", bytes, got, err)
		}
		unit := rapid.SampledFrom([]time.Duration{1, time.Millisecond, time.Second, time.Minute, time.Hour}).Draw(t, "unit")
		d := unit * time.Duration(rapid.Int64Range(0, math.MaxInt64/2/int64(unit)).Draw(t, "count"))
		if got, err := ParseDuration(FormatDuration(d)); got != d || err != nil {
			t.Fatalf("%v came back as %v, %v", d, got, err)
		}
	})
}

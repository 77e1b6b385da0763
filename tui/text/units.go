package text

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/pattern"
)

const day = 24 * time.Hour

// sizePrefixes are the multiples of 1024, in order.
const sizePrefixes = "KMGTP"

// ParseSize reads a number of bytes. Units are binary however they are typed: 128M, 128mb, "128 MiB".
func ParseSize(text string) (int64, error) {
	trimmed := strings.TrimSpace(text)
	unit := strings.TrimLeft(trimmed, "0123456789.")
	number := strings.TrimSuffix(trimmed, unit)
	scale, known := sizeUnit(strings.ToUpper(strings.TrimSpace(unit)))
	if whole, err := strconv.ParseInt(number, 10, 64); known && err == nil && whole <= math.MaxInt64/scale {
		return whole * scale, nil
	}
	if part, err := strconv.ParseFloat(number, 64); known && err == nil && scale > 1 && part*float64(scale) < math.MaxInt64 {
		return int64(part * float64(scale)), nil
	}
	return 0, fmt.Errorf("%q is not a size such as 4096, 64K or 1.5GiB", text)
}

// bits matches the units by which networks are measured, such as Mb.
var bits = pattern.Lazy(`[` + sizePrefixes + `]i?b\s*$`)

// ParseRate reads a number of bytes a second: a size, with or without /s.
func ParseRate(text string) (int64, error) {
	size := strings.TrimSuffix(text, "/s")
	if bits().MatchString(size) {
		return 0, fmt.Errorf("%q could mean bits or bytes; give bytes a second, as in 100MiB/s", text)
	}
	return ParseSize(size)
}

func sizeUnit(unit string) (scale int64, known bool) {
	if unit == "" || unit == "B" {
		return 1, true
	}
	power := strings.IndexByte(sizePrefixes, unit[0]) + 1
	rest := unit[1:]
	return 1 << (10 * power), power > 0 && (rest == "" || rest == "B" || rest == "I" || rest == "IB")
}

// FormatSize writes a size exactly, in the largest unit that divides it.
func FormatSize(bytes int64) string {
	unit := ""
	for _, prefix := range sizePrefixes {
		if bytes == 0 || bytes%1024 != 0 {
			break
		}
		bytes, unit = bytes/1024, string(prefix)+"iB"
	}
	return strconv.FormatInt(bytes, 10) + unit
}

var (
	// maybeMonths matches an M that no hours come before, and that does not begin MS.
	maybeMonths = pattern.Lazy(`^[^hH]*M([^sS]|$)`)
	// splitNumber matches two numbers that would pass for one without their space, as in "1 30m".
	splitNumber = pattern.Lazy(`[\d.] +[\d.]`)
)

// ParseDuration reads what time.ParseDuration does, in any letter case, with spaces, and with d for days.
// It refuses what could be read in two ways.
func ParseDuration(text string) (time.Duration, error) {
	if maybeMonths().MatchString(text) {
		return 0, fmt.Errorf("in %q, M could mean minutes or months; write minutes as in 30m, and a month as 30d", text)
	}
	rest := strings.ToLower(strings.ReplaceAll(text, " ", ""))
	var days float64
	var err error
	if count, after, found := strings.Cut(rest, "d"); found {
		days, err = strconv.ParseFloat(count, 64)
		rest = "0s" + after
	}
	if err == nil && !splitNumber().MatchString(text) {
		var part time.Duration
		part, err = time.ParseDuration(rest)
		if err == nil && days >= 0 && part >= 0 && days*float64(day)+float64(part) < math.MaxInt64 {
			return time.Duration(days*float64(day)) + part, nil
		}
	}
	return 0, fmt.Errorf("%q is not a duration such as 500ms, 30s, 1h30m or 7d", text)
}

// FormatDuration writes a duration exactly, without zeros at its end: 1h, not 1h0m0s.
func FormatDuration(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// ParseThreshold reads the balancer's threshold, which is a number of percentage points, such as 5 or 2.5%.
func ParseThreshold(typed string) (float64, error) {
	points, err := strconv.ParseFloat(strings.Trim(typed, " %"), 64)
	if err != nil {
		return 0, errors.New("use a number of percentage points, such as 5 or 2.5")
	}
	return points, (&wire.BalancerGoal{Threshold: points}).Check()
}

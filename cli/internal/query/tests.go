package query

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"dfsctl/cli/internal/glob"
	"dfsctl/wire"
)

type test func(Entry) bool

func parseTest(term Term, now time.Time) (holds test, err error) {
	switch term.Word {
	case "-name":
		holds, err = globTest(term.Argument, nameOf, asItIs)
	case "-iname":
		holds, err = globTest(term.Argument, nameOf, strings.ToLower)
	case "-path":
		holds, err = globTest(term.Argument, pathOf, withoutSlashes)
	case "-ipath":
		holds, err = globTest(term.Argument, pathOf, func(text string) string { return withoutSlashes(strings.ToLower(text)) })
	case "-newer":
		holds = func(s Entry) bool { return s.ModTime > term.ModTime }
	case "-type":
		holds, err = typeTest(term.Argument)
	case "-mtime":
		holds, err = ageTest(term.Argument, now, 24*time.Hour, roundDown)
	case "-mmin":
		holds, err = ageTest(term.Argument, now, time.Minute, roundUp)
	case "-size":
		holds, err = sizeTest(term.Argument)
	case "-user":
		holds = func(s Entry) bool { return s.Owner == term.Argument }
	case "-group":
		holds = func(s Entry) bool { return s.Group == term.Argument }
	case "-empty":
		holds = func(s Entry) bool { return s.Size == 0 && s.Children == 0 && !s.IsLink() }
	default:
		return nil, fmt.Errorf("found %q where a test is needed: paths go before the expression, and patterns need quotes", term.Word)
	}
	if err != nil {
		return nil, fmt.Errorf("%s %q: %w", term.Word, term.Argument, err)
	}
	return holds, nil
}

func nameOf(e Entry) string     { return e.Name }
func pathOf(e Entry) string     { return e.Path }
func asItIs(text string) string { return text }

// withoutSlashes lets wildcards match across levels.
func withoutSlashes(text string) string { return strings.ReplaceAll(text, "/", "\x00") }

func globTest(text string, field func(Entry) string, fold func(string) string) (test, error) {
	pattern, err := glob.Compile(fold(text))
	return func(s Entry) bool { return pattern.Match(fold(field(s))) }, err
}

func typeTest(letter string) (test, error) {
	switch letter {
	case "f":
		return func(s Entry) bool { return !s.Dir && !s.IsLink() }, nil
	case "d":
		return func(s Entry) bool { return s.Dir }, nil
	case "l":
		return func(s Entry) bool { return s.IsLink() }, nil
	}
	return nil, errors.New("use f for files, d for directories or l for symbolic links")
}

func ageTest(text string, now time.Time, unit time.Duration, round func(n, unit int64) int64) (test, error) {
	within, err := parseBound(text)
	return func(s Entry) bool {
		age := int64(wire.TimeOf(now) - s.ModTime)
		if strings.HasPrefix(text, "-") {
			return within(roundDown(age, unit.Milliseconds())) // less than N units old, exactly
		}
		return within(round(age, unit.Milliseconds()))
	}, err
}

func sizeTest(text string) (test, error) {
	units := map[string]int64{"": 512, "b": 512, "c": 1, "k": 1 << 10, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "T": 1 << 40}
	number := strings.TrimRight(text, "bckKMGT")
	unit, known := units[text[len(number):]]
	within, err := parseBound(number)
	if err != nil || !known {
		return nil, errors.New("use N, +N or -N, followed by c (bytes), k, M, G or T")
	}
	return func(s Entry) bool { return within(roundUp(s.Size, unit)) }, nil
}

// parseBound reads "+N" (more than), "-N" (less than) or "N" (exactly).
func parseBound(text string) (func(int64) bool, error) {
	order := 0
	if digits, ok := strings.CutPrefix(text, "+"); ok {
		order, text = 1, digits
	} else if digits, ok := strings.CutPrefix(text, "-"); ok {
		order, text = -1, digits
	}
	bound, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return nil, errors.New("use a whole number: N, +N for more or -N for less")
	}
	return func(n int64) bool { return cmp.Compare(n, int64(bound)) == order }, nil
}

func roundDown(n, unit int64) int64 {
	if n%unit < 0 {
		return n/unit - 1
	}
	return n / unit
}

func roundUp(n, unit int64) int64 { return -roundDown(-n, unit) }

package config

import (
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Value is a setting's field.
type Value interface {
	// String is the value as a person would type it.
	String() string
	// Data is the value for JSON and TOML.
	Data() any
	// set takes a file's list or single value, or the text of --set. Relative folders start at base.
	set(typed typed, base string) error
}

// typed is a value as it was written.
type typed struct {
	items  []string
	isList bool
}

type parser[T any] func(text, base string) (T, error)

// anywhere makes a parser of a function that has no use for the base folder.
func anywhere[T any](parse func(string) (T, error)) parser[T] {
	return func(text, _ string) (T, error) { return parse(text) }
}

type scalar[T any] struct {
	field  *T
	parse  parser[T]
	format func(T) string // nil if fmt's form will do
}

func (v scalar[T]) String() string {
	if v.format == nil {
		return fmt.Sprint(*v.field)
	}
	return v.format(*v.field)
}

func (v scalar[T]) Data() any {
	if _, isDuration := any(*v.field).(time.Duration); isDuration || v.String() == "auto" {
		return v.String()
	}
	return *v.field
}

func (v scalar[T]) set(typed typed, base string) error {
	if typed.isList {
		return errors.New("it takes one value, not a list")
	}
	parsed, err := v.parse(strings.TrimSpace(typed.items[0]), base)
	if err == nil {
		*v.field = parsed
	}
	return err
}

type listValue struct {
	field *[]string
	parse parser[string]
}

func (v listValue) String() string { return strings.Join(*v.field, ",") }
func (v listValue) Data() any      { return append([]string{}, *v.field...) }

func (v listValue) set(typed typed, base string) error {
	items := typed.items
	if !typed.isList {
		items = strings.Split(items[0], ",")
	}
	var parsed []string
	for _, item := range items {
		one, err := v.parse(strings.TrimSpace(item), base)
		if err != nil {
			return err
		}
		if slices.Contains(parsed, one) {
			return fmt.Errorf("%q is listed twice", one)
		}
		parsed = append(parsed, one)
	}
	*v.field = parsed
	return nil
}

func list(field *[]string, parse parser[string]) Value { return listValue{field, parse} }
func text(field *string, parse parser[string]) Value   { return scalar[string]{field, parse, nil} }
func folder(field *string) Value                       { return text(field, parseFolder) }
func address(field *string) Value                      { return text(field, anywhere(parseAddress)) }
func size(field *int64) Value                          { return scalar[int64]{field, anywhere(ParseSize), FormatSize} }

// auto is the value of a size that the node works out for itself.
const auto = -1

func sizeOrAuto(field *int64) Value {
	return scalar[int64]{field, func(text, _ string) (int64, error) {
		if strings.EqualFold(text, "auto") {
			return auto, nil
		}
		return ParseSize(text)
	}, func(bytes int64) string {
		if bytes == auto {
			return "auto"
		}
		return FormatSize(bytes)
	}}
}

func duration(field *time.Duration) Value {
	return scalar[time.Duration]{field, anywhere(ParseDuration), FormatDuration}
}

func word[T ~string](field *T) Value {
	return scalar[T]{field: field, parse: func(text, _ string) (T, error) {
		if text == "" || strings.ContainsFunc(text, isNotNameRune) {
			return "", fmt.Errorf("%q is not a name; use letters, digits, '.', '-' and '_'", text)
		}
		return T(text), nil
	}}
}

func isNotNameRune(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune(".-_", r)
}

func choice[T ~string](field *T, choices ...T) Value {
	return scalar[T]{field: field, parse: func(text, _ string) (T, error) {
		chosen := T(strings.ToLower(text))
		if !slices.Contains(choices, chosen) {
			return "", fmt.Errorf("%q is not one of %v", text, choices)
		}
		return chosen, nil
	}}
}

func boolean(field *bool) Value {
	return scalar[bool]{field: field, parse: func(text, _ string) (bool, error) {
		switch strings.ToLower(text) {
		case "true", "yes", "on", "1":
			return true, nil
		case "false", "no", "off", "0":
			return false, nil
		}
		return false, fmt.Errorf("%q is neither true nor false", text)
	}}
}

func integer[T int | int64](field *T) Value {
	return scalar[T]{field: field, parse: func(text, _ string) (T, error) {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return 0, fmt.Errorf("%q is not a whole number", text)
		}
		return T(n), nil
	}}
}

func fraction(field *float64) Value {
	return scalar[float64]{field: field, parse: func(text, _ string) (float64, error) {
		f, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return 0, fmt.Errorf("%q is not a number such as 0.999", text)
		}
		return f, nil
	}}
}

func verbatim(text, _ string) (string, error) { return text, nil }

func parseFolder(text, base string) (string, error) {
	switch {
	case text == "":
		return "", errors.New("the path is empty")
	case strings.HasPrefix(text, "~"):
		return "", fmt.Errorf("%q starts with ~, which only a shell expands; write the whole path", text)
	case filepath.IsAbs(text):
		return filepath.Clean(text), nil
	}
	return filepath.Abs(filepath.Join(base, text))
}

func parseRack(text, _ string) (string, error) {
	levels := strings.Split(strings.Trim(text, "/"), "/")
	for _, level := range levels {
		if level == "" || strings.ContainsFunc(level, isNotNameRune) {
			return "", fmt.Errorf("%q is not a rack such as /rack1 or /dc1/rack1", text)
		}
	}
	return "/" + strings.Join(levels, "/"), nil
}

func parseAddress(text string) (string, error) {
	host, port, err := net.SplitHostPort(text)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil || strings.ContainsAny(host, "/ ") {
		return "", fmt.Errorf("%q is not an address such as 10.0.0.5:%s", text, NameNodePort)
	}
	return text, nil
}

func parseNameNode(text, _ string) (string, error) {
	if ip := strings.Trim(text, "[]"); net.ParseIP(ip) != nil || text != "" && !strings.Contains(text, ":") {
		text = net.JoinHostPort(ip, NameNodePort)
	}
	return parseAddress(text)
}

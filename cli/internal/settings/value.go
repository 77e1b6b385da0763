package settings

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"dfsctl/tui/text"
	"dfsctl/wire"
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

type parser[T any] func(input, base string) (T, error)

// anywhere makes a parser of a function that has no use for the base folder.
func anywhere[T any](parse func(string) (T, error)) parser[T] {
	return func(input, _ string) (T, error) { return parse(input) }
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

func list(field *[]string, parse parser[string]) Value   { return listValue{field, parse} }
func freeText(field *string, parse parser[string]) Value { return scalar[string]{field, parse, nil} }
func folder(field *string) Value                         { return freeText(field, parseFolder) }
func address(field *string) Value                        { return freeText(field, anywhere(parseAddress)) }
func size(field *int64) Value                            { return scalar[int64]{field, anywhere(text.ParseSize), text.FormatSize} }

func rate(field *int64) Value { return scalar[int64]{field, anywhere(text.ParseRate), text.FormatSize} }

// auto is the value of a size that the node works out for itself.
const auto = -1

func sizeOrAuto(field *int64) Value {
	return scalar[int64]{field, func(input, _ string) (int64, error) {
		if strings.EqualFold(input, "auto") {
			return auto, nil
		}
		return text.ParseSize(input)
	}, func(bytes int64) string {
		if bytes == auto {
			return "auto"
		}
		return text.FormatSize(bytes)
	}}
}

func duration(field *time.Duration) Value {
	return scalar[time.Duration]{field, anywhere(text.ParseDuration), text.FormatDuration}
}

func word[T ~string](field *T) Value {
	return scalar[T]{field: field, parse: func(input, _ string) (T, error) {
		if input == "" || strings.ContainsFunc(input, isNotNameRune) {
			return "", fmt.Errorf("%q is not a name; use letters, digits, '.', '-' and '_'", input)
		}
		return T(input), nil
	}}
}

func isNotNameRune(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune(".-_", r)
}

func choice[T ~string](field *T, choices ...T) Value {
	return scalar[T]{field: field, parse: func(input, _ string) (T, error) {
		chosen := T(strings.ToLower(input))
		if !slices.Contains(choices, chosen) {
			return "", fmt.Errorf("%q is not one of %v", input, choices)
		}
		return chosen, nil
	}}
}

func boolean(field *bool) Value {
	return scalar[bool]{field: field, parse: func(input, _ string) (bool, error) {
		switch strings.ToLower(input) {
		case "true", "yes", "on", "1":
			return true, nil
		case "false", "no", "off", "0":
			return false, nil
		}
		return false, fmt.Errorf("%q is neither true nor false", input)
	}}
}

func integer[T int | int64](field *T) Value {
	return scalar[T]{field: field, parse: func(input, _ string) (T, error) {
		n, err := strconv.ParseInt(input, 10, 64)
		if err != nil {
			return 0, fmt.Errorf("%q is not a whole number", input)
		}
		return T(n), nil
	}}
}

func fraction(field *float64) Value {
	return scalar[float64]{field: field, parse: func(input, _ string) (float64, error) {
		f, err := strconv.ParseFloat(input, 64)
		if err != nil {
			return 0, fmt.Errorf("%q is not a number such as 0.999", input)
		}
		return f, nil
	}}
}

func verbatim(input, _ string) (string, error) { return input, nil }

func parseFolder(input, base string) (string, error) {
	switch {
	case input == "":
		return "", errors.New("the path is empty")
	case strings.HasPrefix(input, "~"), strings.HasPrefix(input, "$"):
		return "", fmt.Errorf("%q starts with %c, which only a shell expands; write the whole path", input, input[0])
	case strings.HasPrefix(input, "["), strings.HasPrefix(strings.ToLower(input), "file:"):
		// As HDFS writes its volumes. They would pass for folders beside the file.
		return "", fmt.Errorf("%q has a storage type or a scheme; write only the path, such as /disk1", input)
	case filepath.IsAbs(input):
		return filepath.Clean(input), nil
	}
	return filepath.Abs(filepath.Join(base, input))
}

func parseRack(input, _ string) (string, error) {
	levels := strings.Split(strings.Trim(input, "/"), "/")
	for _, level := range levels {
		if level == "" || strings.ContainsFunc(level, isNotNameRune) {
			return "", fmt.Errorf("%q is not a rack such as /rack1 or /dc1/rack1", input)
		}
	}
	return "/" + strings.Join(levels, "/"), nil
}

func parseAddress(input string) (string, error) {
	host, port, err := net.SplitHostPort(input)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	// Addresses are compared as text, so each has one spelling.
	if ip, notIP := netip.ParseAddr(host); err == nil && notIP == nil {
		return net.JoinHostPort(ip.String(), port), nil
	}
	if err != nil || strings.ContainsFunc(host, isNotNameRune) {
		return "", fmt.Errorf("%q is not an address such as 10.0.0.5:%[2]s, nn1.example.com:%[2]s or [2001:db8::5]:%[2]s", input, NameNodePort)
	}
	return net.JoinHostPort(strings.ToLower(host), port), nil
}

func parseNameNode(input, _ string) (string, error) {
	address := input
	if ip := strings.Trim(input, "[]"); net.ParseIP(ip) != nil || input != "" && !strings.Contains(input, ":") {
		address = net.JoinHostPort(ip, NameNodePort)
	}
	if host, _, err := net.SplitHostPort(address); err == nil && host == "" { // it would be dialled on this machine
		return "", fmt.Errorf("%q has no host; is a variable unset?", input)
	}
	return parseAddress(address)
}

// umaskValue shows the default where the field is empty, as it must be at format level 1.
type umaskValue struct{ scalar[wire.Umask] }

func (v umaskValue) Data() any { return v.String() }

func umask(field *wire.Umask) Value {
	return umaskValue{scalar[wire.Umask]{field: field, parse: func(input, _ string) (wire.Umask, error) {
		mask := wire.Umask(input)
		if input == "" || mask.Check() != nil {
			return "", fmt.Errorf("%q is not in octal from 000 to 077, such as 027", input)
		} else if err := mask.CheckSetting(); err != nil {
			return "", err
		} else if mask.Bits() == wire.DefaultUmask.Bits() {
			return "", nil
		}
		return wire.Umask(fmt.Sprintf("%03o", mask.Bits())), nil
	}}}
}

// Package exactjson writes JSON from which names that are not UTF-8 can be read back.
package exactjson

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"
)

// Encode writes each byte of a string that is not UTF-8 as a lone surrogate, from \udc80 to \udcff, as
// Python does with names of files. Package json alone would give them all one spelling.
func Encode(v any) (string, error) {
	rest, err := encodeLossily(v)
	if err != nil || !strings.Contains(rest, `\ufffd`) {
		return rest, err
	}
	var exact strings.Builder
	eachString(reflect.ValueOf(v), func(s string) {
		if utf8.ValidString(s) {
			return
		}
		lossy, _ := encodeLossily(s) // every string has an encoding
		if before, after, found := strings.Cut(rest, lossy); found {
			exact.WriteString(before + quoteBytes(s))
			rest = after
		}
	})
	return exact.String() + rest, nil
}

func encodeLossily(v any) (string, error) {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return strings.TrimSuffix(line.String(), "\n"), err
}

func quoteBytes(s string) string {
	quoted := []byte{'"'}
	for s != "" {
		r, width := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError && width == 1 {
			quoted = fmt.Appendf(quoted, `\udc%02x`, s[0])
		} else {
			alone, _ := encodeLossily(s[:width]) // every string has an encoding
			quoted = append(quoted, alone[1:len(alone)-1]...)
		}
		s = s[width:]
	}
	return string(quoted) + `"`
}

// eachString visits the strings in v, in the order in which package json writes them.
func eachString(v reflect.Value, visit func(string)) {
	switch v.Kind() {
	case reflect.String:
		visit(v.String())
	case reflect.Pointer, reflect.Interface:
		eachString(v.Elem(), visit)
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			eachString(v.Index(i), visit)
		}
	case reflect.Map:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(a.String(), b.String()) })
		for _, key := range keys {
			eachString(key, visit)
			eachString(v.MapIndex(key), visit)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if (field.IsExported() || field.Anonymous) && field.Tag.Get("json") != "-" {
				eachString(value, visit)
			}
		}
	}
}

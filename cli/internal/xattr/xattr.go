// Package xattr reads and writes the values of extended attributes as Linux's setfattr and getfattr do.
// Unlike HDFS's, they take a backslash in text for an escape.
package xattr

import (
	"fmt"
	"strconv"
	"strings"

	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/pattern"
)

var escape = pattern.Lazy(`\\(["\\]|[0-3][0-7]{2}|[0-7]{1,2})`)

// Decode reads a value in any encoding.
func Decode(typed string) ([]byte, error) {
	value, encoding, err := wire.DecodeXattrValue(typed)
	if encoding != wire.XattrText {
		return value, err
	}
	return escape().ReplaceAllFunc(value, func(escaped []byte) []byte {
		if octal, err := strconv.ParseUint(string(escaped[1:]), 8, 8); err == nil {
			return []byte{byte(octal)}
		}
		return escaped[1:]
	}), nil
}

// Encode spells a value on one line that is safe for a terminal. Without an encoding, it picks text if that needs no octal.
func Encode(value []byte, encoding wire.XattrEncoding) string {
	if encoding == "" && text.Escape(string(value)) != string(value) {
		encoding = wire.XattrBase64
	}
	if encoding == wire.XattrHex || encoding == wire.XattrBase64 {
		return encoding.Encode(value)
	}
	var spelled strings.Builder
	for character := range strings.SplitSeq(string(value), "") {
		switch {
		case character == `"` || character == `\`:
			spelled.WriteString(`\` + character)
		case text.Escape(character) == character:
			spelled.WriteString(character)
		default:
			for _, b := range []byte(character) {
				fmt.Fprintf(&spelled, `\%03o`, b)
			}
		}
	}
	return `"` + spelled.String() + `"`
}

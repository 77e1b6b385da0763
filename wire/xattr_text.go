package wire

import (
	"encoding/base64"
	"encoding/hex"
	"strings"
)

// XattrEncoding is a way in which Linux and HDFS write an attribute's value.
type XattrEncoding string

// The encodings.
const (
	XattrText   XattrEncoding = "text"   // in double quotes
	XattrHex    XattrEncoding = "hex"    // after 0x
	XattrBase64 XattrEncoding = "base64" // after 0s
)

// ParseXattrEncoding reads the name of an encoding, in any letter case.
func ParseXattrEncoding(name string) (XattrEncoding, error) {
	switch e := XattrEncoding(strings.ToLower(name)); e {
	case XattrText, XattrHex, XattrBase64:
		return e, nil
	}
	return "", Invalid.Errorf("the encoding is text, hex or base64")
}

// Encode spells a value. As in HDFS, it escapes nothing in text.
func (e XattrEncoding) Encode(value []byte) string {
	switch e {
	case XattrHex:
		return "0x" + hex.EncodeToString(value)
	case XattrBase64:
		return "0s" + base64.StdEncoding.EncodeToString(value)
	}
	return `"` + string(value) + `"`
}

// DecodeXattrValue reads a value in any encoding, and says which that was. Text needs no quotes.
func DecodeXattrValue(text string) (value []byte, e XattrEncoding, err error) {
	switch prefix := strings.ToLower(text[:min(2, len(text))]); {
	case prefix == "0x":
		value, err = hex.DecodeString(text[2:])
		e = XattrHex
	case prefix == "0s":
		value, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(text[2:], "="))
		e = XattrBase64
	case len(text) >= 2 && text[0] == '"' && text[len(text)-1] == '"':
		return []byte(text[1 : len(text)-1]), XattrText, nil
	default:
		return []byte(text), XattrText, nil
	}
	if err != nil {
		return nil, e, Invalid.Errorf("a value that starts with %s is in %s, and this one is not; put text in double quotes", text[:2], e)
	}
	return value, e, nil
}

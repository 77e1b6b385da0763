package s3

import (
	"strconv"
	"time"

	"dfsctl/wire"
)

// document builds XML by hand, because encoding/xml would cost more than all the rest of a listing.
type document struct {
	b      []byte
	root   string
	buffer *wire.Buffer
	// urlEncoded says that the caller has asked for keys in that form.
	urlEncoded bool
}

// newDocument begins one that has room for about so many rows.
func newDocument(root string, rows int) *document {
	const rowBytes = 256
	d := &document{root: root, buffer: wire.NewBuffer((rows + 4) * rowBytes)}
	d.b = append(append(d.buffer.B[:0], `<?xml version="1.0" encoding="UTF-8"?>`+"\n<"...), root...)
	if root != "Error" {
		d.raw(` xmlns="http://s3.amazonaws.com/doc/2006-03-01/"`)
	}
	d.raw(">")
	return d
}

func (d *document) raw(xml string)    { d.b = append(d.b, xml...) }
func (d *document) open(name string)  { d.b = append(append(append(d.b, '<'), name...), '>') }
func (d *document) close(name string) { d.b = append(append(append(d.b, "</"...), name...), '>') }

func (d *document) text(name, text string) {
	d.open(name)
	d.b = appendEscaped(d.b, text)
	d.close(name)
}

// key is text for a key, or a part of one.
func (d *document) key(name, key string) {
	d.open(name)
	d.b = appendKey(d, key)
	d.close(name)
}

func appendKey[T string | []byte](d *document, key T) []byte {
	if d.urlEncoded {
		return appendURIEncoded(d.b, key, true)
	}
	return appendEscaped(d.b, key)
}

func (d *document) number(name string, n int64) {
	d.open(name)
	d.b = strconv.AppendInt(d.b, n, 10)
	d.close(name)
}

func (d *document) flag(name string, set bool) { d.text(name, strconv.FormatBool(set)) }

// time is in whole seconds, as in the Last-Modified header, because clients compare the two.
func (d *document) time(name string, t wire.Time) {
	d.open(name)
	d.b = t.Std().UTC().AppendFormat(d.b, time.RFC3339)
	d.b = append(d.b[:len(d.b)-1], ".000Z"...)
	d.close(name)
}

func (d *document) user(element, name string) {
	d.open(element)
	d.text("ID", name)
	d.text("DisplayName", name)
	d.close(element)
}

// appendEscaped replaces nothing, so no key is ever listed as another. As with S3, a key that XML 1.0
// cannot hold fails the caller's parser, unless it asks for encoding-type=url.
func appendEscaped[T string | []byte](b []byte, text T) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c == '<' || c == '>' || c == '&' {
			b = append(strconv.AppendUint(append(b, "&#"...), uint64(c), 10), ';')
		} else {
			b = append(b, c)
		}
	}
	return b
}

// appendURIEncoded encodes all but RFC 3986's unreserved characters and, if it is to, the slash.
func appendURIEncoded[T string | []byte](b []byte, text T, keepSlash bool) []byte {
	const digits = "0123456789ABCDEF"
	for i := range len(text) {
		switch c := text[i]; {
		case 'a' <= c && c <= 'z', '0' <= c && c <= '9', 'A' <= c && c <= 'Z', c == '-', c == '.', c == '_', c == '~', c == '/' && keepSlash:
			b = append(b, c)
		default:
			b = append(b, '%', digits[c>>4], digits[c&15])
		}
	}
	return b
}

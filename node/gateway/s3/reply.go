package s3

import (
	"net/http"
	"strconv"
	"time"
	"unicode/utf8"

	"dfsctl/wire"
)

// reply sends its status with the first byte, so that whatever fails before that can still be told.
type reply struct {
	w http.ResponseWriter
	// status is 0 until it is sent. success, if set, is the one to send with the first byte.
	status, success int
}

// set keeps the case of a name, which some clients hand to their callers as it comes.
func (r *reply) set(name, value string) { r.w.Header()[name] = []string{value} }

func (r *reply) setLength(n int64) { r.set("Content-Length", strconv.FormatInt(n, 10)) }

func (r *reply) begin(status int) {
	if r.status == 0 {
		r.status = max(status, r.success)
		r.w.WriteHeader(r.status)
	}
}

func (r *reply) Write(p []byte) (int, error) {
	r.begin(http.StatusOK)
	return r.w.Write(p)
}

// send ends a document and the reply.
func (r *reply) send(d *document) error {
	defer d.buffer.Release()
	d.close(d.root)
	r.set("Content-Type", "application/xml")
	r.set("X-Content-Type-Options", "nosniff")
	r.setLength(int64(len(d.b)))
	_, err := r.Write(d.b)
	return err
}

func (r *reply) fail(f *failure) {
	header := r.w.Header()
	for name := range header {
		if name != "Content-Range" || f.code != invalidRange {
			delete(header, name)
		}
	}
	d := newDocument("Error", 0)
	d.text("Code", f.name)
	d.text("Message", printable(f.message))
	r.success = f.status
	_ = r.send(d) // the caller has left
}

// printable escapes a text that XML cannot hold, such as some names of files.
func printable(text string) string {
	for _, r := range text {
		if r < ' ' || r == 0x7f || r == utf8.RuneError {
			quoted := strconv.Quote(text)
			return quoted[1 : len(quoted)-1]
		}
	}
	return text
}

func quoted(etag wire.ETag) string { return `"` + string(etag) + `"` }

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

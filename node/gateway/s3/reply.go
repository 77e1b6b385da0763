package s3

import (
	"net/http"
	"strconv"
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

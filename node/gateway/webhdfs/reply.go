package webhdfs

import (
	"io"
	"net/http"
	"slices"
	"strings"

	"dfsctl/node/gateway/semantics"
	"dfsctl/wire"
	"dfsctl/wire/exactjson"
)

// cut is the status of a reply that must not look whole, and so ends with its connection.
const cut = 0

// object is a JSON object.
type object map[string]any

// reply holds its header back until the first byte, so that an error until then is a proper one.
type reply struct {
	w      http.ResponseWriter
	status int // once the header is sent
}

func (r *reply) begin(status int) {
	if r.status == 0 {
		r.status = status
		r.w.Header().Set("Cache-Control", "no-store")
		r.w.Header().Set("X-Content-Type-Options", "nosniff")
		r.w.WriteHeader(status)
	}
}

func (r *reply) Write(p []byte) (int, error) {
	r.begin(http.StatusOK)
	return r.w.Write(p)
}

func (r *reply) setType(mediaType string) { r.w.Header().Set("Content-Type", mediaType) }

const jsonType = "application/json"

func (r *reply) json(body object) error {
	r.setType(jsonType)
	return encodeJSON(r, body)
}

func encodeJSON[T object | fileStatusJSON](w io.Writer, body T) error {
	line, err := exactjson.Encode(body)
	if err == nil {
		_, err = io.WriteString(w, line+"\n")
	}
	return err
}

// boolean replies with the result of a call, unless that has failed.
func (r *reply) boolean(value bool, err error) error {
	if err != nil {
		return err
	}
	return r.json(object{"boolean": value})
}

// fail always names a RemoteException: without one, Hadoop takes a failed upload for a good one.
func (q *request) fail(err error) {
	// fsspec would take the error's text for the file's bytes.
	ignoresStatus := q.op == "OPEN" && q.isSecondStep() && strings.HasPrefix(q.http.UserAgent(), "python-requests/")
	if q.status != 0 || ignoresStatus {
		q.status = cut
		return
	}
	e, status, header := semantics.ExceptionOf(err), statusOf(err), q.w.Header()
	header.Del("Content-Length")
	if status == http.StatusUnauthorized {
		header.Set("WWW-Authenticate", "Bearer")
	}
	if q.caller == nil { // a stranger keeps no connection
		header.Set("Connection", "close")
	}
	q.setType(jsonType)
	q.begin(status)
	_ = encodeJSON(q.reply, object{"RemoteException": object{"exception": e.Class.Short(), "javaClassName": e.Class, "message": e.Message}}) // the caller has gone
}

// statusOf is 403 for any refusal, as in HDFS, unless HTTP has a better word for it.
func statusOf(err error) int {
	switch semantics.ExceptionOf(err).Class {
	case semantics.IllegalArgument, semantics.UnsupportedOperation:
		return http.StatusBadRequest
	case semantics.Security:
		return http.StatusUnauthorized
	case semantics.FileNotFound:
		return http.StatusNotFound
	case semantics.Retriable:
		return http.StatusServiceUnavailable
	case semantics.IO:
		if !slices.Contains([]wire.Kind{wire.NoSpace, wire.NoAttribute, wire.Exists, wire.IsLink, wire.LinkLoop}, wire.KindOf(err)) {
			return http.StatusInternalServerError
		}
	}
	return http.StatusForbidden
}

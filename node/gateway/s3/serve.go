// Package s3 is the gateway's S3 protocol. docs/using/s3.md is its manual.
package s3

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"dfsctl/node/gateway"
	"dfsctl/wire"
)

// request is one HTTP request, on its way to being a user's.
type request struct {
	reply
	http    *http.Request
	ctx     context.Context
	gateway *gateway.Gateway
	keys    *keyCache
	op      string
	// The bucket and the key are decoded. Either may be empty.
	object
	query     url.Values
	signature *signature
	caller    *gateway.Caller
	upload    *gateway.Upload
}

// Handler serves S3 on a gateway's port.
func Handler(g *gateway.Gateway) http.Handler {
	keys := newKeyCache()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		q := &request{reply: reply{w: w}, http: r, ctx: r.Context(), gateway: g, keys: keys, op: "unknown", upload: gateway.UploadOf(r)}
		q.answer()
	})
}

func (q *request) answer() {
	began := time.Now()
	err := q.serve()
	if err == nil {
		q.begin(http.StatusOK)
		q.gateway.Served(q.op, q.status, began)
		return
	}
	failure := failureOf(err)
	counted := failure.status
	if q.ctx.Err() != nil || q.upload.Cut() {
		counted = 0 // the caller broke it off
	}
	q.gateway.Served(q.op, counted, began)
	switch {
	case q.caller == nil && counted == http.StatusForbidden:
		q.gateway.LogRefusal(q.http.RemoteAddr, q.op, err)
	case q.caller != nil && counted >= http.StatusInternalServerError && counted != http.StatusNotImplemented:
		q.gateway.Log.Warn("a request failed", "from", q.http.RemoteAddr, "user", q.caller.User, "op", q.op, "path", q.path(), "error", err)
	}
	if q.status != 0 {
		panic(http.ErrAbortHandler) // so that a reply that was cut never looks whole
	}
	q.fail(failure)
}

func (q *request) serve() (err error) {
	if err := cmp.Or(gateway.CheckOrigin(q.http), q.parseURL()); err != nil {
		return err
	}
	op, unsupported := route(q.http.Method, q.bucket, q.key, q.query, q.http.Header)
	if op != nil {
		q.op = op.name
	}
	if err := q.authenticate(); err != nil {
		return err
	}
	defer q.gateway.Release(q.caller)
	if err = unsupported; err == nil {
		err = op.serve(q)
	}
	if err != nil {
		q.upload.Discard()
	}
	return q.caller.Explain(err)
}

func (q *request) parseURL() (err error) {
	if host, _, _ := net.SplitHostPort(q.http.Host); strings.HasSuffix(cmp.Or(host, q.http.Host), ".localhost") {
		// No other name with a bucket in it gets here: it is in no certificate, and plain HTTP is for loopback.
		return notImplemented.errorf("A bucket goes in the path, and not in the host's name. Turn on path-style addressing.")
	}
	if q.query, err = parseQuery(q.http.URL.RawQuery); err != nil {
		return err
	}
	q.bucket, q.key, _ = strings.Cut(strings.TrimPrefix(q.http.URL.Path, "/"), "/")
	if q.bucket == "" && q.key != "" || q.bucket == gateway.WebHDFSRoot {
		return invalidBucketName.errorf("The path must start with the name of a bucket, and %s is reserved for WebHDFS.", gateway.WebHDFSRoot)
	}
	return nil
}

// parseQuery is url.ParseQuery, but takes a semicolon as text and refuses a parameter that is given twice.
func parseQuery(raw string) (url.Values, error) {
	if raw == "" {
		return nil, nil
	}
	query, err := url.ParseQuery(strings.ReplaceAll(raw, ";", "%3B"))
	if err != nil {
		return nil, invalidArgument.errorf("The query is not well formed.")
	}
	for name, values := range query {
		if len(values) > 1 {
			return nil, invalidArgument.errorf("The parameter %.64q is given twice.", name)
		}
	}
	return query, nil
}

// header takes a name in canonical form.
func (q *request) header(name string) string { return strings.Join(q.http.Header[name], ",") }

// transfer runs work once the user has room for another upload or download.
func (q *request) transfer(work func() error) error {
	return q.gateway.Transfer(q.ctx, q.caller, gateway.ConnOf(q.http), work)
}

// isAbsence reports whether err means that nothing has the key, or that nothing can.
func isAbsence(err error) bool {
	switch wire.KindOf(err) {
	case wire.NotFound, wire.NotDirectory, wire.IsDirectory, wire.LinkLoop:
		return true
	default:
		return errors.Is(err, errUnfitKey)
	}
}

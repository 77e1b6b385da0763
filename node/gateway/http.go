package gateway

import (
	"io"
	"net/http"
	"strings"
	"time"

	"dfsctl/wire"
)

// WebHDFSRoot is the first name of WebHDFS's paths, which no bucket can have.
const WebHDFSRoot = "webhdfs"

// Share returns the protocol that serves WebHDFS's paths with one protocol, and all others with S3's.
func Share(webHDFS, s3 func(*Gateway) http.Handler) func(*Gateway) http.Handler {
	return func(g *Gateway) http.Handler {
		webHDFS, s3 := webHDFS(g), s3(g)
		// http.ServeMux would redirect a path with // or .., and so have a request change another key than its own.
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasPrefix(r.URL.Path, "/"+WebHDFSRoot+"/v1") && !strings.HasPrefix(r.Header.Get("Authorization"), "AWS") {
				webHDFS.ServeHTTP(w, r)
			} else {
				s3.ServeHTTP(w, r)
			}
		})
	}
}

// connKey finds the Conn in a request's context.
type connKey struct{}

// ConnOf returns the connection on which a request came.
func ConnOf(r *http.Request) *Conn { return r.Context().Value(connKey{}).(*Conn) }

// keepingPlace keeps the port from closing a connection while handler works on its request.
func keepingPlace(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn := ConnOf(r)
		conn.port.setBusy(conn, true)
		defer conn.port.setBusy(conn, false)
		handler.ServeHTTP(w, r)
	})
}

// otherSites keeps a web page from using a password that a browser remembers.
var otherSites = http.NewCrossOriginProtection()

// CheckOrigin refuses a request that crossed a network in the clear, or that another site's page has sent.
// A protocol calls it before it reads any proof.
func CheckOrigin(r *http.Request) error {
	if conn := ConnOf(r); !conn.IsTLS() && !conn.isLocal() {
		return wire.Unauthenticated.Errorf("plain HTTP is served only on loopback; use https:// or swebhdfs://, and revoke any token that you sent")
	}
	if err := otherSites.Check(r); err != nil {
		return wire.Denied.Errorf("Permission denied: %v", err)
	}
	return nil
}

// lingerTimeout is how long the rest of a refused body is read.
const lingerTimeout = 5 * time.Second

// Upload is a request's body, which may take any time as long as it keeps coming.
type Upload struct {
	conn *Conn
	body io.Reader
	// sending means that the caller does not wait for 100 Continue, or no longer.
	sending bool
	cut     bool
}

// UploadOf returns the body of r.
func UploadOf(r *http.Request) *Upload {
	return &Upload{conn: ConnOf(r), body: r.Body, sending: r.ContentLength != 0 && r.Header.Get("Expect") == ""}
}

// Discard reads for a while what is still on its way, because many clients look for an error only once they have sent all.
func (u *Upload) Discard() {
	if u.sending && u.conn.SetReadDeadline(time.Now().Add(lingerTimeout)) == nil {
		_, _ = io.Copy(io.Discard, u.body) // the reply is the same either way
	}
}

// Cut reports whether the caller failed to send all of it.
func (u *Upload) Cut() bool { return u.cut }

func (u *Upload) Read(p []byte) (int, error) {
	u.sending = true
	if err := u.conn.SetReadDeadline(time.Now().Add(stallTimeout)); err != nil {
		return 0, err
	}
	n, err := u.body.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // only io.EOF itself is a clean end
		u.cut, err = true, wire.Failed.Errorf("the upload was cut short: %v", err)
	}
	return n, err
}

// Package s3 tests the gateway's S3 over HTTP, against real nodes.
package s3

import (
	"context"
	"encoding/xml"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"dfsctl/node/gateway"
	"dfsctl/node/gateway/s3"
	"dfsctl/node/gateway/webhdfs"
	"dfsctl/test/cluster"
	"dfsctl/test/s3/signer"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

const mib = 1 << 20

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func random(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return string(data)
}

// site is a cluster with the bucket b, which is ann's.
type site struct {
	*cluster.Cluster
	t     *testing.T
	admin cluster.Client
}

// start returns it with ann's client of a gateway.
func start(t *testing.T) (*site, *caller) {
	t.Parallel()
	s := &site{Cluster: cluster.Start(t, cluster.Options{DataNodes: 1}), t: t}
	s.admin = s.Client()
	check(t, s.admin.MkdirWith(t.Context(), "/b", client.MkdirOptions{Attributes: wire.Attributes{Owner: "ann"}}))
	return s, s.caller("ann")
}

// caller is a user's client of a gateway of its own.
type caller struct {
	signer.Signer
	t           *testing.T
	token       wire.IssuedToken
	url         string
	client      *http.Client
	stopGateway func()
}

func (s *site) caller(user string) *caller {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(s.t, err)
	config := gateway.Config{
		NameNodes: s.NameNodeAddresses(), Credentials: s.Credentials(wire.Identity{Name: "gw1", Role: wire.RoleGateway}),
		Listener: listener, Log: slog.New(slog.DiscardHandler),
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- gateway.Run(ctx, config, gateway.Share(webhdfs.Handler, s3.Handler)) }()
	c := &caller{t: s.t, url: "http://" + listener.Addr().String(), client: &http.Client{Transport: &http.Transport{DisableCompression: true}}}
	c.stopGateway = sync.OnceFunc(func() { c.client.CloseIdleConnections(); cancel(); check(s.t, <-ended) })
	s.t.Cleanup(c.stopGateway)
	c.token, _, err = s.admin.IssueSigningToken(s.t.Context(), wire.TokenHolder{User: user}, time.Hour)
	check(s.t, err)
	c.Signer = signer.New(string(c.token.ID), c.token.SigningSecret, time.Now())
	return c
}

// request takes "METHOD /PATH", and the headers as names and values.
func (c *caller) request(line, body string, headers ...string) *http.Request {
	method, path, _ := strings.Cut(line, " ")
	r, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(body))
	check(c.t, err)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	return r
}

type reply struct {
	t *testing.T
	http.Header
	asked, body string
	// outcome is the code of an error, or else the status.
	outcome string
}

func (c *caller) send(r *http.Request) reply {
	got := reply{t: c.t, asked: r.Method + " " + r.URL.RequestURI()}
	answer, err := c.client.Do(r)
	if err != nil {
		got.outcome = err.Error()
		return got
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	var failure struct{ Code string }
	got.Header, got.body, got.outcome = answer.Header, string(body), answer.Status[:3]
	if err != nil {
		got.outcome = err.Error()
	} else if answer.StatusCode >= 400 && xml.Unmarshal(body, &failure) == nil {
		got.outcome = failure.Code
	}
	return got
}

func (c *caller) do(line, body string, headers ...string) reply {
	r := c.request(line, body, headers...)
	c.Sign(r)
	return c.send(r)
}

func (r reply) want(outcome string) reply {
	r.t.Helper()
	if r.outcome != outcome {
		r.t.Fatalf("%s: got %s, want %s: %.400s", r.asked, r.outcome, outcome, r.body)
	}
	return r
}

// has takes headers as names and values.
func (r reply) has(headers ...string) {
	r.t.Helper()
	for i := 0; i < len(headers); i += 2 {
		if got := r.Get(headers[i]); got != headers[i+1] {
			r.t.Fatalf("%s: %s is %q, want %q", r.asked, headers[i], got, headers[i+1])
		}
	}
}

func (r reply) is(body string) reply {
	r.t.Helper()
	if r.body != body {
		r.t.Fatalf("%s: got %s with %d bytes, want %d: %.200q", r.asked, r.outcome, len(r.body), len(body), r.body)
	}
	return r
}

func (r reply) into(document any) {
	r.t.Helper()
	check(r.t, xml.Unmarshal([]byte(r.want("200").body), document))
}

func (s *site) stat(path string) wire.FileStatus {
	s.t.Helper()
	status, err := s.admin.Stat(s.t.Context(), path)
	check(s.t, err)
	return status
}

func (s *site) chmod(path string, mode wire.Mode) {
	s.t.Helper()
	check(s.t, s.admin.SetAttributes(s.t.Context(), path, wire.Attributes{Mode: &mode}))
}

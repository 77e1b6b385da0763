// Package webhdfs tests the gateway over HTTP, against real nodes.
package webhdfs

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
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
	"dfsctl/node/gateway/hadooptoken"
	"dfsctl/node/gateway/webhdfs"
	"dfsctl/test/cluster"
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

func random(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return data
}

// site is a cluster with a gateway, and the directory /ann, which is ann:dev 0750.
type site struct {
	*cluster.Cluster
	t       testing.TB
	admin   cluster.Client
	address string
	// stop ends the gateway, after which log can be read.
	stop func()
	log  bytes.Buffer
}

func start(t testing.TB, options cluster.Options, adjustments ...func(*gateway.Config)) *site {
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	s := &site{Cluster: cluster.Start(t, options), t: t}
	s.admin = s.Client()
	check(t, s.admin.Mkdir(t.Context(), "/ann", 0o750))
	check(t, s.admin.SetAttributes(t.Context(), "/ann", wire.Attributes{Owner: "ann", Group: "dev"}))
	s.address, s.stop = s.addGateway(&s.log, adjustments...)
	return s
}

func (s *site) addGateway(log io.Writer, adjustments ...func(*gateway.Config)) (address string, stop func()) {
	t := s.t
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	config := gateway.Config{
		NameNodes: s.NameNodeAddresses(), Credentials: s.Credentials(wire.Identity{Name: "gw1", Role: wire.RoleGateway}),
		Listener: listener, Log: slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
	for _, adjust := range adjustments {
		adjust(&config)
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- gateway.Run(ctx, config, webhdfs.Handler) }()
	stop = sync.OnceFunc(func() { cancel(); check(t, <-ended) })
	t.Cleanup(stop)
	return listener.Addr().String(), stop
}

// caller is an HTTP client that follows redirects, body and all.
type caller struct {
	t      testing.TB
	client *http.Client
	base   string
	token  string
	id     wire.TokenID
}

func (s *site) stranger(scheme string, certificates ...tls.Certificate) *caller {
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(s.Authority.Certificate)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted, Certificates: certificates, DynamicRecordSizingDisabled: true}, MaxIdleConnsPerHost: 64}
	s.t.Cleanup(transport.CloseIdleConnections)
	return &caller{t: s.t, client: &http.Client{Transport: transport}, base: scheme + "://" + s.address + "/webhdfs/v1"}
}

func (s *site) bearer(scheme string, life time.Duration, user string, groups ...string) *caller {
	token, secret, err := s.admin.IssueToken(s.t.Context(), wire.TokenHolder{User: user, Groups: groups}, life)
	check(s.t, err)
	c := s.stranger(scheme)
	c.token, c.id = hadooptoken.Of(token, secret).Text(), token.ID
	return c
}

func (s *site) ann() *caller { return s.bearer("https", time.Hour, "ann", "dev") }

func (s *site) certified(authority wire.Authority, who wire.Identity) *caller {
	files, err := authority.Issue(who, time.Now())
	check(s.t, err)
	pair, err := tls.X509KeyPair(files.Certificate, files.Key)
	check(s.t, err)
	return s.stranger("https", pair)
}

func (s *site) put(path string, data []byte) {
	_, err := s.admin.Put(s.t.Context(), path, bytes.NewReader(data), client.CreateOptions{Attributes: wire.Attributes{Owner: "ann"}})
	check(s.t, err)
}

func (s *site) wantContent(path string, want []byte) {
	s.t.Helper()
	file, err := s.admin.Open(s.t.Context(), path)
	check(s.t, err)
	defer file.Close()
	got, err := io.ReadAll(file)
	if check(s.t, err); !bytes.Equal(got, want) {
		s.t.Fatalf("%s has %d bytes, and not the %d expected", path, len(got), len(want))
	}
}

// request takes a call such as "GET /a?op=OPEN".
func (c *caller) request(call string, body io.Reader) *http.Request {
	method, target, _ := strings.Cut(call, " ")
	r, err := http.NewRequestWithContext(c.t.Context(), method, c.base+target, body)
	check(c.t, err)
	if c.token != "" {
		r.Header.Set("Authorization", "Bearer "+c.token)
	}
	return r
}

func (c *caller) send(r *http.Request) *http.Response {
	c.t.Helper()
	response, err := c.client.Do(r)
	check(c.t, err)
	return response
}

// do returns the status and the body. It insists that errors are in Hadoop's form.
func (c *caller) do(call string, body []byte) (int, []byte) {
	c.t.Helper()
	response := c.send(c.request(call, bytes.NewReader(body)))
	defer response.Body.Close()
	got, err := io.ReadAll(response.Body)
	check(c.t, err)
	if response.StatusCode >= http.StatusBadRequest {
		var failure struct {
			RemoteException struct{ Exception, JavaClassName, Message string }
		}
		err, e := json.Unmarshal(got, &failure), &failure.RemoteException
		if err != nil || response.Header.Get("Content-Type") != "application/json" || e.Message == "" || !strings.HasSuffix(e.JavaClassName, "."+e.Exception) {
			c.t.Errorf("%s: Hadoop would not understand the error %q", call, got)
		}
	}
	return response.StatusCode, got
}

// want makes a call whose status and body, joined by a space, must hold each of the parts.
func (c *caller) want(call string, parts ...string) string {
	c.t.Helper()
	status, body := c.do(call, nil)
	for got := fmt.Sprintf("%d %s", status, body); len(parts) > 0; parts = parts[1:] {
		if !strings.Contains(got, parts[0]) {
			c.t.Errorf("%s: got %.600s, want %s", call, got, parts[0])
		}
	}
	return string(body)
}

func (c *caller) upload(call string, data []byte, want int) {
	c.t.Helper()
	if status, body := c.do(call, data); status != want {
		c.t.Fatalf("%s: got %d %s, want %d", call, status, body, want)
	}
}

package daemon_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"dfsctl/cli"
	"dfsctl/cli/internal/authority"
	"dfsctl/cli/internal/role"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

const timeout = 30 * time.Second

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(name)
	must(t, err)
	return string(content)
}

// await waits until what read returns has want in it.
func await(t *testing.T, read func() string, want string) {
	t.Helper()
	for deadline := time.Now().Add(timeout); ; time.Sleep(10 * time.Millisecond) {
		got := read()
		if strings.Contains(got, want) {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("never saw %q in:\n%.4000s", want, got)
		}
	}
}

type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func execute(ctx context.Context, out io.Writer, args ...string) shell.ExitCode {
	env := shell.New(shell.Process{Stdin: strings.NewReader(""), Stdout: out, Stderr: out})
	return env.Execute(ctx, cli.Root(env), args)
}

// expect runs a command to its end, and returns what it printed.
func expect(t *testing.T, want shell.ExitCode, args ...string) string {
	t.Helper()
	var out output
	if code := execute(t.Context(), &out, args...); code != want {
		t.Fatalf("%v exited with %d, not %d:\n%s", args, code, want, &out)
	}
	return out.String()
}

// site issues the folders of one cluster, whose nodes run in this process.
type site struct {
	t        *testing.T
	dir      string
	nameNode string
	// lent keeps each port until its node starts, so that none is handed out twice.
	lent map[string]net.Listener
}

func newSite(t *testing.T, nameNodeHost string) *site {
	s := &site{t: t, dir: t.TempDir(), lent: map[string]net.Listener{}}
	s.nameNode = s.address(nameNodeHost)
	must(t, authority.Init(filepath.Join(s.dir, "ca"), []string{"namenodes=" + s.nameNode}))
	return s
}

func (s *site) address(host string) string {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	must(s.t, err)
	s.t.Cleanup(func() { listener.Close() })
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	address := net.JoinHostPort(host, port)
	s.lent[address] = listener
	return address
}

func (s *site) issue(role wire.Role, name string, conf ...string) (file string) {
	file, err := authority.Issue(filepath.Join(s.dir, "ca"), wire.Identity{Name: name, Role: role}, filepath.Join(s.dir, name), conf)
	must(s.t, err)
	return file
}

type node struct {
	t                   *testing.T
	role                wire.Role
	file, address, http string
	hdfs                string // a gateway's
	release             func()
	log                 output
	stop                func() // as SIGTERM would; the node must exit with 0
}

// node issues a node that others reach at address.
func (s *site) node(role wire.Role, name, address string, conf ...string) *node {
	n := &node{t: s.t, role: role, address: address, http: s.address("127.0.0.1")}
	if role == wire.RoleGateway {
		n.hdfs = s.address("127.0.0.1")
		conf = append(conf, "hdfs_listen="+n.hdfs)
	}
	n.file = s.issue(role, name, append(conf, "listen="+s.lent[address].Addr().String(), "advertise="+address, "http="+n.http)...)
	n.release = func() {
		s.lent[address].Close()
		s.lent[n.http].Close()
		if n.hdfs != "" {
			s.lent[n.hdfs].Close()
		}
	}
	return n
}

func (n *node) start() *node {
	n.release()
	ctx, cancel := context.WithCancelCause(context.Background())
	exited := make(chan shell.ExitCode, 1)
	go func() { exited <- execute(ctx, &n.log, string(n.role), "--config", n.file) }()
	n.stop = sync.OnceFunc(func() {
		cancel(shell.ExitCode(143))
		if code := <-exited; code != shell.ExitOK || n.t.Failed() {
			n.t.Errorf("the %s exited with %d:\n%s", n.role, code, &n.log)
		}
	})
	n.t.Cleanup(n.stop)
	return n
}

// page returns what fetches the status line and the body at path, or the error.
func page(address, path string) func() string {
	direct := http.Client{Timeout: timeout, Transport: &http.Transport{DisableKeepAlives: true}}
	return func() string {
		reply, err := direct.Get("http://" + address + path)
		if err != nil {
			return err.Error()
		}
		defer reply.Body.Close()
		body, _ := io.ReadAll(reply.Body)
		return "# " + reply.Status + "\n" + string(body)
	}
}

func (n *node) metrics() string { return page(n.http, "/metrics")() }
func (n *node) health() string  { return page(n.http, role.HealthPath)() }

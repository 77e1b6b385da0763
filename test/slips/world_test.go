package slips

import (
	"bytes"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dfsctl/cli"
	"dfsctl/cli/shell"
	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

const admin = "admin"

var (
	users    = []string{"ann", "bob", "cat"}
	everyone = append([]string{admin}, users...)
	groups   = []string{"dev", "hr"}
	groupsOf = map[string][]string{"ann": {"dev"}, "bob": {"dev", "hr"}, "cat": {"hr"}}
)

func identity(name string) wire.Identity {
	if name == admin {
		return wire.Identity{Name: name, Role: wire.RoleAdmin}
	}
	return wire.Identity{Name: name, Role: wire.RoleUser, Groups: groupsOf[name]}
}

// startCluster returns a small cluster, and everyone's client of it.
func startCluster(t *testing.T) (*cluster.Cluster, map[string]*client.Client) {
	c := cluster.Start(t, cluster.Options{
		DataNodes: 1, Log: slog.New(slog.DiscardHandler), Policy: func(p *wire.Policy) { p.Replication = 1 },
	})
	clients := map[string]*client.Client{}
	for _, name := range everyone {
		clients[name] = c.Client(func(config *client.Config) { config.Credentials = c.Credentials(identity(name)) }).Client
	}
	return c, clients
}

// world is one seed's cluster, and what has happened in it.
type world struct {
	t         *testing.T
	seed      uint64
	rng       *rand.Rand
	reference *reference
	clients   map[string]*client.Client
	folder    string // has a home for each user, and the local files

	acls    map[wire.ACLID]wire.ACL
	now     *view
	history []string
	focus   string // the path that most commands are about for now
	serial  int    // of the last record or local name
}

func newWorld(t *testing.T, seed uint64, reference *reference) *world {
	w := &world{t: t, seed: seed, rng: rand.New(rand.NewPCG(seed, 0)), reference: reference, folder: t.TempDir(), now: &view{}, acls: map[wire.ACLID]wire.ACL{}}
	var c *cluster.Cluster
	c, w.clients = startCluster(t)
	for _, name := range everyone {
		home := filepath.Join(w.folder, name)
		pem, err := c.Authority.Issue(identity(name), time.Now())
		w.must(err)
		w.must(os.Mkdir(home, 0o700))
		for file, content := range map[string][]byte{
			wire.AuthorityFile: pem.Authority, wire.CertificateFile: pem.Certificate, wire.KeyFile: pem.Key,
			"dfsctl.toml": fmt.Appendf(nil, "namenodes = [%q]\ncredentials = %q\n", c.NameNode.Address, home),
		} {
			w.must(os.WriteFile(filepath.Join(home, file), content, 0o600))
		}
	}
	for _, top := range []struct {
		path string
		rights
	}{
		{"/pub", rights{admin, "dev", 0o777}},
		{"/tmp", rights{admin, "hr", 0o777 | wire.Sticky}},
		{"/dev", rights{"ann", "dev", 0o770}},
		{"/hr", rights{"bob", "hr", 0o750}},
		{"/user/cat", rights{"cat", "hr", 0o700}},
	} {
		w.must(w.clients[admin].MkdirAll(t.Context(), top.path, top.mode))
		w.must(w.clients[admin].SetAttributes(t.Context(), top.path, top.attributes()))
	}
	w.now = w.look()
	return w
}

// play runs and checks commands, and returns the kind of each that succeeded and changed something.
func (w *world) play(steps int) (worked []string) {
	for range steps {
		name, c := w.choose()
		code := w.run(c)
		before, after := w.now, w.look()
		w.checkNothingLost(c, before, after)
		w.checkNothingExposed(c, before, after)
		w.checkSnapshotsClosed(before, after)
		if w.now = after; code == 0 && after.summary != before.summary {
			worked = append(worked, name)
		}
	}
	w.bringEverythingBack()
	return worked
}

func (w *world) run(c *command) shell.ExitCode {
	home := filepath.Join(w.folder, c.user)
	variables := map[string]string{"HOME": home, "DFSCTL_CONFIG": filepath.Join(home, "dfsctl.toml")}
	var stdout, stderr bytes.Buffer
	env := shell.New(shell.Process{
		Program: "dfsctl", Stdin: strings.NewReader(c.stdin), Stdout: &stdout, Stderr: &stderr,
		LookupEnv: func(name string) (string, bool) {
			value, set := variables[name]
			return value, set
		},
	})
	code := env.Execute(w.t.Context(), cli.Root(env), c.args)

	line := fmt.Sprintf("%3d %s: %s", len(w.history)+1, c.user, c)
	if code != 0 {
		complaint, _, _ := strings.Cut(stderr.String(), "\n")
		line += fmt.Sprintf("  => exit %d: %s", code, complaint)
	}
	w.history = append(w.history, strings.ReplaceAll(line, w.folder, "."))
	return code
}

func (w *world) failf(format string, args ...any) {
	w.t.Helper()
	w.t.Fatalf("seed %d, after these commands:\n%s\nFAULT: %s\nTo repeat: go test ./test/slips -first %d -seeds 1 -steps %d",
		w.seed, strings.Join(w.history, "\n"), fmt.Sprintf(format, args...), w.seed, len(w.history))
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.failf("%v", err)
	}
}

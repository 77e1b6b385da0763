package daemon_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dfsctl/cli/internal/authority"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// expireIn replaces the credentials of a node that has not started, or of a user.
func (s *site) expireIn(left time.Duration, role wire.Role, name string) {
	ca, err := authority.Open(filepath.Join(s.dir, "ca"))
	must(s.t, err)
	files, err := ca.Issue(wire.Identity{Name: name, Role: role}, time.Now().Add(left).AddDate(-wire.CertificateYears, 0, 0))
	must(s.t, err)
	must(s.t, os.WriteFile(filepath.Join(s.dir, name, wire.KeyFile), files.Key, 0o600))
	must(s.t, os.WriteFile(filepath.Join(s.dir, name, wire.CertificateFile), files.Certificate, 0o600))
}

func TestAnExpiredCertificateIsCalledThatEverywhere(t *testing.T) {
	s := newSite(t, "127.0.0.1")
	nn := s.node(wire.RoleNameNode, "nn1", s.nameNode)
	client, ann := "--config="+s.issue(wire.RoleAdmin, "root"), "--config="+s.issue(wire.RoleUser, "ann")
	expect(t, shell.ExitOK, "format", "--config", nn.file)
	s.expireIn(4*time.Second, wire.RoleNameNode, "nn1")
	await(t, nn.start().health, `"ready":false,"problem":"CERT_EXPIRED"`)

	says := func(code shell.ExitCode, command, config string, wants ...string) {
		t.Helper()
		said := expect(t, code, command, config, "--json")
		for _, want := range append(wants, "cert renew") {
			if !strings.Contains(said, want) || strings.Contains(said, "not of the cluster") {
				t.Errorf("%s should say %q:\n%s", command, want, said)
			}
		}
	}
	says(shell.ExitUnavailable, "status", client, `"code":"CERT_EXPIRED"`, "A NameNode's certificate")
	says(shell.ExitFailed, "doctor", client, "expired at")

	expect(t, shell.ExitOK, "cert", "renew", "nn1", "--ca", filepath.Join(s.dir, "ca"), "--out", filepath.Join(s.dir, "nn1"))
	await(t, nn.health, "200 OK")
	s.expireIn(-time.Hour, wire.RoleUser, "ann")
	says(shell.ExitUnavailable, "status", ann, `"code":"CERT_EXPIRED"`, "Your certificate")
}

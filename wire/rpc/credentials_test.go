package rpc

import (
	"context"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"dfsctl/wire"
)

func revocationOf(c *wire.Credentials) []wire.Revocation {
	return []wire.Revocation{{Name: c.Identity.Name, Through: c.Identity.Serial}}
}

func TestANameNodeSpreadsRevocationsThatCutBothEnds(t *testing.T) {
	var nameNode, dataNode *wire.Credentials
	nameNodeAt, _ := serve(t, nn1, func(s *Server) { nameNode = s.credentials })
	dataNodeAt, _ := serve(t, dn1, func(s *Server) {
		dataNode = s.credentials
		s.Streams = func(_ context.Context, link *Link) { _, _ = link.Receive(new(wire.Empty)) }
	})
	must(poolOf(t, dataNode, nil).Conn(t.Context(), nameNodeAt))
	issued := time.Now()
	old := must(must(authority.Issue(alice, issued)).Parse())
	pool := poolOf(t, old, nil)
	conns := []*Conn{must(pool.Conn(t.Context(), nameNodeAt)), must(pool.Conn(t.Context(), dataNodeAt))}
	stream := must(pool.NewStream(t.Context(), dataNodeAt))
	defer stream.Close()

	nameNode.Revoke(revocationOf(old))
	wantHangUp(t, stream.socket)
	for _, conn := range conns {
		eventually(t, "the connection to end", func() bool { return conn.alive.Err() != nil })
		_, err := pool.Conn(t.Context(), conn.endpoint)
		wantKind(t, err, wire.Unauthenticated)
	}

	pool = poolOf(t, must(must(authority.Issue(alice, issued.Add(time.Microsecond))).Parse()), nil)
	toDataNode := must(pool.Conn(t.Context(), dataNodeAt))
	nameNode.Revoke(revocationOf(dataNode))
	must(Invoke(t.Context(), must(pool.Conn(t.Context(), nameNodeAt)), wire.Ping, &wire.Empty{}))
	<-toDataNode.Broken()
	if _, err := pool.Conn(t.Context(), dataNodeAt); wire.KindOf(err) != wire.Unavailable || !strings.Contains(err.Error(), "revoked") {
		t.Errorf("a revoked server gave %v", err)
	}
}

func TestOnlyANameNodeIsBelievedAboutRevocations(t *testing.T) {
	victim := credentialsOf(nn1)
	for role, believed := range map[wire.Role]bool{wire.RoleDataNode: false, wire.RoleNameNode: true} {
		near, far := net.Pipe()
		own := credentialsOf(alice)
		link := &Link{Peer: wire.Identity{Role: role}, credentials: own, socket: &bufferedSocket{Conn: near}}
		link.carry(near, near)
		conn := newConn(wire.Endpoint{}, link, own)
		header := must(wire.Marshal([]any{noticeID, nil, notice{revocationOf(victim)}}))
		must(far.Write(append(declare(len(header), 0), header...)))
		_ = far.Close()
		<-conn.Broken()
		if heard, _ := own.RevokedSince(0); (len(heard) > 0) != believed {
			t.Errorf("from a %s, heard %v", role, heard)
		}
	}
}

func TestAnOpenConnectionEndsWhenItsCertificateExpires(t *testing.T) {
	t.Parallel()
	endpoint, _ := serve(t, nn1, nil)
	fading := must(must(authority.Issue(alice, time.Now().Add(2*time.Second).AddDate(-wire.CertificateYears, 0, 0))).Parse())
	pool := poolOf(t, fading, nil)
	conn := must(pool.Conn(t.Context(), endpoint))
	must(Invoke(t.Context(), conn, wire.Ping, &wire.Empty{}))
	eventually(t, "the connection to end", func() bool { return conn.alive.Err() != nil })
	_, err := pool.Conn(t.Context(), endpoint)
	wantKind(t, err, wire.Unauthenticated)
}

func writeCredentials(t *testing.T, dir string, files wire.PEM) {
	for name, content := range map[string][]byte{wire.AuthorityFile: files.Authority, wire.CertificateFile: files.Certificate, wire.KeyFile: files.Key} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestOnlyASoundRenewalIsTakenUp(t *testing.T) {
	t.Parallel()
	dir, now := t.TempDir(), time.Now()
	first, next := must(authority.Issue(dn1, now.Add(-time.Hour))), must(authority.Issue(dn1, now))
	writeCredentials(t, dir, first)
	credentials := must(wire.LoadCredentials(dir))
	for name, files := range map[string]wire.PEM{
		"half copied": {Authority: first.Authority, Certificate: next.Certificate, Key: first.Key},
		"other name":  must(authority.Issue(wire.Identity{Name: "dn2", Role: wire.RoleDataNode}, now)),
		"foreign":     must(must(wire.NewAuthority(now)).Issue(dn1, now)),
		"expired":     must(authority.Issue(dn1, now.AddDate(-wire.CertificateYears-1, 0, 0))),
	} {
		writeCredentials(t, dir, files)
		if credentials.Renew() == nil || credentials.Current().Serial != credentials.Identity.Serial {
			t.Errorf("%s: it was taken up", name)
		}
	}

	var nameNode *wire.Credentials
	endpoint, _ := serve(t, nn1, func(s *Server) { nameNode = s.credentials })
	pool := poolOf(t, credentials, nil)
	conn := must(pool.Conn(t.Context(), endpoint))
	writeCredentials(t, dir, wire.PEM{Authority: next.Authority, Certificate: next.Certificate, Key: slices.Concat(first.Key, next.Key)})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go credentials.FollowRenewals(ctx, slog.New(slog.DiscardHandler))
	eventually(t, "the old connection to end", func() bool { return conn.alive.Err() != nil })
	must(pool.Conn(t.Context(), endpoint))
	if got := nameNode.Nodes()["dn1"].Serial; got != wire.SerialAt(now) {
		t.Errorf("the NameNode sees the certificate of %v", got.Time())
	}
}

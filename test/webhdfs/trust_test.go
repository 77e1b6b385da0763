package webhdfs

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"dfsctl/node/gateway"
	"dfsctl/node/gateway/hadooptoken"
	"dfsctl/node/namenode"
	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

const (
	listAnn = "GET /ann?op=LISTSTATUS"
	refused = "401 "
	denied  = "403 "
	allowed = "200 "
)

var annHerself = wire.Identity{Name: "ann", Role: wire.RoleUser, Groups: []string{"dev"}}

func TestCallersAreWhoTheyProveToBe(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1, RealDisks: true})
	ann, nobody := s.ann(), s.stranger("http")
	nobody.want(listAnn+"&user.name=ann", refused, "SecurityException")
	nobody.want(listAnn+"&delegation="+ann.token[:30], refused)
	nobody.want(listAnn+"&delegation="+hadooptoken.Token{User: "ann", Secret: wire.NewTokenSecret()}.Text(), refused)
	nobody.want("PUT /ann/a?op=CREATE&delegation="+ann.token, "201 ")
	basic := nobody.request(listAnn, nil)
	basic.SetBasicAuth("anyone", ann.token)
	if response := nobody.send(basic); response.Body.Close() != nil || response.StatusCode != http.StatusOK {
		t.Errorf("with the token as a password: %s", response.Status)
	}

	eve, bob := s.bearer("https", time.Hour, "eve"), s.bearer("https", time.Hour, "bob", "dev")
	eve.want(listAnn+"&user.name=ann", denied, "eve needs")
	eve.want("GET /?op=LISTSTATUS&doas=ann", denied)
	secret, err := hadooptoken.SecretOf(eve.token)
	check(t, err)
	nobody.want(listAnn+"&delegation="+hadooptoken.Token{User: "ann", Secret: secret}.Text(), denied, "eve needs")
	bob.want("GET /ann/a?op=OPEN", allowed)
	for _, step := range []string{"&noredirect=true", "&data=true"} {
		bob.want("PUT /ann/b/c?op=CREATE"+step, denied)
		bob.want("PUT /ann/a?op=CREATE&overwrite=true"+step, denied)
		bob.want("POST /ann/a?op=APPEND"+step, denied)
	}

	s.certified(s.Authority, annHerself).want(listAnn, refused, "token issue")
	fromPage := ann.request("POST /ann/a?op=TRUNCATE&newlength=0", nil)
	fromPage.Header.Set("Sec-Fetch-Site", "cross-site")
	if response := ann.send(fromPage); response.Body.Close() != nil || response.StatusCode != http.StatusForbidden {
		t.Errorf("from another site's page: %s", response.Status)
	}

	s.stop()
	s.NameNode.Stop()
	audit, err := os.ReadFile(filepath.Join(s.NameNode.Dir, namenode.AuditFile))
	check(t, err)
	for _, want := range []string{
		`"user":"ann","role":"user","host":"127.0.0.1","via":"gw1","token":"` + string(ann.id) + `","call":"create","outcome":"ok"`,
		`"user":"eve","role":"user","host":"127.0.0.1","via":"gw1","token":"` + string(eve.id) + `","call":"list","outcome":"denied"`,
	} {
		if !bytes.Contains(audit, []byte(want)) {
			t.Errorf("the audit log lacks %s:\n%s", want, audit)
		}
	}
	written := s.log.Bytes()
	check(t, filepath.WalkDir(s.NameNode.Dir, func(path string, _ os.DirEntry, err error) error {
		content, _ := os.ReadFile(path) // a folder has none
		written = append(written, content...)
		return err
	}))
	if !strings.Contains(s.log.String(), "refused a caller") || bytes.Contains(written, []byte(ann.token[:30])) || bytes.Contains(written, secret) {
		t.Errorf("a token is in a log or in the NameNode's files, or refusals are not logged:\n%s", &s.log)
	}
}

func TestAGatewayCanDoNoMoreThanWebHDFSNeeds(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1})
	ctx, root := t.Context(), wire.TokenHolder{User: "root", Admin: true}
	_, secret, err := s.admin.IssueToken(ctx, root, time.Hour)
	check(t, err)
	actingOn := func(role wire.Role, proof wire.Proof) cluster.Client {
		return s.Client(func(c *client.Config) {
			c.Credentials, c.For = s.Credentials(wire.Identity{Name: "x", Role: role}), &proof
		})
	}
	wantKind := func(what string, err error, want wire.Kind) {
		t.Helper()
		if wire.KindOf(err) != want {
			t.Errorf("%s: got %v, want %s", what, err, string(want))
		}
	}
	asRoot := actingOn(wire.RoleGateway, wire.Proof{Secret: secret})
	check(t, asRoot.Mkdir(ctx, "/ann/made", 0o755))
	_, err = client.Change(ctx, asRoot.Client, wire.SetSafeMode, &wire.SetSafeModeRequest{On: true})
	wantKind("an operator's call", err, wire.Denied)
	_, _, err = asRoot.IssueToken(ctx, root, time.Hour)
	wantKind("a token for a token", err, wire.Denied)
	wantKind("a user with another's proof", actingOn(wire.RoleUser, wire.Proof{Secret: secret}).Mkdir(ctx, "/ann/x", 0o755), wire.Denied)

	for what, proof := range map[string]wire.Proof{"nothing": {}, "a digest": {Secret: wire.TokenSecret(secret.Digest())}} {
		_, err := actingOn(wire.RoleGateway, proof).Stat(ctx, "/")
		wantKind(what+" as proof", err, wire.Unauthenticated)
	}
}

// The calls are those of a gateway of release 0.1, which passes on certificates as well as tokens.
func TestAPublicCertificateIsNoProofToTheNameNode(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1})
	type oldProof struct {
		Secret      []byte `msgpack:"secret,omitempty"`
		Certificate []byte `msgpack:"certificate,omitempty"`
	}
	identify := wire.Op[oldProof, wire.IdentifyReply]{Name: wire.Identify.Name, Audit: wire.Identify.Audit}
	old := s.Client(func(c *client.Config) {
		c.Credentials = s.Credentials(wire.Identity{Name: "gw0", Role: wire.RoleGateway})
	})
	files, err := s.Authority.Issue(annHerself, time.Now())
	check(t, err)
	block, _ := pem.Decode(files.Certificate)
	if who, err := client.Query(t.Context(), old.Client, identify, &oldProof{Certificate: block.Bytes}); wire.KindOf(err) != wire.Unauthenticated {
		t.Errorf("a certificate stands for %q, with the error %v", who.User, err)
	}
	_, secret, err := s.admin.IssueToken(t.Context(), wire.TokenHolder{User: "ann"}, time.Hour)
	check(t, err)
	if who, err := client.Query(t.Context(), old.Client, identify, &oldProof{Secret: secret}); who.User != "ann" {
		t.Errorf("a token stands for %q, with the error %v", who.User, err)
	}
}

// fetchToken asks the gateway for one, and returns its bearer.
func (s *site) fetchToken(c *caller) *caller {
	var reply struct{ Token struct{ URLString string } }
	check(s.t, json.Unmarshal([]byte(c.want("GET /?op=GETDELEGATIONTOKEN&renewer=yarn", allowed)), &reply))
	bearer := s.stranger("https")
	bearer.token = reply.Token.URLString
	bearer.want(listAnn, allowed)
	return bearer
}

func TestProofsEnd(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1})
	brief, first, second := s.bearer("https", 2*time.Second, "ann"), s.ann(), s.ann()
	brief.want(listAnn, allowed)
	copied, fetched := s.fetchToken(first), s.fetchToken(second)

	check(t, s.admin.RevokeToken(t.Context(), first.id))
	first.want(listAnn, refused, string(first.id))
	copied.want("PUT /ann/x?op=MKDIRS", refused)
	s.Await("the token to expire", func() bool { status, _ := brief.do(listAnn, nil); return status == http.StatusUnauthorized })
	second.want(listAnn, allowed)

	_, err := client.Change(t.Context(), s.admin.Client, wire.Revoke, &wire.RevokeRequest{Revocation: wire.Revocation{Name: "ann"}})
	check(t, err)
	for _, c := range []*caller{second, fetched} {
		c.want(listAnn, refused)
	}
}

func TestRevocationCutsATransfer(t *testing.T) {
	var ended atomic.Bool
	s := start(t, cluster.Options{DataNodes: 1}, func(c *gateway.Config) {
		c.Served = func(string, int, time.Duration) { ended.Store(true) }
	})
	s.put("/ann/file", random(24*mib)) // more than sockets hold
	ann := s.ann()
	response := ann.send(ann.request("GET /ann/file?op=OPEN&data=true", nil))
	defer response.Body.Close()
	check(t, s.admin.RevokeToken(t.Context(), ann.id))
	s.Await("the gateway to hang up", ended.Load)
	if n, err := io.Copy(io.Discard, response.Body); response.StatusCode != http.StatusOK || err == nil {
		t.Errorf("%s, and then %d bytes and the error %v", response.Status, n, err)
	}
}

// afar makes a listener's connections seem to come from another host.
type afar struct{ net.Listener }

type farConn struct{ net.Conn }

func (l afar) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return farConn{conn}, err
}

func (farConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)} }

func TestOtherHostsNeedHTTPS(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1}, func(c *gateway.Config) { c.Listener = afar{c.Listener} })
	s.bearer("http", time.Hour, "ann").want(listAnn, refused, "only on loopback")
	s.ann().want(listAnn, allowed)
}

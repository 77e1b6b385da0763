package library

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"dfsctl/node/namenode"
	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func (u user) share(dir string, mode wire.Mode) {
	u.t.Helper()
	check(u.t, u.MkdirAll(u.ctx, dir, mode))
	check(u.t, u.SetAttributes(u.ctx, dir, wire.Attributes{Mode: &mode}))
}

func (u user) problem(code wire.Code) string {
	u.t.Helper()
	status, err := u.Status(u.ctx)
	check(u.t, err)
	if i := slices.IndexFunc(status.Problems, func(p wire.Problem) bool { return p.Code == code }); i >= 0 {
		return status.Problems[i].Message
	}
	return ""
}

func TestRevokingEndsOpenFilesAndTokensButNotTheNextCertificate(t *testing.T) {
	for name, policy := range map[string]func(*wire.Policy){"tls": nil, "plain": plainTransfer} {
		t.Run(name, func(t *testing.T) {
			c, admin := start(t, cluster.Options{Policy: policy})
			admin.share("/open", 0o777)
			ann := newUser(t, c, as(person(c, "ann")), timeout(time.Second))
			ann.put("/open/old", random(200*kib))
			reader, block := ann.open("/open/old"), ann.blocks("/open/old")[0]
			writer := ann.create("/open/new")
			ann.sync(writer, random(100*kib))

			admin.revoke("ann")
			again := newUser(t, c, as(person(c, "ann")))
			again.wantContent("/open/old", random(200*kib))
			for _, n := range c.Nodes() {
				c.Await("ann's connections to end", func() bool {
					_, err := client.CallNode(ann.ctx, ann.Client.Client, wire.Endpoint{Address: n.Address, Role: roleOf(c, n)}, wire.Ping, &wire.Empty{})
					return wire.KindOf(err) == wire.Unauthenticated
				})
			}
			_, err := io.ReadAll(reader)
			wantError(t, err, wire.Unauthenticated, "revoked")
			_, _ = writer.Write(random(kib)) // Close repeats any error
			if writer.Close() == nil || admin.stat("/open/new").Size != 100*kib {
				t.Error("the writer went on")
			}
			c.Await("the old token to be refused", func() bool {
				_, err := client.CallNode(again.ctx, again.Client.Client, block.Replicas[0].Endpoint(), wire.BlockChecksum,
					&wire.BlockRequest{Block: block.Block, Token: block.Token})
				return wire.KindOf(err) == wire.BadToken
			})
		})
	}
}

func roleOf(c *cluster.Cluster, n *cluster.Node) wire.Role {
	if n == c.NameNode {
		return wire.RoleNameNode
	}
	return wire.RoleDataNode
}

func TestLongReadsAndWritesOutliveTheirTokensAndKeys(t *testing.T) {
	const life = 300 * time.Millisecond
	c, u := start(t, cluster.Options{Policy: func(p *wire.Policy) { p.TokenLife, p.TokenKeyPeriod = life, life }}, overTCP)
	data := random(4 * mib)
	u.put("/moves", data[:100*kib])
	moved := u.open("/moves")
	u.put("/old", data)
	forgotten, steady, first := u.open("/old"), u.open("/old"), u.blocks("/old")[0]
	writer := u.create("/new")
	// Each round lets the tokens expire. The last is when the first key has gone.
	var written []byte
	for round := int64(0); ; round++ {
		piece := make([]byte, 64*kib)
		for offset := int64(0); offset < 4*mib; offset += mib {
			_, err := steady.ReadAt(piece, offset+round*kib)
			check(t, err)
			sameBytes(t, "a read", piece, data[offset+round*kib:][:len(piece)])
		}
		u.sync(writer, data[:300*kib])
		written = append(written, data[:300*kib]...)
		if _, err := client.Query(u.ctx, u.Client.Client, wire.Relocate, &wire.RelocateRequest{Token: first.Token}); err != nil {
			break
		}
		time.Sleep(life)
		_, err := client.CallNode(u.ctx, u.Client.Client, first.Replicas[0].Endpoint(), wire.BlockChecksum, &wire.BlockRequest{Block: first.Block, Token: first.Token})
		switch round {
		case 1:
			wantError(t, err, wire.BadToken)
			c.DataNodes[0].Restart() // so that the pipeline is opened again
		case 100:
			t.Fatal("the first key is never dropped")
		}
	}
	check(t, writer.Close())
	u.wantContent("/new", written)
	read, err := io.ReadAll(forgotten)
	check(t, err)
	sameBytes(t, "a read by a token whose key is gone", read, data)
	check(t, u.Rename(u.ctx, "/moves", "/moved", client.RenameOptions{}))
	u.put("/moves", data[:100*kib])
	_, err = io.ReadAll(moved)
	wantError(t, err, wire.BadToken, "open it again")
}

func TestStatusWarnsOfCertificatesThatExpireSoon(t *testing.T) {
	c, admin := start(t, cluster.Options{DataNodes: 1})
	withDaysLeft := func(days int, who wire.Identity) *wire.Credentials {
		files, err := c.Authority.Issue(who, time.Now().AddDate(-2, 0, days))
		check(t, err)
		credentials, err := files.Parse()
		check(t, err)
		return credentials
	}
	ann := wire.Identity{Name: "ann", Role: wire.RoleUser}
	if got := newUser(t, c, as(withDaysLeft(32, ann))).problem("CERT_EXPIRING"); got != "" {
		t.Errorf("too early: %s", got)
	}
	if got := newUser(t, c, as(withDaysLeft(28, ann))).problem("CERT_EXPIRING"); !strings.Contains(got, "ann") {
		t.Errorf("ann was told %q", got)
	}
	_, err := newPool(t, withDaysLeft(28, wire.Identity{Name: "dn9", Role: wire.RoleDataNode})).Conn(t.Context(), theNameNode(c)[0])
	check(t, err)
	if got := admin.problem("CERT_EXPIRING"); !strings.Contains(got, "dn9") || strings.Contains(got, "ann") {
		t.Errorf("the administrator was told %q", got)
	}
}

func TestTheAuditLogHasThePathOfARewrittenFile(t *testing.T) {
	c, u := start(t, cluster.Options{DataNodes: 1, RealDisks: true})
	u.put("/before", random(100))
	w, err := u.Append(u.ctx, "/before")
	check(t, err)
	check(t, u.Rename(u.ctx, "/before", "/after", client.RenameOptions{}))
	_, err = w.Rewrite(client.Rewrite{Keep: 10, Close: true})
	check(t, err)
	c.NameNode.Stop()
	lines := readAudit(t, c.NameNode)
	if !slices.ContainsFunc(lines, func(l auditLine) bool { return l.Call == "rewrite" && slices.Equal(l.Paths, []string{"/after"}) }) {
		t.Errorf("the log has %+v", lines)
	}
}

func TestABrokenAuditLogShowsInStatusAndStopsNothing(t *testing.T) {
	c, u := start(t, cluster.Options{DataNodes: 1, RealDisks: true})
	obstacle := filepath.Join(c.NameNode.Dir, filepath.Dir(namenode.AuditFile))
	check(t, os.WriteFile(obstacle, nil, 0o600))
	const odd = "/two\nlines\"\x1b[2J"
	check(t, u.Mkdir(u.ctx, odd, 0o755))
	c.Await("the problem", func() bool { return u.problem("AUDIT_FAILED") != "" })
	u.put("/file", random(2*mib))
	check(t, os.Remove(obstacle))
	c.Await("the problem to pass", func() bool { return u.problem("AUDIT_FAILED") == "" })
	c.NameNode.Stop()
	lines := readAudit(t, c.NameNode)
	if len(lines) != 2 || !slices.Equal(lines[0].Paths, []string{odd}) || lines[1].Call != "create" || lines[1].Host != "127.0.0.1" {
		t.Errorf("the log has %+v", lines)
	}
}

// snoop gathers what one caller is told.
type snoop struct {
	user
	told []any
}

func pry[Request, Reply any](s *snoop, op wire.Op[Request, Reply], request *Request) {
	reply, err := client.Query(s.ctx, s.Client.Client, op, request)
	s.told = append(s.told, reply, wire.AsError(err))
}

func (s *snoop) wantToldOf(text string, want bool) {
	s.t.Helper()
	for _, told := range s.told {
		encoded, err := wire.Marshal(told)
		if check(s.t, err); bytes.Contains(encoded, []byte(text)) {
			if !want {
				s.t.Errorf("was told %+v", told)
			}
			return
		}
	}
	if want {
		s.t.Errorf("was not told of %s", text)
	}
}

func TestMovingATreeToAHomesTrashTakesTheRightsToDeleteIt(t *testing.T) {
	c, admin := start(t, cluster.Options{DataNodes: 1})
	ctx, eve := t.Context(), newUser(t, c, as(person(c, "eve")))
	admin.share("/shared", 0o777)
	admin.share("/user/eve", 0o777)
	admin.share("/shared/private", 0o700)
	admin.put("/shared/private/f", random(kib))
	check(t, eve.Mkdir(ctx, "/user/eve/.Trash", 0o700))
	trash, err := eve.Stat(ctx, "/user/eve/.Trash")
	check(t, err)
	for _, to := range []string{"/user/eve/.Trash/gone", fmt.Sprintf("@%d/gone", trash.ID)} {
		if err := eve.Rename(ctx, "/shared/private", to, client.RenameOptions{}); !errors.Is(err, wire.Denied) {
			t.Errorf("moving it to %s gives %v", to, err)
		}
	}
	check(t, eve.Rename(ctx, "/shared/private", "/user/eve/moved", client.RenameOptions{}))
	check(t, eve.Mkdir(ctx, "/shared/own", 0o755))
	eve.put("/shared/own/f", random(kib))
	check(t, eve.Rename(ctx, "/shared/own", "/user/eve/.Trash/own", client.RenameOptions{}))
}

func TestNothingShowsAUserWhatTheyMayNotList(t *testing.T) {
	c, admin := start(t, cluster.Options{DataNodes: 1})
	ctx, eve := t.Context(), &snoop{user: newUser(t, c, as(person(c, "eve")))}
	admin.share("/open/shared", 0o777)
	admin.put("/open/public", random(kib))
	writer := eve.create("/open/shared/log")
	tops := map[string]wire.Mode{"/closed": 0o700, "/searchable": 0o711}
	for top, mode := range tops {
		dir := top + "/hush-dir"
		admin.share(top, mode)
		admin.share(dir, 0o755)
		admin.put(dir+"/hush-file", random(kib))
		admin.put(dir+"/hush-deleted", random(kib))
		admin.sync(admin.create(dir+"/hush-open"), random(kib))
		check(t, admin.CreateSnapshot(ctx, dir, "hush-snapshot"))
		check(t, admin.SetGuard(ctx, wire.SetGuardRequest{Path: dir, Protected: new(true), Space: new(int64(1))}))
		check(t, admin.SetPlacement(ctx, dir, wire.PlacementSpread, true))
		_, err := admin.Delete(ctx, dir+"/hush-deleted", client.DeleteOptions{})
		check(t, err)
	}
	check(t, admin.Rename(ctx, "/open/shared", "/closed/hush-dir/hush-moved", client.RenameOptions{}))
	check(t, admin.StartMaintenance(ctx, time.Hour, "dn1"))

	root, watcher := &snoop{user: admin}, &snoop{user: newUser(t, c, as(c.Credentials(wire.Identity{Name: "nagios", Role: wire.RoleMonitor})))}
	for _, s := range []*snoop{root, eve, watcher} {
		for _, path := range []string{"/", "/closed", "/searchable"} {
			pry(s, wire.Stat, &wire.PathRequest{Path: path})
			pry(s, wire.Summarize, &wire.PathRequest{Path: path})
			pry(s, wire.GetPlacement, &wire.PathRequest{Path: path})
			pry(s, wire.RecoverLease, &wire.PathRequest{Path: path})
			pry(s, wire.Locate, &wire.LocateRequest{Path: path})
			pry(s, wire.CheckTree, &wire.CheckTreeRequest{Path: path, All: true})
			pry(s, wire.CheckTree, &wire.CheckTreeRequest{Path: path, Block: admin.blocks("/closed/hush-dir/hush-file")[0].Block.ID})
			pry(s, wire.ListSnapshots, &wire.ListSnapshotsRequest{Path: path})
			page, err := s.ListPage(ctx, wire.ListRequest{Path: path})
			s.told = append(s.told, page, wire.AsError(err))
		}
		pry(s, wire.CheckTree, &wire.CheckTreeRequest{Trash: true, All: true})
		pry(s, wire.ListTrash, &wire.ListTrashRequest{})
		pry(s, wire.ListLeases, &wire.ListLeasesRequest{})
		pry(s, wire.ListGuards, &wire.ListGuardsRequest{})
		pry(s, wire.ListEvents, &wire.ListEventsRequest{})
		pry(s, wire.ListNodes, &wire.ListNodesRequest{})
		pry(s, wire.GetBalancer, &wire.Empty{})
		pry(s, wire.Status, &wire.Empty{})
	}
	check(t, admin.EndMaintenance(ctx, "dn1"))
	for top := range tops {
		_, err := eve.Delete(ctx, top, client.DeleteOptions{Recursive: true})
		eve.told = append(eve.told, wire.AsError(err), wire.AsError(eve.Rename(ctx, top, "/open/mine", client.RenameOptions{})))
	}
	eve.write(writer, random(kib))
	eve.told = append(eve.told, wire.AsError(writer.Close()))
	_, present := eve.Stat(ctx, "/closed/hush-dir")
	_, absent := eve.Stat(ctx, "/closed/absent")
	if wire.AsError(present).Message != wire.AsError(absent).Message {
		t.Errorf("%v, but %v", present, absent)
	}

	// Start-up names files that it waits for.
	c.DataNodes[0].Stop()
	c.NameNode.Restart()
	for _, s := range []*snoop{root, eve, watcher} {
		pry(s, wire.Status, &wire.Empty{})
	}
	root.wantToldOf("hush-", true)
	eve.wantToldOf("/open/public", true)
	eve.wantToldOf("hush-", false)
	watcher.wantToldOf("hush-", false)
	watcher.wantToldOf("/open/public", false)
}

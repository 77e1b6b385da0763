package library

import (
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"dfsctl/node/metacopy"
	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/rpc"
)

var theAdmin = wire.Identity{Name: "admin", Role: wire.RoleAdmin}

// replacement is a cluster whose authority is being replaced.
type replacement struct {
	*cluster.Cluster
	t        *testing.T
	old, new wire.Authority
	oldID    wire.AuthorityID
}

// beginReplacement makes the new authority. Only the administrator's folder has it so far.
func beginReplacement(t *testing.T, c *cluster.Cluster) replacement {
	made, err := wire.NewAuthority(time.Now())
	check(t, err)
	r := replacement{c, t, c.Authority, made, wire.AuthorityIDOf(wire.ParseCertificates(c.Authority.Certificate)[0])}
	c.Authority = made.Replacing(r.old)
	c.Reissue(theAdmin)
	return r
}

func (r replacement) issue(authority wire.Authority, who wire.Identity) *wire.Credentials {
	files, err := authority.Issue(who, time.Now())
	check(r.t, err)
	credentials, err := files.Parse()
	check(r.t, err)
	return credentials
}

// move gives the nodes their new folders, and waits until only those named are left.
func (r replacement) move(nodes []*cluster.Node, left ...string) user {
	r.t.Helper()
	for _, n := range nodes {
		r.Reissue(n.Identity())
	}
	u := newUser(r.t, r.Cluster)
	r.Await("the nodes to move", func() bool {
		status, err := client.Query(u.ctx, u.Client.Client, wire.GetAuthority, &wire.Empty{})
		return err == nil && status.Replaced != "" && slices.Equal(status.Waiting, left)
	})
	return newUser(r.t, r.Cluster)
}

func (u user) retire(id wire.AuthorityID, force bool) error {
	_, err := client.Change(u.ctx, u.Client.Client, wire.RetireAuthority, &wire.RetireAuthorityRequest{Authority: id, Force: force})
	return err
}

func (r replacement) ping(credentials *wire.Credentials, n *cluster.Node) error {
	pool := rpc.NewPool(credentials, nil)
	defer pool.Close()
	_, err := pool.Conn(r.t.Context(), wire.Endpoint{Address: n.Address, Role: n.Identity().Role})
	return err
}

// refusesOld reports whether a node turns away a caller who trusts both authorities and has only the old one's certificate.
func (r replacement) refusesOld(n *cluster.Node) bool {
	files, err := r.old.Issue(theAdmin, time.Now())
	check(r.t, err)
	files.Authority = r.Authority.Certificate
	credentials, err := files.Parse()
	check(r.t, err)
	return wire.KindOf(r.ping(credentials, n)) == wire.Unauthenticated
}

func (r replacement) recoverWith(authority wire.Authority) (*metacopy.Copy, []metacopy.Finding) {
	var places []metacopy.Place
	for _, n := range r.DataNodes {
		places = append(places, metacopy.OnVolume(n.Disk, n.Dir))
	}
	best, findings, _ := metacopy.Recover(r.t.Context(), authority, places) // then there is no best
	return best, findings
}

func (r replacement) restores(authority wire.Authority) bool {
	best, _ := r.recoverWith(authority)
	return best != nil
}

// opens reports whether any copy on the DataNodes' disks, current or earlier, is sealed to the authority.
func (r replacement) opens(authority wire.Authority) bool {
	_, findings := r.recoverWith(authority)
	return slices.ContainsFunc(findings, func(f metacopy.Finding) bool { return f.Head != nil })
}

func awaitThreeCopies(t *testing.T, c *cluster.Cluster) {
	c.Await("three whole copies of the metadata", func() bool {
		return len(slices.DeleteFunc(copyHolders(c), func(n *cluster.Node) bool { _, err := recoverCopy(t, c, n); return err != nil })) == 3
	})
}

func TestOldAndNewCredentialsWorkTogetherUntilTheOldAuthorityRetires(t *testing.T) {
	c, _ := start(t, cluster.Options{Folders: true, Standbys: 1, JournalNodes: 1})
	r := beginReplacement(t, c)
	oldOnly, both := r.issue(r.old, theAdmin), r.issue(c.Authority, theAdmin)
	nodes := c.Nodes()
	for _, n := range slices.Backward(nodes) {
		c.Reissue(n.Identity())
		c.Await("the node to take up its folder", func() bool { return r.ping(r.issue(r.new, theAdmin), n) == nil })
		for _, other := range nodes {
			check(t, r.ping(oldOnly, other))
			check(t, r.ping(both, other))
		}
	}
	u, stale := r.move(nil), newUser(t, c, as(oldOnly), timeout(time.Second))
	stale.put("/file", random(200*kib))
	if got := u.problem(wire.CodeAuthorityPending); !strings.Contains(got, "Every node has the new one") {
		t.Errorf("status says %q", got)
	}

	// Whoever has the old key can retire neither authority.
	wantError(t, stale.retire(r.oldID, true), wire.Denied)
	wantError(t, stale.retire(both.Current().Authority, true), wire.Invalid)
	wantError(t, u.retire(both.Current().Authority, true), wire.Invalid)

	pool := rpc.NewPool(oldOnly, nil)
	defer pool.Close()
	var open []*rpc.Conn
	for _, n := range nodes {
		conn, err := pool.Conn(u.ctx, wire.Endpoint{Address: n.Address, Role: n.Identity().Role})
		check(t, err)
		open = append(open, conn)
	}
	check(t, u.retire(r.oldID, false))
	check(t, u.retire(r.oldID, false))
	for i, n := range nodes {
		select {
		case <-open[i].Broken():
		case <-time.After(30 * time.Second):
			t.Fatalf("%s keeps a connection under the old authority", n.Name)
		}
		if !r.refusesOld(n) {
			t.Errorf("%s accepts the old authority", n.Name)
		}
	}
	_, err := stale.Stat(u.ctx, "/")
	wantError(t, err, wire.Unauthenticated, "authority was replaced")
	newUser(t, c, as(r.issue(r.new, theAdmin))).wantContent("/file", random(200*kib))
	if got := u.problem(wire.CodeAuthorityPending); got != "" {
		t.Errorf("status still says %q", got)
	}
}

func TestOpenFilesOutliveARetirementAndTheirOldTokensDoNot(t *testing.T) {
	c, u := start(t, cluster.Options{Folders: true, Policy: func(p *wire.Policy) { p.Heartbeat = 3 * time.Second }}, overTCP)
	data := random(3 * mib)
	u.put("/old", data)
	reader, block, writer := u.open("/old"), u.blocks("/old")[0], u.create("/new")
	u.sync(writer, data[:300*kib])
	_, _, err := u.IssueToken(u.ctx, wire.TokenHolder{User: "ann"}, time.Hour)
	check(t, err)

	r := beginReplacement(t, c)
	admin := r.move(c.Nodes())
	kept, _, err := admin.IssueToken(u.ctx, wire.TokenHolder{User: "ann"}, time.Hour)
	check(t, err)
	check(t, admin.retire(r.oldID, false))

	admin.put("/small", data[:kib])
	u.finish(writer, data[300*kib:])
	u.wantContent("/new", data)
	read, err := io.ReadAll(reader)
	check(t, err)
	sameBytes(t, "a file that was open", read, data)
	if ids := admin.tokenIDs(); !slices.Equal(ids, []wire.TokenID{kept.ID}) {
		t.Errorf("the tokens %v work, want only %s", ids, kept.ID)
	}
	_, err = client.Query(u.ctx, admin.Client.Client, wire.Relocate, &wire.RelocateRequest{Token: block.Token})
	wantError(t, err, wire.BadToken)
	for _, node := range block.Replicas {
		c.Await("the old block token to be refused", func() bool {
			_, err := client.CallNode(u.ctx, admin.Client.Client, node.Endpoint(), wire.BlockChecksum, &wire.BlockRequest{Block: block.Block, Token: block.Token})
			return wire.KindOf(err) == wire.BadToken
		})
	}
}

func TestARetirementWaitsForEveryNodeAndReachesOneThatWasDown(t *testing.T) {
	c, _ := start(t, cluster.Options{Folders: true, Standbys: 2, DataNodes: 4})
	awaitThreeCopies(t, c)
	holder, standby := copyHolders(c)[0], c.Members[2]
	if standby == c.Active() {
		standby = c.Members[1]
	}
	r := beginReplacement(t, c)
	standby.Stop()
	holder.Stop()
	u := r.move(c.Nodes(), string(holder.Name), string(standby.Name))
	wantError(t, u.retire(r.oldID, false), wire.Busy, string(holder.Name), string(standby.Name))
	c.Await("a copy for the new authority", func() bool { return r.restores(r.new) && r.restores(c.Authority) })
	check(t, u.retire(r.oldID, true))
	if !r.opens(r.old) {
		t.Fatal("the DataNode that is down should still have its copy")
	}
	c.Await("a restore to refuse that copy even with both keys", func() bool {
		best, findings := r.recoverWith(c.Authority)
		return best != nil && slices.ContainsFunc(findings, func(f metacopy.Finding) bool { return f.Err != nil && strings.Contains(f.Err.Error(), "retired") })
	})

	// Their folders list both authorities.
	for _, n := range []*cluster.Node{holder, standby} {
		n.Start()
		c.Await("it to refuse the old authority", func() bool { return r.refusesOld(n) })
	}
	c.Await("the old key to open nothing", func() bool { return !r.opens(r.old) })

	// A DataNode remembers it with no NameNode to ask.
	for _, n := range c.Nodes() {
		n.Stop()
	}
	survivor := c.DataNodes[slices.IndexFunc(c.DataNodes, func(n *cluster.Node) bool { return n != holder })]
	survivor.Start()
	c.Await("it to answer", func() bool { return r.ping(r.issue(r.new, theAdmin), survivor) == nil })
	if !r.refusesOld(survivor) {
		t.Error("a restart brought back the old authority")
	}
}

func TestARetirementOutlivesARestoreAndEndsEarlierCopies(t *testing.T) {
	c, u := start(t, cluster.Options{Folders: true})
	u.put("/file", random(200*kib))
	_, _, err := u.IssueToken(u.ctx, wire.TokenHolder{User: "ann"}, time.Hour)
	check(t, err)
	backup, block := u.backUp(), u.blocks("/file")[0]
	awaitThreeCopies(t, c)
	restoreBackup(t, c, backup)
	c.Await("an earlier copy", func() bool { return len(copyFiles(c.DataNodes[0])) == 2 })

	r := beginReplacement(t, c)
	if !r.restores(c.Authority) || r.opens(r.new) {
		t.Fatal("the copy should open with the old key alone")
	}
	u = r.move(c.Nodes())
	c.Await("a copy for the new authority", func() bool { return r.restores(r.new) && r.restores(c.Authority) })
	check(t, u.retire(r.oldID, false))
	c.Await("the old key to open nothing", func() bool { return !r.opens(r.old) })

	c.PowerCut(nil, c.Nodes()...)
	for _, n := range c.DataNodes {
		n.Start()
	}
	u = restoreBackup(t, c, backup)
	if !r.refusesOld(c.NameNode) || len(u.tokenIDs()) > 0 {
		t.Errorf("the backup brought back the old authority, or its tokens: %v", u.tokenIDs())
	}
	_, err = client.Query(u.ctx, u.Client.Client, wire.Relocate, &wire.RelocateRequest{Token: block.Token})
	wantError(t, err, wire.BadToken)
	u.wantContent("/file", random(200*kib))
}

func TestTheOldKeySignsNoRecordThatRetiresTheNewAuthorityOrOutlivesItsOwn(t *testing.T) {
	c, _ := start(t, cluster.Options{Folders: true, DataNodes: 1})
	r := beginReplacement(t, c)
	u := r.move(c.Nodes())
	own := c.Credentials(theAdmin)
	signed, err := r.issue(r.old, c.NameNode.Identity()).SignRevocations(&wire.RevocationRecord{Revoked: wire.Revocations{own.Current().Authority.Retirement()}})
	check(t, err)
	if record, _, err := own.OpenRevocations(signed); err != nil || len(record.Revoked) > 0 {
		t.Errorf("the record has %v: %v", record.Revoked, err)
	}
	check(t, u.retire(r.oldID, false))
	newUser(t, c, as(own)).stat("/")
	if _, _, err := own.OpenRevocations(signed); err == nil {
		t.Error("a record of the retired authority counts")
	}
}

func TestARevocationDuringAReplacementOutlivesARestoreWithTheOldFolder(t *testing.T) {
	c, u := start(t, cluster.Options{Folders: true})
	backup := u.backUp()
	r := beginReplacement(t, c)
	ann := c.Credentials(wire.Identity{Name: "ann", Role: wire.RoleUser})
	r.move(c.Nodes()).revoke("ann")

	c.NameNode.Kill()
	c.Authority = r.old
	c.Reissue(c.NameNode.Identity())
	restoreBackup(t, c, backup)
	_, err := newUser(t, c, as(ann), timeout(time.Second)).Stat(u.ctx, "/")
	wantError(t, err, wire.Unauthenticated)
}

func TestANameNodeOfTheOldAuthorityCannotAnnounceThatTheNewOneIsRetired(t *testing.T) {
	c, _ := start(t, cluster.Options{Folders: true, DataNodes: 1})
	r := beginReplacement(t, c)
	own, teller := r.issue(c.Authority, theAdmin), r.issue(r.old, c.NameNode.Identity())
	trust := own.Trust()
	teller.Revoke([]wire.Revocation{trust.Authority.Retirement(), {Name: "ann", Through: 1}})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	serving.Go(func() { _ = rpc.NewServer(teller, slog.New(slog.DiscardHandler)).Serve(t.Context(), listener) })

	pool := rpc.NewPool(own, nil)
	defer pool.Close()
	_, err = pool.Conn(t.Context(), wire.Endpoint{Address: listener.Addr().String(), Role: wire.RoleNameNode})
	check(t, err)
	var heard []wire.Revocation
	c.Await("the notice", func() bool { heard, _ = own.RevokedSince(0); return len(heard) > 0 })
	if len(heard) != 1 || heard[0].Name != "ann" || own.Trust() != trust {
		t.Errorf("after hearing %v, the trust is %+v", heard, own.Trust())
	}
}

func TestRetiringAnAuthorityNeedsLevel2(t *testing.T) {
	_, u := start(t, cluster.Options{Level: wire.Level1, DataNodes: 1})
	wantError(t, u.retire("any", true), wire.Incompatible, "upgrade finalize")
}

func TestStatusWarnsMonthsBeforeTheAuthorityExpires(t *testing.T) {
	c, u := start(t, cluster.Options{Folders: true, DataNodes: 1})
	if got := u.problem(wire.CodeAuthorityExpiring); got != "" {
		t.Errorf("too early: %s", got)
	}
	aged, err := wire.NewAuthority(time.Now().AddDate(-20, 0, 170))
	check(t, err)
	c.Authority = aged.Replacing(c.Authority)
	c.Reissue(c.NameNode.Identity())
	c.Await("the warning", func() bool { return u.problem(wire.CodeAuthorityExpiring) != "" })
}

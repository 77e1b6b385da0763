package library

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"dfsctl/fsck"
	"dfsctl/node/checkpoint"
	"dfsctl/node/disk"
	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/rpc"
)

func (u user) backUp() []byte {
	u.t.Helper()
	var backup bytes.Buffer
	_, err := u.Backup(u.ctx, &backup)
	check(u.t, err)
	return backup.Bytes()
}

// restoreInto makes dir a lone NameNode's directory, from a source that must have no damage.
func restoreInto(fsys disk.FS, path, dir string, name wire.NodeName, address string) error {
	source, err := checkpoint.Load(fsys, path)
	if err != nil {
		return err
	}
	if source.Damage != nil {
		return source.Damage
	}
	return source.Install(fsys, dir, name, address)
}

// restoreBackup starts the lone NameNode on a new disk, from a backup, and returns a new client.
func restoreBackup(t *testing.T, c *cluster.Cluster, backup []byte) user {
	t.Helper()
	n := c.NameNode
	n.Kill()
	n.Disk = disk.NewFake()
	check(t, disk.WriteFile(n.Disk, "/backup", backup))
	check(t, restoreInto(n.Disk, "/backup", n.Dir, n.Name, n.Address))
	n.Start()
	c.AwaitReady()
	return newUser(t, c)
}

func atEachLevel(t *testing.T, test func(*testing.T, wire.Level)) {
	t.Parallel()
	for level := wire.Level1; level <= wire.NewestLevel; level++ {
		t.Run(fmt.Sprint("level", level), func(t *testing.T) { test(t, level) })
	}
}

func TestAnAppendAfterARestoreLeavesALaterBackupItsBytes(t *testing.T) {
	atEachLevel(t, func(t *testing.T, level wire.Level) {
		c, u := start(t, cluster.Options{Level: level})
		u.put("/f", []byte("start "))
		first := u.backUp()
		u.finish(u.reopen("/f"), []byte("right"))
		second := u.backUp()

		u = restoreBackup(t, c, first)
		u.finish(u.reopen("/f"), []byte("WRONG"))
		u.wantContent("/f", []byte("start WRONG"))
		restoreBackup(t, c, second).wantContent("/f", []byte("start right"))
	})
}

func TestAWriterMayNotReopenABlockFromBeforeARestore(t *testing.T) {
	c, u := start(t, cluster.Options{})
	u.put("/f", random(100))
	u = restoreBackup(t, c, u.backUp())
	session, err := client.Query(u.ctx, u.Client.Client, wire.OpenSession, &wire.OpenSessionRequest{})
	check(t, err)
	file, err := client.Query(u.ctx, u.Client.Client, wire.Append, &wire.AppendRequest{CallID: wire.CallID{Session: session.Session, Seq: 1}, Path: "/f"})
	check(t, err)
	_, err = client.Query(u.ctx, u.Client.Client, wire.Restamp, &wire.RestampRequest{
		CallID: wire.CallID{Session: session.Session, Seq: 2}, File: file.ID, Block: u.blocks("/f")[0].Block.ID,
	})
	wantError(t, err, wire.LeaseLost, "never reopened")
}

// Truncation keeps the longer version in the trash, so no block is freed and every backup must stay whole.
func TestBackupsRestoredInAnyOrderHoldTheirOwnBytes(t *testing.T) {
	t.Parallel()
	type saved struct {
		backup []byte
		files  map[string][]byte
	}
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			c, u := start(t, cluster.Options{})
			rng := rand.New(rand.NewPCG(seed, 0))
			files := map[string][]byte{"/packed": random(100), "/plain": random(100 * kib)}
			for path, data := range files {
				u.put(path, data)
			}
			backups := []saved{{u.backUp(), maps.Clone(files)}}
			for range 8 {
				for range 2 {
					for _, path := range slices.Sorted(maps.Keys(files)) {
						if data := files[path]; rng.IntN(5) == 0 {
							files[path] = data[:len(data)-rng.IntN(len(data))]
							check(t, u.Truncate(u.ctx, path, int64(len(files[path]))))
						} else {
							more := random(1 + rng.IntN(9000))
							u.finish(u.reopen(path), more)
							files[path] = slices.Concat(data, more)
						}
					}
					backups = append(backups, saved{u.backUp(), maps.Clone(files)})
				}
				chosen := backups[rng.IntN(len(backups))]
				u, files = restoreBackup(t, c, chosen.backup), maps.Clone(chosen.files)
				for path, data := range files {
					u.wantContent(path, data)
				}
			}
		})
	}
}

func TestTheTrashOfAnOldBackupDoesNotExpireAtOnce(t *testing.T) {
	atEachLevel(t, func(t *testing.T, level wire.Level) {
		c, u := start(t, cluster.Options{Level: level})
		data := random(100)
		u.put("/f", data)
		c.NameNode.JumpClock(-30 * 24 * time.Hour)
		_, err := u.Delete(u.ctx, "/f", client.DeleteOptions{})
		check(t, err)
		backup := u.backUp()
		c.NameNode.Kill()
		c.NameNode.JumpClock(30 * 24 * time.Hour)

		restored := time.Now().Add(-time.Second)
		u = restoreBackup(t, c, backup)
		trash, err := client.Query(u.ctx, u.Client.Client, wire.ListTrash, &wire.ListTrashRequest{})
		check(t, err)
		if len(trash.Items) != 1 || trash.Items[0].Expires.Std().Before(restored.Add(wire.DefaultPolicy().TrashPeriod)) {
			t.Fatalf("the trash has %+v", trash.Items)
		}
	})
}

func (u user) tokenIDs() (ids []wire.TokenID) {
	u.t.Helper()
	for token, err := range u.Tokens(u.ctx) {
		check(u.t, err)
		ids = append(ids, token.ID)
	}
	return ids
}

func TestRevocationsOutliveRestoresInAnyOrder(t *testing.T) {
	c, u := start(t, cluster.Options{})
	issue := func() wire.TokenID {
		token, _, err := u.IssueToken(u.ctx, wire.TokenHolder{User: "bob"}, time.Hour)
		check(t, err)
		return token.ID
	}
	ann, kept := person(c, "ann"), issue()
	first := u.backUp()
	revoked := issue()
	second := u.backUp()
	u.revoke("ann")
	check(t, u.RevokeToken(u.ctx, revoked))

	for _, backup := range [][]byte{second, first, second} {
		c.PowerCut(nil, c.Nodes()...)
		for _, n := range c.DataNodes {
			n.Start()
		}
		u = restoreBackup(t, c, backup)
		_, err := newUser(t, c, as(ann), timeout(time.Second)).Stat(t.Context(), "/")
		wantError(t, err, wire.Unauthenticated)
		if ids := u.tokenIDs(); !slices.Equal(ids, []wire.TokenID{kept}) {
			t.Fatalf("the tokens %v work, want only %s", ids, kept)
		}
		u.revoke("carl") // so that the DataNodes hold this history's record
	}
}

func TestOnlyANameNodesRecordOfRevocationsCounts(t *testing.T) {
	c, u := start(t, cluster.Options{})
	dataNode := c.Credentials(wire.Identity{Name: "dn9", Role: wire.RoleDataNode})
	nameNode := c.Credentials(wire.Identity{Name: "nn9", Role: wire.RoleNameNode})
	former := c.Credentials(wire.Identity{Name: "nn8", Role: wire.RoleNameNode})
	u.revoke("nn8")
	authority, err := wire.NewAuthority(time.Now())
	check(t, err)
	files, err := authority.Issue(nameNode.Identity, time.Now())
	check(t, err)
	foreign, err := files.Parse()
	check(t, err)
	id := c.Status().Cluster
	sign := func(signer *wire.Credentials, cluster wire.ClusterID, name string) []byte {
		signed, err := signer.SignRevocations(&wire.RevocationRecord{
			Cluster: cluster, Mark: wire.Mark{Floor: 1}, Revoked: wire.Revocations{{Name: name, Through: wire.SerialAt(time.Now())}},
		})
		check(t, err)
		return signed
	}
	pool := rpc.NewPool(dataNode, nil)
	defer pool.Close()
	conn, err := pool.Conn(u.ctx, wire.Endpoint{Address: c.NameNode.Address, Role: wire.RoleNameNode})
	check(t, err)
	for _, signed := range [][]byte{
		sign(dataNode, id, "ann"), sign(foreign, id, "ann"), sign(former, id, "ann"), sign(nameNode, "another", "ann"), []byte("junk"),
		bytes.Replace(sign(nameNode, id, "genuine"), []byte("genuine"), []byte("altered"), 1), sign(nameNode, id, "genuine"),
	} {
		_, _, err := rpc.Exchange(u.ctx, conn, wire.Register, &wire.RegisterRequest{Cluster: id, Address: c.DataNodes[0].Address, Rack: "/rack1"}, signed)
		check(t, err)
	}
	list, err := client.Query(u.ctx, u.Client.Client, wire.ListRevocations, &wire.Empty{})
	if check(t, err); len(list.Revoked) != 2 || list.Revoked[0].Name != "genuine" {
		t.Fatalf("these are revoked: %v", list.Revoked)
	}
}

func (u user) setAside() (blocks []wire.LocatedBlock) {
	u.t.Helper()
	for block, err := range fsck.SetAside(u.ctx, u.Client.Client) {
		check(u.t, err)
		blocks = append(blocks, block)
	}
	return blocks
}

func TestWhatWasAppendedAfterABackupIsSetAside(t *testing.T) {
	atEachLevel(t, func(t *testing.T, level wire.Level) {
		c, u := start(t, cluster.Options{Level: level})
		before, lost := random(100), random(9000)
		u.put("/closed", before)
		u.put("/untouched", before)
		stream := u.create("/open")
		u.sync(stream, before)
		backup := u.backUp()
		u.finish(u.reopen("/closed"), lost)
		u.finish(stream, lost)

		u = restoreBackup(t, c, backup)
		u.finish(u.reopen("/closed"), []byte("later"))
		c.Await("both to be set aside", func() bool { return c.Status().Blocks.SetAside == 2 })
		blocks := u.setAside()
		for _, block := range blocks {
			salvaged, err := fsck.SalvageSetAside(u.ctx, u.Client.Client, block)
			check(t, err)
			u.wantContent(salvaged.Path, slices.Concat(before, lost))
		}
		purged, err := fsck.PurgeSetAside(u.ctx, u.Client.Client, blocks[1].Block.ID)
		check(t, err)
		if level > wire.Level1 {
			_, err := u.TruncateWith(u.ctx, "/untouched", 10, client.TruncateOptions{SkipTrash: true})
			check(t, err)
			c.NameNode.Restart()
			c.AwaitReady()
			c.Await("the count", func() bool { return !c.Status().Recounting })
		}
		if left := u.setAside(); purged != 2 || len(left) > 0 {
			t.Fatalf("purged %d, and left %v", purged, left)
		}
		u.wantContent("/closed", slices.Concat(before, []byte("later")))
		u.wantContent("/open", before)
	})
}

func TestOnlyLiveFilesAndSnapshotsHoldUpTheStart(t *testing.T) {
	t.Parallel()
	remove := func(u user) {
		_, err := u.Delete(u.ctx, "/dir/f", client.DeleteOptions{})
		check(u.t, err)
	}
	for name, test := range map[string]struct {
		change func(user)
		starts bool
	}{
		"in the trash":          {remove, true},
		"shared with the trash": {func(u user) { check(u.t, u.Truncate(u.ctx, "/dir/f", 10)) }, false},
		"in a snapshot and the trash": {func(u user) {
			_, err := client.Change(u.ctx, u.Client.Client, wire.CreateSnapshot, &wire.SnapshotRequest{Path: "/dir", Name: "kept"})
			check(u.t, err)
			remove(u)
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			c, u := start(t, cluster.Options{})
			u.put("/live", random(100))
			u.put("/deleted", random(100)) // its block is reported, and must not make up for the lost one
			_, err := u.Delete(u.ctx, "/deleted", client.DeleteOptions{})
			check(t, err)
			u.putWith("/dir/f", random(100), client.CreateOptions{Attributes: wire.Attributes{Replication: 1}})
			holder := c.Node(u.blocks("/dir/f")[0].Replicas[0].Name)
			test.change(u)
			holder.Kill()
			c.NameNode.Restart()
			_, err = client.Change(u.ctx, u.Client.Client, wire.ForgetNode, &wire.NodeRequest{Node: holder.Name})
			check(t, err)
			c.Await("the start to end, or to wait for just the lost block", func() bool {
				reasons := c.Status().SafeMode
				if test.starts {
					return len(reasons) == 0
				}
				return len(reasons) == 1 && strings.Contains(reasons[0].Message, "1 of 2 blocks")
			})
		})
	}
}

func TestAMemberWithEditsThatTheActiveLacksIsNamedAndCountsAsNoVoter(t *testing.T) {
	c, u := start(t, cluster.Options{Standbys: 2})
	newest := c.Active()
	others := slices.DeleteFunc(slices.Clone(c.Members), func(n *cluster.Node) bool { return n == newest })
	lagging, copied := others[0], others[1]
	lagging.Kill()
	copied.Kill()
	old := copied.Fake().Crash()
	copied.Start()
	for i := range 20 {
		check(t, u.MkdirAll(u.ctx, fmt.Sprint("/lost", i), 0o755))
	}
	newest.Stop()
	copied.Kill()
	copied.Disk = old
	copied.Start()
	lagging.Start()
	c.Active()

	newest.Start()
	awaitClusterProblem(c, wire.CodeMemberDiverged, string(newest.Name)+" has the newest copy")
	awaitClusterProblem(c, wire.CodeQuorumAtRisk, "2 of 3")
	reasons, err := u.CheckStop(u.ctx, lagging.Name)
	if check(t, err); len(reasons) == 0 {
		t.Fatal("it is called safe to lose the quorum")
	}

	for _, n := range c.Members {
		n.Kill()
	}
	check(t, restoreInto(newest.Disk, newest.Dir, "/restored", newest.Name, newest.Address))
	newest.Dir = "/restored"
	newest.Start()
	newUser(t, c).stat("/lost19")
}

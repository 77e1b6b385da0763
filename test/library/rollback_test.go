package library

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"dfsctl/node/disk"
	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

var lateAfter = wire.DefaultPolicy().LateAfter

func realHeartbeats(policy *wire.Policy) { policy.Heartbeat = wire.DefaultPolicy().Heartbeat }

func killAll(nodes ...*cluster.Node) {
	for _, n := range nodes {
		n.Kill()
	}
}

func startAll(nodes ...*cluster.Node) {
	for _, n := range nodes {
		n.Start()
	}
}

func without(nodes []*cluster.Node, left ...*cluster.Node) []*cluster.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *cluster.Node) bool { return slices.Contains(left, n) })
}

func safeModeReason(c *cluster.Cluster, code string) (wire.SafeModeReason, bool) {
	reasons := c.Status().SafeMode
	if i := slices.IndexFunc(reasons, func(r wire.SafeModeReason) bool { return r.Code == code }); i >= 0 {
		return reasons[i], true
	}
	return wire.SafeModeReason{}, false
}

func awaitSafeMode(c *cluster.Cluster, code string) (reason wire.SafeModeReason) {
	c.Await("safe mode for "+code, func() (on bool) { reason, on = safeModeReason(c, code); return on })
	return reason
}

// awaitEditsCopied waits until the DataNodes have every edit, and so would notice that any was lost.
func awaitEditsCopied(t *testing.T, c *cluster.Cluster, nodes ...*cluster.Node) {
	for _, n := range nodes {
		c.Await("the DataNode's copy to have every edit", func() bool {
			copy, _ := recoverCopy(t, c, n)
			group, _ := c.Client().Members(t.Context())
			active, _ := group.Active()
			return copy != nil && copy.Head.Whole.Mark.TxID == active.Applied
		})
	}
}

// wantNoFileShown asks again and again, for as long as it is told to.
func wantNoFileShown(t *testing.T, c *cluster.Cluster, patience time.Duration, adjustments ...func(*client.Config)) {
	t.Helper()
	_, err := newUser(t, c, append(adjustments, timeout(patience))...).Stat(t.Context(), "/")
	if kind := wire.KindOf(err); kind != wire.SafeMode && kind != wire.Unavailable {
		t.Fatalf("the NameNode did not refuse a read: %v", err)
	}
}

func TestARollbackIsSeenAlthoughTheFirstDataNodeMissedTheLostEdits(t *testing.T) {
	atEachLevel(t, func(t *testing.T, level wire.Level) {
		inFakeTime(t, cluster.Options{Level: level}, func(t *testing.T, c *cluster.Cluster) {
			u, nn, behind, data := newUser(t, c), c.NameNode, c.DataNodes[0], random(100*kib)
			// In the old copy, the blocks belong to an upload whose writer is gone. They become garbage when its session ends.
			check(t, u.MkdirAll(u.ctx, "/dir", 0o755))
			w := u.create("/dir/f")
			u.write(w, data)
			time.Sleep(copyLag)
			old := nn.Fake().Crash()
			c.Crash(behind)
			check(t, w.Close())
			time.Sleep(copyLag)
			killAll(c.Nodes()...)

			newest := nn.Disk
			nn.Disk = old
			startAll(nn, behind)
			wantNoFileShown(t, c, lateAfter-time.Second)
			if reason := awaitSafeMode(c, wire.SafeModeUnconfirmed); !slices.Equal(reason.Nodes, []wire.NodeName{"dn2", "dn3"}) {
				t.Fatalf("the reason is %+v", reason)
			}
			time.Sleep(2 * time.Second)
			looker := newUser(t, c, timeout(time.Second))
			looker.stat("/dir")
			wantError(t, looker.MkdirAll(u.ctx, "/other", 0o755), wire.SafeMode, "1 of 3 have answered", "may be out of date")

			startAll(c.DataNodes...)
			awaitSafeMode(c, wire.SafeModeRollback)
			wantNoFileShown(t, c, time.Second)

			// The old copy has left no mark on any DataNode, which the newest would lack.
			nn.Kill()
			nn.Disk = newest
			nn.Start()
			c.AwaitReady()
			newUser(t, c).wantContent("/dir/f", data)
		})
	})
}

func TestAnOldDirectoryDeletesNoBlockOnTheWordOfHoldersThatWereReplaced(t *testing.T) {
	shortTrash := func(policy *wire.Policy) { policy.Heartbeat, policy.TrashPeriod = time.Second, time.Minute }
	inFakeTime(t, cluster.Options{DataNodes: 5, Policy: shortTrash}, func(t *testing.T, c *cluster.Cluster) {
		u, nn := newUser(t, c), c.NameNode
		u.putWith("/f", random(mib), client.CreateOptions{Attributes: wire.Attributes{Replication: 5}})
		block := u.blocks("/f")[0].Block.ID
		_, err := u.Delete(u.ctx, "/f", client.DeleteOptions{})
		check(t, err)
		time.Sleep(copyLag)
		replaced := copyHolders(c)[:2]
		killAll(replaced...)
		old := nn.Fake().Crash()
		_, err = client.Change(u.ctx, u.Client.Client, wire.RestoreTrash, &wire.RestoreTrashRequest{Path: "/f"})
		check(t, err)
		time.Sleep(2 * copyLag)
		killAll(c.Nodes()...)

		nn.Disk = old
		startAll(append(replaced, nn)...)
		wantNoFileShown(t, c, lateAfter-time.Second)
		time.Sleep(3 * time.Minute)
		for _, n := range replaced {
			if n.BlockFile(block) == "" {
				t.Fatalf("%s has deleted the block", n.Name)
			}
		}
		startAll(c.DataNodes...)
		awaitSafeMode(c, wire.SafeModeRollback)
	})
}

func TestMostDataNodesDoNotSpeakForTheHolders(t *testing.T) {
	inFakeTime(t, cluster.Options{DataNodes: 5}, func(t *testing.T, c *cluster.Cluster) {
		time.Sleep(copyLag)
		down := copyHolders(c)[:2]
		killAll(append(down, c.NameNode)...)
		c.NameNode.Start()
		time.Sleep(2 * lateAfter)
		u := newUser(t, c, timeout(time.Second))
		wantError(t, u.MkdirAll(u.ctx, "/dir", 0o755), wire.SafeMode, "3 of 5 have answered, and 1 of the 3 that hold its copy")
		_, err := client.Change(u.ctx, u.Client.Client, wire.ForgetNode, &wire.NodeRequest{Node: down[0].Name})
		check(t, err)
		check(t, u.MkdirAll(u.ctx, "/dir", 0o755))
	})
}

func TestACopyFromBeforeAStartIsFoundOutHoweverSoonTheNameNodeStops(t *testing.T) {
	inFakeTime(t, cluster.Options{Policy: realHeartbeats}, func(t *testing.T, c *cluster.Cluster) {
		nn := c.NameNode
		nn.Kill()
		old := nn.Fake().Crash()
		nn.Start()
		newUser(t, c).revoke("ann") // safe mode lets this through, so it need not wait for the reports
		newUser(t, c).stat("/")
		c.PowerCut(nil, c.Nodes()...)
		nn.Disk = old
		startAll(c.Nodes()...)
		wantNoFileShown(t, c, 2*lateAfter)
	})
}

func TestClustersStartUntended(t *testing.T) {
	t.Parallel()
	heartbeat := wire.DefaultPolicy().Heartbeat
	for name, test := range map[string]struct {
		nodes, down int
		within      time.Duration
	}{
		"one":             {1, 0, time.Second},
		"two":             {2, 0, time.Second},
		"three":           {3, 0, time.Second},
		"three, one down": {3, 1, heartbeat + time.Second},
		"two, one down":   {2, 1, lateAfter + time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			inFakeTime(t, cluster.Options{DataNodes: test.nodes, Policy: realHeartbeats}, func(t *testing.T, c *cluster.Cluster) {
				newUser(t, c).put("/f", random(100))
				killAll(c.DataNodes[:test.down]...)
				c.NameNode.Kill()
				time.Sleep(time.Minute) // so that the DataNodes try only once in a heartbeat
				c.NameNode.Start()
				u := newUser(t, c, timeout(test.within))
				u.stat("/f")
				check(t, newUser(t, c).MkdirAll(u.ctx, "/dir", 0o755))
			})
		})
	}
}

func TestDataNodesThatDiedLongAgoOnlyDelayAStart(t *testing.T) {
	quickDeath := func(policy *wire.Policy) { policy.Heartbeat, policy.DeadAfter = time.Second, 4*lateAfter }
	inFakeTime(t, cluster.Options{DataNodes: 7, Policy: quickDeath}, func(t *testing.T, c *cluster.Cluster) {
		killAll(c.DataNodes[:4]...)
		time.Sleep(5 * lateAfter)
		newUser(t, c).put("/f", random(100))
		for range 2 { // the second start comes before the NameNode has found them dead again
			c.NameNode.Kill()
			c.NameNode.Start()
			wantNoFileShown(t, c, lateAfter-time.Second)
			check(t, newUser(t, c, timeout(5*time.Second)).MkdirAll(t.Context(), "/dir", 0o755))
			time.Sleep(copyLag)
		}
	})
}

func TestAnOperatorCanEndTheWaitForDataNodes(t *testing.T) {
	inFakeTime(t, cluster.Options{}, func(t *testing.T, c *cluster.Cluster) {
		killAll(c.Nodes()...)
		c.NameNode.Start()
		u := newUser(t, c, timeout(time.Second))
		remaining, err := u.LeaveSafeMode(u.ctx, []wire.SafeModeReason{awaitSafeMode(c, wire.SafeModeUnconfirmed)})
		if check(t, err); len(remaining) > 0 {
			t.Fatalf("safe mode lasts: %+v", remaining)
		}
		check(t, u.MkdirAll(u.ctx, "/dir", 0o755))
	})
}

func TestAnOrdinaryFailoverNeedsNoDataNode(t *testing.T) {
	inFakeTime(t, cluster.Options{Standbys: 1, JournalNodes: 1}, func(t *testing.T, c *cluster.Cluster) {
		time.Sleep(time.Second)
		killAll(c.DataNodes...)
		c.Active().Kill()
		check(t, newUser(t, c, timeout(2*time.Second)).MkdirAll(t.Context(), "/dir", 0o755))
	})
}

func TestAMajorityOfOldCopiesShowsNoFile(t *testing.T) {
	inFakeTime(t, cluster.Options{Standbys: 2, Policy: realHeartbeats}, func(t *testing.T, c *cluster.Cluster) {
		copied := c.Members[1:]
		old := []disk.FS{copied[0].Fake().Crash(), copied[1].Fake().Crash()}
		newUser(t, c).put("/newer", random(100))
		time.Sleep(copyLag)
		killAll(c.Nodes()...)
		copied[0].Disk, copied[1].Disk = old[0], old[1]
		startAll(copied...)
		wantNoFileShown(t, c, 5*time.Second)
		startAll(c.Nodes()...)
		wantNoFileShown(t, c, 2*lateAfter)
		awaitSafeMode(c, wire.SafeModeRollback)
	})
}

// The member that lags has run all along, and the DataNodes registered with it before the lost edits.
func TestAnOldCopyCannotConfirmAMemberThatLags(t *testing.T) {
	t.Parallel()
	c := cluster.Start(t, cluster.Options{Standbys: 2})
	newest := c.Active()
	others := without(c.Members, newest)
	lagging, copied := others[0], others[1]
	c.Await("the standby to be confirmed", func() bool {
		group, _ := c.Client().Members(t.Context())
		m, _ := group.Named(lagging.Name)
		return m.ConfirmedTerm != 0
	})
	mend := c.Network.Isolate(cluster.Cut, lagging.Name)
	old := copied.Fake().Crash()
	newUser(t, c).put("/newer", random(100))
	awaitEditsCopied(t, c, c.DataNodes[0])
	killAll(newest, copied)
	copied.Disk = old
	for _, n := range c.DataNodes {
		c.Network.Break(cluster.Cut, n.Name, cluster.Anyone)
	}
	mend()
	copied.Start()
	wantNoFileShown(t, c, 3*time.Second)
	awaitSafeMode(c, wire.SafeModeRollback)
}

// restoreOnto restores a member from its own directory, and leaves the others stopped.
func restoreOnto(t *testing.T, c *cluster.Cluster, n *cluster.Node) {
	killAll(c.Members...)
	check(t, restoreInto(n.Disk, n.Dir, "/restored", n.Name, n.Address))
	n.Dir = "/restored"
	n.Start()
}

func TestARestoredNameNodeServesNoRevokedUserBeforeTheDataNodesAnswer(t *testing.T) {
	inFakeTime(t, cluster.Options{}, func(t *testing.T, c *cluster.Cluster) {
		u, nn := newUser(t, c), c.NameNode
		ann, eve := person(c, "ann"), c.Credentials(wire.Identity{Name: "eve", Role: wire.RoleAdmin})
		old := nn.Fake().Crash()
		u.revoke("ann")
		u.revoke("eve")
		killAll(c.Nodes()...)
		nn.Disk = old
		restoreOnto(t, c, nn)

		wantNoFileShown(t, c, time.Second, as(eve))
		revoked := newUser(t, c, as(eve), timeout(time.Second))
		_, err := revoked.LeaveSafeMode(u.ctx, c.Status().SafeMode)
		wantError(t, err, wire.SafeMode)
		member, err := client.Query(u.ctx, revoked.Client.Client, wire.GetMemberStatus, &wire.Empty{})
		check(t, err)
		_, err = client.Query(u.ctx, revoked.Client.Client, wire.ReadImage, &wire.ReadImageRequest{TxID: member.Checkpoint})
		wantError(t, err, wire.SafeMode)
		wantNoFileShown(t, c, 2*lateAfter, as(ann))
		_, err = client.Query(u.ctx, newUser(t, c, as(ann), timeout(time.Second)).Client.Client, wire.CheckTree, &wire.CheckTreeRequest{Path: "/"})
		wantError(t, err, wire.SafeMode, "only administrators")
		newUser(t, c).stat("/")

		startAll(c.DataNodes...)
		_, err = newUser(t, c, as(ann)).Stat(u.ctx, "/")
		if kind := wire.KindOf(err); kind != wire.Unauthenticated {
			t.Fatalf("the revoked user got %v", err)
		}
		newUser(t, c, as(person(c, "bob"))).stat("/")
	})
}

func TestMembersFromBeforeARestoreStopBesideTheRestoredNameNode(t *testing.T) {
	inFakeTime(t, cluster.Options{Standbys: 1, JournalNodes: 1}, func(t *testing.T, c *cluster.Cluster) {
		old := c.Members[1:]
		restoreOnto(t, c, c.NameNode)
		newUser(t, c).put("/new", random(100))
		for _, n := range old {
			n.MayFail = true
			n.Start()
		}
		oldFirst := func(config *client.Config) { slices.Reverse(config.NameNodes) }
		newUser(t, c, oldFirst, timeout(5*time.Second)).wantContent("/new", random(100))
		for _, n := range old {
			wantError(t, n.Exit(), wire.Incompatible, "from before the restore of nn1", "ha add "+string(n.Name))
		}
	})
}

func outOfReach(c *cluster.Cluster, n *cluster.Node) func(*client.Config) {
	c.Network.Break(cluster.Cut, "outsider", n.Name)
	return func(config *client.Config) { config.Dial = c.Network.Dialer("outsider") }
}

func TestMembersFromBeforeARestoreThatCannotReachItServeNothingAndDeleteNothing(t *testing.T) {
	t.Parallel()
	c := cluster.Start(t, cluster.Options{Standbys: 2})
	u, restored, old, data := newUser(t, c), c.NameNode, c.Members[1:], random(100*kib)
	u.put("/f", data)
	backup := u.backUp()
	// The old members hold the file's block for garbage.
	killAll(c.DataNodes...)
	_, err := u.Delete(u.ctx, "/f", client.DeleteOptions{SkipTrash: true})
	check(t, err)
	killAll(c.Members...)
	startAll(c.DataNodes...)
	u = restoreBackup(t, c, backup)

	for _, n := range old {
		c.Network.Break(cluster.Cut, n.Name, restored.Name)
		n.Start()
	}
	onlyOld := outOfReach(c, restored)
	wantNoFileShown(t, c, 3*time.Second, onlyOld)
	status, err := newUser(t, c, onlyOld).Status(u.ctx)
	if check(t, err); status.Active == restored.Name || status.SafeMode[0].Code != wire.SafeModeRollback {
		t.Fatalf("the old members say %+v", status)
	}
	u.wantContent("/f", data)
	if reasons := c.Status().SafeMode; len(reasons) > 0 {
		t.Fatalf("the restored NameNode is in safe mode: %+v", reasons)
	}
}

func TestMembersThatWereNotStoppedForARestoreNoticeIt(t *testing.T) {
	t.Parallel()
	c := cluster.Start(t, cluster.Options{Standbys: 2})
	u := newUser(t, c)
	c.AddDataNode() // it has every NameNode in its settings, and so goes on reporting to all
	c.AwaitReady()
	backup := u.backUp()
	c.NameNode.Kill()
	for _, n := range c.Members[1:] {
		c.Network.Break(cluster.Cut, n.Name, c.NameNode.Name)
	}
	u.put("/old", random(100))
	n := c.NameNode
	n.Disk = disk.NewFake()
	check(t, disk.WriteFile(n.Disk, "/backup", backup))
	check(t, restoreInto(n.Disk, "/backup", n.Dir, n.Name, n.Address))
	n.Start()
	onlyOld := newUser(t, c, timeout(time.Second), outOfReach(c, n))
	c.Await("the old active to refuse reads", func() bool {
		_, err := onlyOld.Stat(u.ctx, "/old")
		return wire.KindOf(err) == wire.SafeMode
	})
}

func TestTheLeadersImageDoesNotReplaceEditsThatOnlyAJournalNodeHolds(t *testing.T) {
	keepNoEdits := func(policy *wire.Policy) { policy.RetainTxns = 0 }
	inFakeTime(t, cluster.Options{Standbys: 1, JournalNodes: 1, Policy: keepNoEdits}, func(t *testing.T, c *cluster.Cluster) {
		copied, lagging, newest := c.Node("nn1"), c.Node("nn2"), c.Node("jn1")
		lagging.Kill()
		old := copied.Fake().Crash()
		newUser(t, c).put("/lost", random(100))
		time.Sleep(copyLag)
		killAll(copied, newest)
		copied.Disk = old
		startAll(copied, lagging)

		u := newUser(t, c)
		_, err := u.LeaveSafeMode(u.ctx, []wire.SafeModeReason{awaitSafeMode(c, wire.SafeModeRollback)})
		check(t, err)
		for i := range 12 {
			check(t, u.MkdirAll(u.ctx, fmt.Sprint("/later", i), 0o755))
			_, err := u.Checkpoint(u.ctx)
			check(t, err)
		}
		newest.Start()
		awaitClusterProblem(c, wire.CodeMemberDiverged, "jn1 has the newest copy")

		killAll(c.Members...)
		check(t, restoreInto(newest.Disk, newest.Dir, "/restored", copied.Name, copied.Address))
		copied.Disk, copied.Dir = newest.Disk, "/restored"
		copied.Start()
		c.AwaitReady()
		newUser(t, c).wantContent("/lost", random(100))
	})
}

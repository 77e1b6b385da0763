package library

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"dfsctl/node/disk"
	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/rpc"
)

func problemIn(status wire.ClusterStatus, code wire.Code) (text string) {
	for _, p := range status.Problems {
		if p.Code == code {
			text += p.Message + " Next: " + p.Next
		}
	}
	return text
}

// awaitProblem waits for a problem whose texts have each of mentions, and returns those texts.
func awaitProblem(t *testing.T, c *cluster.Cluster, code wire.Code, mentions ...string) (text string) {
	t.Helper()
	var status wire.ClusterStatus
	defer func() {
		if t.Failed() {
			t.Logf("the problems are %+v", status.Problems)
		}
	}()
	c.Await(fmt.Sprintf("%s with %q", code, mentions), func() bool {
		time.Sleep(20 * time.Millisecond)
		status = c.Status()
		text = problemIn(status, code)
		return text != "" && !slices.ContainsFunc(mentions, func(m string) bool { return !strings.Contains(text, m) })
	})
	t.Log(text)
	return text
}

func awaitOK(c *cluster.Cluster) {
	c.Await("status to be OK", func() bool { return c.Status().Health == wire.SeverityOK })
}

func TestStatusSaysThatWritesFailWithoutInodes(t *testing.T) {
	c, u := start(t, cluster.Options{})
	c.DataNodes[0].Fake().SetInodes(1)
	awaitProblem(t, c, wire.CodeInodesLow, "dn1:/data")
	u.put("/elsewhere", random(mib))
	if hasProblem(c, wire.CodeCannotWrite) {
		t.Error("status says that writes fail, and two nodes take them")
	}

	c.DataNodes[1].Fake().SetInodes(1)
	awaitProblem(t, c, wire.CodeCannotWrite, "dn1 has run out of inodes", "dn2 has run out of inodes", "df -i")
	_, err := u.Put(u.ctx, "/nowhere", bytes.NewReader(random(mib)), client.CreateOptions{})
	wantError(t, err, wire.NoSpace, "inodes")

	c.DataNodes[0].Fake().SetInodes(0)
	c.DataNodes[1].Fake().SetInodes(0)
	awaitOK(c)
	u.put("/again", random(mib))
}

func TestStatusShowsANameNodeWithoutInodes(t *testing.T) {
	c, _ := start(t, cluster.Options{})
	c.NameNode.Fake().SetInodes(1)
	awaitProblem(t, c, wire.CodeSafeMode, "inodes")
	c.NameNode.Fake().SetInodes(0)
	awaitOK(c)
}

func TestStatusSaysThatWritesFailBeforeStoppedNodesAreLate(t *testing.T) {
	c, _ := start(t, cluster.Options{Policy: func(p *wire.Policy) { p.LateAfter, p.DeadAfter = time.Hour, time.Hour }})
	c.DataNodes[0].Stop()
	c.DataNodes[1].Stop()
	awaitProblem(t, c, wire.CodeCannotWrite, "dn1 has disconnected", "dn2 has disconnected")
}

func TestStatusNamesAnExpiredCertificateUntilItIsRenewed(t *testing.T) {
	c, u := start(t, cluster.Options{Folders: true})
	dn := c.DataNodes[0]
	c.ExpireIn(dn.Identity(), 4*time.Second)
	dn.Restart()
	awaitProblem(t, c, wire.CodeCertExpired, "dn1", "cert renew")

	_, err := client.CallNode(u.ctx, u.Client.Client, wire.Endpoint{Address: dn.Address, Role: wire.RoleDataNode}, wire.Ping, &wire.Empty{})
	if _, expired := rpc.ExpiryIn(err); !expired || strings.Contains(err.Error(), "not of the cluster") {
		t.Errorf("a call to the node fails with %v", err)
	}
	// A NameNode that never saw the certificate finds out too.
	c.NameNode.Restart()
	awaitProblem(t, c, wire.CodeCertExpired, "dn1")

	c.Reissue(dn.Identity())
	dn.Restart()
	awaitOK(c)
}

func TestStatusNamesSkewedClocks(t *testing.T) {
	c, _ := start(t, cluster.Options{})
	c.NameNode.JumpClock(-10 * time.Minute)
	awaitProblem(t, c, wire.CodeClockSkew, "dn1 (10m0s ahead)", "dn3 (10m0s ahead)")
	if hasProblem(c, wire.CodeCannotWrite) {
		t.Error("status says that writes fail, and block tokens outlast the skew")
	}
	c.NameNode.JumpClock(-110 * time.Minute)
	awaitProblem(t, c, wire.CodeCannotWrite, "dn1 has a clock that is 2h0m0s ahead")
	c.NameNode.JumpClock(2 * time.Hour)
	awaitOK(c)
}

func TestStatusNamesARackThatIsDownAndSaysWhenRepairIsDone(t *testing.T) {
	c, u := start(t, cluster.Options{DataNodes: 6, Racks: 3, Policy: quickDeath})
	u.put("/file", random(6*mib))
	check(t, u.SetRepairPaused(u.ctx, true))
	c.DataNodes[0].Kill()
	awaitProblem(t, c, wire.CodeNodeDead, "dn1")
	if hasProblem(c, wire.CodeRackDown) {
		t.Error("a rack is called down while one of its nodes is up")
	}
	c.DataNodes[3].Kill()
	awaitProblem(t, c, wire.CodeRackDown, "/rack1 (2 DataNodes)", "need new copies")

	check(t, u.SetRepairPaused(u.ctx, false))
	awaitProblem(t, c, wire.CodeRackDown, "repair is done")
	if text := awaitProblem(t, c, wire.CodeNodeDead, "repair is done"); strings.Contains(text, "until repair ends") {
		t.Errorf("it still says to wait: %s", text)
	}
}

func TestStatusSaysWhatHoldsRepairUp(t *testing.T) {
	c, u := start(t, cluster.Options{Policy: quickDeath})
	u.put("/file", random(mib))
	c.DataNodes[0].Kill()
	awaitProblem(t, c, wire.CodeUnderReplicated, "Repair is held up: no DataNode can take another copy")
}

func TestRepairAndDrainsShowTheirPace(t *testing.T) {
	c, u := start(t, cluster.Options{Policy: func(p *wire.Policy) { p.RepairBandwidth, p.BlockSize = 2*mib, mib }})
	for i := range 100 {
		u.put(fmt.Sprint("/", i), random(256*kib))
	}
	c.AddDataNode()
	c.AwaitReady()
	check(t, u.Decommission(u.ctx, "dn1"))
	plausible := func(pace wire.Pace) bool {
		return pace.Rate > mib/4 && pace.Rate < 4*mib && pace.SecondsLeft > 1 && pace.SecondsLeft < 100
	}
	c.Await("the pace of repair", func() bool { return plausible(c.Status().Repair.Pace) })
	c.Await("the pace of the drain", func() bool {
		for node, err := range u.Nodes(u.ctx) {
			if check(t, err); node.Drain != nil && plausible(node.Drain.Pace) {
				return true
			}
		}
		return false
	})
	c.Await("the pace to end with the work", func() bool { return c.Status().Repair == wire.RepairProgress{} })
}

func TestAFullClusterNamesTheSnapshotsThatHoldItsSpace(t *testing.T) {
	c, u := start(t, cluster.Options{})
	check(t, u.Mkdir(u.ctx, "/private", 0o700))
	check(t, u.CreateSnapshot(u.ctx, "/private", "empty"))
	u.put("/private/big", random(20*mib))
	check(t, u.CreateSnapshot(u.ctx, "/private", "monday"))
	_, err := u.Delete(u.ctx, "/private/big", client.DeleteOptions{SkipTrash: true})
	check(t, err)
	for _, dn := range c.DataNodes {
		dn.Fake().SetCapacity(24 * mib)
	}
	text := awaitProblem(t, c, wire.CodeSpaceLow, "Next: Snapshots hold 60 MiB", "/private/.snapshot/monday (60 MiB)", "snapshot rm")
	if strings.Contains(text, "empty") {
		t.Errorf("it advises what frees nothing: %s", text)
	}
	for _, role := range []wire.Role{wire.RoleUser, wire.RoleMonitor} {
		status, err := c.Client(func(config *client.Config) {
			config.Credentials = c.Credentials(wire.Identity{Name: "ann", Role: role})
		}).Status(u.ctx)
		if check(t, err); !strings.Contains(problemIn(status, wire.CodeSpaceLow), "Snapshots hold") || strings.Contains(fmt.Sprint(status), "private") {
			t.Errorf("a %s is told %+v", role, status.Problems)
		}
	}
}

func TestLowSpaceComesWithAForecast(t *testing.T) {
	c, u := start(t, cluster.Options{})
	for _, dn := range c.DataNodes {
		dn.Fake().SetCapacity(40 * mib)
	}
	u.put("/big", random(33*mib)) // enough for a warning, with room left for the log's blocks
	log := u.create("/log")
	defer log.Abort()
	c.Await("a forecast", func() bool {
		time.Sleep(100 * time.Millisecond)
		u.sync(log, random(4*kib))
		return strings.Contains(problemIn(c.Status(), wire.CodeSpaceLow), "it will be full in about")
	})
}

func TestDamageIsAProblemOnlyWhileALiveFileOrSnapshotHasIt(t *testing.T) {
	c, u := start(t, cluster.Options{Policy: quickDeath})
	one := client.CreateOptions{Attributes: wire.Attributes{Replication: 1}}
	u.putWith("/dir/file", random(mib), one)
	check(t, u.CreateSnapshot(u.ctx, "/dir", "kept"))
	c.Node(u.blocks("/dir/file")[0].Replicas[0].Name).Kill()
	awaitProblem(t, c, wire.CodeBlocksMissing, "1 block has")

	_, err := u.Delete(u.ctx, "/dir/file", client.DeleteOptions{})
	if check(t, err); !hasProblem(c, wire.CodeBlocksMissing) {
		t.Error("a snapshot's loss is no problem")
	}
	check(t, u.DeleteSnapshot(u.ctx, "/dir", "kept"))
	c.Await("the loss to be the trash's", func() bool {
		status := c.Status()
		return problemIn(status, wire.CodeBlocksMissing) == "" && status.Blocks.Missing == 1 && status.LostInTrash == 1
	})
}

func TestEventsOutliveAFailoverAndARestart(t *testing.T) {
	t.Parallel()
	for _, level := range []wire.Level{wire.Level1, wire.Level2} {
		t.Run(fmt.Sprint("level ", level), func(t *testing.T) {
			c, u := start(t, cluster.Options{Standbys: 1, JournalNodes: 1, Level: level})
			list := func() []wire.Event {
				events, err := u.Events(u.ctx, 0)
				check(t, err)
				return events
			}
			keeps := func(old []wire.Event) func() bool {
				return func() bool {
					now := list()
					return !slices.ContainsFunc(old, func(e wire.Event) bool { return !slices.Contains(now, e) })
				}
			}
			check(t, u.SetRepairPaused(u.ctx, true))
			before, first := list(), c.Active()
			standby := c.Members[1-slices.Index(c.Members, first)]
			c.Await("the standby to save the event", func() bool {
				saved, _ := disk.ReadFile(standby.Disk, standby.Dir+"/events.jsonl")
				return bytes.Contains(saved, []byte(wire.CodePolicyChanged))
			})
			first.Kill()
			c.Await("the events after a failover", keeps(before))

			check(t, u.SetRepairPaused(u.ctx, false))
			before = list()
			standby.Stop()
			standby.Start()
			if !keeps(before)() {
				t.Errorf("after a restart the events are %v, and they were %v", list(), before)
			}
			registered := slices.DeleteFunc(before, func(e wire.Event) bool { return e.Code != wire.CodeNodeRegistered })
			if len(registered) > len(c.DataNodes)+1 {
				t.Errorf("each NameNode tells of the DataNodes: %v", registered)
			}
		})
	}
}

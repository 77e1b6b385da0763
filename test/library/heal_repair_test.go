package library

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"dfsctl/fsck"
	"dfsctl/node/disk"
	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func quickDeath(policy *wire.Policy) { policy.LateAfter, policy.DeadAfter = time.Second, time.Second }

func hasProblem(c *cluster.Cluster, code wire.Code) bool {
	return slices.ContainsFunc(c.Status().Problems, func(problem wire.Problem) bool { return problem.Code == code })
}

func inSafeMode(c *cluster.Cluster, code string) bool {
	return slices.ContainsFunc(c.Status().SafeMode, func(reason wire.SafeModeReason) bool { return reason.Code == code })
}

// awaitHealed waits until fsck finds no fault, and calls meanwhile before each look.
func awaitHealed(c *cluster.Cluster, u user, meanwhile func()) {
	c.Await("every fault to be mended", func() bool {
		meanwhile()
		_, report := u.fsck(fsck.Options{Path: "/"})
		return len(report.Faults) == 0
	})
}

// guardCopies fails the test if a node is about to remove a block file that fewer than least others have.
func guardCopies(t *testing.T, c *cluster.Cluster, blocks []wire.LocatedBlock, least int) {
	var mu sync.Mutex
	gone := map[string]bool{}
	for _, node := range c.DataNodes {
		node.Fake().SetHook(func(op disk.Op, path string) error {
			i := slices.IndexFunc(blocks, func(b wire.LocatedBlock) bool { return strings.HasSuffix(path, "/"+b.Block.ID.String()) })
			if op != disk.OpRemove || i < 0 || !strings.Contains(path, "/current/") {
				return nil
			}
			mu.Lock()
			defer mu.Unlock()
			gone[string(node.Name)+path] = true
			left := 0
			for _, other := range c.DataNodes {
				if _, err := other.Disk.Stat(path); err == nil && !gone[string(other.Name)+path] {
					left++
				}
			}
			if left < least {
				t.Errorf("%s removes %s, which leaves %d copies", node.Name, path, left)
			}
			return nil
		})
	}
}

func TestSurplusGoesWithoutADipBelowTheTarget(t *testing.T) {
	c, u := start(t, cluster.Options{DataNodes: 4, Racks: 2, Policy: quickDeath})
	data := random(16 * mib)
	u.put("/f", data)
	blocks := u.blocks("/f")
	guardCopies(t, c, blocks, 3)
	victim := c.Node(blocks[0].Replicas[0].Name)
	victim.Kill()
	c.Await("the node to be dead", func() bool { return c.Status().Nodes.Dead == 1 })
	awaitHealed(c, u, func() {})
	victim.Start()
	c.AwaitReady()
	awaitHealed(c, u, func() { u.wantCopies("/f", 3) })
	c.Await("the surplus to leave the disks", func() bool {
		files := 0
		for _, block := range blocks {
			for _, node := range c.DataNodes {
				if node.BlockFile(block.Block.ID) != "" {
					files++
				}
			}
		}
		return files == 3*len(blocks)
	})
	u.wantContent("/f", data)
}

func TestMoveToANewRackSurvivesTheLossOfItsSource(t *testing.T) {
	c, u := start(t, cluster.Options{DataNodes: 3, Racks: 2, Policy: func(policy *wire.Policy) {
		quickDeath(policy)
		policy.Replication, policy.RepairBandwidth = 2, 4*mib
	}})
	elsewhere := c.Node("dn2")
	elsewhere.Kill()
	c.Await("the node to be dead", func() bool { return c.Status().Nodes.Dead == 1 })
	data := random(6 * mib)
	u.put("/f", data)
	guardCopies(t, c, u.blocks("/f"), 2)

	copying := make(chan struct{})
	begin := sync.OnceFunc(func() { close(copying) })
	elsewhere.Fake().SetHook(func(op disk.Op, path string) error {
		if op == disk.OpWrite && strings.Contains(path, "/tmp/") {
			begin()
		}
		return nil
	})
	elsewhere.Start()
	<-copying
	c.Node("dn1").Kill()
	c.Await("the source to be dead", func() bool { return c.Status().Nodes.Dead == 1 })
	awaitHealed(c, u, func() {})
	u.wantContent("/f", data)
}

func TestFailedVolumeIsNamedAndItsBlocksCopied(t *testing.T) {
	c, u := start(t, cluster.Options{DataNodes: 4})
	data := random(4 * mib)
	u.put("/f", data)
	node, before := c.Node(u.blocks("/f")[0].Replicas[0].Name), c.Status().Space.Capacity
	failVolume(c, u, node)
	c.Await("the blocks to be copied elsewhere", func() bool {
		return !slices.ContainsFunc(u.blocks("/f"), func(b wire.LocatedBlock) bool {
			return len(b.Replicas) < 3 || slices.Contains(wire.Names(b.Replicas), node.Name)
		})
	})
	if status := c.Status(); status.Nodes.Live != 4 || status.Space.Capacity != before/4*3 {
		t.Errorf("got %+v and %+v, from a capacity of %d", status.Nodes, status.Space, before)
	}
	u.wantContent("/f", data)
}

func TestUploadThatPausesIsNotGarbage(t *testing.T) {
	c, u := start(t, cluster.Options{Policy: func(policy *wire.Policy) {
		policy.LeaseSoft, policy.LeaseHard, policy.ScanPeriod = 600*time.Millisecond, time.Second, 100*time.Millisecond
	}})
	data := random(3 * mib)
	_, err := u.Put(u.ctx, "/f", interruptedBy(data, 2*mib+mib/2, func() {
		time.Sleep(1500 * time.Millisecond)
		if _, report := u.fsck(fsck.Options{Path: "/", Verify: true}); len(report.Faults) > 0 || c.Status().Health != wire.SeverityOK {
			t.Errorf("got %+v and %+v", report, c.Status().Problems)
		}
	}), client.CreateOptions{})
	check(t, err)
	u.wantContent("/f", data)
}

func TestFullClusterReadsDeletesAndRecovers(t *testing.T) {
	c, u := start(t, cluster.Options{}, timeout(2*time.Second))
	for _, node := range c.DataNodes {
		node.Fake().SetCapacity(64 * mib)
		node.Restart()
	}
	c.AwaitReady()
	data := random(mib)
	put := func(path string) error {
		_, err := u.Put(u.ctx, path, bytes.NewReader(data), client.CreateOptions{SizeHint: mib})
		return err
	}
	var err error
	for i := 0; err == nil; i++ {
		err = put(fmt.Sprint("/full/", i))
	}
	wantError(t, err, wire.NoSpace)
	c.Await("status to warn", func() bool { return hasProblem(c, "SPACE_LOW") })
	u.wantContent("/full/0", data)

	_, err = u.Delete(u.ctx, "/full", client.DeleteOptions{Recursive: true})
	check(t, err)
	use, err := client.Query(u.ctx, u.Client.Client, wire.GetSpaceUse, &wire.Empty{})
	if check(t, err); use.Trash < 10*use.Live {
		t.Errorf("with everything deleted, the space holds %+v", use)
	}
	_, err = u.EmptyTrash(u.ctx, "", 0)
	check(t, err)
	c.Await("writes to work", func() bool { return c.Status().Health == wire.SeverityOK && put("/after") == nil })
}

func TestLowNameNodeDiskAdmitsDeletesAndRecovers(t *testing.T) {
	c, u := start(t, cluster.Options{}, timeout(500*time.Millisecond))
	data := random(mib)
	u.put("/keep", data)
	u.put("/drop", data)
	usage, err := c.NameNode.Disk.Usage(c.NameNode.Dir)
	check(t, err)
	used := usage.Total - usage.Free
	c.NameNode.Fake().SetCapacity(used + used/20)
	c.Await("safe mode", func() bool { return inSafeMode(c, wire.SafeModeLowDisk) })

	wantError(t, u.Mkdir(u.ctx, "/dir", 0o755), wire.SafeMode, "disk is low")
	u.wantContent("/keep", data)
	_, err = u.Delete(u.ctx, "/drop", client.DeleteOptions{SkipTrash: true})
	check(t, err)

	c.NameNode.Fake().SetCapacity(usage.Total)
	c.AwaitReady()
	u.put("/new", data)
}

func TestFailedJournalAcknowledgesNothingAndStillReads(t *testing.T) {
	c, u := start(t, cluster.Options{}, timeout(500*time.Millisecond))
	data := random(mib)
	u.put("/f", data)
	c.NameNode.MayFail = true
	c.NameNode.Fake().SetHook(func(op disk.Op, _ string) error {
		if op == disk.OpSync {
			return syscall.EIO
		}
		return nil
	})
	if err := u.Mkdir(u.ctx, "/dir", 0o755); err == nil {
		t.Fatal("a change that was not synced was acknowledged")
	}
	c.NameNode.Fake().SetHook(nil)
	c.Await("safe mode", func() bool { return inSafeMode(c, wire.SafeModeError) })
	wantError(t, u.Mkdir(u.ctx, "/other", 0o755), wire.SafeMode, "journal has failed")
	u.wantContent("/f", data)
}

func TestStartupDoesNotWaitForABlockThatWasNeverCommitted(t *testing.T) {
	c, u := start(t, cluster.Options{Policy: func(policy *wire.Policy) { policy.SafeModeThreshold = 1 }})
	u.put("/f", random(kib))
	writer := newUser(t, c, timeout(200*time.Millisecond))
	writer.write(writer.create("/open"), random(mib/2))
	c.Network.Isolate(cluster.Cut, writer.Name)
	c.NameNode.Restart()
	c.AwaitReady()
	if blocks := c.Status().Blocks; blocks.Total != 1 || blocks.Missing != 0 {
		t.Errorf("got %+v", blocks)
	}
}

// BenchmarkRepair times the making of a third copy, and compares that with the writing of the first two.
func BenchmarkRepair(b *testing.B) {
	for name, fill := range map[string]func(user){
		"1GiB": func(u user) {
			w, data := u.create("/f"), random(mib)
			for range 1024 {
				u.write(w, data)
			}
			check(u.t, w.Close())
		},
		"10000files": func(u user) { fillWithFiles(u, 10_000) },
	} {
		b.Run(name, func(b *testing.B) {
			var writing time.Duration
			for b.Loop() {
				b.StopTimer()
				c := cluster.Start(b, cluster.Options{RealDisks: true, Policy: func(policy *wire.Policy) {
					largeBlocks(policy)
					policy.LateAfter, policy.DeadAfter = 2*time.Second, 2*time.Second
				}})
				u, absent := newUser(b, c), c.DataNodes[0]
				absent.Kill()
				c.Await("the node to be dead", func() bool { return c.Status().Nodes.Dead == 1 })
				began := time.Now()
				fill(u)
				writing += time.Since(began)
				b.StartTimer()
				absent.Start()
				c.Await("repair", func() bool { return c.Status().Health == wire.SeverityOK })
			}
			b.ReportMetric(writing.Seconds()/b.Elapsed().Seconds(), "of-write-speed")
		})
	}
}

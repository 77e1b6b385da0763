package library

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func on(names ...wire.NodeName) client.CreateOptions {
	return client.CreateOptions{Attributes: wire.Attributes{Replication: len(names)}, Prefer: names}
}

func (u user) awaitSafeToStop(c *cluster.Cluster, name wire.NodeName) {
	u.t.Helper()
	c.Await("the drain", func() bool {
		d, err := u.Draining(u.ctx, name)
		check(u.t, err)
		return len(d.Unsafe) == 0
	})
}

func (u user) holders(path string) (names []wire.NodeName) {
	u.t.Helper()
	for _, block := range u.blocks(path) {
		names = append(names, wire.Names(block.Replicas)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func TestAnIdleWriterLeavesADrainingNodeWhereverItIsInThePipeline(t *testing.T) {
	t.Parallel()
	for _, pipeline := range [][]wire.NodeName{{"dn1"}, {"dn2", "dn3", "dn1"}} {
		t.Run(fmt.Sprint(pipeline), func(t *testing.T) {
			c, u := start(t, cluster.Options{DataNodes: 4})
			data := random(700*kib + 1)
			w, err := u.Create(u.ctx, "/log", on(pipeline...))
			check(t, err)
			u.sync(w, data[:5001])
			u.write(w, data[5001:200*kib]) // some of it is sent, and some is not
			if got := u.holders("/log"); !slices.Contains(got, "dn1") {
				t.Fatalf("the block is on %v", got)
			}
			check(t, u.Decommission(u.ctx, "dn1"))
			u.awaitSafeToStop(c, "dn1")
			c.Node("dn1").Kill()
			u.wantContent("/log", data[:u.stat("/log").Size])
			u.finish(w, data[200*kib:])
			u.wantContent("/log", data)
			if blocks := u.blocks("/log"); len(blocks) != 2 {
				t.Fatalf("the file has %d blocks, want the sealed one and one more", len(blocks))
			}
		})
	}
}

func TestABusyWriterLosesNothingToDrains(t *testing.T) {
	c, u := start(t, cluster.Options{DataNodes: 2, Policy: func(p *wire.Policy) { p.Replication, p.BlockSize = 1, 128*mib }})
	w, err := u.Create(u.ctx, "/log", on("dn1"))
	check(t, err)
	var all []byte
	write := func() {
		record := random(3000 + len(all)%777)
		u.sync(w, record)
		all = append(all, record...)
	}
	for i, name := range []wire.NodeName{"dn1", "dn2", "dn1"} {
		write()
		check(t, u.StartMaintenance(u.ctx, time.Hour, name))
		c.Await("a new block", func() bool { write(); return len(u.blocks("/log")) > i+1 })
		check(t, u.EndMaintenance(u.ctx, name))
	}
	check(t, w.Close())
	u.wantContent("/log", all)
}

func TestTheOnlyReplicaCanBeReopenedOnADrainingNode(t *testing.T) {
	c, u := start(t, cluster.Options{DataNodes: 2, Policy: func(p *wire.Policy) { p.Replication = 1 }})
	data := random(300 * kib)
	w, err := u.Create(u.ctx, "/log", on("dn1"))
	check(t, err)
	u.sync(w, data[:100*kib])
	mend := c.Network.Break(cluster.Cut, u.Name, "dn1")
	check(t, u.Decommission(u.ctx, "dn1"))
	// Only a node that has heard of its order can be found to have nothing but the open block left.
	c.Await("the survey", func() bool {
		d, err := u.Draining(u.ctx, "dn1")
		check(t, err)
		return d.Bytes > 0
	})
	_, err = u.CheckStop(u.ctx, "dn2") // returns once dn1 has had another heartbeat
	check(t, err)
	mend()
	u.finish(w, data[100*kib:])
	u.awaitSafeToStop(c, "dn1")
	c.Node("dn1").Kill()
	u.wantContent("/log", data)
}

func TestSmallFilesFollowTheirOwnDirectorysRule(t *testing.T) {
	_, u := start(t, cluster.Options{DataNodes: 6, Policy: func(p *wire.Policy) { p.Replication, p.RepairPaused = 2, true }})
	dirs := []string{"/a", "/b", "/c"}
	for _, dir := range dirs {
		check(t, u.Mkdir(u.ctx, dir, 0o755))
		check(t, u.SetPlacement(u.ctx, dir, "", true))
	}
	for i := range 30 {
		dir := dirs[i%len(dirs)]
		path := fmt.Sprint(dir, "/", i)
		u.put(path, random(100))
		rule, err := u.Placement(u.ctx, dir)
		check(t, err)
		if slices.Sort(rule.Nodes); !slices.Equal(u.holders(path), rule.Nodes) {
			t.Fatalf("%s is on %v, want %v", path, u.holders(path), rule.Nodes)
		}
	}
}

func TestRepairDoesNotWaitForSlowMoves(t *testing.T) {
	c, u := start(t, cluster.Options{DataNodes: 2, Policy: func(p *wire.Policy) { p.BalancerBandwidth = kib }})
	u.putWith("/f", random(8*mib), on("dn1"))
	c.Await("a plan", func() bool {
		plan, err := u.PlanBalancer(u.ctx, wire.BalancerGoal{Threshold: fine(c)})
		return err == nil && plan.Moves > 1
	})
	_, _, err := u.StartBalancer(u.ctx, wire.BalancerGoal{Threshold: fine(c)})
	check(t, err)
	c.Await("moves", func() bool {
		nodes, err := u.NodesNamed(u.ctx, "dn2")
		return err == nil && nodes[0].Load > 0
	})
	check(t, u.SetAttributes(u.ctx, "/f", wire.Attributes{Replication: 2}))
	c.Await("repair", func() bool {
		return !slices.ContainsFunc(u.blocks("/f"), func(b wire.LocatedBlock) bool { return len(b.Replicas) < 2 })
	})
}

// fine is a threshold of about 1 MiB a node, whatever the disks' size.
func fine(c *cluster.Cluster) float64 {
	return 100 * mib * float64(len(c.DataNodes)) / float64(c.Status().Space.Capacity)
}

// BenchmarkBalance is to be compared with BenchmarkStreamWrite.
func BenchmarkBalance(b *testing.B) {
	c := cluster.Start(b, cluster.Options{RealDisks: true, Policy: func(p *wire.Policy) { p.BlockSize, p.BalancerBandwidth = 8*mib, 0 }})
	u, data := newUser(b, c), random(64*mib)
	for i := range 4 {
		u.put(fmt.Sprint("/", i), data)
	}
	var moved int64
	for b.Loop() {
		b.StopTimer()
		c.AddDataNode()
		c.AddDataNode()
		c.AwaitReady()
		b.StartTimer()
		run, _, err := u.StartBalancer(u.ctx, wire.BalancerGoal{Threshold: 8 * fine(c)})
		check(b, err)
		c.Await("the run", func() bool {
			run, err = u.Balancer(u.ctx)
			return err == nil && !run.State.Active()
		})
		moved += run.Moved
	}
	b.ReportMetric(float64(moved)/1e6/b.Elapsed().Seconds(), "MB/s")
}

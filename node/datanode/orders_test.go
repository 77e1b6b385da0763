package datanode

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"dfsctl/node/disk"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

func term(t wire.Term) wire.Order { return wire.Order{Cluster: "c1", Term: t} }

func (c *cluster) orderCopy(block wire.Block, to *testNode, order *wire.Order, from ...*testNode) error {
	_, err := call(c.orders, to, wire.CopyReplica, wire.CopyReplicaRequest{
		BlockRequest: wire.BlockRequest{Block: block, Token: c.token("nn1", block.ID, 0)}, Sources: targets(from...), Order: order,
	})
	return err
}

func (c *cluster) orderDeletion(n *testNode, order wire.Order, block wire.Block) error {
	replicas := []wire.Replica{{Block: block, State: wire.ReplicaFinished}}
	_, err := call(c.orders, n, wire.DeleteReplicas, wire.DeleteReplicasRequest{Order: order, Replicas: replicas})
	return err
}

func TestACopyIsAssembledFromDamagedReplicas(t *testing.T) {
	c := newCluster(t, 4)
	a, b, dead, target := c.nodes[0], c.nodes[1], c.nodes[2], c.nodes[3]
	data := content(3_000_001)
	block := c.write(1, data, a, b, target)
	c.stop(dead)
	a.flip(1, 10)
	b.flip(1, wire.ChunkSize)
	a.flip(1, 3_000_000)
	target.flip(1, 2_000_000)

	check(t, c.orderCopy(block, target, new(term(5)), dead, a, b))
	c.wantReported(block, wire.ReplicaCorrupt, a, b)
	c.powerCut(target)
	c.wantContent(block, data, target)
	c.wantReported(block, wire.ReplicaFinished, target)
}

func TestAFailedCopyLeavesTheLastRemains(t *testing.T) {
	c := newCluster(t, 2)
	source, target, data := c.nodes[0], c.nodes[1], content(1_000_000)
	block := c.write(1, data, source, target)
	source.flip(1, 900_000)
	target.flip(1, 900_001)
	wantKind(t, c.orderCopy(block, target, new(term(5)), source), wire.Corrupt)
	c.wantReported(block, wire.ReplicaCorrupt, target)
	c.wantContent(blockOf(1, 1, data[:800_000]), data[:800_000], target)
	c.stop(source)
	wantKind(t, c.orderCopy(block, target, new(term(5)), source), wire.Unavailable)
}

func TestAWriterBringsInAFreshNode(t *testing.T) {
	for _, acknowledged := range []int{0, 100, 700_001} {
		c := newCluster(t, 2)
		survivor, fresh, data := c.nodes[0], c.nodes[1], content(1_000_000)
		check(t, send(c.open(targets(survivor), c.request(1, 1, nil)), data[:800_000], 0, wire.Packet{}))
		have := blockOf(1, 1, data[:acknowledged])
		request := wire.CopyReplicaRequest{BlockRequest: c.readable(have), Sources: targets(survivor)}
		_, err := call(c.user, fresh, wire.CopyReplica, request)
		wantKind(t, err, wire.BadToken)
		request.Token = c.token("alice", 1, 2)
		must(call(c.user, fresh, wire.CopyReplica, request))

		check(t, send(c.open(targets(c.nodes...), c.request(1, 2, &have)), data, acknowledged, wire.Packet{Last: true}))
		c.wantContent(blockOf(1, 2, data), data, c.nodes...)
	}
}

func TestRepairKeepsToABandwidthThatCanChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var bandwidth atomic.Int64
		throttle := newCopyThrottle(bandwidth.Load)
		secondsFor := func(bytes int) float64 {
			start := time.Now()
			check(t, throttle.pace(t.Context(), bytes))
			return math.Round(time.Since(start).Seconds())
		}
		unbounded := secondsFor(1 << 30)
		bandwidth.Store(1024)
		slow := secondsFor(10 << 10)
		time.AfterFunc(2*time.Second, func() { bandwidth.Store(1 << 20) })
		if raised := secondsFor(1 << 20); unbounded != 0 || slow != 10 || raised != 3 {
			t.Errorf("took %v, %v and %v seconds", unbounded, slow, raised)
		}
	})
}

func TestChecksReadTheDisk(t *testing.T) {
	c := newCluster(t, 1)
	n, data := c.nodes[0], content(200_000)
	sound, damaged := c.write(1, data, n), c.write(2, data, n)
	n.flip(2, 199_999)
	got := must(call(c.orders, n, wire.CheckReplicas, wire.CheckReplicasRequest{Order: term(5), Blocks: []wire.Block{sound, damaged, {ID: 3}}}))
	want := []wire.CheckedReplica{
		{Replica: wire.Replica{Block: sound, State: wire.ReplicaFinished}, CRC: wire.CRCOf(data)},
		{Replica: wire.Replica{Block: damaged, State: wire.ReplicaCorrupt}},
		{Replica: wire.Replica{Block: wire.Block{ID: 3}}},
	}
	if !slices.Equal(got.Results, want) {
		t.Errorf("got %+v, want %+v", got.Results, want)
	}
	c.wantReported(damaged, wire.ReplicaCorrupt, n)
}

func TestOnlyACurrentAndExactOrderDeletes(t *testing.T) {
	c := newCluster(t, 1)
	n, data := c.nodes[0], content(100_000)
	deleted, kept := c.write(1, data, n), c.write(2, data, n)
	c.wantReported(deleted, wire.ReplicaFinished, n)
	check(t, c.orderDeletion(n, term(7), deleted))
	c.wantReported(deleted, wire.ReplicaGone, n)

	c.powerCut(n)
	wantKind(t, c.orderDeletion(n, term(6), kept), wire.Stale)
	wantKind(t, c.orderCopy(deleted, n, new(term(6)), n), wire.Stale)
	wantKind(t, c.orderCopy(deleted, n, nil, n), wire.Invalid)
	_, err := call(c.orders, n, wire.CheckReplicas, wire.CheckReplicasRequest{Order: term(6)})
	wantKind(t, err, wire.Stale)
	wantKind(t, c.orderDeletion(n, wire.Order{Cluster: "c2", Term: 9}, kept), wire.Incompatible)
	_, err = call(c.user, n, wire.DeleteReplicas, wire.DeleteReplicasRequest{Order: term(9)})
	wantKind(t, err, wire.Denied)
	check(t, c.orderDeletion(n, wire.Order{Cluster: "c1", Epoch: 1, Term: 1}, blockOf(2, 1, data[1:])))
	c.wantContent(kept, data, n)
}

func TestNoReplicaIsConfirmedWhileAnEarlierNameNodeDeletes(t *testing.T) {
	c := newCluster(t, 1)
	n := c.nodes[0]
	block := c.write(1, content(100_000), n)
	entered, release := c.hold(n, disk.OpRemove)
	deleted := make(chan error)
	go func() { deleted <- c.orderDeletion(n, term(5), block) }()
	<-entered
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	successor := rpc.NewPool(credentials("nn2", wire.RoleNameNode), nil)
	defer successor.Close()
	_, err := rpc.Invoke(ctx, must(successor.Conn(t.Context(), n.Endpoint())), wire.CheckReplicas, &wire.CheckReplicasRequest{Order: term(6)})
	if !errors.Is(err, wire.NoAnswer) {
		t.Errorf("the check gave %v", err)
	}
	release()
	check(t, <-deleted)
}

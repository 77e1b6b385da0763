package datanode

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"syscall"
	"testing"

	"dfsctl/node/disk"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

func wantBlame(t *testing.T, err error, kind wire.Kind, node, suspect wire.NodeName) *rpc.PipelineError {
	t.Helper()
	wantKind(t, err, kind)
	blamed, ok := errors.AsType[*rpc.PipelineError](err)
	if !ok || blamed.Node != node || blamed.Suspect != suspect {
		t.Fatalf("got %#v, want %q blamed and %q suspected", err, node, suspect)
	}
	return blamed
}

func TestAcknowledgedBlocksSurviveAPowerCutOnEveryNode(t *testing.T) {
	for name, adjust := range map[string]func(*wire.Policy){"tls": func(*wire.Policy) {}, "plain": plainTransfer} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, 3, adjust)
			large, small, synced := content(2_500_001), content(10), content(250_000)
			finished, reused := c.write(1, large, c.nodes...), c.write(2, small, c.nodes...)
			c.wantReported(finished, wire.ReplicaFinished, c.nodes...)
			check(t, send(c.open(targets(c.nodes...), c.request(3, 1, nil)), synced, 0, wire.Packet{Sync: true}))
			c.wantContent(blockOf(3, 1, synced), synced, c.nodes...)

			var left []*disk.Fake
			for _, n := range c.nodes {
				left = append(left, n.disk.PowerCut(nil))
			}
			for i, n := range c.nodes {
				c.stop(n)
				n.disk = left[i]
				c.start(n)
			}
			c.wantContent(finished, large, c.nodes...)
			c.wantContent(reused, small, c.nodes...)
			c.wantContent(blockOf(3, 1, synced), synced, c.nodes...)
		})
	}
}

func TestNodesSyncAtOnceAndShowThatTheyAreBusy(t *testing.T) {
	for slow := range 2 {
		c := newCluster(t, 2)
		link := must(c.user.NewStream(t.Context(), c.nodes[0].Endpoint()))
		defer link.Close()
		next := func() (ack wire.Ack) {
			must(link.Receive(&ack))
			return ack
		}
		request := c.request(1, 1, nil)
		request.Downstream = targets(c.nodes[1])
		check(t, link.Send(&request, nil))
		for next().Busy {
		}
		enteredSlow, releaseSlow := c.hold(c.nodes[slow], disk.OpSync)
		enteredQuick, releaseQuick := c.hold(c.nodes[1-slow], disk.OpSync)
		check(t, link.Send(&wire.Packet{Checksums: wire.Checksums(nil).Append(0, []byte{1}), Sync: true}, []byte{1}))
		<-enteredSlow
		<-enteredQuick
		releaseQuick()
		if ack := next(); !ack.Busy {
			t.Fatalf("got %+v while node %d was syncing", ack, slow)
		}
		releaseSlow()
		ack := next()
		for ack.Busy {
			ack = next()
		}
		if ack != (wire.Ack{Length: 1}) {
			t.Fatalf("got %+v", ack)
		}
	}
}

func TestAWriterRecoversFromTheLossOfAnyNode(t *testing.T) {
	const acknowledged = 300_123
	data := content(900_000)
	for lost := range 3 {
		c := newCluster(t, 3)
		all := targets(c.nodes...)
		pipeline := c.open(all, c.request(1, 1, nil))
		check(t, send(pipeline, data[:acknowledged], 0, wire.Packet{}))
		c.stop(c.nodes[lost])
		err := send(pipeline, data, acknowledged, wire.Packet{Last: true})
		blamed, ok := errors.AsType[*rpc.PipelineError](err)
		if !ok || blamed.Node != c.nodes[lost].Name {
			t.Fatalf("losing node %d gave %v", lost, err)
		}

		pipeline = c.open(blamed.Survivors(all), c.request(1, 2, new(blockOf(1, 1, data[:acknowledged]))))
		check(t, send(pipeline, data, acknowledged, wire.Packet{Last: true}))
		survivors := slices.Delete(slices.Clone(c.nodes), lost, lost+1)
		c.wantContent(blockOf(1, 2, data), data, survivors...)
		c.wantReported(blockOf(1, 2, data), wire.ReplicaFinished, survivors...)

		_, err = c.user.OpenPipeline(t.Context(), all, c.request(2, 1, nil))
		if blamed, ok := errors.AsType[*rpc.PipelineError](err); !ok || blamed.Node != c.nodes[lost].Name {
			t.Fatalf("opening through the lost node %d gave %v", lost, err)
		}
	}
}

func TestReopeningStopsAZombieAndCutsWhatItWrote(t *testing.T) {
	c := newCluster(t, 2)
	all, data := targets(c.nodes...), content(200_000)
	zombies := append(slices.Clone(data[:5000]), content(150_000)...)
	zombie := c.open(all, c.request(1, 1, nil))
	check(t, send(zombie, zombies[:100_000], 0, wire.Packet{}))

	kept := blockOf(1, 1, data[:5000])
	heir := c.open(all, c.request(1, 3, &kept))
	if err := send(zombie, zombies, 100_000, wire.Packet{Last: true}); err == nil {
		t.Fatal("the earlier writer went on")
	}
	_, err := c.user.OpenPipeline(t.Context(), all, c.request(1, 2, &kept))
	wantKind(t, err, wire.Stale)
	_, err = c.user.OpenPipeline(t.Context(), all, c.request(1, 1, nil))
	wantKind(t, err, wire.Exists)
	check(t, send(heir, data, 5000, wire.Packet{Last: true}))
	c.wantContent(blockOf(1, 3, data), data, c.nodes...)
}

func TestALostWriterLeavesFinishedReplicas(t *testing.T) {
	c := newCluster(t, 3)
	data := content(123_456)
	pipeline := c.open(targets(c.nodes...), c.request(1, 1, nil))
	check(t, send(pipeline, data, 0, wire.Packet{}))
	check(t, send(pipeline, data, len(data), wire.Packet{})) // a keep-alive
	pipeline.Close()
	c.wantReported(blockOf(1, 1, data), wire.ReplicaFinished, c.nodes...)
	c.wantContent(blockOf(1, 1, data), data, c.nodes...)
}

// spoiler flips a bit in each large write.
type spoiler struct{ net.Conn }

func (c spoiler) Write(p []byte) (int, error) {
	if len(p) > 10_000 {
		p = slices.Clone(p)
		p[len(p)-1] ^= 1
	}
	return c.Conn.Write(p)
}

func TestANodeThatSpoilsWhatItForwardsCostsOnlyOneCopy(t *testing.T) {
	c := newCluster(t, 0, plainTransfer)
	c.addNode().setUp = func(config *Config) {
		config.Dial = func(ctx context.Context, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
			return spoiler{conn}, err
		}
	}
	for _, n := range []*testNode{c.nodes[0], c.addNode(), c.addNode()} {
		c.start(n)
	}
	all, data := targets(c.nodes...), content(500_000)
	blamed := wantBlame(t, send(c.open(all, c.request(1, 1, nil)), data, 0, wire.Packet{Last: true}), wire.Corrupt, "dn2", "dn1")
	check(t, send(c.open(blamed.Survivors(all), c.request(1, 2, &wire.Block{ID: 1, Stamp: 1})), data, 0, wire.Packet{Last: true}))
	c.wantContent(blockOf(1, 2, data), data, c.nodes[0], c.nodes[2])
}

func TestAFailedSyncIsBlamedOnItsNode(t *testing.T) {
	c := newCluster(t, 3)
	pipeline := c.open(targets(c.nodes...), c.request(1, 1, nil))
	c.nodes[2].disk.SetHook(func(op disk.Op, path string) error {
		if op == disk.OpSync && strings.Contains(path, "blk_") {
			return syscall.EIO
		}
		return nil
	})
	err := send(pipeline, content(300_000), 0, wire.Packet{Last: true})
	if blamed, ok := errors.AsType[*rpc.PipelineError](err); !ok || blamed.Node != "dn3" || blamed.Suspect != "" {
		t.Fatalf("got %v", err)
	}
}

func TestBadPacketsAreNeitherStoredNorForwarded(t *testing.T) {
	c := newCluster(t, 2)
	sums := func(offset int64, size int) wire.Checksums { return wire.Checksums(nil).Append(offset, content(size)) }
	for i, bad := range []struct {
		packet wire.Packet
		size   int
		limit  int64
		want   wire.Kind
	}{
		{wire.Packet{Checksums: sums(0, 11)}, 10, 100, wire.Corrupt},
		{wire.Packet{}, 10, 100, wire.Corrupt},
		{wire.Packet{Offset: 1, Checksums: sums(1, 10)}, 10, 100, wire.Invalid},
		{wire.Packet{Offset: -1, Last: true}, 0, 100, wire.Invalid},
		{wire.Packet{Checksums: sums(0, 101)}, 101, 100, wire.Invalid},
		{wire.Packet{Checksums: sums(0, wire.MaxPacketBytes+1)}, wire.MaxPacketBytes + 1, 1 << 30, wire.Invalid},
	} {
		request := c.request(wire.BlockID(i+1), 1, nil)
		request.Size = bad.limit
		pipeline := c.open(targets(c.nodes...), request)
		check(t, pipeline.Send(&bad.packet, content(bad.size)))
		_, err := pipeline.ReceiveAck()
		_ = wantBlame(t, err, bad.want, "dn1", "")
		for _, n := range c.nodes {
			if _, err := c.read(n, wire.Block{ID: request.Block, Stamp: 1, Length: 1}); err == nil {
				t.Errorf("%s stored bad packet %d", n.Name, i)
			}
		}
	}
}

func TestBadPipelineRequestsAreRefused(t *testing.T) {
	c := newCluster(t, 1)
	for name, bad := range map[string]struct {
		spoil func(*wire.PipelineRequest)
		want  wire.Kind
	}{
		"no token":        {func(r *wire.PipelineRequest) { r.Token = nil }, wire.BadToken},
		"read token":      {func(r *wire.PipelineRequest) { r.Token = c.token("alice", 1, 0) }, wire.BadToken},
		"bob's token":     {func(r *wire.PipelineRequest) { r.Token = c.token("bob", 1, 2) }, wire.BadToken},
		"other stamp":     {func(r *wire.PipelineRequest) { r.Stamp++ }, wire.BadToken},
		"other block":     {func(r *wire.PipelineRequest) { r.Block++ }, wire.BadToken},
		"reopens another": {func(r *wire.PipelineRequest) { r.Reopen = &wire.Block{ID: 2} }, wire.Invalid},
		"negative length": {func(r *wire.PipelineRequest) { r.Reopen = &wire.Block{ID: 1, Length: -1} }, wire.Invalid},
		"no size":         {func(r *wire.PipelineRequest) { r.Size = 0 }, wire.Invalid},
		"huge":            {func(r *wire.PipelineRequest) { r.Size = wire.MaxBlockSize + 1 }, wire.Invalid},
		"absent replica":  {func(r *wire.PipelineRequest) { r.Reopen = &wire.Block{ID: 1, Stamp: 1, Length: 1} }, wire.NotFound},
	} {
		t.Run(name, func(t *testing.T) {
			request := c.request(1, 2, nil)
			bad.spoil(&request)
			_, err := c.user.OpenPipeline(t.Context(), targets(c.nodes...), request)
			_ = wantBlame(t, err, bad.want, "dn1", "")
		})
	}
	_, err := c.user.OpenPipeline(t.Context(), targets(c.nodes[0], c.nodes[0]), c.request(1, 1, nil))
	wantKind(t, err, wire.Invalid)
	_, err = c.orders.OpenPipeline(t.Context(), targets(c.nodes...), c.request(1, 1, nil))
	wantKind(t, err, wire.Denied)
}

func TestOnlyAStalledDiskOrWriterEndsAPipeline(t *testing.T) {
	const limit = 1000
	for name, c := range map[string]struct {
		at        func(tick int64) activity
		wantBusy  bool
		wantTicks int64
	}{
		"hung disk":      {func(int64) activity { return activity{owed: 1, diskSteps: 1} }, true, int64(rpc.PipelineDiskTimeout/rpc.PipelineBusyInterval) + 1},
		"silent writer":  {func(int64) activity { return activity{} }, false, int64(rpc.PipelineIdleTimeout / rpc.PipelineBusyInterval)},
		"slow disk":      {func(tick int64) activity { return activity{owed: 1, diskSteps: tick/10*2 + 1} }, true, limit},
		"slow link":      {func(tick int64) activity { return activity{received: tick} }, true, limit},
		"slow successor": {func(int64) activity { return activity{owed: 1, diskSteps: 2} }, true, limit},
	} {
		var detector stallDetector
		tick := int64(1)
		for ; tick < limit; tick++ {
			if busy, err := detector.tick(c.at(tick)); err != nil {
				break
			} else if busy != c.wantBusy {
				t.Fatalf("%s: busy is %v", name, busy)
			}
		}
		if tick != c.wantTicks {
			t.Errorf("%s: lasted %d ticks, want %d", name, tick, c.wantTicks)
		}
	}
}

// BenchmarkPipeline writes blocks through three nodes to real disks.
func BenchmarkPipeline(b *testing.B) {
	for name, adjust := range map[string]func(*wire.Policy){"tls": func(*wire.Policy) {}, "plain": plainTransfer} {
		b.Run(name, func(b *testing.B) {
			const packets = 64
			c := newCluster(b, 0, adjust)
			for range 3 {
				n := c.addNode()
				n.setUp = func(config *Config) { config.Disk, config.Volumes = disk.OS{}, []string{b.TempDir()} }
				c.start(n)
			}
			data := content(512 << 10)
			sums := wire.Checksums(nil).Append(0, data)
			b.SetBytes(packets * int64(len(data)))
			b.ReportAllocs()
			for id := wire.BlockID(1); b.Loop(); id++ {
				pipeline := c.open(targets(c.nodes...), c.request(id, 1, nil))
				for i := range packets {
					check(b, pipeline.Send(&wire.Packet{Offset: int64(i * len(data)), Checksums: sums, Last: i == packets-1}, data))
				}
				for range packets {
					must(pipeline.ReceiveAck())
				}
				pipeline.Close()
			}
		})
	}
}

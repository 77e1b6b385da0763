package library

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"dfsctl/node/disk"
	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// pipelineOf returns, in order, the three members of the first pipeline that a cluster has had.
func pipelineOf(c *cluster.Cluster) (members []*cluster.Node) {
	c.Await("a pipeline", func() bool {
		for _, first := range c.DataNodes {
			for _, middle := range c.DataNodes {
				for _, last := range c.DataNodes {
					if c.Network.Connected(first.Name, middle.Name) && c.Network.Connected(middle.Name, last.Name) {
						members = []*cluster.Node{first, middle, last}
					}
				}
			}
		}
		return members != nil
	})
	return members
}

// pastWindow is so many bytes that a writer has had some acknowledged by the time that it takes them.
const pastWindow = 10 * mib

// putAround puts data, and does something to the pipeline after acknowledged bytes have gone through it.
func (u user) putAround(c *cluster.Cluster, path string, data []byte, fault func(pipeline []*cluster.Node)) error {
	_, err := u.Put(u.ctx, path, interruptedBy(data, pastWindow, func() { fault(pipelineOf(c)) }), client.CreateOptions{})
	return err
}

func TestOneOfThreeDiesUnderAWriter(t *testing.T) {
	t.Parallel()
	for place, name := range []string{"first", "middle", "last"} {
		t.Run("put/"+name, func(t *testing.T) {
			c, u := start(t, cluster.Options{Policy: largeBlocks})
			data := random(pastWindow + 2*mib)
			check(t, u.putAround(c, "/f", data, func(pipeline []*cluster.Node) { pipeline[place].Kill() }))
			u.wantContent("/f", data)
			u.wantCopies("/f", 2)
		})
		t.Run("append/"+name, func(t *testing.T) {
			c, u := start(t, cluster.Options{})
			data := random(3 * mib)
			u.put("/f", data[:5000])
			w := u.reopen("/f")
			u.sync(w, data[5000:9000])
			u.write(w, data[9000:300*kib])
			victim := pipelineOf(c)[place]
			victim.Kill()
			u.finish(w, data[300*kib:2*mib+5])
			u.finish(u.reopen("/f"), data[2*mib+5:])
			u.wantContent("/f", data)
			u.wantCopies("/f", 2)

			// The replica that it comes back with is stale.
			victim.Start()
			c.AwaitReady()
			newUser(t, c).wantContent("/f", data)
		})
	}
}

func TestTwoOfFourDieUnderAWriter(t *testing.T) {
	c, u := start(t, cluster.Options{DataNodes: 4, Policy: largeBlocks})
	data := random(pastWindow + 2*mib)
	var survivor *cluster.Node
	check(t, u.putAround(c, "/f", data, func(pipeline []*cluster.Node) {
		pipeline[0].Kill()
		pipeline[2].Kill()
		survivor = pipeline[1]
	}))
	u.put("/small", data[:100])
	survivor.Kill()
	u.wantContent("/f", data)
	u.wantContent("/small", data[:100])
}

func TestAllDataNodesRestartUnderAWriter(t *testing.T) {
	c, u := start(t, cluster.Options{})
	data := random(600 * kib)
	w := u.create("/f")
	u.sync(w, data[:200*kib+1])
	for _, node := range c.DataNodes {
		node.Kill()
	}
	u.write(w, data[200*kib+1:])
	for _, node := range c.DataNodes {
		node.Start()
	}
	check(t, w.Close())
	u.wantContent("/f", data)
	u.wantCopies("/f", 2)
}

func TestLostAcknowledgementOfTheLastPacket(t *testing.T) {
	c, u := start(t, cluster.Options{})
	data := random(300 * kib)
	w := u.create("/f")
	u.sync(w, data[:5000])
	pipeline, block := pipelineOf(c), u.blocks("/f")[0].Block.ID
	mend := c.Network.Break(cluster.DropReplies, u.Name, pipeline[0].Name)
	closed := make(chan error)
	u.write(w, data[5000:])
	go func() { closed <- w.Close() }()
	c.Await("the last node to have it all", func() bool {
		info, err := pipeline[2].Disk.Stat(pipeline[2].BlockFile(block))
		return err == nil && info.Size() == int64(len(data))
	})
	mend()
	c.Network.Break(cluster.Cut, pipeline[0].Name, pipeline[1].Name)()
	c.Network.Break(cluster.Cut, u.Name, pipeline[0].Name)()
	check(t, <-closed)
	u.wantContent("/f", data)
	u.wantCopies("/f", 3)
}

func TestNodeThatSpoilsWhatItForwardsEvictsNobody(t *testing.T) {
	t.Parallel()
	for place := range 2 {
		t.Run(fmt.Sprint(place), func(t *testing.T) {
			c, u := start(t, cluster.Options{Policy: plainTransfer})
			data := random(mib - 1)
			w := u.create("/f")
			u.sync(w, data[:100])
			c.Network.Break(cluster.FlipBytes, pipelineOf(c)[place].Name, cluster.Anyone)
			u.finish(w, data[100:])
			u.wantContent("/f", data)
			u.wantCopies("/f", 3)
		})
	}
}

func TestFailingDiskIsDropped(t *testing.T) {
	c, u := start(t, cluster.Options{})
	c.DataNodes[0].Fake().SetHook(func(op disk.Op, _ string) error {
		if op == disk.OpSync {
			return syscall.EIO
		}
		return nil
	})
	for _, size := range []int{3 * mib, 100} {
		path := fmt.Sprint("/", size)
		u.put(path, random(size))
		u.wantContent(path, random(size))
		u.wantCopies(path, 2)
	}
	c.PowerCut(nil, c.DataNodes[0])
}

func TestAppendStartsANewBlockIfTheHoldersAreDown(t *testing.T) {
	c, u := start(t, cluster.Options{DataNodes: 4})
	data := random(200 * kib)
	u.put("/f", data[:100*kib])
	holders := u.blocks("/f")[0].Replicas
	c.Node(holders[0].Name).Kill()
	c.Node(holders[1].Name).Kill()
	u.finish(u.reopen("/f"), data[100*kib:])
	u.wantContent("/f", data)
	if blocks := u.blocks("/f"); len(blocks) != 2 {
		t.Fatalf("got %d blocks, want 2", len(blocks))
	}
}

func TestFrozenNodeIsShunnedBySmallPuts(t *testing.T) {
	c, u := start(t, cluster.Options{DataNodes: 4}, timeout(4*time.Second))
	frozen := c.DataNodes[0].Name
	c.Network.Break(cluster.Freeze, u.Name, frozen)
	// One batch of files shares its targets, so at most that many are left a copy short.
	const files, batch = 200, 64
	short := 0
	for i := range files {
		path := fmt.Sprint("/", i)
		u.put(path, random(i+1))
		if len(u.blocks(path)[0].Replicas) < 3 {
			short++
		}
	}
	if short > batch {
		t.Fatalf("%d of %d files waited for the frozen node", short, files)
	}
}

func TestNodeThatFailedIsTriedAgainBeforeGivingUp(t *testing.T) {
	c, u := start(t, cluster.Options{})
	c.DataNodes[0].Kill()
	u.put("/first", random(100))
	c.DataNodes[0].Start()
	c.DataNodes[1].Kill()
	for _, size := range []int{101, 2 * mib} {
		u.putWith("/second", random(size), client.CreateOptions{Overwrite: true})
		u.wantContent("/second", random(size))
	}
}

func TestTooFewDataNodesAreEachNamed(t *testing.T) {
	c, u := start(t, cluster.Options{}, timeout(time.Second))
	u.put("/log", random(10))
	w := u.reopen("/log")
	u.sync(w, random(20))
	down := c.DataNodes[:2]
	for _, node := range down {
		node.Kill()
	}
	for _, size := range []int{100, 2 * mib} {
		_, err := u.Put(u.ctx, "/f", bytes.NewReader(random(size)), client.CreateOptions{})
		wantError(t, err, wire.Unavailable, "/f", down[0].Address, down[1].Address, "refused")
		u.wantAbsent("/f")
	}

	_, _ = w.Write(random(30)) // it may have noticed by now
	wantError(t, w.Close(), wire.NoAnswer, "/log", "some of the bytes were appended")
	wantError(t, w.Sync(), wire.NoAnswer, "/log")
	if status := u.stat("/log"); status.Open || status.Size != 30 {
		t.Fatalf("the failed append left %+v", status)
	}
}

func limitRoom(c *cluster.Cluster, bytes int64, nodes ...*cluster.Node) {
	for _, node := range nodes {
		node.Fake().SetCapacity(bytes)
		node.Restart()
	}
	c.AwaitReady()
}

func TestStreamsNeedRoomOnlyForWhatTheyHold(t *testing.T) {
	c, u := start(t, cluster.Options{Policy: largeBlocks})
	limitRoom(c, 100*mib, c.DataNodes...)
	data := random(100_000)
	var writers []*client.Writer
	for i := range 40 {
		writers = append(writers, u.create(fmt.Sprint("/f", i)))
		u.sync(writers[i], data)
	}
	for i, w := range writers {
		check(t, w.Close())
		u.wantContent(fmt.Sprint("/f", i), data)
	}
}

func TestFullClusterSaysSoAndKeepsWhatWasSynced(t *testing.T) {
	c, u := start(t, cluster.Options{Policy: largeBlocks})
	limitRoom(c, 12*mib, c.DataNodes...)
	data, w, synced := random(16*mib), u.create("/f"), 0
	var err error
	for err == nil {
		if _, err = w.Write(data[synced:][:mib]); err == nil {
			err = w.Sync()
		}
		if err == nil {
			synced += mib
		}
	}
	wantError(t, err, wire.NoSpace, "/f", c.DataNodes[2].Address)
	if synced < 6*mib {
		t.Errorf("only %d bytes found room", synced)
	}
	u.wantContent("/f", data[:max(int64(synced), u.stat("/f").Size)])
}

func TestABlockThatCannotGrowMovesToAnotherNode(t *testing.T) {
	c, u := start(t, cluster.Options{DataNodes: 2, Policy: func(p *wire.Policy) { p.BlockSize, p.Replication = 128*mib, 1 }})
	data, w := random(3*mib), u.create("/f")
	u.sync(w, data[:mib])
	c.Node(u.blocks("/f")[0].Replicas[0].Name).Fake().SetCapacity(mib)
	u.finish(w, data[mib:])
	u.wantContent("/f", data)
}

func TestAStreamGoesOnInANewBlockWhenItsVolumeIsNearlyFull(t *testing.T) {
	c, u := start(t, cluster.Options{DataNodes: 1, Policy: func(p *wire.Policy) { p.BlockSize, p.Replication = 128*mib, 1 }})
	limitRoom(c, 20*mib, c.DataNodes...)
	data, w := random(13*mib), u.create("/f")
	for part := range slices.Chunk(data, mib) {
		u.sync(w, part)
	}
	check(t, w.Close())
	if blocks := u.blocks("/f"); len(blocks) != 2 {
		t.Errorf("the file has %d blocks", len(blocks))
	}
	u.wantContent("/f", data)
}

func TestPowerCutLosesNothingAcknowledged(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			c, u := start(t, cluster.Options{})
			want := map[string][]byte{"/empty": nil, "/small": random(4 * kib), "/large": random(2*mib + 1)}
			for path, data := range want {
				u.put(path, data)
			}
			u.put("/appended", random(777))
			u.finish(u.reopen("/appended"), random(5000))
			want["/appended"], want["/synced"] = slices.Concat(random(777), random(5000)), random(mib+4097)
			w := u.create("/synced")
			u.sync(w, want["/synced"])
			u.write(w, random(300*kib))

			c.Network.Isolate(cluster.Cut, u.Name)
			var rng *rand.Rand
			if seed > 0 {
				rng = rand.New(rand.NewPCG(seed, 0))
			}
			c.PowerCut(rng, c.Nodes()...)
			for _, node := range c.Nodes() {
				node.Start()
			}
			c.AwaitReady()
			after := newUser(t, c)
			for path, data := range want {
				after.wantContent(path, data)
				after.wantCopies(path, 3)
			}
		})
	}
}

// Small puts share their calls for targets.
func TestAPutDoesNotFailForAnotherDirectorysRefusal(t *testing.T) {
	inWard(t, cluster.Options{Level: wire.Level1}, func(t *testing.T, w *ward) {
		w.put("/d/first", random(100))
		byID := wire.PathIn(w.stat("/d").ID, "file")
		time.Sleep(time.Minute) // the spare targets expire
		refused := make(chan error, 1)
		go func() {
			_, err := w.Put(w.ctx, byID, bytes.NewReader(random(100)), client.CreateOptions{})
			refused <- err
		}()
		synctest.Wait()
		w.put("/e/second", random(100))
		wantError(t, <-refused, wire.Incompatible)
	})
}

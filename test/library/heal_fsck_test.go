package library

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"dfsctl/fsck"
	"dfsctl/node/disk"
	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func repairPaused(policy *wire.Policy) { policy.RepairPaused = true }

// fsck returns the files that a check visits.
func (u user) fsck(options fsck.Options) (files []*fsck.File, report fsck.Report) {
	u.t.Helper()
	report, err := fsck.Check(u.ctx, u.Client.Client, options, func(file *fsck.File) error {
		files = append(files, file)
		return nil
	})
	check(u.t, err)
	return files, report
}

// damagedFile verifies a file, which must turn out damaged.
func (u user) damagedFile(path string) *fsck.File {
	u.t.Helper()
	files, _ := u.fsck(fsck.Options{Path: path, Verify: true})
	if len(files) != 1 || !files[0].Damaged() {
		u.t.Fatalf("fsck does not find %s damaged: %+v", path, files)
	}
	return files[0]
}

// wantSpared checks that a damaged file survives fsck -delete, and the reason given.
func (u user) wantSpared(file *fsck.File, reason string) {
	u.t.Helper()
	outcome, err := fsck.Dispose(u.ctx, u.Client.Client, file, fsck.Disposal{Final: true})
	if check(u.t, err); !strings.Contains(outcome.Spared, reason) {
		u.t.Fatalf("got %+v, want the file spared because of %q", outcome, reason)
	}
	u.stat(file.Path)
}

func flipEverywhere(c *cluster.Cluster, id wire.BlockID, offset int64) {
	for _, node := range c.DataNodes {
		node.FlipByte(id, offset)
	}
}

// fillWithFiles puts count files of one byte under /many.
func fillWithFiles(u user, count int) {
	var writers sync.WaitGroup
	var next atomic.Int64
	for range 256 {
		writers.Go(func() {
			for i := next.Add(1); i <= int64(count); i = next.Add(1) {
				if _, err := u.Put(u.ctx, fmt.Sprintf("/many/%d/%d", i/1000, i), bytes.NewReader([]byte{1}), client.CreateOptions{}); err != nil {
					u.t.Error(err)
					return
				}
			}
		})
	}
	writers.Wait()
}

func TestFsckJoinsAFileThatSpansPages(t *testing.T) {
	_, u := start(t, cluster.Options{})
	const parts = 2000 // a page lists fewer blocks
	fillWithFiles(u, parts)
	var sources []string
	for i := 2; i < parts; i++ {
		sources = append(sources, fmt.Sprintf("/many/%d/%d", i/1000, i))
	}
	for some := range slices.Chunk(sources, 500) {
		check(t, u.Concat(u.ctx, "/many/0/1", some...))
	}
	files, report := u.fsck(fsck.Options{Path: "/", All: true, Verify: true})
	if len(files) != 2 || report.Files != 2 || report.Blocks != parts || report.Verification.Bytes != parts || len(report.Faults) > 0 {
		t.Fatalf("%d files were visited, with the report %+v", len(files), report)
	}
	for i, block := range files[0].Blocks {
		if block.Offset != int64(i) || len(files[0].Blocks) != parts-1 {
			t.Fatalf("block %d of %d is at %d", i, len(files[0].Blocks), block.Offset)
		}
	}
}

func TestSalvageKeepsEveryChunkThatSomeReplicaHas(t *testing.T) {
	c, u := start(t, cluster.Options{Policy: repairPaused})
	const chunk = wire.ChunkSize
	data := random(4*mib + 10)
	for _, dir := range []string{"/lost+found/f", "/lost+found/f.1"} {
		u.putWith("/f", data, client.CreateOptions{BlockSize: mib + 128*kib})
		blocks := u.blocks("/f")
		for _, offset := range []int64{0, 7 * chunk, 8 * chunk} {
			flipEverywhere(c, blocks[0].Block.ID, offset)
		}
		for i, node := range c.DataNodes {
			node.FlipByte(blocks[1].Block.ID, int64(i)*chunk)
			check(t, node.Disk.Remove(node.BlockFile(blocks[2].Block.ID)))
		}
		flipEverywhere(c, blocks[3].Block.ID, blocks[3].Block.Length-1)
		want := map[int64]int64{chunk: 7 * chunk, 9 * chunk: blocks[2].Offset, blocks[3].Offset: 4 * mib}

		outcome, err := fsck.Dispose(u.ctx, u.Client.Client, u.damagedFile("/f"), fsck.Disposal{Salvage: true})
		if check(t, err); outcome.Path != dir || outcome.Pieces != len(want) || !outcome.InTrash {
			t.Fatalf("got %+v", outcome)
		}
		for from, to := range want {
			u.wantContent(dir+"/"+strconv.FormatInt(from, 10), data[from:to])
		}
		u.wantAbsent("/f")
	}
}

func TestSalvageThatCannotReadEverythingLeavesTheFile(t *testing.T) {
	c, u := start(t, cluster.Options{Policy: repairPaused}, timeout(time.Second))
	u.put("/f", random(3*mib))
	blocks := u.blocks("/f")
	flipEverywhere(c, blocks[0].Block.ID, 5000)
	c.DataNodes[0].FlipByte(blocks[2].Block.ID, 0)
	c.DataNodes[1].FlipByte(blocks[2].Block.ID, 0)
	file := u.damagedFile("/f")
	var reads atomic.Int64
	sound := c.DataNodes[2].BlockFile(blocks[2].Block.ID)
	c.DataNodes[2].Fake().SetHook(func(op disk.Op, path string) error {
		if op == disk.OpRead && path == sound && reads.Add(1) == 1 {
			c.Network.Break(cluster.Cut, u.Name, c.DataNodes[2].Name)
		}
		return nil
	})
	_, err := fsck.Dispose(u.ctx, u.Client.Client, file, fsck.Disposal{Salvage: true, Final: true})
	wantError(t, err, wire.Unavailable, "left in place")
	u.stat("/f")
	u.wantAbsent("/lost+found/f")
}

func TestFsckSparesWhatIsNotProvenLost(t *testing.T) {
	c, u := start(t, cluster.Options{Policy: repairPaused})
	data := random(mib)

	u.put("/mendable", data)
	for i, node := range c.DataNodes {
		node.FlipByte(u.blocks("/mendable")[0].Block.ID, int64(i)*wire.ChunkSize)
	}
	mendable := u.damagedFile("/mendable")
	if f := mendable.Findings[0]; f.Outlook != fsck.Blocked || !strings.Contains(f.Next, "repair resume") {
		t.Errorf("a block that repair has not tried is %s, with the advice: %s", f.Outlook, f.Next)
	}
	u.wantSpared(mendable, "every byte")

	w := u.create("/open")
	u.sync(w, random(mib+1))
	flipEverywhere(c, u.blocks("/open")[0].Block.ID, 0)
	u.wantSpared(u.damagedFile("/open"), "open for writing")
	check(t, w.Close())

	seen := u.damagedFile("/open")
	u.putWith("/open", data, client.CreateOptions{Overwrite: true})
	u.wantSpared(seen, "changed")

	// A failed volume takes its replicas off the record, but may come back with them.
	u.putWith("/single", data, client.CreateOptions{Attributes: wire.Attributes{Replication: 1}})
	holder := c.Node(u.blocks("/single")[0].Replicas[0].Name)
	failVolume(c, u, holder)
	c.Await("the block to be missing", func() bool { return c.Status().Blocks.Missing == 1 })
	u.wantSpared(u.damagedFile("/single"), "may return with "+string(holder.Name))
	holder.Fake().SetHook(nil)
	holder.Restart()
	u.wantContent("/single", data)
}

// failVolume fails every write to a node's disk, and has it try one.
func failVolume(c *cluster.Cluster, u user, node *cluster.Node) {
	node.Fake().SetHook(func(op disk.Op, _ string) error {
		if op.Changes() {
			return syscall.EIO
		}
		return nil
	})
	c.Await("the volume to fail", func() bool {
		u.putWith("/probe", random(kib), client.CreateOptions{Overwrite: true, SkipTrash: true})
		return hasProblem(c, "VOLUME_FAILED")
	})
}

func TestVerifyComparesReplicas(t *testing.T) {
	c, u := start(t, cluster.Options{})
	data := random(mib) // too large for a pack
	u.put("/f", data)
	slices.Reverse(data)
	u.put("/g", data)
	f, g, node := u.blocks("/f")[0].Block, u.blocks("/g")[0].Block, c.DataNodes[0]

	// One node gets g's bytes and checksums under f's name.
	node.AwaitBlockFile(f.ID)
	node.AwaitBlockFile(g.ID)
	node.Stop()
	for _, suffix := range []string{"", "_1.meta"} {
		from, err := disk.ReadFile(node.Disk, node.BlockFile(g.ID)+suffix)
		check(t, err)
		to, err := node.Disk.OpenFile(node.BlockFile(f.ID)+suffix, syscall.O_RDWR)
		check(t, err)
		start := max(len(from)-int(wire.ChunksIn(0, f.Length))*wire.ChecksumSize, 0)
		if suffix == "" {
			start = 0
		}
		_, err = to.WriteAt(from[start:], int64(start))
		check(t, errors.Join(err, to.Close()))
	}
	node.Start()
	c.AwaitReady()

	file := u.damagedFile("/f")
	if fault := file.Findings[0].Fault; fault != wire.FaultDivergent {
		t.Fatalf("the fault is %q", fault)
	}
	u.wantSpared(file, "passes its checksums")
}

func TestVerifyNamesANodeThatDoesNotAnswer(t *testing.T) {
	c, u := start(t, cluster.Options{})
	u.put("/f", random(mib))
	c.Network.Break(cluster.Cut, c.NameNode.Name, "dn2")
	if _, report := u.fsck(fsck.Options{Path: "/", Verify: true}); !report.Healthy() || !slices.Equal(report.Verification.Silent, []wire.NodeName{"dn2"}) {
		t.Fatalf("got %+v", report)
	}
}

func TestVerifyRepliesInTimeWhenADiskHangs(t *testing.T) {
	c, u := start(t, cluster.Options{})
	u.put("/f", random(mib))
	hang := make(chan struct{})
	defer close(hang)
	c.DataNodes[0].Fake().SetHook(func(op disk.Op, _ string) error {
		if op == disk.OpRead {
			<-hang
		}
		return nil
	})
	request := &wire.BlocksRequest{Blocks: []wire.BlockID{u.blocks("/f")[0].Block.ID}}
	patient := newUser(t, c, timeout(3*time.Second))
	reply, err := client.CallNode(u.ctx, patient.Client.Client, wire.Endpoint{Address: c.NameNode.Address, Role: wire.RoleNameNode}, wire.VerifyBlocks, request)
	if check(t, err); !slices.Equal(reply.Silent, []wire.NodeName{"dn1"}) {
		t.Fatalf("the silent nodes are %v", reply.Silent)
	}
}

// BenchmarkFsck also reports the slowest of the calls that were made beside the check.
func BenchmarkFsck(b *testing.B) {
	for _, files := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint("files=", files), func(b *testing.B) {
			u := newUser(b, cluster.Start(b, cluster.Options{}))
			fillWithFiles(u, files)
			var slowest time.Duration
			var done atomic.Bool
			var other sync.WaitGroup
			other.Go(func() {
				for ; !done.Load(); time.Sleep(time.Millisecond) {
					began := time.Now()
					if _, err := u.Put(u.ctx, "/beside", io.MultiReader(), client.CreateOptions{Overwrite: true, SkipTrash: true}); err != nil {
						b.Error(err)
					}
					slowest = max(slowest, time.Since(began))
				}
			})
			for b.Loop() {
				if _, report := u.fsck(fsck.Options{Path: "/many"}); report.Blocks != int64(files) || len(report.Faults) > 0 {
					b.Errorf("got %+v", report)
				}
			}
			done.Store(true)
			other.Wait()
			b.ReportMetric(slowest.Seconds()*1000, "slowest-call-ms")
		})
	}
}

func TestFsckNamesEachKeptBlockOnceInTheOldestSnapshotThatHasIt(t *testing.T) {
	for _, level := range []wire.Level{wire.Level1, wire.Level2} {
		u := newUser(t, cluster.Start(t, cluster.Options{Level: level}))
		u.put("/d/live", random(1))
		u.put("/d/sub/old", random(2))
		check(t, u.CreateSnapshot(u.ctx, "/d", "1"))
		check(t, u.Rename(u.ctx, "/d/sub", "/d/moved", client.RenameOptions{}))
		u.put("/d/moved/new", random(3))
		check(t, u.CreateSnapshot(u.ctx, "/d", "2"))
		u.put("/d/moved/newest", random(4))
		check(t, u.CreateSnapshot(u.ctx, "/d", "3"))
		for _, name := range []string{"old", "new", "newest"} {
			u.destroy("/d/moved/" + name)
		}
		files, _ := u.fsck(fsck.Options{Path: "/", All: true})
		var paths []string
		for _, file := range files {
			paths = append(paths, file.Path)
		}
		if want := []string{"/d/live", "/d/.snapshot/1/sub/old", "/d/.snapshot/2/moved/new", "/d/.snapshot/3/moved/newest"}; !slices.Equal(paths, want) {
			t.Errorf("at level %d it visits %q, want %q", level, paths, want)
		}
	}
}

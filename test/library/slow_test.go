package library

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"dfsctl/node/disk"
	"dfsctl/test/cluster"
	"dfsctl/test/cluster/memnet"
	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/wait"
)

// ward is a cluster with the product's own timers, on a clock that moves only when all wait. So times are exact.
type ward struct {
	*cluster.Cluster
	user
	network *memnet.Network
	files   int
}

func inWard(t *testing.T, options cluster.Options, test func(*testing.T, *ward)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		options.Memory, options.Log = memnet.New(rand.New(rand.NewPCG(1, 1)), time.Millisecond), slog.New(slog.DiscardHandler)
		if options.Policy == nil {
			options.Policy = func(p *wire.Policy) { p.Heartbeat = wire.DefaultPolicy().Heartbeat }
		}
		c := cluster.Start(t, options)
		time.Sleep(10 * time.Second)
		test(t, &ward{Cluster: c, user: newUser(t, c), network: options.Memory})
	})
}

// repeat calls step until the returned function is called, or the test ends.
func (w *ward) repeat(step func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for ctx.Err() == nil {
			step(ctx)
		}
	})
	stop = func() { cancel(); running.Wait() }
	w.t.Cleanup(stop)
	return stop
}

// stall lets a node be heard for only 50 ms in every 3 s.
func (w *ward) stall(name wire.NodeName) (mend func()) {
	defer synctest.Wait()
	return w.repeat(func(ctx context.Context) {
		resume := w.network.Break(memnet.Fault{From: name, Hold: true}, memnet.Fault{To: name, Hold: true})
		wait.Sleep(ctx, 3*time.Second)
		resume()
		wait.Sleep(ctx, 50*time.Millisecond)
	})
}

// delayDisk has each operation that matches take that long, or until it is mended.
func (w *ward) delayDisk(n *cluster.Node, delay time.Duration, matches func(disk.Op, string) bool) (mend func()) {
	ctx, mend := context.WithCancel(context.Background())
	w.t.Cleanup(mend)
	n.Fake().SetHook(func(op disk.Op, path string) error {
		if matches(op, path) {
			wait.Sleep(ctx, delay)
		}
		return nil
	})
	return mend
}

func anyOperation(disk.Op, string) bool { return true }

func syncs(op disk.Op, _ string) bool { return op == disk.OpSync || op == disk.OpSyncDir }

func onSecondVolume(_ disk.Op, path string) bool { return strings.HasPrefix(path, "/data2") }

// keepWriting puts a small file five times a second.
func (w *ward) keepWriting() {
	writer, count := newUser(w.t, w.Cluster), 0
	w.repeat(func(ctx context.Context) {
		count++
		if _, err := writer.Put(ctx, fmt.Sprint("/load/", count), bytes.NewReader(random(kib)), client.CreateOptions{}); err != nil && ctx.Err() == nil {
			w.t.Error(err)
		}
		wait.Sleep(ctx, 200*time.Millisecond)
	})
}

func (w *ward) problem(code wire.Code) string { return problemIn(w.Status(), code) }

// wantProblem waits for a problem that has mention or, if that is empty, for there to be none.
func (w *ward) wantProblem(code wire.Code, mention string, within time.Duration) {
	w.t.Helper()
	for deadline := time.Now().Add(within); ; time.Sleep(250 * time.Millisecond) {
		if text := w.problem(code); strings.Contains(text, mention) && (mention != "" || text == "") {
			return
		} else if time.Now().After(deadline) {
			w.t.Fatalf("after %v, %s is %q; want %q", within, code, text, mention)
		}
	}
}

func (w *ward) wantQuick(what string, most time.Duration, work func()) {
	w.t.Helper()
	began := time.Now()
	if work(); time.Since(began) > most {
		w.t.Errorf("%s took %v, want at most %v", what, time.Since(began), most)
	}
}

// putOn writes a file from a new client, and returns its path.
func (w *ward) putOn(size int, most time.Duration, prefer ...wire.NodeName) string {
	w.t.Helper()
	w.files++
	path, u := fmt.Sprint("/file", w.files), newUser(w.t, w.Cluster)
	defer u.Close()
	w.wantQuick(fmt.Sprintf("a put of %d bytes", size), most, func() { u.putWith(path, random(size), client.CreateOptions{Prefer: prefer}) })
	return path
}

func (w *ward) holders(path string) []wire.NodeName { return wire.Names(w.blocks(path)[0].Replicas) }

// wantAvoided checks that new files go elsewhere with all their copies, and that the node comes last for an old one.
func (w *ward) wantAvoided(name wire.NodeName, old string) {
	w.t.Helper()
	for range 10 {
		if holders := w.holders(w.putOn(kib, 100*time.Millisecond)); len(holders) != 3 || slices.Contains(holders, name) {
			w.t.Errorf("a new block is on %v", holders)
		}
		if holders := w.holders(old); holders[len(holders)-1] != name {
			w.t.Errorf("readers are sent to %v", holders)
		}
	}
}

func TestAStallingNodeIsNamedAvoidedAndCleared(t *testing.T) {
	inWard(t, cluster.Options{DataNodes: 5}, func(t *testing.T, w *ward) {
		old := w.putOn(kib, time.Second, "dn2")
		mend := w.stall("dn2")
		w.wantProblem(wire.CodeNodeSlow, "dn2 (", 15*time.Second)
		w.wantAvoided("dn2", old)
		time.Sleep(time.Minute)
		if problems := w.Status().Problems; len(problems) != 1 || problems[0].Code != wire.CodeNodeSlow {
			t.Errorf("a minute later, the problems are %v", problems)
		}
		mend()
		w.wantProblem(wire.CodeNodeSlow, "", time.Minute)
	})
}

func TestOnePauseRaisesNothing(t *testing.T) {
	inWard(t, cluster.Options{}, func(t *testing.T, w *ward) {
		mend := w.stall("dn2")
		time.Sleep(2900 * time.Millisecond)
		mend()
		w.wantNothingSlow()
	})
}

func (w *ward) wantNothingSlow() {
	w.t.Helper()
	for range 30 {
		time.Sleep(time.Second)
		if text := w.problem(wire.CodeNodeSlow) + w.problem(wire.CodeVolumeSlow); text != "" {
			w.t.Fatal(text)
		}
	}
}

func TestAClusterThatIsSlowEverywhereRaisesNothingAndDropsNobody(t *testing.T) {
	inWard(t, cluster.Options{}, func(t *testing.T, w *ward) {
		for i, n := range w.DataNodes {
			w.delayDisk(n, time.Duration(600+200*i)*time.Millisecond, syncs)
		}
		w.network.Break(memnet.Fault{Delay: 200 * time.Millisecond})
		w.keepWriting()
		w.wantNothingSlow()
		w.wantCopies(w.putOn(mib/2, time.Minute), 3)
	})
}

func TestASlowLinkIsFoundByItsHops(t *testing.T) {
	inWard(t, cluster.Options{DataNodes: 3}, func(t *testing.T, w *ward) {
		w.network.Break(memnet.Fault{From: "dn1", To: "dn3", Delay: 700 * time.Millisecond}, memnet.Fault{From: "dn2", To: "dn3", Delay: 700 * time.Millisecond})
		for _, order := range [][]wire.NodeName{{"dn1", "dn2", "dn3"}, {"dn2", "dn1", "dn3"}} {
			stream, err := w.Create(context.Background(), "/"+string(order[0]), client.CreateOptions{Prefer: order})
			check(t, err)
			w.repeat(func(context.Context) {
				if _, err := io.WriteString(stream, "line"); err != nil || stream.Sync() != nil {
					t.Error("a write failed")
				}
			})
		}
		w.wantProblem(wire.CodeNodeSlow, "1 DataNode is far slower than the others, and avoided by readers and writers: dn3 (", 15*time.Second)
	})
}

func TestAFrozenVolumeIsNamedWhileItHangsAndItsNodeWorksOn(t *testing.T) {
	inWard(t, cluster.Options{Volumes: 2}, func(t *testing.T, w *ward) {
		mend := w.delayDisk(w.DataNodes[0], time.Hour, onSecondVolume)
		w.wantProblem(wire.CodeVolumeSlow, "dn1:/data2 (", 15*time.Second)
		for _, size := range slices.Repeat([]int{kib, 100 * kib}, 8) {
			w.wantCopies(w.putOn(size, 100*time.Millisecond), 3)
		}
		time.Sleep(35 * time.Second)
		node, err := w.NodeNamed(w.ctx, "dn1")
		check(t, err)
		if v := node.Volumes; node.State != wire.NodeLive || node.Slow || v[0].Slow || !v[1].Slow || v[1].Latency.Duration() < 35*time.Second {
			t.Errorf("the node is %+v", node)
		}
		mend()
		w.wantProblem(wire.CodeVolumeSlow, "", time.Minute)
	})
}

func TestAVolumeWithSlowSyncsStaysNamedThoughItIsAvoided(t *testing.T) {
	inWard(t, cluster.Options{DataNodes: 5}, func(t *testing.T, w *ward) {
		old := w.putOn(kib, time.Second, "dn4")
		time.Sleep(5 * time.Second)
		mend := w.delayDisk(w.DataNodes[3], 300*time.Millisecond, syncs)
		w.putOn(kib, time.Second, "dn4")
		w.wantProblem(wire.CodeVolumeSlow, "dn4:/data (", 15*time.Second)
		time.Sleep(time.Minute)
		w.wantProblem(wire.CodeVolumeSlow, "dn4:/data (", 0)
		w.wantAvoided("dn4", old)
		mend()
		w.wantProblem(wire.CodeVolumeSlow, "", time.Minute)
	})
}

func TestAWriteWaitsForASlowNodeThatItNeeds(t *testing.T) {
	inWard(t, cluster.Options{DataNodes: 2}, func(t *testing.T, w *ward) {
		w.delayDisk(w.DataNodes[0], time.Second, syncs)
		w.keepWriting()
		w.wantProblem(wire.CodeVolumeSlow, "dn1:/data (", 15*time.Second)
		for _, size := range []int{kib, 100 * kib} {
			w.wantCopies(w.putOn(size, time.Minute), 2)
		}
	})
}

// Each ailment begins just before the work, so that the NameNode knows nothing of it.
var ailments = map[string]func(*ward, wire.NodeName) (mend func()){
	"stall":       (*ward).stall,
	"frozen disk": func(w *ward, name wire.NodeName) func() { return w.delayDisk(w.Node(name), time.Hour, anyOperation) },
}

func TestReadsAreHedged(t *testing.T) {
	t.Parallel()
	for name, ail := range ailments {
		t.Run(name, func(t *testing.T) {
			inWard(t, cluster.Options{}, func(t *testing.T, w *ward) {
				data, got := random(mib), make([]byte, 4*kib)
				w.put("/file", data)
				r := w.open("/file")
				reads := map[wire.NodeName]bool{}
				for _, n := range w.DataNodes {
					n.Fake().SetHook(func(op disk.Op, path string) error {
						if op == disk.OpRead && strings.Contains(path, "blk_") {
							reads[n.Name] = true
						}
						return nil
					})
				}
				_, err := r.ReadAt(got, 0)
				for _, n := range w.DataNodes {
					n.Fake().SetHook(nil)
				}
				if check(t, err); len(reads) != 1 {
					t.Fatalf("a prompt read went to %v", reads)
				}
				for first := range reads {
					ail(w, first)
				}
				for i := range 20 {
					most := 5 * time.Millisecond // the node is remembered
					if i == 0 {
						most = 50 * time.Millisecond
					}
					w.wantQuick("a read", most, func() { _, err = r.ReadAt(got, int64(i*len(got))) })
					check(t, err)
					sameBytes(t, "the read", got, data[i*len(got):][:len(got)])
				}
				for range 6 {
					w.wantQuick("a new client's read", 200*time.Millisecond, func() { newUser(t, w.Cluster).wantContent("/file", data) })
				}
			})
		})
	}
}

func TestBusyDisksAreNotAskedTwiceForEverything(t *testing.T) {
	t.Parallel()
	for _, delay := range []time.Duration{30 * time.Millisecond, 50 * time.Millisecond, 100 * time.Millisecond} {
		t.Run(delay.String(), func(t *testing.T) {
			inWard(t, cluster.Options{}, func(t *testing.T, w *ward) {
				const reads = 50
				w.put("/file", random(2*mib))
				r, got := w.open("/file"), make([]byte, 4*kib)
				var asked atomic.Int32
				for _, n := range w.DataNodes {
					w.delayDisk(n, delay, func(op disk.Op, path string) bool {
						data := op == disk.OpRead && strings.Contains(path, "blk_") && !strings.HasSuffix(path, ".meta")
						if data {
							asked.Add(1)
						}
						return data
					})
				}
				for i := range reads {
					_, err := r.ReadAt(got, int64(i*8*len(got)))
					check(t, err)
				}
				if n := asked.Load(); n < reads || n > reads*5/4 {
					t.Errorf("%d reads cost the disks %d", reads, n)
				}
			})
		})
	}
}

func TestWritersLeaveALaggingNodeBehind(t *testing.T) {
	t.Parallel()
	nodes := []wire.NodeName{"dn1", "dn2", "dn3"}
	for name, ail := range ailments {
		for _, sick := range nodes {
			t.Run(fmt.Sprint(name, " of ", sick), func(t *testing.T) {
				inWard(t, cluster.Options{}, func(t *testing.T, w *ward) {
					data := random(400 * kib)
					stream, err := w.Create(w.ctx, "/stream", client.CreateOptions{Prefer: nodes})
					check(t, err)
					w.sync(stream, data[:100*kib])
					mend := ail(w, sick)
					var writers sync.WaitGroup
					writers.Go(func() { w.wantQuick("a stream", time.Second, func() { w.finish(stream, data[100*kib:]) }) })
					for path, size := range map[string]int{"/small": kib, "/large": len(data)} {
						u := newUser(t, w.Cluster)
						writers.Go(func() {
							w.wantQuick(path, time.Second, func() { u.put(path, data[:size]) })
							w.wantQuick("the next after "+path, 200*time.Millisecond, func() { u.put(path+"2", data[:size]) })
							u.wantCopies(path, 2)
							u.wantContent(path, data[:size])
						})
					}
					writers.Wait()
					w.wantContent("/stream", data)
					time.Sleep(15 * time.Second)
					w.putOn(len(data), 200*time.Millisecond)
					mend()
					time.Sleep(time.Minute)
					if status := w.Status(); status.Health != wire.SeverityOK {
						t.Errorf("after the recovery, the problems are %v", status.Problems)
					}
				})
			})
		}
	}
}

func TestAnOpenStreamGetsBackTheCopyThatAPauseCostIt(t *testing.T) {
	inWard(t, cluster.Options{}, func(t *testing.T, w *ward) {
		data := random(3 * kib)
		stream, err := w.Create(w.ctx, "/stream", client.CreateOptions{})
		check(t, err)
		w.sync(stream, data[:kib])
		mend := w.delayDisk(w.Node("dn2"), time.Second, syncs)
		w.sync(stream, data[kib:2*kib])
		if mend(); len(w.holders("/stream")) != 2 {
			t.Fatalf("the block is still on %v", w.holders("/stream"))
		}
		time.Sleep(2 * time.Minute)
		w.sync(stream, data[2*kib:])
		w.wantCopies("/stream", 3)
		check(t, stream.Close())
		w.wantContent("/stream", data)
	})
}

func TestANodeThatCannotBeReachedIsNotWritable(t *testing.T) {
	inWard(t, cluster.Options{}, func(t *testing.T, w *ward) {
		w.network.Break(memnet.Fault{To: "dn1", Refuse: true})
		w.wantProblem(wire.CodeNodeUnreachable, "dn1 (dn1:1)", 15*time.Second)
		w.wantProblem(wire.CodeCannotWrite, "", 0)
		mend := w.network.Break(memnet.Fault{To: "dn2", Refuse: true})
		w.wantProblem(wire.CodeCannotWrite, "dn2 cannot be reached at dn2:1", 15*time.Second)
		mend()
		w.wantProblem(wire.CodeCannotWrite, "", 5*time.Second)

		w.DataNodes[2].Kill()
		time.Sleep(15 * time.Second)
		if text := w.problem(wire.CodeNodeUnreachable) + w.problem(wire.CodeNodeSlow); strings.Contains(text, "dn3") {
			t.Errorf("a node that is simply down is named: %s", text)
		}
	})
}

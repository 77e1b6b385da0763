package reliability

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"dfsctl/node/checkpoint"
	"dfsctl/node/disk"
	"dfsctl/node/metacopy"
	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/rpc"
)

// lateAfter is how long a NameNode waits for the holders of the copy.
const lateAfter = 3 * time.Second

// TestRestores loses the metadata, or takes it back in time, again and again, with writes in between.
// No read may return what the files did not hold, and every write must be in a file or set aside.
func TestRestores(t *testing.T) {
	for seed := *first; seed < *first+max(*seeds/3, 1); seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				time.Sleep(time.Until(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))) // block IDs follow the date
				h := newHistories(t, seed)
				disasters := []func(){h.restoreBackup, h.loseEveryMember, h.startOnOldDirectories}
				if h.level == wire.Level1 {
					disasters = disasters[:1] // the others need the DataNodes' copy
				}
				for range 5 {
					for range 1 + h.rng.IntN(2) {
						h.save()
						h.work()
					}
					disasters[h.rng.IntN(len(disasters))]()
					h.awaitCopy()
					h.work()
				}
				h.cluster.Close()
				time.Sleep(time.Minute) // what was given up may take its timeout to end
			})
		})
	}
}

func (h *histories) restoreBackup() {
	from := h.saved[h.rng.IntN(len(h.saved))]
	h.note("backup %d is restored", from.number)
	scratch := disk.NewFake()
	h.must(disk.WriteFile(scratch, "/backup", from.backup))
	source, err := checkpoint.Load(scratch, "/backup")
	h.must(err)
	h.restore(source)
	h.check(from.files)
}

// loseEveryMember may take a DataNode down with them, and may come before the copy has the last writes.
func (h *histories) loseEveryMember() {
	if h.rng.IntN(2) == 0 {
		h.awaitCopy()
	}
	lost := slices.Clone(h.cluster.Members)
	if h.rng.IntN(2) == 0 {
		lost = append(lost, h.anyDataNode())
	}
	h.note("every member is lost, and %s", lost[len(lost)-1].Name)
	h.cluster.PowerCut(h.rng, lost...)
	h.restoreFromDataNodes()
}

func (h *histories) restoreFromDataNodes() {
	h.note("the DataNodes' copy is restored")
	h.cluster.Crash(h.cluster.Members...)
	credentials := h.cluster.Credentials(wire.Identity{Name: "admin", Role: wire.RoleAdmin})
	pool := rpc.NewPool(credentials, h.cluster.Dialer("operator"))
	defer pool.Close()
	var places []metacopy.Place
	for _, n := range h.cluster.DataNodes {
		places = append(places, metacopy.AtDataNode(pool, credentials, n.Address))
	}
	newest, _, err := metacopy.Recover(h.t.Context(), h.cluster.Authority, places)
	h.must(err)
	source, err := checkpoint.LoadCopy(newest)
	h.must(err)
	h.restore(source)
	h.check(h.recent...)
}

// restore follows the manual: one NameNode gets the source, and the other members join it on blank directories.
func (h *histories) restore(source *checkpoint.Source) {
	c, founder := h.cluster, h.cluster.NameNode
	for _, n := range c.Members {
		n.Kill()
		n.Disk = disk.NewFake()
	}
	h.must(source.Install(founder.Disk, founder.Dir, founder.Name, founder.Address))
	for _, n := range append(slices.Clone(c.DataNodes), founder) {
		n.Start()
	}
	h.reconnect()
	c.AwaitReady()
	for _, n := range c.Members[1:] {
		h.must(h.dfs.Invite(h.t.Context(), n.Name))
		n.Start()
	}
	h.settle()
}

func (h *histories) settle() {
	h.cluster.AwaitMembers()
	time.Sleep(lateAfter + 2*time.Second) // for repair to do its worst
	h.reconnect()
}

// startOnOldDirectories starts some members, or all, on disks from any earlier moment of any history.
// The whole cluster starts in a random order, so the first DataNodes to report may have missed what was lost.
func (h *histories) startOnOldDirectories() {
	c, from := h.cluster, h.saved[h.rng.IntN(len(h.saved))]
	late := h.anyDataNode()
	if h.rng.IntN(2) == 0 {
		h.note("%s loses power, and misses a write", late.Name)
		c.PowerCut(h.rng, late)
		time.Sleep(lateAfter + time.Second)
		h.write()
	}
	h.awaitCopy()
	c.Crash(c.Nodes()...)
	newest, old := h.memberDisks(), slices.Clone(c.Members)
	h.rng.Shuffle(len(old), func(i, j int) { old[i], old[j] = old[j], old[i] })
	old = old[:1+h.rng.IntN(len(old))]
	for _, n := range old {
		h.note("%s gets its directory from %d", n.Name, from.number)
		n.Disk = from.disks[n].Crash()
	}

	stopReading := h.readMeanwhile()
	h.startInAnyOrder(late)
	time.Sleep(3 * lateAfter)
	stopReading()

	switch remedy := h.rng.IntN(3); {
	case len(old) < len(c.Members) || remedy == 0:
		h.restoreFromDataNodes()
	case remedy == 1:
		h.note("the newest directories are put back")
		c.Crash(c.Members...)
		for _, n := range c.Members {
			n.Disk = newest[n]
			n.Start()
		}
		c.AwaitReady()
		h.settle()
		h.check(h.files)
	default:
		h.note("the rollback is accepted")
		h.reconnect()
		_, err := h.dfs.LeaveSafeMode(h.t.Context(), c.Status().SafeMode)
		h.must(err)
		c.AwaitReady()
		h.settle()
		h.check(from.files)
	}
}

// startInAnyOrder has every node running before a NameNode gives up waiting for the holders.
func (h *histories) startInAnyOrder(first *cluster.Node) {
	nodes := h.cluster.Nodes()
	h.rng.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
	first.Start()
	for _, n := range nodes {
		h.note("%s starts", n.Name)
		n.Start()
		time.Sleep(time.Duration(h.rng.Int64N(int64(lateAfter) / int64(len(nodes)))))
	}
}

// readMeanwhile asks each NameNode for the files, again and again. It may be refused, but not be shown an old state.
func (h *histories) readMeanwhile() (stop func()) {
	ctx, cancel := context.WithCancel(h.t.Context())
	var readers sync.WaitGroup
	for _, address := range h.cluster.NameNodeAddresses() {
		dfs := h.cluster.Client(func(config *client.Config) { config.NameNodes, config.Timeout = []string{address}, time.Second })
		readers.Go(func() {
			defer dfs.Close()
			for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
				if err := h.checkListing(ctx, dfs.Client); err != nil {
					h.t.Errorf("at %s, through %s: %v", time.Now().Format("15:04:05.000"), address, err)
					return
				}
			}
		})
	}
	return func() {
		cancel()
		readers.Wait()
	}
}

// checkListing needs no DataNode, so it sees an old state also before any has reported.
func (h *histories) checkListing(ctx context.Context, dfs *client.Client) error {
	for entry, refusal := range dfs.List(ctx, "/") {
		if want := len(h.files["/"+entry.Name]); refusal == nil && !entry.Dir && entry.Size != int64(want) {
			return fmt.Errorf("old data was served as current: /%s has %d bytes, and not %d", entry.Name, entry.Size, want)
		}
	}
	return nil
}

package datanode

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"dfsctl/node/disk"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

func rareHeartbeats(policy *wire.Policy) { policy.Heartbeat = time.Hour }

func TestARestartedNameNodeGetsEveryPageAtOnce(t *testing.T) {
	const writers, each = 64, wire.MaxReportPage/64 + 1
	c := newCluster(t, 1, rareHeartbeats)
	n := c.nodes[0]
	var writing sync.WaitGroup
	for w := range writers {
		writing.Go(func() {
			for i := range each {
				if err := c.put(n, wire.BlockID(1+w*each+i), []byte{1}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writing.Wait()
	hasAll := func() bool { return len(c.nameNode.view(n.Name).replicas) == writers*each }
	eventually(t, "all changes are reported", hasAll)
	c.nameNode.stop()
	c.nameNode.start(t)
	eventually(t, "the report is complete", func() bool { return c.nameNode.view(n.Name).heartbeat.Complete })
	if !hasAll() {
		t.Error("the report was called complete too early")
	}
}

func TestALostReportIsSentAgain(t *testing.T) {
	c := newCluster(t, 1, rareHeartbeats)
	n, data := c.nodes[0], content(10)
	c.nameNode.change(func() { c.nameNode.dropReports = 2 })
	check(t, c.put(n, 1, data))
	c.wantReported(blockOf(1, 1, data), wire.ReplicaFinished, n)
	c.nameNode.change(func() { c.nameNode.dropReports = 2 })
	c.powerCut(n)
	c.wantReported(blockOf(1, 1, data), wire.ReplicaFinished, n)
}

func TestEveryNameNodeHearsWhileAnotherIsDown(t *testing.T) {
	c := newCluster(t, 0)
	second := startNameNode(t, "nn2", wire.DefaultPolicy())
	second.stop()
	n := c.addNode()
	n.setUp = func(config *Config) { config.NameNodes = []string{second.address, c.nameNode.address} }
	c.start(n)
	block := c.write(1, content(10), n)
	c.wantReported(block, wire.ReplicaFinished, n)
	second.start(t)
	eventually(t, "the second NameNode has the block", func() bool { return second.view(n.Name).replicas[1].Block == block })
}

func TestOnlyALaterMarkIsRemembered(t *testing.T) {
	c := newCluster(t, 1, quickHeartbeats)
	n, latest := c.nodes[0], wire.Mark{Floor: 20, TxID: 6}
	for _, mark := range []wire.Mark{{Floor: 10, TxID: 100}, {Floor: 20, TxID: 5}, latest, {Floor: 20, TxID: 4}, {Floor: 10, TxID: 200}} {
		c.nameNode.change(func() { c.nameNode.mark = &mark })
		c.nameNode.awaitRound(t, n.Name)
	}
	c.stop(n)
	n.disk = n.disk.PowerCut(nil)
	c.start(n)
	if seen := c.nameNode.view(n.Name).registered.Seen; seen != latest {
		t.Errorf("the node has seen %+v", seen)
	}
}

func TestHeartbeatsAndNewKeysDoNotWaitOnTheDisk(t *testing.T) {
	c := newCluster(t, 1, quickHeartbeats)
	n, data := c.nodes[0], content(10)
	check(t, c.put(n, 1, data))
	entered, _ := c.hold(n, disk.OpSync)
	c.nameNode.change(func() { c.nameNode.mark = &wire.Mark{Floor: 1} })
	<-entered
	c.nameNode.keys = wire.TokenKeys{wire.NewTokenKey(2)}
	c.nameNode.change(func() { c.nameNode.settings.Version, c.nameNode.settings.Keys = 2, c.nameNode.keys })
	c.nameNode.awaitRound(t, n.Name)
	c.wantContent(blockOf(1, 1, data), data, n)
}

func TestANodeWaitsForItsNameNodeAndWritesNothingMeanwhile(t *testing.T) {
	c := newCluster(t, 0)
	c.nameNode.stop()
	n := c.addNode()
	c.launch(n)
	wantKind(t, c.put(n, 1, []byte{1}), wire.Unavailable)
	if entries := must(n.disk.ReadDir("/")); len(entries) > 0 {
		t.Errorf("found %v", entries)
	}
	c.nameNode.start(t)
	check(t, n.outcome())
}

// describe lists a tree's names, with the checksum of each file.
func describe(fsys disk.FS, dir string) (lines []string) {
	for _, entry := range must(fsys.ReadDir(dir)) {
		if name := path.Join(dir, entry.Name()); entry.IsDir() {
			lines = append(append(lines, name), describe(fsys, name)...)
		} else {
			lines = append(lines, fmt.Sprint(name, ":", wire.CRCOf(must(disk.ReadFile(fsys, name)))))
		}
	}
	return lines
}

// wantRefusal starts a node that must exit without a change to what its disk holds.
func (c *cluster) wantRefusal(n *testNode, kind wire.Kind, mentions string) {
	c.t.Helper()
	before := describe(n.disk, "/")
	c.launch(n)
	err := n.outcome()
	if after := describe(n.disk, "/"); !slices.Equal(after, before) {
		c.t.Errorf("the disk went from %v to %v", before, after)
	}
	wantKind(c.t, err, kind)
	if !strings.Contains(err.Error(), mentions) {
		c.t.Errorf("%q does not mention %q", err, mentions)
	}
}

func TestAKnownNodeFormatsBlankFoldersOnlyWhenTold(t *testing.T) {
	c := newCluster(t, 1)
	n := c.nodes[0]
	c.stop(n)
	n.disk = disk.NewFake()
	c.wantRefusal(n, wire.Failed, "dfsctl datanode --adopt")
	n.setUp = func(config *Config) { config.Adopt = true }
	c.start(n)

	c.stop(n)
	n.setUp = func(config *Config) { config.Volumes = []string{"/b", "/a"} }
	c.start(n)
	var states []wire.VolumeState
	for _, volume := range c.nameNode.view(n.Name).heartbeat.Volumes {
		states = append(states, volume.State)
	}
	if !slices.Equal(states, []wire.VolumeState{wire.VolumeBlank, wire.VolumeOK}) {
		t.Errorf("the volumes are %v", states)
	}

	admin := rpc.NewPool(credentials("root", wire.RoleAdmin), nil)
	defer admin.Close()
	if _, err := call(admin, n, wire.AdoptVolume, wire.AdoptVolumeRequest{Dir: "/elsewhere"}); err == nil {
		t.Error("a folder that is not configured was adopted")
	}
	must(call(admin, n, wire.AdoptVolume, wire.AdoptVolumeRequest{Dir: "/b"}))
	eventually(t, "the new volume is reported", func() bool { return c.nameNode.view(n.Name).heartbeat.Volumes[0].State == wire.VolumeOK })
}

func TestForeignOrBusyVolumesAreRefusedUntouched(t *testing.T) {
	c := newCluster(t, 1)
	n := c.nodes[0]
	c.write(1, content(100_000), n)
	c.nameNode.stop()
	twin := &testNode{Node: n.Node, disk: n.disk}
	c.launch(twin)
	wantKind(t, twin.outcome(), wire.Busy)
	c.stop(n)
	c.wantRefusal(&testNode{Node: wire.Node{Name: "dn9"}, disk: n.disk}, wire.Incompatible, "dn1")

	c.nameNode.order.Cluster = "c2"
	c.nameNode.start(t)
	n.setUp = func(config *Config) { config.Volumes = []string{"/a", "/b"} }
	c.wantRefusal(n, wire.Incompatible, `"c2"`)
}

func TestANodeLeavesANameNodeThatWasFormattedAnew(t *testing.T) {
	c := newCluster(t, 1)
	c.nameNode.stop()
	c.nameNode.order.Cluster = "c2"
	c.nameNode.start(t)
	if <-c.nodes[0].exited; !errors.Is(c.nodes[0].exit, wire.Incompatible) {
		t.Errorf("the node exited with %v", c.nodes[0].exit)
	}
}

func TestANodeStartsThoughItsFirstNameNodeServesAnotherCluster(t *testing.T) {
	c := newCluster(t, 1)
	n, stray := c.nodes[0], startNameNode(t, "nn2", wire.DefaultPolicy())
	stray.change(func() { stray.order.Cluster = "c2" })
	c.stop(n)
	n.setUp = func(config *Config) { config.NameNodes = []string{stray.address, c.nameNode.address} }
	c.start(n)
	data := content(100_000)
	c.wantContent(c.write(1, data, n), data, n)
}

func TestANodeWithForeignCredentialsDoesNotWait(t *testing.T) {
	c := newCluster(t, 0)
	n := c.addNode()
	foreign := must(must(wire.NewAuthority(time.Now())).Issue(wire.Identity{Name: "dn1", Role: wire.RoleDataNode}, time.Now()))
	n.setUp = func(config *Config) { config.Credentials = must(foreign.Parse()) }
	c.wantRefusal(n, wire.Unauthenticated, c.nameNode.address)
}

func TestSettingsFromBeforeARestoreDoNotReplaceThoseOfTheActive(t *testing.T) {
	c := newCluster(t, 0)
	policy := wire.DefaultPolicy()
	quickHeartbeats(&policy)
	old := startNameNode(t, "nn2", policy)
	old.change(func() { old.settings.Version = 100 })
	old.stop()
	c.nameNode.change(func() { c.nameNode.order.Epoch, c.nameNode.settings.Policy.Heartbeat = 1, time.Hour })
	n, data := c.addNode(), content(10)
	n.setUp = func(config *Config) { config.NameNodes = append(config.NameNodes, old.address) }
	c.start(n)
	check(t, c.put(n, 1, data))
	c.wantReported(blockOf(1, 1, data), wire.ReplicaFinished, n)
	time.Sleep(2 * followUpDelay) // after which the active is not heard again
	old.start(t)
	eventually(t, "the old NameNode has the report", func() bool { return old.view(n.Name).heartbeat.Complete })
	c.wantContent(blockOf(1, 1, data), data, n) // with the active's key
}

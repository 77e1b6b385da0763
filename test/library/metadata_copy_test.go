package library

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"dfsctl/node/checkpoint"
	"dfsctl/node/disk"
	"dfsctl/node/metacopy"
	"dfsctl/test/cluster"
	"dfsctl/test/cluster/memnet"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// copyLag is how far the DataNodes' copy may be behind.
const copyLag = 5 * time.Second

// inFakeTime runs a test whose sleeps take no time.
func inFakeTime(t *testing.T, options cluster.Options, test func(*testing.T, *cluster.Cluster)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))) // block IDs follow the date, and a bubble begins too early
		options.Memory = memnet.New(rand.New(rand.NewPCG(1, 2)), time.Millisecond)
		test(t, cluster.Start(t, options))
	})
}

func copyFiles(n *cluster.Node) map[string]int64 {
	files := n.Fake().Files()
	maps.DeleteFunc(files, func(path string, _ int64) bool { return !strings.Contains(path, "/metadata/copy_") })
	return files
}

func copyHolders(c *cluster.Cluster) (holders []*cluster.Node) {
	return slices.DeleteFunc(slices.Clone(c.DataNodes), func(n *cluster.Node) bool { return len(copyFiles(n)) == 0 })
}

func recoverCopy(t *testing.T, c *cluster.Cluster, nodes ...*cluster.Node) (*metacopy.Copy, error) {
	var places []metacopy.Place
	for _, n := range nodes {
		for path := range copyFiles(n) {
			places = append(places, metacopy.OnVolume(n.Disk, filepath.Dir(filepath.Dir(path))))
		}
	}
	newest, findings, err := metacopy.Recover(t.Context(), c.Authority, places)
	for _, f := range findings {
		err = errors.Join(err, f.Err)
	}
	return newest, err
}

// wantCopied fails unless each node's copy, by itself, restores a namespace with that path.
func wantCopied(t *testing.T, c *cluster.Cluster, path string, nodes ...*cluster.Node) {
	t.Helper()
	for _, n := range nodes {
		newest, err := recoverCopy(t, c, n)
		check(t, err)
		source, err := checkpoint.LoadCopy(newest)
		check(t, err)
		scratch := disk.NewFake()
		check(t, source.Install(scratch, "/restored", "nn1", "nn1:1"))
		image, err := checkpoint.ReadImage(scratch, "/restored")
		check(t, err)
		found := false
		for walked := range image.Walk() {
			found = found || walked.Path == path
		}
		if !found {
			t.Fatalf("the copy on %s lacks %s", n.Name, path)
		}
	}
}

func reportsNotCopied(c *cluster.Cluster) bool {
	return slices.ContainsFunc(c.Status().Problems, func(p wire.Problem) bool { return p.Code == wire.CodeMetadataNotCopied })
}

func TestThreeRacksKeepTheMetadataAndAnIdleClusterWritesNothing(t *testing.T) {
	inFakeTime(t, cluster.Options{DataNodes: 6, Racks: 3}, func(t *testing.T, c *cluster.Cluster) {
		u := newUser(t, c)
		u.put("/first", random(10))
		time.Sleep(copyLag)
		holders := copyHolders(c)
		wantCopied(t, c, "/first", holders...)
		racks := map[string]bool{}
		for node, err := range u.Nodes(t.Context()) {
			check(t, err)
			for _, size := range copyFiles(c.Node(node.Name)) {
				racks[node.Rack] = true
				if counted := node.Volumes[0].Metadata; counted != size {
					t.Fatalf("%s counts %d bytes for a copy of %d", node.Name, counted, size)
				}
			}
		}
		if len(holders) != 3 || len(racks) != 3 {
			t.Fatalf("%d nodes in the racks %v have a copy", len(holders), racks)
		}

		before := copyFiles(holders[0])
		time.Sleep(20 * time.Second)
		if after := copyFiles(holders[0]); !maps.Equal(before, after) {
			t.Fatalf("while idle, %v became %v", before, after)
		}

		// A new image replaces the old one.
		_, err := u.Checkpoint(t.Context())
		check(t, err)
		u.put("/second", random(10))
		time.Sleep(copyLag)
		wantCopied(t, c, "/second", holders...)
		for path := range before {
			if after := copyFiles(holders[0]); len(after) != 1 || after[path] != 0 {
				t.Fatalf("after a checkpoint, %v became %v", before, after)
			}
		}
	})
}

func TestHoldersOfTheMetadataAreReplaced(t *testing.T) {
	inFakeTime(t, cluster.Options{DataNodes: 4}, func(t *testing.T, c *cluster.Cluster) {
		u := newUser(t, c)
		time.Sleep(copyLag)
		lost := copyHolders(c)[0]
		lost.Kill()
		time.Sleep(2 * copyLag)
		u.put("/file", random(10))
		time.Sleep(copyLag)
		others := slices.DeleteFunc(slices.Clone(c.DataNodes), func(n *cluster.Node) bool { return n == lost })
		wantCopied(t, c, "/file", others...)

		lost.Start()
		c.Await("the former holder to drop its copy", func() bool { return len(copyFiles(lost)) == 0 })

		// One that drains keeps its copy until its successor has one.
		lost.Fake().SetCapacity(1)
		check(t, u.Decommission(t.Context(), others[0].Name))
		if time.Sleep(time.Minute); !reportsNotCopied(c) {
			t.Fatal("the status does not tell of the holder that has no room")
		}
		wantCopied(t, c, "/file", others[0])
		lost.Fake().SetCapacity(1 << 40)
		c.Await("the drained holder to drop its copy", func() bool { return len(copyFiles(others[0])) == 0 })
		wantCopied(t, c, "/file", lost)
		if reportsNotCopied(c) {
			t.Fatal("the warning stays")
		}
	})
}

func TestANewActiveContinuesTheCopyUnlessItsSignerIsRevoked(t *testing.T) {
	inFakeTime(t, cluster.Options{Standbys: 2}, func(t *testing.T, c *cluster.Cluster) {
		u := newUser(t, c)
		u.put("/before", random(10))
		time.Sleep(copyLag)
		first, err := recoverCopy(t, c, c.DataNodes[0])
		check(t, err)
		deposed := c.Active()
		deposed.Kill()
		u.put("/after", random(10))
		time.Sleep(copyLag)
		wantCopied(t, c, "/after", c.DataNodes...)
		if second, _ := recoverCopy(t, c, c.DataNodes[0]); second.Head.Copy != first.Head.Copy {
			t.Fatalf("the image was sent again: %+v, then %+v", first.Head, second.Head)
		}

		stale := c.DataNodes[0]
		stale.Kill()
		u.revoke(string(deposed.Name))
		time.Sleep(copyLag)
		wantCopied(t, c, "/after", c.DataNodes[1:]...)
		if newest, err := recoverCopy(t, c, c.DataNodes...); newest == nil || !strings.Contains(fmt.Sprint(err), "revoked") {
			t.Fatalf("the revoked NameNode's copy was not refused: %v", err)
		}
	})
}

func TestADataNodeThatKnowsOfARevocationHasTheSignersCopyRefused(t *testing.T) {
	t.Parallel()
	c := cluster.Start(t, cluster.Options{Standbys: 2})
	u, signer, stale, witness := newUser(t, c), c.Active(), c.DataNodes[0], c.DataNodes[1]
	c.Await("a copy", func() bool { newest, _ := recoverCopy(t, c, stale); return newest != nil })
	stale.Kill()
	signer.Kill()
	u.revoke(string(signer.Name))

	credentials := c.Credentials(wire.Identity{Name: "root", Role: wire.RoleAdmin})
	pool := rpc.NewPool(credentials, nil)
	defer pool.Close()
	refused := func() bool {
		places := []metacopy.Place{metacopy.OnVolume(stale.Disk, stale.Dir), metacopy.AtDataNode(pool, credentials, witness.Address)}
		_, findings, _ := metacopy.Recover(t.Context(), c.Authority, places)
		return slices.ContainsFunc(findings, func(f metacopy.Finding) bool {
			return f.Place == places[0] && strings.Contains(fmt.Sprint(f.Err), "revoked")
		})
	}
	c.Await("the witness to know", func() bool {
		_, err := witness.Disk.Stat(witness.Dir + "/current/REVOCATIONS")
		return err == nil && refused()
	})

	// Its record is enough, also without its copy and after a start with no NameNode.
	for _, n := range append(slices.Clone(c.Members), witness) {
		n.Kill()
	}
	_ = witness.Disk.Remove(witness.Dir + "/metadata/HEAD") // it may have none yet
	witness.Start()
	c.Await("the copy to be refused", refused)
}

func TestARolledBackNameNodeLeavesTheNewerCopy(t *testing.T) {
	inFakeTime(t, cluster.Options{}, func(t *testing.T, c *cluster.Cluster) {
		u := newUser(t, c)
		old := c.NameNode.Fake().Crash()
		u.put("/newer", random(10))
		time.Sleep(copyLag)
		c.NameNode.Kill()
		c.NameNode.Disk = old
		c.NameNode.Start()
		time.Sleep(time.Minute)
		wantCopied(t, c, "/newer", c.DataNodes...)
	})
}

func TestTheCopyOutlastsPowerCutsAndIsMendedAfterDamage(t *testing.T) {
	inFakeTime(t, cluster.Options{}, func(t *testing.T, c *cluster.Cluster) {
		u, n := newUser(t, c), c.DataNodes[0]
		u.put("/file", random(10))
		time.Sleep(copyLag)
		c.PowerCut(rand.New(rand.NewPCG(1, 1)), n)
		wantCopied(t, c, "/file", n)
		for path, size := range copyFiles(n) {
			check(t, n.Fake().Rot(path, size*4))
		}
		if _, err := recoverCopy(t, c, n); err == nil {
			t.Fatal("a damaged copy was accepted")
		}
		n.Start()
		time.Sleep(2 * copyLag)
		wantCopied(t, c, "/file", n)
	})
}

func TestOneDataNodeIsEnoughAndLevelOneKeepsNoCopy(t *testing.T) {
	inFakeTime(t, cluster.Options{DataNodes: 1, Level: wire.Level1}, func(t *testing.T, c *cluster.Cluster) {
		u := newUser(t, c)
		warned := false
		watch := func() {
			for range 60 {
				time.Sleep(time.Second)
				warned = warned || reportsNotCopied(c)
			}
		}
		u.put("/file", random(10))
		if watch(); len(copyHolders(c)) > 0 {
			t.Fatal("a copy was written at level 1")
		}
		_, err := u.FinalizeUpgrade(t.Context())
		check(t, err)
		if watch(); warned {
			t.Fatal("the status warned")
		}
		wantCopied(t, c, "/file", c.DataNodes...)
	})
}

package library

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func eachWayOfReading(t *testing.T, test func(*testing.T, *cluster.Cluster, user)) {
	t.Parallel()
	for name, tcp := range map[string]bool{"direct": false, "tcp": true} {
		t.Run(name, func(t *testing.T) {
			c, u := start(t, cluster.Options{RealDisks: true}, func(config *client.Config) { config.NoShortCircuit = tcp })
			test(t, c, u)
		})
	}
}

func TestReplicasDamagedInDifferentPlacesMakeAWholeFile(t *testing.T) {
	eachWayOfReading(t, func(t *testing.T, c *cluster.Cluster, u user) {
		data := random(mib)
		u.put("/f", data)
		block := u.blocks("/f")[0].Block.ID
		for i, node := range c.DataNodes {
			node.FlipByte(block, int64(100*kib+i*wire.ChunkSize))
		}
		u.wantContent("/f", data)
	})
}

func TestARottenStoredChecksumNeverGivesAWrongFileChecksum(t *testing.T) {
	c, u := start(t, cluster.Options{RealDisks: true})
	data := random(mib)
	u.put("/f", data)
	for i, node := range c.DataNodes[:2] {
		metas, err := filepath.Glob(node.BlockFile(u.blocks("/f")[0].Block.ID) + "_*.meta")
		check(t, err)
		meta, err := os.ReadFile(metas[0])
		check(t, err)
		meta[len(meta)-100*(i+1)] ^= 1
		check(t, os.WriteFile(metas[0], meta, 0o600))
		node.Restart()
		c.AwaitReady()
		for range 10 { // replicas are tried in random order
			if crc, err := u.Checksum(t.Context(), "/f"); err != nil || crc != wire.CRCOf(data) {
				t.Fatalf("with %d damaged replicas the checksum is %08x (%v), want %08x", i+1, crc, err, wire.CRCOf(data))
			}
		}
	}
}

func TestDamageEverywhereIsAnErrorAndIsReported(t *testing.T) {
	eachWayOfReading(t, func(t *testing.T, c *cluster.Cluster, u user) {
		const damage = 400 * kib
		data := random(mib)
		u.put("/f", data)
		block := u.blocks("/f")[0].Block.ID
		for _, node := range c.DataNodes {
			node.FlipByte(block, damage+1)
		}
		r := u.open("/f")
		got, err := io.ReadAll(r)
		wantError(t, err, wire.Corrupt, "/f", block.String())
		sameBytes(t, "before the damage", got, data[:damage])

		p := make([]byte, mib)
		n, err := r.ReadAt(p, 0)
		wantError(t, err, wire.Corrupt)
		sameBytes(t, "ReadAt before the damage", p[:n], data[:damage])
		n, _ = r.ReadAt(p, damage+wire.ChunkSize)
		sameBytes(t, "after the damage", p[:n], data[damage+wire.ChunkSize:])

		check(t, u.Close())
		c.Await("the block to be known as corrupt", func() bool { return c.Status().Blocks.Corrupt == 1 })
	})
}

func TestDirectReadNeedsNoConnection(t *testing.T) {
	c, u := start(t, cluster.Options{RealDisks: true})
	data := random(mib)
	u.put("/f", data)
	r, p := u.open("/f"), make([]byte, mib)
	_, err := r.ReadAt(p[:1], 0)
	check(t, err)
	c.Network.Isolate(cluster.Cut, u.Name)
	_, err = r.ReadAt(p, 0)
	check(t, err)
	sameBytes(t, "/f", p, data)
}

func TestReaderPassesOverFrozenAndDeadNodes(t *testing.T) {
	c, u := start(t, cluster.Options{}, timeout(4*time.Second))
	data := random(8 * mib)
	u.put("/f", data)
	r := u.open("/f")
	replicas := u.blocks("/f")[0].Replicas
	c.Network.Break(cluster.Freeze, u.Name, replicas[0].Name)
	c.Node(replicas[1].Name).Kill()
	got, err := io.ReadAll(r)
	check(t, err)
	sameBytes(t, "/f", got, data)
	u.wantContent("/f", data)
}

func TestReaderWaitsForAReplicaAndThenGivesUp(t *testing.T) {
	c, patient := start(t, cluster.Options{DataNodes: 1})
	data, node := random(100), c.DataNodes[0]
	patient.put("/f", data)
	node.Kill()
	_, err := io.ReadAll(newUser(t, c, timeout(300*time.Millisecond)).open("/f"))
	wantError(t, err, wire.Unavailable, "/f", node.Address)

	r := patient.open("/f")
	check(t, patient.Rename(patient.ctx, "/f", "/g", client.RenameOptions{}))
	var got bytes.Buffer
	read := make(chan error)
	go func() {
		_, err := r.WriteTo(&got)
		read <- err
	}()
	node.Start()
	check(t, <-read)
	sameBytes(t, "/f", got.Bytes(), data)
}

func TestReaderIsToldWhyItsBytesAreGone(t *testing.T) {
	c, u := start(t, cluster.Options{DataNodes: 1})
	u.put("/deleted", random(100*kib))
	u.put("/truncated", random(100*kib))
	deleted, truncated := u.open("/deleted"), u.open("/truncated")
	_, err := u.Delete(u.ctx, "/deleted", client.DeleteOptions{SkipTrash: true})
	check(t, err)
	_, err = u.TruncateWith(u.ctx, "/truncated", 5, client.TruncateOptions{SkipTrash: true})
	check(t, err)
	c.DataNodes[0].Kill()
	_, err = io.ReadAll(deleted)
	wantError(t, err, wire.NotFound, "/deleted")
	_, err = io.ReadAll(truncated)
	wantError(t, err, wire.Stale, "/truncated")
}

// Package upgrade holds the present source to the promises of release 0.1, which it takes from the repository's
// history. To have a new feature's work done while versions are mixed, add it to features.
package upgrade

import (
	"io"
	"testing"
)

func TestRollingUpgrade(t *testing.T) {
	c := startCluster(t, "--namenodes 3 --datanodes 4")
	c.fill()
	c.traffic = c.startTraffic()
	c.exercise()
	c.checkpoint()

	t.Log("== versions are mixed")
	c.install(c.new, "dn1", "nn2", "dn2")
	c.compareNameNodes()
	c.failOver(c.old, c.new, "nn2")
	c.awaitVersions()
	c.cannotFinalize("nn1", "nn3", "dn3", "dn4", gateway)
	c.exercise() // the standbys run 0.1, and apply what the new version logs
	c.checkpoint()
	c.install(c.new, gateway, "nn1")
	c.failOver(c.new, c.old, "nn3")
	c.cannotFinalize("nn3")
	c.exercise() // and now the other way round
	c.checkpoint()

	t.Log("== all nodes are new")
	c.install(c.new, "dn3", "nn3")
	c.awaitVersions()
	c.cannotFinalize("dn4")
	c.install(c.new, "dn4")
	c.checkpoint()
	c.exercise() // 0.1 will load the new version's image, and replay these edits
	c.verify(c.new)

	t.Log("== back to 0.1")
	c.install(c.old, "nn1")
	c.awaitVersions()
	c.cannotFinalize("nn1")
	c.install(c.old, "nn2", "nn3", gateway, "dn1", "dn2", "dn3", "dn4")
	c.verify(c.old)

	t.Log("== forward again")
	c.install(c.new, "dn1", "dn2", "dn3", "dn4", "nn1", "nn2", "nn3")
	c.awaitVersions()
	c.cannotFinalize(gateway)
	c.install(c.new, gateway)
	c.awaitVersions()

	t.Log("== finalizing, while dn4 is down")
	c.awaitSafeToStop("dn4")
	c.stop("dn4")
	c.finalize()
	c.exercise()
	c.checkpoint()
	c.exercise() // a NameNode that restarts will load an image of level 2, and replay these edits
	c.traffic.finish()

	t.Log("== old nodes return")
	c.refuseOldNodes("dn4")
	c.verify(c.old)
	c.await(func() error { _, err := c.old.pipe(nil, "status"); return err })
}

// verify checks all that the cluster should hold, and has one version's fsck reread every replica.
func (c *cluster) verify(version *binary) {
	c.t.Helper()
	c.compareNameNodes()
	c.checkPolicy()
	for _, check := range c.checks {
		check()
	}
	paths, read := c.files.sorted(), 0
	for file, err := range c.dfs.OpenEach(c.ctx, paths) {
		must(c.t, err)
		data, err := io.ReadAll(file)
		must(c.t, err)
		must(c.t, c.files.check(paths[read], data))
		read++
	}
	type report struct {
		Status    string
		Divergent int
		Verified  struct {
			Size    int64
			Damaged int `json:"damaged_replicas"`
			Silent  []string
		}
	}
	r := list[report](version, "fsck --verify")[0]
	if r.Status != "HEALTHY" || r.Divergent > 0 || r.Verified.Size == 0 || r.Verified.Damaged > 0 || len(r.Verified.Silent) > 0 {
		c.t.Fatalf("fsck of %s reports %+v", version.name, r)
	}
	c.t.Logf("%d files read back the same, and fsck of %s has verified %d MiB", read, version.name, r.Verified.Size>>20)
}

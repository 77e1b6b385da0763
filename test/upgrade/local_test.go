package upgrade

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

// TestUpgradeWhileStopped has the roles that TestRollingUpgrade lacks, a DataNode that is dead, and a backup from 0.1.
func TestUpgradeWhileStopped(t *testing.T) {
	c := startCluster(t, "--namenodes 2 --journalnodes 1 --checkpointnode --datanodes 3")
	c.files.add("/file", c.old.putRandom("/file", 100_000))
	backup := filepath.Join(c.home, "backup")
	c.old.run("meta backup", backup)
	c.old.run("local stop --dir", c.dir)
	upgraded := []string{"nn1", "nn2", "jn1", "cn1", "dn1", "dn2"}
	c.new.run("local start --dir", append([]string{c.dir, gateway}, upgraded...)...)
	c.new.run("node wait", upgraded...)
	c.new.run("safemode wait")

	t.Log("== a DataNode holds up finalizing until it is dead")
	c.new.run("config set late_after=5s dead_after=1h")
	c.cannotFinalize("dn3")
	c.new.run("config set dead_after=10s")
	c.awaitStatus("a pending upgrade", func(s status) bool { return s.has("UPGRADE_PENDING", "") })
	c.await(func() error {
		if said, _ := c.new.command(c.ctx, "upgrade finalize").CombinedOutput(); !strings.Contains(string(said), "dead DataNodes (dn3)") {
			return fmt.Errorf("the question does not name dn3: %s", said)
		}
		return nil
	})
	c.new.run("local start --dir", c.dir, "nn1") // a pending upgrade does not hold it up
	if output := c.new.run("dfsadmin -rollingUpgrade query"); !strings.Contains(output, "Proceed with rolling upgrade") {
		t.Fatalf("HDFS's query prints %s", output)
	}
	c.awaitFormat(wire.Level1, upgraded...)
	c.await(func() error { _, err := c.new.pipe(nil, "dfsadmin -rollingUpgrade finalize --yes"); return err })
	c.awaitFormat(wire.Level2, upgraded...)
	c.new.run("upgrade finalize") // it has nothing to ask

	t.Log("== the dead DataNode returns with the new version")
	c.awaitFormat(wire.Level1, "dn3")
	c.start(c.new, "dn3")
	c.awaitFormat(wire.Level2, "dn3")

	t.Log("== a backup of level 1 is restored")
	c.new.run("local stop --dir", c.dir)
	must(t, os.RemoveAll(c.node("nn1").Dir))
	c.old.run("meta restore --yes", backup)
	c.old.run("local start --dir", c.dir, "nn1")
	c.refusesOldNameNode("dn1")
	c.old.run("local stop --dir", c.dir)
	c.new.run("local start --dir", c.dir)
	c.awaitStatus("level 2", func(s status) bool { return s.Level == 2 })
	c.awaitFormat(wire.Level2, upgraded...)
	data, err := c.new.get("/file")
	must(t, err)
	must(t, c.files.check("/file", data))
	c.compareNameNodes()
}

// refusesOldNameNode runs a DataNode until it has said why it does not register.
func (c *cluster) refusesOldNameNode(name string) {
	c.t.Helper()
	log, err := os.Create(filepath.Join(c.t.TempDir(), "log"))
	must(c.t, err)
	defer log.Close()
	cmd := c.new.command(c.ctx, "datanode --config", c.node(name).Config)
	cmd.Stderr = log
	must(c.t, cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }() // it ends by the signal
	c.await(func() error {
		said, err := os.ReadFile(log.Name())
		if !strings.Contains(string(said), "runs dfsctl 0.1, which does not know the format level 2") {
			return fmt.Errorf("%s does not refuse a NameNode of 0.1: %s", name, said)
		}
		return err
	})
}

// awaitFormat waits until the storage of each node states a level.
func (c *cluster) awaitFormat(want wire.Level, names ...string) {
	c.t.Helper()
	for _, name := range names {
		dir := filepath.Join(c.node(name).Dir, "current")
		c.await(func() error {
			level, err := disk.ReadFormat(disk.OS{}, dir)
			if err == nil && level != want {
				err = fmt.Errorf("the storage of %s has format %d, not %d", name, level, want)
			}
			return err
		})
	}
}

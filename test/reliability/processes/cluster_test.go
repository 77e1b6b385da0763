//go:build linux

package processes

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"dfsctl/test/program"
	"dfsctl/test/reliability/workload"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// policy makes deaths, lapses, checkpoints, scans and new keys all happen within a round.
var policy = []string{
	"block_size=1MiB", "heartbeat=250ms", "late_after=1s", "dead_after=3s", "lease_soft=2s", "lease_hard=4s",
	"checkpoint_txns=300", "retain_txns=20", "scan_period=1m", "token_life=4s", "token_key_period=20s",
}

// The first tier has a node in each rack. Each code outlasts the loss of one DataNode's files, and the last does not fit the racks.
var (
	tiers = []wire.Tier{"archive", wire.DefaultTier}
	codes = []wire.ErasureCode{{Data: 2, Parity: 1}, {Data: 2, Parity: 2}, {Data: 3, Parity: 2}, {Data: 3, Parity: 1}}
)

// cluster is three NameNodes, five DataNodes in three racks and two tiers, a gateway and, with FUSE, a mount.
type cluster struct {
	t   *testing.T
	dir string
	// present and released are the two programs.
	present, released    string
	network              *network
	nameNodes, dataNodes []*node
	gateway              *gateway
	// proxies are the processes that protocols lead through.
	proxies            []*node
	admin              *client.Client
	credentials, guest *wire.Credentials
	quitting           atomic.Bool
}

func startCluster(ctx context.Context, t *testing.T) *cluster {
	dir, err := os.MkdirTemp("", "dfsctl-faults-")
	must(t, err)
	c := &cluster{t: t, dir: dir, network: newNetwork(t)}
	t.Cleanup(func() {
		if t.Failed() && ctx.Err() == nil {
			c.logStacks()
			c.killAll()
			t.Logf("seed %d failed; the nodes' logs and data are kept in %s", *seed, dir)
			return
		}
		c.killAll()
		must(t, os.RemoveAll(dir))
	})
	if c.present = program.Build(t, ".", dir, false); *upgrade {
		c.released = program.BuildReleased(t)
	}
	for i := range 3 {
		c.nameNodes = append(c.nameNodes, c.newNode("namenode", fmt.Sprint("nn", i+1)))
	}
	for i := range 5 {
		n := c.newNode("datanode", fmt.Sprint("dn", i+1), fmt.Sprint("rack=/rack", i%3+1))
		n.newSettings, c.dataNodes = []string{fmt.Sprint("tier=", tiers[i/3])}, append(c.dataNodes, n)
	}
	c.gateway = c.newGateway()
	c.setUp()
	c.proxies = []*node{c.gateway.node}
	return c
}

// useLevel2 prepares what needs format level 2, and returns the protocols that do.
func (c *cluster) useLevel2(ctx context.Context) []workload.Protocol {
	must(c.t, c.admin.UpdatePolicy(ctx, func(p *wire.Policy) error {
		p.CodeMinSize = workload.LeastCoded
		return nil
	}))
	var err error
	c.gateway.token, _, err = c.admin.IssueSigningToken(ctx, tokenHolder, tokenLife)
	must(c.t, err)
	protocols := []workload.Protocol{c.gateway.s3()}
	if !program.Raced() { // the detector would judge only the other project's library, and not the gateway
		protocols = append(protocols, c.gateway.hdfs())
	}
	if m := c.newMount(); m != nil {
		c.proxies, protocols = append(c.proxies, m.node), append(protocols, m.protocol())
	}
	return protocols
}

// setUp does what the manual says to do on several machines.
func (c *cluster) setUp() {
	c.dfsctl("cert init --ca ca", "namenodes="+strings.Join(c.addresses(), ","))
	c.dfsctl("cert issue user admin --admin --ca ca --out admin")
	c.dfsctl("cert issue user " + workload.Guest.Name + " --ca ca --out guest")
	c.dfsctl("cert issue gateway gw1 --host localhost --ca ca --out gw1", c.gateway.settings...)
	for _, n := range c.nodes() {
		c.dfsctl(fmt.Sprintf("cert issue %s %s --ca ca --out %[2]s", n.role, n.name), n.settings...)
	}
	c.dfsctl("format --config nn1/node.toml", policy...)
	c.nameNodes[0].start()
	for _, n := range c.nameNodes[1:] {
		c.dfsctl("ha add --config admin/client.toml " + n.name)
	}
	start(c.nodes()...)
	for _, n := range c.nameNodes[1:] {
		c.dfsctl("ha add --wait --config admin/client.toml " + n.name)
	}
	var err error
	c.credentials, err = wire.LoadCredentials(filepath.Join(c.dir, "admin"))
	must(c.t, err)
	c.guest, err = wire.LoadCredentials(filepath.Join(c.dir, "guest"))
	must(c.t, err)
	c.admin, err = client.New(client.Config{NameNodes: c.addresses(), Credentials: c.credentials, Timeout: patience})
	must(c.t, err)
	c.t.Cleanup(func() { c.admin.Close() })
	// A cluster that has known only one DataNode promises only one copy.
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		if nodes, err := c.admin.AllNodes(c.t.Context()); len(nodes) == len(c.dataNodes) {
			return
		} else if time.Now().After(deadline) {
			c.t.Fatalf("only %d DataNodes have registered: %v", len(nodes), err)
		}
	}
}

func (c *cluster) program(old bool) string {
	if old {
		return c.released
	}
	return c.present
}

func (c *cluster) nodes() []*node { return slices.Concat(c.nameNodes, c.dataNodes) }

func withSettings(args, settings []string) []string {
	for _, setting := range settings {
		args = append(args, "--set", setting)
	}
	return args
}

// dfsctl runs a command with the release that founds the cluster.
func (c *cluster) dfsctl(command string, settings ...string) {
	c.t.Helper()
	cmd := c.network.clients.command(withSettings(append([]string{c.program(*upgrade)}, strings.Fields(command)...), settings)...)
	cmd.Dir, cmd.Env = c.dir, append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "DFSCTL_CONFIG=") }), "XDG_CONFIG_HOME="+c.dir)
	if output, err := cmd.CombinedOutput(); err != nil {
		c.t.Fatalf("dfsctl %s: %v\n%s", command, err, output)
	}
}

func (c *cluster) addresses() (addresses []string) {
	for _, n := range c.nameNodes {
		addresses = append(addresses, n.address)
	}
	return addresses
}

// clientConfig has a timeout that some faults outlast, so that calls are left in doubt.
func (c *cluster) clientConfig(number int) client.Config {
	return client.Config{NameNodes: c.addresses(), Credentials: c.credentials, Timeout: 2 * time.Second, NoShortCircuit: number%2 == 1}
}

// active returns the NameNode that serves or, if none does just now, otherwise.
func (c *cluster) active(ctx context.Context, otherwise *node) *node {
	admin, err := client.New(c.clientConfig(0))
	must(c.t, err)
	defer admin.Close()
	ctx, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
	defer cancel()
	status, _ := admin.Status(ctx)
	for _, n := range c.nameNodes {
		if n.name == string(status.Active) {
			return n
		}
	}
	return otherwise
}

func (c *cluster) killAll() { kill(append(c.nodes(), c.proxies...)...) }

// stored is the size of all the nodes' files, logs included.
func (c *cluster) stored() (total int64) {
	for _, n := range c.nodes() {
		for _, size := range filesIn(n.dir) {
			total += size
		}
	}
	return total
}

// filesIn maps the paths of files to their sizes. It passes over those that go while it looks.
func filesIn(dir string) map[string]int64 {
	sizes := map[string]int64{}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				sizes[path] = info.Size()
			}
		}
		return nil
	})
	return sizes
}

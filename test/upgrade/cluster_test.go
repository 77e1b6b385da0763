package upgrade

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/wait"
)

// timeout is how long anything may go without progress. Only a test that fails waits for so long.
const timeout = time.Minute

const gateway = "gw1"

// cluster is a local cluster whose nodes each run one of two versions.
type cluster struct {
	t *testing.T
	// ctx ends before the test's deadline, which would leave the nodes running.
	ctx       context.Context
	home, dir string
	old, new  *binary
	running   map[string]*binary // by node
	finalized bool

	dfs               *client.Client
	gatewayURL, token string
	traffic           *traffic

	// files, policy and checks say what the cluster must hold.
	files  *model
	policy *wire.Policy
	checks []func()
	// featureRuns numbers the features' directories.
	featureRuns int
}

// binary is one version of dfsctl, as the cluster's administrator runs it.
type binary struct {
	*cluster
	name, path string
}

// localNode is a line of `local status --json`.
type localNode struct {
	Name, Role, Dir, Address, Config, Log, URL string
	Running                                    bool
}

// startCluster runs a test beside the others. It starts a gateway and the nodes that the flags in shape ask for, all with 0.1.
func startCluster(t *testing.T, shape string) *cluster {
	t.Parallel()
	released, present := buildVersions(t)
	c := &cluster{t: t, ctx: t.Context(), home: t.TempDir(), running: map[string]*binary{}, files: newModel()}
	c.dir = filepath.Join(c.home, "cluster")
	c.old, c.new = &binary{c, "0.1", released}, &binary{c, "the new version", present}
	if deadline, ok := t.Deadline(); ok {
		var cancel context.CancelFunc
		c.ctx, cancel = context.WithDeadline(c.ctx, deadline.Add(-20*time.Second))
		t.Cleanup(cancel)
	}
	t.Cleanup(c.stopAll)
	c.old.run("local start "+shape+" --gateway --set heartbeat=250ms --set block_size=8M --dir", c.dir)

	var nameNodes []string
	for _, n := range list[localNode](c.old, "local status --dir", c.dir) {
		c.running[n.Name] = c.old
		c.holdPorts(n)
		if n.Role == string(wire.RoleNameNode) {
			nameNodes = append(nameNodes, n.Address)
		}
	}
	c.gatewayURL = c.node(gateway).URL
	c.token = strings.TrimSpace(c.old.run("token issue etl"))
	credentials, err := wire.LoadCredentials(filepath.Join(c.dir, "admin"))
	must(t, err)
	c.dfs, err = client.New(client.Config{NameNodes: nameNodes, Credentials: credentials, Timeout: timeout})
	must(t, err)
	t.Cleanup(func() { c.dfs.Close() })
	return c
}

// holdPorts keeps other tests' clusters off a node's ports while it is stopped. 0.1 reserves none, but every
// version passes over a port whose UDP twin is taken.
func (c *cluster) holdPorts(n localNode) {
	settings, err := os.ReadFile(n.Config)
	must(c.t, err)
	for _, address := range loopbackAddress.FindAllString(string(settings), -1) {
		if claim, err := net.ListenPacket("udp", address); err == nil { // several files name each NameNode
			c.t.Cleanup(func() { claim.Close() })
		}
	}
}

var loopbackAddress = regexp.MustCompile(`127\.0\.0\.1:\d+`)

// stopAll shows the end of each node's log if the test has failed, which a crash makes it do.
func (c *cluster) stopAll() {
	if output, err := c.old.command(context.Background(), "local stop --dir", c.dir).CombinedOutput(); err != nil {
		c.t.Errorf("stopping the nodes: %v\n%s", err, output)
	}
	logs, _ := filepath.Glob(filepath.Join(c.dir, "*", "node.log"))
	for _, path := range logs {
		log, _ := os.ReadFile(path)
		if bytes.Contains(log, []byte("\ngoroutine ")) {
			c.t.Error("a node crashed")
		}
		if c.t.Failed() {
			c.t.Logf("%s ends:\n%s", path, log[max(len(log)-3000, 0):])
		}
	}
}

// command splits words at spaces, and leaves args as they are.
func (b *binary) command(ctx context.Context, words string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, b.path, slices.Concat(strings.Fields(words), args, []string{"--timeout", timeout.String()})...)
	cmd.Dir, cmd.Env = b.home, []string{"HOME=" + b.home, "TZ=UTC", "DFSCTL_CONFIG=" + filepath.Join(b.dir, "client.toml")}
	return cmd
}

// pipe returns what a command prints for some input. Its error wraps an *exec.ExitError.
func (b *binary) pipe(input []byte, words string, args ...string) (string, error) {
	var stdout, stderr strings.Builder
	cmd := b.command(b.ctx, words, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%s: %s %s: %w\n%.2000s%s", b.name, words, strings.Join(args, " "), err, &stdout, &stderr)
	}
	return stdout.String(), nil
}

// run fails the test if the command fails.
func (b *binary) run(words string, args ...string) string {
	b.t.Helper()
	output, err := b.pipe(nil, words, args...)
	must(b.t, err)
	return output
}

// list runs a command with --json, and decodes each line.
func list[T any](b *binary, words string, args ...string) (items []T) {
	b.t.Helper()
	for line := range strings.Lines(b.run(words, append(args, "--json")...)) {
		var item T
		must(b.t, json.Unmarshal([]byte(line), &item))
		items = append(items, item)
	}
	return items
}

// await repeats try until it succeeds.
func (c *cluster) await(try func() error) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.ctx, timeout)
	defer cancel()
	for err := try(); err != nil; err = try() {
		if !wait.Sleep(ctx, 50*time.Millisecond) {
			c.t.Fatal(err)
		}
	}
}

func (c *cluster) node(name string) localNode {
	c.t.Helper()
	nodes := list[localNode](c.old, "local status --dir", c.dir)
	return nodes[slices.IndexFunc(nodes, func(n localNode) bool { return n.Name == name })]
}

// install restarts nodes with a version, one at a time, as an operator would. Every client works between two restarts.
func (c *cluster) install(version *binary, names ...string) {
	c.t.Helper()
	for _, name := range names {
		c.t.Logf("%s goes from %s to %s", name, c.running[name].name, version.name)
		restart := func() { c.stop(name); c.start(version, name) }
		switch wire.Role(c.node(name).Role) {
		case wire.RoleGateway:
			c.traffic.withoutGateway(restart)
		case wire.RoleDataNode:
			c.awaitSafeToStop(name)
			c.keepingReplicas(restart)
		default:
			c.awaitSafeToStop(name)
			restart()
		}
		c.traffic.awaitRound()
	}
}

// keepingReplicas checks that a DataNode comes back from restart with all that it had. Repair is paused meanwhile,
// because it would hide that one version cannot read what the other has stored.
func (c *cluster) keepingReplicas(restart func()) {
	c.t.Helper()
	pauseRepair := func(paused bool) {
		must(c.t, c.dfs.UpdatePolicy(c.ctx, func(p *wire.Policy) error { p.RepairPaused = paused; return nil }))
	}
	pauseRepair(true)
	paths := c.files.sample(500)
	before := c.countReplicas(paths)
	restart()
	for block, count := range c.countReplicas(paths) {
		if count < before[block] {
			c.t.Fatalf("%v had %d replicas before the restart, and now has %d", block, before[block], count)
		}
	}
	pauseRepair(false)
}

// countReplicas leaves out the damaged ones, and the surplus, which may go at any time.
func (c *cluster) countReplicas(paths []string) map[wire.BlockID]int {
	c.t.Helper()
	counts := map[wire.BlockID]int{}
	for _, path := range paths {
		status, blocks, err := c.dfs.Locations(c.ctx, path)
		must(c.t, err)
		for _, located := range blocks {
			counts[located.Block.ID] = min(len(located.Replicas)-located.Damaged, status.Replication)
		}
	}
	return counts
}

func (c *cluster) awaitSafeToStop(name string) {
	c.t.Helper()
	c.await(func() error { _, err := c.running[name].pipe(nil, "node ok-to-stop", name); return err })
}

func (c *cluster) stop(name string) {
	c.t.Helper()
	if !c.node(name).Running {
		c.t.Fatalf("%s has ended by itself", name)
	}
	c.running[name].run("local stop --dir", c.dir, name)
}

// start relies on `local start` running a node with its own binary.
func (c *cluster) start(version *binary, name string) {
	c.t.Helper()
	version.run("local start --dir", c.dir, name)
	if c.running[name] = version; name != gateway {
		version.run("node wait", name)
	}
}

// failOver makes a NameNode the active one, and checks between which versions that happens.
func (c *cluster) failOver(from, to *binary, name string) {
	c.t.Helper()
	type failover struct{ From, Active string }
	c.await(func() error { return c.fitStandby(name) })
	done := list[failover](to, "ha failover --yes --to", name)[0]
	if done.Active != name || done.From == name || c.running[done.From] != from || c.running[name] != to {
		c.t.Fatalf("%+v is no failover from %s to %s", done, from.name, to.name)
	}
	c.t.Logf("failed over from %s (%s) to %s (%s)", done.From, from.name, name, to.name)
	c.traffic.awaitRound()
}

func (c *cluster) fitStandby(name string) error {
	members, err := c.dfs.Members(c.ctx)
	if member, _ := members.Named(wire.NodeName(name)); err == nil && member.Unfit != "" {
		return fmt.Errorf("%s is unfit: %s", name, member.Unfit)
	}
	return err
}

// compareNameNodes has both versions ask for the hashes, of which there must be three that agree.
func (c *cluster) compareNameNodes() {
	c.t.Helper()
	c.new.run("ha status --verify")
	if output := c.old.run("ha status --verify"); !strings.Contains(output, "the same on 3 members") {
		c.t.Fatalf("the NameNodes do not agree:\n%s", output)
	}
}

// checkpoint returns when every NameNode has the active's image, from which it will next start.
func (c *cluster) checkpoint() {
	c.t.Helper()
	before, err := c.dfs.Members(c.ctx)
	must(c.t, err)
	active, _ := before.Active()
	c.running[string(active.Name)].run("meta checkpoint")
	c.await(func() error {
		members, err := c.dfs.Members(c.ctx)
		for _, member := range members {
			if member.Checkpoint < active.Applied {
				return fmt.Errorf("%s has an image at %d, and none from %d on", member.Name, member.Checkpoint, active.Applied)
			}
		}
		return err
	})
}

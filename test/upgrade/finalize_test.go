package upgrade

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"dfsctl/wire"
)

// awaitVersions waits until each command that shows releases has every node with the one that it runs.
func (c *cluster) awaitVersions() {
	c.t.Helper()
	roles := map[string]string{}
	for _, node := range list[localNode](c.old, "local status --dir", c.dir) {
		roles[node.Name] = node.Role
	}
	for command, shown := range map[string]wire.Role{"upgrade status": "", "ha status": wire.RoleNameNode, "node ls": wire.RoleDataNode} {
		c.await(func() error {
			output, err := c.new.pipe(nil, command, "--json")
			for name, version := range c.running {
				release, level := wire.Release, 2
				if version == c.old {
					release, level = "0.1", 1
				}
				want := fmt.Sprintf(`{"name":%q,.*"version":"%s"`, name, regexp.QuoteMeta(release))
				if shown == "" {
					want = regexp.QuoteMeta(fmt.Sprintf(`{"name":%q,"role":%q,"version":%q,"level":%d}`, name, roles[name], release, level))
				} else if roles[name] != string(shown) {
					continue
				}
				if !regexp.MustCompile(want).MatchString(output) {
					return errors.Join(fmt.Errorf("%s runs %s, but `%s` lists\n%s", name, version.name, command, output), err)
				}
			}
			return err
		})
	}
}

// cannotFinalize checks that the nodes named hold the cluster at level 1. It asks again if the answer
// is incomplete, as when a member was too slow to give its own.
func (c *cluster) cannotFinalize(names ...string) {
	c.t.Helper()
	c.await(func() error {
		cmd := c.new.command(c.ctx, "upgrade finalize --yes")
		said, err := cmd.CombinedOutput()
		if err == nil {
			c.t.Fatalf("the upgrade was finalized in spite of %v", names)
		}
		if cmd.ProcessState.ExitCode() != 1 || slices.ContainsFunc(names, func(name string) bool { return !strings.Contains(string(said), name) }) {
			return fmt.Errorf("finalizing should name %v and exit with 1: %w: %s", names, err, said)
		}
		return nil
	})
	if status := c.status(); status.Level != 1 || status.has("UPGRADE_PENDING", "") {
		c.t.Fatalf("while %v run 0.1, the status is %+v", names, status)
	}
}

func (c *cluster) finalize() {
	c.t.Helper()
	c.awaitStatus("level 1 and a pending upgrade", func(s status) bool { return s.Level == 1 && s.has("UPGRADE_PENDING", "") })
	c.await(func() error { _, err := c.new.pipe(nil, "upgrade finalize --yes"); return err }) // each member has only a second to answer
	c.finalized = true
	if status := c.status(); status.Level != 2 || status.has("UPGRADE_PENDING", "") {
		c.t.Fatalf("after finalizing, the status is %+v", status)
	}
	c.traffic.awaitRound()
	c.compareNameNodes()
}

type status struct {
	Level    int
	Problems []problem
}

type problem struct{ Code, Message string }

func (s status) has(code, mention string) bool {
	return slices.ContainsFunc(s.Problems, func(p problem) bool { return p.Code == code && strings.Contains(p.Message, mention) })
}

func (c *cluster) status() (s status) {
	c.t.Helper()
	output, failure := c.new.pipe(nil, "status --json") // a warning makes it exit with 1
	if err := json.Unmarshal([]byte(output), &s); err != nil {
		c.t.Fatal(errors.Join(err, failure))
	}
	return s
}

func (c *cluster) awaitStatus(what string, holds func(status) bool) {
	c.t.Helper()
	c.await(func() error {
		if s := c.status(); !holds(s) {
			return fmt.Errorf("the status should show %s, and is %+v", what, s)
		}
		return nil
	})
}

// returnAsOld runs a stopped node with 0.1 until refused returns nil, and then starts it with the new version.
// refused is told whether the process has ended with an error. Nothing that the node stores may change.
func (c *cluster) returnAsOld(name string, refused func(gaveUp bool) error) {
	c.t.Helper()
	c.t.Logf("%s returns with 0.1", name)
	node := c.node(name)
	before := c.storageOf(node)
	ctx, stop := context.WithCancel(c.ctx)
	cmd := c.old.command(ctx, node.Role, "--config", node.Config)
	cmd.Stderr, cmd.WaitDelay = c.t.Output(), 10*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	ended := make(chan struct{})
	var failure error
	go func() { failure = cmd.Run(); close(ended) }()
	func() {
		defer func() { stop(); <-ended }()
		c.await(func() error {
			select {
			case <-ended:
				return refused(failure != nil)
			default:
				return refused(false)
			}
		})
	}()
	if after := c.storageOf(node); !maps.Equal(before, after) {
		c.t.Fatalf("0.1 has changed the storage of %s: %v", name, differing(before, after))
	}
	c.start(c.new, name)
}

func (c *cluster) storageOf(node localNode) map[string]digest {
	c.t.Helper()
	files := map[string]digest{}
	if node.Name != gateway { // which stores nothing
		must(c.t, eachFile(os.DirFS(node.Dir), func(name string, data []byte) { files[name] = sha256.Sum256(data) }))
	}
	return files
}

func differing(a, b map[string]digest) (names []string) {
	either := maps.Clone(a)
	maps.Copy(either, b)
	for name := range either {
		if a[name] != b[name] {
			names = append(names, name)
		}
	}
	return names
}

// refuseOldNodes brings each kind of node back with 0.1. absent is a DataNode that has been down since before finalizing.
func (c *cluster) refuseOldNodes(absent string) {
	c.t.Helper()
	namedTooOld := func(name string) error {
		if s := c.status(); !s.has("NODE_TOO_OLD", name) {
			return fmt.Errorf("the status does not say that %s is too old: %+v", name, s)
		}
		return nil
	}
	c.returnAsOld(absent, func(bool) error { return namedTooOld(absent) })

	// A DataNode that has marked its volumes stops before it calls a NameNode, which then cannot name it.
	c.awaitSafeToStop("dn1")
	c.stop("dn1")
	c.returnAsOld("dn1", func(gaveUp bool) error {
		if gaveUp {
			return nil
		}
		return namedTooOld("dn1")
	})

	c.awaitSafeToStop("nn3")
	c.stop("nn3")
	c.returnAsOld("nn3", func(gaveUp bool) error {
		if !gaveUp {
			return errors.New("a NameNode of 0.1 does not refuse to start")
		}
		return nil
	})

	c.stop(gateway)
	c.returnAsOld(gateway, func(gaveUp bool) error {
		_, err := viaGateway{c, c.token}.get(c.files.pick()[0])
		if err == nil {
			c.t.Fatal("a gateway of 0.1 serves a file")
		}
		if _, answered := errors.AsType[refusal](err); answered || gaveUp {
			c.t.Logf("it answers: %v", err)
			return nil
		}
		return err
	})
}

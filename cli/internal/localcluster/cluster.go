// Package localcluster runs a whole cluster on this machine, each node a process of its own on loopback.
//
// A cluster is a folder:
//
//	VERSION       the manifest
//	ca/           the authority
//	admin/        the administrator's credentials, which client.toml names
//	client.toml
//	nn1/, dn1/    each node's node.toml, credentials, node.log, node.pid and data/
package localcluster

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"dfsctl/cli/internal/authority"
	"dfsctl/cli/internal/settings"
	"dfsctl/cli/shell"
	"dfsctl/node/disk"
	"dfsctl/wire"
)

const (
	authorityDir = "ca"
	// AdminName is the name of the administrator that every local cluster has.
	AdminName    = "admin"
	pollInterval = 5 * time.Millisecond
)

var layout = disk.Layout{Kind: "local cluster", Format: 1}

// Shape is what a cluster was asked to have when it was made.
type Shape struct {
	NameNodes      int  `toml:"namenodes"`
	JournalNodes   int  `toml:"journalnodes,omitempty"`
	CheckpointNode bool `toml:"checkpointnode,omitempty"`
	DataNodes      int  `toml:"datanodes"`
	Racks          int  `toml:"racks"`
	Gateway        bool `toml:"gateway,omitempty"`
}

// manifest lists what is a cluster's in its folder. Each node's own file has the rest.
type manifest struct {
	// Complete is false while the cluster is being made or destroyed. It then holds nothing worth keeping.
	Complete bool     `toml:"whole"`
	Nodes    []string `toml:"nodes"`
	// NodeSettings are the assignments that a node added later also gets.
	NodeSettings []string `toml:"node_settings"`
	Shape        Shape    `toml:"shape"`
}

// Cluster is a local cluster, as its folder describes it.
type Cluster struct {
	dir string
	manifest
	// tethered nodes end with this process, which keeps them in spawned.
	tethered bool
	spawned  []*child
}

// Read returns the cluster in dir. The error is wire.NotFound if there is none.
func Read(dir string) (*Cluster, error) {
	found, err := disk.ReadVersion[manifest](disk.OS{}, dir, layout)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, wire.NotFound.Errorf("no local cluster is there; `dfsctl local start` makes one").At(dir)
	}
	if err != nil {
		return nil, err
	}
	for _, name := range found.Nodes {
		if authority.RoleOfName(name) == "" {
			return nil, wire.Corrupt.Errorf("%q is not a node's name; correct the list of nodes", name).At(filepath.Join(dir, disk.VersionFile))
		}
	}
	return &Cluster{dir: dir, manifest: found}, nil
}

func (c *Cluster) save() error { return disk.WriteVersion(disk.OS{}, c.dir, layout, c.manifest) }

func (c *Cluster) path(name string) string { return filepath.Join(c.dir, name) }

// Dir is the cluster's folder.
func (c *Cluster) Dir() string { return c.dir }

// ClientFile is the administrator's configuration.
func (c *Cluster) ClientFile() string { return c.path(authority.ClientFile) }

func (c *Cluster) node(name string) node { return node{name, authority.RoleOfName(name), c.path(name)} }

// nodes returns the nodes named or, without names, all.
func (c *Cluster) nodes(names ...string) ([]node, error) {
	for _, name := range names {
		if !slices.Contains(c.Nodes, name) {
			return nil, shell.Usagef("the cluster has no node %q; it has %s", name, strings.Join(c.Nodes, ", "))
		}
	}
	return slices.DeleteFunc(c.all(), func(n node) bool { return len(names) > 0 && !slices.Contains(names, n.name) }), nil
}

func (c *Cluster) all() (nodes []node) {
	for _, name := range c.Nodes {
		nodes = append(nodes, c.node(name))
	}
	return nodes
}

func (c *Cluster) withRole(role wire.Role) []node {
	return slices.DeleteFunc(c.all(), func(n node) bool { return n.role != role })
}

func (c *Cluster) members() []node {
	return slices.DeleteFunc(c.all(), func(n node) bool { return !n.isMember() })
}

// lockFolder waits until no other command is changing the cluster in dir. The lock is on the
// folder itself, so that taking it leaves no trace in a folder that turns out not to be ours.
func lockFolder(ctx context.Context, env *shell.Env, dir string) (*flock.Flock, error) {
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	return lock, env.Await(ctx, pollInterval, func() (pending, err error) {
		taken, err := lock.TryLock()
		if err == nil && !taken {
			pending = wire.Busy.Errorf("another `dfsctl local` command is changing that cluster; wait for it to end").At(dir)
		}
		return pending, err
	})
}

// Change runs change on the cluster in dir, which no other command changes meanwhile.
func Change(ctx context.Context, env *shell.Env, dir string, change func(*Cluster) error) error {
	if _, err := Read(dir); err != nil {
		return err
	}
	lock, err := lockFolder(ctx, env, dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	c, err := Read(dir)
	if err != nil {
		return err
	}
	return change(c)
}

// CheckComplete fails for a cluster whose making or destruction was interrupted.
func (c *Cluster) CheckComplete() error {
	if c.Complete {
		return nil
	}
	return wire.Failed.Errorf("the cluster there was only partly set up; run `dfsctl local start`").At(c.dir)
}

// wipe removes all that the manifest lists, and nothing else.
func (c *Cluster) wipe() error {
	for _, name := range append([]string{authorityDir, AdminName, authority.ClientFile, authority.ClientFile + disk.AsideSuffix}, c.Nodes...) {
		if err := os.RemoveAll(c.path(name)); err != nil {
			return err
		}
	}
	return nil
}

// Destroy stops the cluster and deletes it. It removes the manifest last, so that it can be run again if it is interrupted.
func (c *Cluster) Destroy(ctx context.Context, env *shell.Env) error {
	if err := stopNodes(ctx, c.all(), 0); err != nil {
		return err
	}
	c.Complete = false
	if err := c.save(); err != nil && !errors.Is(err, syscall.ENOSPC) {
		return err
	}
	if link := settings.UserFile(env.Getenv); c.isLinkedFrom(link) {
		if err := os.Remove(link); err != nil {
			return err
		}
	}
	warnOfStorageOutside(env, c.dir, c.all())
	if err := c.wipe(); err != nil {
		return err
	}
	if err := os.Remove(c.path(disk.VersionFile)); err != nil {
		return err
	}
	if others, _ := os.ReadDir(c.dir); len(others) > 0 {
		env.Warnf("%s stays, because it holds files that are not the cluster's, such as %s", c.dir, others[0].Name())
	} else if info, err := os.Lstat(c.dir); err == nil && info.IsDir() {
		_ = os.Remove(c.dir) // it is empty, and may be a mount point
	}
	return nil
}

func (c *Cluster) isLinkedFrom(link string) bool {
	target, err := os.Readlink(link)
	return err == nil && target == c.ClientFile()
}

// BecomeDefault makes the cluster the one that the user's commands reach, unless they have one.
func (c *Cluster) BecomeDefault(env *shell.Env) error {
	link := settings.UserFile(env.Getenv)
	if link == "" || settings.DefaultFile(env.Getenv) != "" {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(link), 0o700); err != nil {
		return err
	}
	return os.Symlink(c.ClientFile(), link)
}

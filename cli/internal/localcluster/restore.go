package localcluster

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"dfsctl/cli/internal/authority"
	"dfsctl/cli/shell"
	"dfsctl/node/disk"
	"dfsctl/wire"
)

// DirOf returns the folder of the local cluster whose client.toml or node.toml this is, or "".
func DirOf(file string) string {
	file, err := filepath.EvalSymlinks(file)
	if err != nil {
		return ""
	}
	dir, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return ""
	}
	if c, err := Read(dir); err == nil && c.Complete && filepath.Base(file) == authority.ClientFile {
		return dir
	}
	if c, err := Read(filepath.Dir(dir)); err == nil && c.Complete && slices.Contains(c.Nodes, filepath.Base(dir)) {
		return c.dir
	}
	return ""
}

// AuthorityDir is the folder of the cluster's authority.
func (c *Cluster) AuthorityDir() string { return c.path(authorityDir) }

// Volumes lists the folders of the DataNodes, but for those whose settings are lost.
func (c *Cluster) Volumes() (dirs []string) {
	for _, n := range c.withRole(wire.RoleDataNode) {
		if conf, err := n.conf(); err == nil {
			dirs = append(dirs, conf.Volumes...)
		}
	}
	return dirs
}

// Restore has restore fill a NameNode's directory in the local cluster in dir: that of the node whose
// file is given or, for the client's file, the first blank one. The other members belong to the
// history that ends here, so their directories are then renamed, and the next start has them join anew.
func Restore(ctx context.Context, env *shell.Env, dir, file string, restore func(c *Cluster, nodeFile string) error) error {
	return Change(ctx, env, dir, func(c *Cluster) error {
		members := c.members()
		if i := slices.IndexFunc(members, node.isRunning); i >= 0 {
			return wire.Busy.Errorf("%s is running; stop the cluster first, with `dfsctl local stop%s`", members[i].name, DirFlag(env, dir))
		}
		if SameFile(file, c.ClientFile()) {
			nameNodes := c.withRole(wire.RoleNameNode)
			file = nameNodes[max(slices.IndexFunc(nameNodes, node.isBlank), 0)].file()
		}
		if err := restore(c, file); err != nil {
			return err
		}
		suffix := ".before-restore-" + time.Now().UTC().Format("20060102T150405.000Z")
		for _, n := range members {
			if n.isBlank() || SameFile(n.file(), file) {
				continue
			}
			conf, err := n.conf()
			if err != nil {
				return err
			}
			if err := os.Rename(conf.Dir, conf.Dir+suffix); err != nil {
				return wire.Failed.Errorf("%v; move it away before you start %s", err, n.name)
			}
			if err := (disk.OS{}).SyncDir(filepath.Dir(conf.Dir)); err != nil {
				return err
			}
			env.Infof("The directory of %s is kept as %s", n.name, conf.Dir+suffix)
		}
		return nil
	})
}

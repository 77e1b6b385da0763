package localcluster

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"dfsctl/cli/internal/authority"
	"dfsctl/cli/internal/settings"
	"dfsctl/cli/shell"
	"dfsctl/node/disk"
)

// The local keys that make sense for a whole cluster. The others differ from node to node.
var (
	clientKeys = []string{"cluster", "short_circuit"}
	nodeKeys   = []string{"volume_capacity", "volume_reserve", "tier", "profiling", "fence_command"}
)

// changes is the assignments of --set, sorted by where they go.
type changes struct {
	policy, nodes, client []string
}

func sortChanges(assignments []string) (sorted changes, err error) {
	conf := settings.Default()
	if err := conf.Assign(assignments); err != nil {
		return sorted, shell.Usage(err)
	}
	for _, key := range conf.Assigned() {
		switch {
		case key.Scope != settings.Local:
			sorted.policy = append(sorted.policy, key.Assignment())
		case slices.Contains(nodeKeys, key.Name):
			sorted.nodes = append(sorted.nodes, key.Assignment())
		case slices.Contains(clientKeys, key.Name):
			sorted.client = append(sorted.client, key.Assignment())
		default:
			return sorted, shell.Usagef("a local cluster chooses %s for each node; to change it, edit that node's %s", key.Name, authority.NodeFile)
		}
	}
	return sorted, nil
}

// saveSettings writes the changes that live in files. A node whose settings change is stopped first, so
// that none goes on running with others than its file has.
func (c *Cluster) saveSettings(ctx context.Context, env *shell.Env, changes changes, nodes []node) error {
	for _, n := range nodes {
		if err := editSettings(n.file(), changes.nodes, func() error { return stopNodes(ctx, []node{n}, env.Timeout) }); err != nil {
			return err
		}
	}
	if err := editQuietly(c.sharedFiles(), changes.client); err != nil {
		return err
	}
	if len(changes.nodes) == 0 || len(nodes) < len(c.Nodes) {
		return nil
	}
	for _, assignment := range changes.nodes {
		key, _, _ := strings.Cut(assignment, "=")
		c.NodeSettings = slices.DeleteFunc(c.NodeSettings, func(old string) bool { return strings.HasPrefix(old, key+"=") })
		c.NodeSettings = append(c.NodeSettings, assignment)
	}
	return c.save()
}

// sharedFiles are the administrator's, and the one that every folder issued later starts from.
func (c *Cluster) sharedFiles() []string {
	return []string{c.ClientFile(), filepath.Join(c.path(authorityDir), authority.SharedFile)}
}

// editQuietly applies assignments for which nothing needs a restart.
func editQuietly(files, assignments []string) error {
	for _, file := range files {
		if err := editSettings(file, assignments, func() error { return nil }); err != nil {
			return err
		}
	}
	return nil
}

// editSettings applies assignments to a file. If that changes it, prepare is called first.
func editSettings(file string, assignments []string, prepare func() error) error {
	if len(assignments) == 0 {
		return nil
	}
	conf, err := settings.Load(file, nil)
	if err != nil {
		return shell.Usage(err)
	}
	before := values(conf)
	if err := conf.Assign(assignments); err != nil || slices.Equal(before, values(conf)) {
		return err
	}
	if err := prepare(); err != nil {
		return err
	}
	return writeSettings(file, conf)
}

func writeSettings(file string, conf *settings.Settings) error {
	content, err := conf.Encode(filepath.Dir(file))
	if err != nil {
		return err
	}
	return disk.WriteFile(disk.OS{}, file, content)
}

func values(conf *settings.Settings) (all []string) {
	for _, key := range conf.Keys() {
		all = append(all, key.Assignment())
	}
	return all
}

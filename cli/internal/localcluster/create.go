package localcluster

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"dfsctl/cli/internal/authority"
	"dfsctl/cli/internal/settings"
	"dfsctl/cli/shell"
	"dfsctl/node/disk"
	"dfsctl/node/namenode"
	"dfsctl/wire"
)

// create makes a cluster in dir, which must be empty, or hold what an interrupted create left.
// The manifest comes first, to claim the folder, and is marked whole last.
func create(dir string, wanted Shape, changes changes, ports *portPicker) (*Cluster, error) {
	if err := clearFolder(dir); err != nil {
		return nil, err
	}
	c := &Cluster{dir: dir, manifest: manifest{Shape: wanted, NodeSettings: changes.nodes}}
	c.addNames(wire.RoleNameNode, wanted.NameNodes)
	c.addNames(wire.RoleJournalNode, wanted.JournalNodes)
	if wanted.CheckpointNode {
		c.addNames(wire.RoleCheckpointNode, 1)
	}
	members := len(c.Nodes)
	c.addNames(wire.RoleDataNode, wanted.DataNodes)
	if wanted.Gateway {
		c.addNames(wire.RoleGateway, 1)
	}
	if err := c.save(); err != nil {
		return nil, err
	}

	ports.reserved.dropOwn()
	addresses, err := ports.pick(2 * len(c.Nodes))
	if err != nil {
		return nil, err
	}
	var nameNodes []string
	for i := range wanted.NameNodes {
		nameNodes = append(nameNodes, addresses[2*i])
	}
	if err := authority.Init(c.path(authorityDir), []string{"cluster=local", "namenodes=" + strings.Join(nameNodes, ",")}); err != nil {
		return nil, err
	}
	if err := c.issueAdmin(); err != nil {
		return nil, err
	}
	for i, n := range c.all() {
		if err := c.provision(n, addresses[2*i], addresses[2*i+1], c.rackInTurn(i-members), ports); err != nil {
			return nil, err
		}
	}
	if err := c.format(changes.policy); err != nil {
		return nil, err
	}
	c.Complete = true
	return c, c.save()
}

func clearFolder(dir string) error {
	unfinished, err := Read(dir)
	if err == nil {
		return unfinished.wipe()
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Name() != disk.VersionFile+disk.AsideSuffix {
			return shell.Usagef("`%s': it is not a local cluster, and not empty (it holds %s); give another --dir", dir, entry.Name())
		}
	}
	return err
}

// addNames lists count more nodes of a role, passing over names that something in the folder has.
func (c *Cluster) addNames(role wire.Role, count int) {
	for range count {
		c.Nodes = append(c.Nodes, authority.FreeName(role, func(name string) bool {
			_, err := os.Lstat(c.path(name))
			return err == nil || slices.Contains(c.Nodes, name)
		}))
	}
}

// rackInTurn returns the rack of the DataNode that has so many before it.
func (c *Cluster) rackInTurn(before int) string {
	return fmt.Sprintf("/rack%d", max(before, 0)%max(c.Shape.Racks, 1)+1)
}

func (c *Cluster) issueAdmin() error {
	issued, err := authority.Issue(c.path(authorityDir), wire.Identity{Name: AdminName, Role: wire.RoleAdmin}, c.path(AdminName), nil)
	if err != nil {
		return err
	}
	conf, err := settings.Load(issued, nil)
	if err != nil {
		return err
	}
	return cmp.Or(writeSettings(c.ClientFile(), conf), os.Remove(issued))
}

func (c *Cluster) provision(n node, listen, http, rack string, ports *portPicker) error {
	assignments := append([]string{"listen=" + listen, "http=" + http, "pid_file=" + pidFile}, c.NodeSettings...)
	if n.role == wire.RoleDataNode {
		assignments = append(assignments, "rack="+rack)
	}
	if n.role == wire.RoleGateway {
		hdfs, err := c.pickHDFS(ports)
		if err != nil {
			return err
		}
		assignments = append(hdfs, assignments...)
	}
	_, err := authority.Issue(c.path(authorityDir), wire.Identity{Name: n.name, Role: n.role}, n.dir, assignments)
	return err
}

// pickHDFS gives a gateway its own port for hdfs://, so that clusters can share a host. The client's file gets it
// too, for `token issue --hadoop-conf`.
func (c *Cluster) pickHDFS(ports *portPicker) (assignments []string, err error) {
	addresses, err := ports.pick(1)
	if err != nil {
		return nil, err
	}
	assignments = []string{"hdfs_listen=" + addresses[0]}
	return assignments, editQuietly([]string{c.ClientFile()}, assignments)
}

func (c *Cluster) format(policy []string) error {
	first := c.withRole(wire.RoleNameNode)[0]
	conf, err := settings.Load(first.file(), policy)
	if err != nil {
		return err
	}
	_, err = namenode.Format(disk.OS{}, conf.Dir, wire.NodeName(first.name), conf.Listen, conf.Policy)
	return err
}

// add lists the node only once its folder is complete.
func (c *Cluster) add(role wire.Role, rack string, ports *portPicker) (node, error) {
	var nameNodes []string
	files := c.sharedFiles()
	for _, n := range c.all() {
		conf, err := n.conf()
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return node{}, err
		}
		if err != nil {
			continue
		}
		ports.avoid, files = append(ports.avoid, conf.Listen, conf.HTTP, conf.HDFSListen), append(files, n.file())
		if n.role == wire.RoleNameNode {
			nameNodes = append(nameNodes, conf.Listen)
		}
	}
	addresses, err := ports.pick(2)
	if err != nil {
		return node{}, err
	}
	// Nodes that are running learn of it from the other NameNodes.
	if role == wire.RoleNameNode {
		if err := editQuietly(files, []string{"namenodes=" + strings.Join(append(nameNodes, addresses[0]), ",")}); err != nil {
			return node{}, err
		}
	}
	rack = cmp.Or(rack, c.rackInTurn(len(c.withRole(wire.RoleDataNode))))
	c.addNames(role, 1)
	added := c.node(c.Nodes[len(c.Nodes)-1])
	if err := c.provision(added, addresses[0], addresses[1], rack, ports); err != nil {
		return node{}, err
	}
	return added, c.save()
}

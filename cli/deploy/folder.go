package deploy

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"dfsctl/cli/internal/authority"
	"dfsctl/cli/internal/settings"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// folder holds all that init has written for one cluster.
type folder string

func (f folder) authority() string { return filepath.Join(string(f), "ca") }
func (f folder) admin() string     { return filepath.Join(string(f), adminName) }
func (f folder) hosts() string     { return filepath.Join(string(f), "hosts") }

func (f folder) sharedFile() string { return filepath.Join(f.authority(), authority.SharedFile) }
func (f folder) adminFile() string  { return filepath.Join(f.admin(), authority.ClientFile) }

func (f folder) of(n node) string { return filepath.Join(f.hosts(), n.host, string(n.role.name)) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// read returns an empty cluster for a folder that init has not written in.
func (f folder) read() (c *cluster, err error) {
	c = &cluster{}
	if !exists(f.authority()) {
		if exists(f.admin()) || exists(f.hosts()) {
			return nil, shell.Usagef("%s has admin or hosts, but no authority; put its ca folder back, or give another folder for a new cluster", f)
		}
		return c, nil
	}
	if c.issued, err = authority.Issued(f.authority()); err != nil {
		return nil, err
	}
	if c.shared, err = load(f.sharedFile()); err != nil {
		return nil, err
	}
	if exists(f.admin()) {
		if _, err := load(f.adminFile()); err != nil {
			return nil, err
		}
	}
	hosts, err := os.ReadDir(f.hosts())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, host := range hosts {
		for _, r := range roles {
			n := node{role: r, host: host.Name()}
			if !exists(f.of(n)) {
				continue
			}
			if n.conf, err = load(filepath.Join(f.of(n), authority.NodeFile)); err != nil {
				return nil, err
			}
			c.nodes = append(c.nodes, n)
		}
	}
	return c, nil
}

func load(file string) (*settings.Settings, error) {
	conf, err := settings.Load(file, nil)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, shell.Usagef("%s is missing; if an earlier init was cut short, move %s away", file, filepath.Dir(file))
	}
	return conf, shell.Usage(err)
}

// write makes what the cluster lacks. The keys are those of --set.
func (f folder) write(c *cluster, keys []settings.Key) error {
	nameNodes := []string{c.nameNodes()}
	if c.shared == nil {
		shared := nameNodes
		for _, key := range keys {
			if key.Name == "cluster" {
				shared = append(shared, key.Assignment())
			}
		}
		if err := authority.Init(f.authority(), shared); err != nil {
			return err
		}
	}
	// An administrator's folder that was taken elsewhere is not made again.
	if !c.hasIssuedTo(adminName) {
		if _, err := authority.Issue(f.authority(), wire.Identity{Name: adminName, Role: wire.RoleAdmin}, f.admin(), nameNodes); err != nil {
			return err
		}
	}
	for _, n := range c.nodes {
		if !n.isNew() {
			continue
		}
		assignments := []string{nameNodes[0]}
		for _, key := range n.conf.Assigned() {
			assignments = append(assignments, key.Assignment())
		}
		if _, err := authority.Issue(f.authority(), n.identity(), f.of(n), assignments); err != nil {
			return err
		}
	}
	return nil
}

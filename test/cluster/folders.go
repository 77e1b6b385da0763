package cluster

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

// loader returns what gives a node its credentials anew at each start, because they remember revocations.
func (c *Cluster) loader(who wire.Identity) func() *wire.Credentials {
	if c.options.Folders {
		c.Reissue(who)
		return func() *wire.Credentials { return c.load(who) }
	}
	files, err := c.Authority.Issue(who, time.Now())
	check(c.t, err)
	return func() *wire.Credentials {
		credentials, err := files.Parse()
		check(c.t, err)
		return credentials
	}
}

func (c *Cluster) folder(name string) string {
	if c.folders == "" {
		c.folders = c.t.TempDir()
	}
	return filepath.Join(c.folders, name)
}

func (c *Cluster) load(who wire.Identity) *wire.Credentials {
	if _, err := os.Stat(c.folder(who.Name)); err != nil {
		c.Reissue(who)
	}
	credentials, err := wire.LoadCredentials(c.folder(who.Name))
	check(c.t, err)
	return credentials
}

// Reissue puts new credentials from c.Authority into a name's folder. The cluster must have Options.Folders.
func (c *Cluster) Reissue(who wire.Identity) {
	c.t.Helper()
	c.issueAt(who, time.Now())
}

func (c *Cluster) issueAt(who wire.Identity, at time.Time) {
	c.t.Helper()
	files, err := c.Authority.Issue(who, at)
	check(c.t, err)
	dir := c.folder(who.Name)
	check(c.t, os.MkdirAll(dir, 0o700))
	oldKey, _ := os.ReadFile(filepath.Join(dir, wire.KeyFile)) // a new folder has none
	check(c.t, disk.WriteFile(disk.OS{}, filepath.Join(dir, wire.KeyFile), slices.Concat(files.Key, oldKey)))
	check(c.t, disk.WriteFile(disk.OS{}, filepath.Join(dir, wire.AuthorityFile), files.Authority))
	check(c.t, disk.WriteFile(disk.OS{}, filepath.Join(dir, wire.CertificateFile), files.Certificate))
}

// Identity is whom the node's certificate is for.
func (n *Node) Identity() wire.Identity {
	who := wire.Identity{Name: string(n.Name), Role: n.role}
	if who.Role == "" {
		who.Role = wire.RoleDataNode
	}
	return who
}

// ExpireIn gives a name credentials that end soon. The cluster must have Options.Folders.
func (c *Cluster) ExpireIn(who wire.Identity, left time.Duration) {
	c.t.Helper()
	c.issueAt(who, time.Now().Add(left).AddDate(-wire.CertificateYears, 0, 0))
}

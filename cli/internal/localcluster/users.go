package localcluster

import (
	"dfsctl/cli/internal/authority"
	"dfsctl/wire"
)

// AddUser issues a user's credentials, and returns the path of their configuration.
func (t *Throwaway) AddUser(name string) (file string, err error) {
	err = t.change(func(c *Cluster) error {
		file, err = authority.Issue(c.path(authorityDir), wire.Identity{Name: name, Role: wire.RoleUser}, c.path("user-"+name), nil)
		return err
	})
	return file, err
}

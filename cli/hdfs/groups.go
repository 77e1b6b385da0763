package hdfs

import (
	"slices"
	"strings"
	"sync"

	"dfsctl/cli/internal/people"
	"dfsctl/wire"
)

var groups = &tool{
	name: "groups", short: "Print the groups that you are in, or that other users are",
	only: &verb{synopsis: "[USER...]", run: connected(sayGroups)},
}

func sayGroups(c *call) error {
	caller, err := c.User()
	if err != nil {
		return err
	}
	if len(c.operands) == 0 {
		c.operands = []string{caller}
	}
	others := sync.OnceValues(func() (*people.Groups, error) { return people.ReadGroups(&c.Job, nil) })
	for _, user := range c.operands {
		var names []string
		if user == caller {
			names, err = c.DFS.Groups(c.Ctx)
		} else {
			names, err = groupsOfOther(c, others, user)
		}
		if err != nil {
			return err
		}
		c.say("%s", strings.Join(append([]string{user, ":"}, slices.Sorted(slices.Values(names))...), " "))
	}
	return nil
}

func groupsOfOther(c *call, read func() (*people.Groups, error), user string) ([]string, error) {
	g, err := read()
	if wire.KindOf(err) == wire.Denied {
		return nil, wire.Denied.Errorf("Permission denied: only an administrator may see another user's groups")
	} else if err != nil {
		return nil, err
	}
	if _, recorded := g.Certified[user]; !recorded {
		c.Warnf("no certificate of %s is on record here, so the groups in their certificate are left out", c.Text(user))
	}
	return g.Of(user), nil
}

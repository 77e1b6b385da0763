package mount

import (
	"sync"
	"time"

	"dfsctl/wire"
)

// Space is what df shows. Its bytes are those of files, each of which takes several in the cluster.
type Space struct {
	Size, Free, Available int64
	// Names and FreeNames are 0 without a quota of names.
	Names, FreeNames int64
}

type spaceCache struct {
	mu      sync.Mutex
	space   Space
	fetched time.Time
}

// Space returns the cluster's room, or that of the quotas on the mounted directory if they leave less.
func (fs *FS) Space() (Space, error) {
	c := &fs.space
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.fetched) < fs.config.CacheFor {
		return c.space, nil
	}
	policy, _, err := fs.dfs.Policy(fs.ctx)
	if err != nil {
		return Space{}, err
	}
	use, err := fs.dfs.SpaceUse(fs.ctx)
	if err != nil {
		return Space{}, err
	}
	s := Space{Size: use.Capacity, Free: max(use.Capacity-use.Used, 0), Available: use.Available}
	for g, err := range fs.dfs.Guards(fs.ctx) {
		if err != nil {
			return Space{}, err
		} else if !wire.Within(fs.config.Root, g.Path) {
			continue
		}
		if left := max(g.Quota.Space-g.Used.Space, 0); g.Quota.Space > 0 && left < s.Available {
			s.Size, s.Free, s.Available = g.Quota.Space, left, left
		}
		if left := max(g.Quota.Names-g.Used.Names, 0); g.Quota.Names > 0 && (s.Names == 0 || left < s.FreeNames) {
			s.Names, s.FreeNames = g.Quota.Names, left
		}
	}
	copies := int64(policy.Replication)
	s.Size, s.Free, s.Available = s.Size/copies, s.Free/copies, s.Available/copies
	c.space, c.fetched = s, time.Now()
	return s, nil
}

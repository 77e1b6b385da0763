package disk

import (
	"maps"
	"math/rand/v2"
	"slices"
)

// dirChange is one atomic change of names: what each slot holds after it, nil for nothing.
type dirChange map[slot]*inode

func bind(names map[string]*inode, name string, node *inode) {
	if node == nil {
		delete(names, name)
	} else {
		names[name] = node
	}
}

func (f *Fake) change(change dirChange) {
	for s, node := range change {
		bind(s.dir.names, s.name, node)
	}
	f.unsynced = append(f.unsynced, change)
}

// split divides the unsynced changes into those that reach the disk and the rest. One that is
// chosen takes the earlier changes of the same names with it; other names are independent.
func (f *Fake) split(chosen func(dirChange) bool) (stored, rest []dirChange) {
	needed := map[slot]bool{}
	for _, change := range slices.Backward(f.unsynced) {
		store := chosen(change)
		for s := range change {
			store = store || needed[s]
		}
		if !store {
			rest = append(rest, change)
			continue
		}
		stored = append(stored, change)
		for s := range change {
			needed[s] = true
		}
	}
	slices.Reverse(stored)
	slices.Reverse(rest)
	return stored, rest
}

func (f *Fake) syncNames(dir *inode) {
	var stored []dirChange
	stored, f.unsynced = f.split(func(change dirChange) bool {
		for s := range change {
			if s.dir == dir {
				return true
			}
		}
		return false
	})
	for _, change := range stored {
		for s, node := range change {
			bind(s.dir.syncedNames, s.name, node)
		}
	}
}

// PowerCut returns a new Fake that holds what a power cut could leave now: all that was synced,
// and a random share of the unsynced sectors, lengths and changes of names. With a nil rng the
// share is none. The copy has no hook and no locks, and f carries on unchanged.
func (f *Fake) PowerCut(rng *rand.Rand) *Fake {
	f.mu.Lock()
	defer f.mu.Unlock()
	cut := powerCut{rng: rng, after: &Fake{capacity: f.capacity}}
	if rng != nil {
		cut.share = rng.Float64() * 1.25 // sometimes everything
	}
	cut.stored, _ = f.split(func(dirChange) bool { return cut.survives() })
	cut.after.root = cut.inode(f.root)
	return cut.after
}

type powerCut struct {
	rng    *rand.Rand
	share  float64
	stored []dirChange
	after  *Fake
}

func (c *powerCut) survives() bool { return c.rng != nil && c.rng.Float64() < c.share }

func (c *powerCut) inode(node *inode) *inode {
	if !node.isDir() {
		data := c.content(node.syncedData, node.data)
		c.after.used += data.size
		return &inode{data: data, syncedData: data.clone()}
	}
	names := maps.Clone(node.syncedNames)
	for _, change := range c.stored {
		for s, child := range change {
			if s.dir == node {
				bind(names, s.name, child)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) { // in order, so that a seed repeats
		names[name] = c.inode(names[name])
	}
	return &inode{names: names, syncedNames: maps.Clone(names)}
}

func (c *powerCut) content(synced, written content) content {
	size := synced.size
	switch {
	case c.survives():
		size = written.size
	case written.size > size && c.survives(): // write-back got part of the way
		size = max(size, (size+c.rng.Int64N(written.size-size))/sectorSize*sectorSize)
	}
	left := synced.clone()
	left.resize(max(synced.size, written.size))
	for i, newer := range written.pages {
		if c.rng == nil || newer == left.pages[i] {
			continue
		}
		mixed := *left.pages[i]
		for at := 0; at < pageSize && int64(i*pageSize+at) < written.size; at += sectorSize {
			if c.survives() {
				copy(mixed[at:at+sectorSize], newer[at:])
			}
		}
		left.pages[i] = &mixed
	}
	left.resize(size)
	return left
}

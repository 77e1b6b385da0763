package disk

import "syscall"

// Crash returns a new Fake that holds what the death of a process leaves now: all that was written,
// and no more of it synced than before. The copy has no hook and no locks, and f carries on unchanged.
func (f *Fake) Crash() *Fake {
	f.mu.Lock()
	defer f.mu.Unlock()
	copies := inodeCopies{}
	after := &Fake{root: copies.of(f.root), capacity: f.capacity, used: f.used}
	for _, change := range f.unsynced {
		copied := dirChange{}
		for s, node := range change {
			copied[slot{copies.of(s.dir), s.name}] = copies.of(node)
		}
		after.unsynced = append(after.unsynced, copied)
	}
	return after
}

// inodeCopies copies each inode once, however many names it has had.
type inodeCopies map[*inode]*inode

func (c inodeCopies) of(node *inode) *inode {
	if node == nil || c[node] != nil {
		return c[node]
	}
	copied := &inode{data: node.data.clone(), syncedData: node.syncedData.clone(), removed: node.removed}
	c[node] = copied
	if node.isDir() {
		copied.names, copied.syncedNames = c.all(node.names), c.all(node.syncedNames)
	}
	return copied
}

func (c inodeCopies) all(names map[string]*inode) map[string]*inode {
	copied := make(map[string]*inode, len(names))
	for name, node := range names {
		copied[name] = c.of(node)
	}
	return copied
}

// Rot inverts one bit of a file, in the cache and on the disk alike. It syncs nothing, and calls no hook.
func (f *Fake) Rot(name string, bit int64) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	s, err := f.find(name)
	if err != nil || s.inode() == nil {
		return pathError(OpWrite, name, syscall.ENOENT)
	}
	for _, data := range []*content{&s.inode().data, &s.inode().syncedData} {
		if b := make([]byte, 1); data.read(b, bit/8) == 1 {
			b[0] ^= 1 << (bit % 8)
			data.write(b, bit/8)
		}
	}
	return nil
}

// Files returns the length of each file, by path. It calls no hook.
func (f *Fake) Files() map[string]int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	files := map[string]int64{}
	var visit func(path string, node *inode)
	visit = func(path string, node *inode) {
		if !node.isDir() {
			files[path] = node.data.size
		}
		for name, child := range node.names {
			visit(path+"/"+name, child)
		}
	}
	visit("", f.root)
	return files
}

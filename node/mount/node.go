package mount

import (
	"fmt"
	"hash/fnv"
	"strings"
	"sync"
	"syscall"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// NodeID is the kernel's name for a node. None is used twice.
type NodeID uint64

// RootID is the mounted directory's.
const RootID NodeID = 1

// inodeKey tells files apart. The copy of one in a snapshot has the same ID as the live one.
type inodeKey struct {
	file wire.FileID
	// snapshot is the path of the snapshot, or of the directory of snapshots. It is empty for a live file.
	snapshot string
}

func (k inodeKey) number() uint64 {
	if k.snapshot == "" {
		return uint64(k.file)
	}
	hash := fnv.New64a()
	fmt.Fprint(hash, k.file, k.snapshot)
	return hash.Sum64()>>2 | 1<<62
}

// snapshotOf returns inodeKey.snapshot for a path that leads through a directory of snapshots.
func snapshotOf(path string) string {
	dir, below, _ := wire.CutSnapshot(path)
	name, _, _ := strings.Cut(below, "/")
	return strings.TrimSuffix(wire.JoinPath(dir, wire.SnapshotDir)+"/"+name, "/")
}

// location is where a node was last seen.
type location struct {
	parent NodeID
	name   string
	// entry is the cluster's path. Outside snapshots it starts at the parent's ID, and so survives a move of any directory.
	entry string
}

// Node is a file, directory or link that the kernel knows.
type Node struct {
	id   NodeID
	key  inodeKey
	kind wire.FileKind

	// use is held across the calls that name the node, so that it is not renamed meanwhile. It guards file.
	use  sync.RWMutex
	file *file // nil until it is first opened

	// FS.mu guards the rest.
	location
	status wire.FileStatus
	// fetched is when status was asked for. The others are when this mount last changed the node or its entries, made it and moved it.
	fetched, changed, made, moved time.Time
	lookups                       uint64
	// gone means that this mount has deleted it, and writing that status has changes that only this mount knows.
	gone, writing bool
}

// Attr describes a node.
type Attr struct {
	wire.FileStatus
	Node  NodeID
	Inode uint64
	// Gone says that it has no name any more.
	Gone bool
	// Valid is how long the kernel may believe this.
	Valid time.Duration
}

// Node returns nil for one that has been forgotten.
func (fs *FS) Node(id NodeID) *Node {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return fs.nodes[id]
}

// Forget takes back some of the times that a lookup, a listing or a creation has given out a node.
func (fs *FS) Forget(id NodeID, times uint64) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if n := fs.nodes[id]; n != nil && id != RootID {
		if n.lookups -= min(times, n.lookups); n.lookups == 0 {
			delete(fs.nodes, id)
			fs.unindex(n)
		}
	}
}

// Surplus calls drop for files that the kernel should forget, while more than limit nodes are known.
func (fs *FS) Surplus(limit int, drop func(parent NodeID, name string)) {
	var idle []location
	fs.mu.Lock()
	for _, n := range fs.nodes {
		if len(fs.nodes)-len(idle) <= limit {
			break
		} else if n.kind != wire.KindDirectory && fs.validity(n) == 0 {
			idle = append(idle, n.location)
		}
	}
	fs.mu.Unlock()
	for _, at := range idle {
		drop(at.parent, at.name)
	}
}

// The functions from here to attr need fs.mu.

func (fs *FS) addNode(key inodeKey, status *wire.FileStatus) *Node {
	fs.lastID++
	n := &Node{id: fs.lastID, key: key, kind: status.Kind()}
	fs.nodes[n.id], fs.byInode[key] = n, n
	return n
}

func (fs *FS) unindex(n *Node) {
	if fs.byInode[n.key] == n {
		delete(fs.byInode, n.key)
	}
	if fs.byEntry[n.entry] == n {
		delete(fs.byEntry, n.entry)
	}
}

func (n *Node) place(fs *FS, at location) *Node {
	if fs.byEntry[n.entry] == n {
		delete(fs.byEntry, n.entry)
	}
	n.location, fs.byEntry[at.entry] = at, n
	return n
}

// absorb takes the cluster's word, unless something newer is known.
func (n *Node) absorb(status *wire.FileStatus, asked time.Time) {
	if !n.writing && !asked.Before(n.changed) && !asked.Before(n.fetched) {
		n.status, n.fetched = *status, asked
	}
}

// noteChange follows a change after which n's status is not known.
func (n *Node) noteChange() { n.changed, n.fetched = time.Now(), time.Time{} }

func (fs *FS) validity(n *Node) time.Duration {
	if n.writing || n.gone {
		return fs.config.CacheFor
	} else if n.fetched.IsZero() {
		return 0
	}
	return max(fs.config.CacheFor-time.Since(n.fetched), 0)
}

func (fs *FS) attr(n *Node) Attr {
	a := Attr{FileStatus: n.status, Node: n.id, Inode: n.key.number(), Gone: n.gone, Valid: fs.validity(n)}
	a.Mode &^= a.Closed
	return a
}

// Cached describes n without a call. That is of no use once Valid is 0.
func (fs *FS) Cached(n *Node) Attr {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return fs.attr(n)
}

// path returns the cluster's path of n.
func (fs *FS) path(n *Node) string {
	if n.kind == wire.KindDirectory && n.key.snapshot == "" {
		return wire.PathIn(n.key.file, "")
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return n.entry
}

func (fs *FS) locate(dir *Node, name string) location {
	return location{dir.id, name, fs.path(dir) + "/" + name}
}

func keyAt(dir *Node, at location, id wire.FileID) inodeKey {
	if dir.key.snapshot == "" && at.name != wire.SnapshotDir {
		return inodeKey{file: id}
	}
	return inodeKey{id, snapshotOf(at.entry)}
}

// admit gives out the node that was found in dir.
func (fs *FS) admit(dir *Node, at location, status *wire.FileStatus, asked time.Time) (*Node, Attr) {
	key := keyAt(dir, at, status.ID)
	fs.mu.Lock()
	defer fs.mu.Unlock()
	n := fs.byInode[key]
	if n != nil && asked.Before(n.moved) { // a rename has overtaken the answer
		n.lookups++
		return n, fs.attr(n)
	}
	// If another host has moved a file, the kernel may still reach its node by the old name, and an open of that must fail.
	if n == nil || n.entry != at.entry && n.kind != wire.KindDirectory && !fs.open[n] {
		n = fs.addNode(key, status)
	}
	n.lookups++
	n.place(fs, at).absorb(status, asked)
	return n, fs.attr(n)
}

func (fs *FS) lstat(path string) (wire.FileStatus, error) {
	return client.Query(fs.ctx, fs.dfs, wire.Stat, &wire.PathRequest{Path: path, NoFollow: true})
}

// fetch asks the cluster about n. The caller holds n.use.
func (fs *FS) fetch(n *Node) (wire.FileStatus, error) {
	asked := time.Now()
	status, err := fs.lstat(fs.path(n))
	if err != nil {
		return status, orStale(err)
	}
	return status, fs.confirm(n, &status, asked)
}

// confirm absorbs what was found at n's path, unless that has become another file.
func (fs *FS) confirm(n *Node, status *wire.FileStatus, asked time.Time) error {
	if status.ID != n.key.file {
		return syscall.ESTALE
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	n.absorb(status, asked)
	return nil
}

func (n *Node) same() *wire.Condition { return &wire.Condition{ID: n.key.file} }

package mount

import (
	"sync"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// Listing is an open directory. It holds one page of the entries.
type Listing struct {
	fs  *FS
	dir *Node

	mu   sync.Mutex
	page client.Listing
	// first is the position of the page's first entry, and asked when the page was asked for.
	first uint64
	asked time.Time
	read  bool
}

// dots is the number of entries that come before the cluster's.
const dots = 2

// Entry is one name in a directory.
type Entry struct {
	Name  string
	Inode uint64
	Kind  wire.FileKind
	// Next is the position that follows it.
	Next uint64
	// Lookup, unless it is nil, does what FS.Lookup would, without a call.
	Lookup func() Attr
}

// List opens a directory.
func (fs *FS) List(dir *Node) (*Listing, error) {
	l := &Listing{fs: fs, dir: dir}
	return l, l.fetch("", dots)
}

func (l *Listing) fetch(after string, first uint64) (err error) {
	var page client.Listing
	asked := time.Now()
	if !l.fs.Cached(l.dir).Gone {
		if page, err = l.fs.dfs.ListPage(l.fs.ctx, wire.ListRequest{Path: l.fs.path(l.dir), After: after}); err != nil {
			return orStale(err)
		} else if l.dir.key.snapshot == "" {
			err = l.fs.confirm(l.dir, &page.Status, asked)
		}
	}
	l.page, l.first, l.asked = page, first, asked
	return err
}

// current reports whether the page may still stand for the directory.
func (l *Listing) current() bool {
	l.fs.mu.Lock()
	defer l.fs.mu.Unlock()
	return !l.asked.Before(l.dir.changed) && time.Since(l.asked) < l.fs.config.CacheFor
}

// Seek makes the calls that Read needs to go on from a position. Going back to 0 shows the directory afresh.
func (l *Listing) Seek(position uint64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if position == 0 && (l.read || !l.current()) || max(position, dots) < l.first {
		if err := l.fetch("", dots); err != nil {
			return err
		}
	}
	for l.read = true; l.page.More && position >= l.end(); {
		if err := l.fetch(l.page.Entries[len(l.page.Entries)-1].Name, l.end()); err != nil {
			return err
		}
	}
	return nil
}

func (l *Listing) end() uint64 { return l.first + uint64(len(l.page.Entries)) }

// Read gives add the entries from the position that was sought, until it refuses one or the page ends. None means the end.
func (l *Listing) Read(position uint64, add func(Entry) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// A listing does not tell which rights a snapshot's entries have lost since.
	answers := l.current() && l.dir.key.snapshot == ""
	for ; position < l.end(); position++ {
		e := Entry{Name: ".", Inode: l.dir.key.number(), Kind: wire.KindDirectory, Next: position + 1}
		switch {
		case position == 1:
			e.Name, e.Inode = "..", l.fs.parentOf(l.dir).key.number()
		case position >= l.first:
			status := &l.page.Entries[position-l.first]
			at := l.fs.locate(l.dir, status.Name)
			if e.Name, e.Inode, e.Kind = status.Name, keyAt(l.dir, at, status.ID).number(), status.Kind(); answers {
				e.Lookup = func() Attr {
					_, attr := l.fs.admit(l.dir, at, status, l.asked)
					return attr
				}
			}
		case position > 0:
			return
		}
		if !add(e) {
			return
		}
	}
}

func (fs *FS) parentOf(n *Node) *Node {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if parent := fs.nodes[n.parent]; parent != nil {
		return parent
	}
	return n
}

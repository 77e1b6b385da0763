package slips

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"path"
	"slices"
	"strings"

	"dfsctl/wire"
)

// record is a piece of content that is written once. Files are cut only between records.
type record string

const recordSize = 6

// entry is a file or directory: live, in a snapshot, in the trash, or local.
type entry struct {
	wire.FileStatus
	path    string
	parent  *entry   // for the top of a snapshot, its live directory
	acl     wire.ACL // if it has more than a mode
	records []record
	readers []string // of a file that is live or in a snapshot

	snapshot string          // the path of the snapshot that it is in, if any
	item     *wire.TrashItem // that it is in, if any
	was      *entry          // what an entry of the trash was before the command that deleted it, if anything
}

func (e *entry) holds(r record) bool { return slices.Contains(e.records, r) }

// livePath is where an entry of a snapshot was.
func (e *entry) livePath() string {
	if e.snapshot == "" {
		return e.path
	}
	return path.Dir(path.Dir(e.snapshot)) + strings.TrimPrefix(e.path, e.snapshot)
}

// upwards yields e and the directories above it.
func (e *entry) upwards() iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		for at := e; at != nil && yield(at); {
			at = at.parent
		}
	}
}

// under returns e, or the directory above it, that a path or glob names, or nil.
func (e *entry) under(pattern string) *entry {
	for at := range e.upwards() {
		if matches(pattern, at.path) {
			return at
		}
	}
	return nil
}

func matches(pattern, name string) bool {
	matched, _ := path.Match(path.Clean(pattern), name)
	return matched
}

// String shows the rights on the way to e.
func (e *entry) String() string {
	var way []string
	for at := range e.upwards() {
		way = append(way, fmt.Sprintf("%s %s:%s %o %v", path.Base(at.path), at.Owner, at.Group, at.Mode, at.acl))
	}
	slices.Reverse(way)
	return fmt.Sprintf("%s (%s)", e.path, strings.Join(way, ", "))
}

// view is the whole cluster between two commands.
type view struct {
	live, frozen, trash []*entry          // frozen are those in snapshots
	byPath              map[string]*entry // live and frozen
	snapshots           []wire.Snapshot
	summary             string // differs after any change
}

func (v *view) named() []*entry { return slices.Concat(v.live, v.frozen) }

func find(entries []*entry, test func(*entry) bool) *entry {
	if i := slices.IndexFunc(entries, test); i >= 0 {
		return entries[i]
	}
	return nil
}

func withID(entries []*entry, id wire.FileID) *entry {
	return find(entries, func(e *entry) bool { return e.ID == id })
}

// look lists everything as the administrator, and then asks for each file as each user.
func (w *world) look() *view {
	v := &view{live: w.walk("/", nil, 0), byPath: map[string]*entry{}}
	for s, err := range w.clients[admin].Snapshots(w.t.Context(), "/") {
		w.must(err)
		v.snapshots = append(v.snapshots, s)
		dir := find(v.live, func(e *entry) bool { return e.path == path.Dir(path.Dir(s.Path())) })
		for _, e := range w.walk(s.Path(), dir, 0) {
			e.snapshot = s.Path()
			v.frozen = append(v.frozen, e)
		}
	}
	for item, err := range w.clients[admin].Trash(w.t.Context()) {
		w.must(err)
		v.trash = append(v.trash, w.lookInTrash(item)...)
	}
	var summary strings.Builder
	for _, e := range slices.Concat(v.named(), v.trash) {
		fmt.Fprintln(&summary, e.path, e.FileStatus)
	}
	if v.summary = summary.String(); v.summary == w.now.summary {
		return w.now
	}
	for _, e := range v.named() {
		if v.byPath[e.path] = e; e.Dir {
			continue
		}
		if old := w.now.byPath[e.path]; old != nil && old.FileStatus == e.FileStatus {
			e.records = old.records
		} else {
			e.records = w.read(e.path)
		}
		e.readers = w.readersOf(e.path)
	}
	return v
}

// walk lists a tree, as an item of the trash has it unless that is 0.
func (w *world) walk(top string, parent *entry, item wire.TrashID) []*entry {
	listing, err := w.clients[admin].ListPage(w.t.Context(), wire.ListRequest{Path: top, Trash: item})
	w.must(err)
	dir := w.learnACL(&entry{FileStatus: listing.Status, path: top, parent: parent}, item)
	tree := []*entry{dir}
	if !dir.Dir {
		return tree
	}
	for _, child := range listing.Entries {
		if name := path.Join(top, child.Name); child.Children > 0 {
			tree = append(tree, w.walk(name, dir, item)...)
		} else {
			tree = append(tree, w.learnACL(&entry{FileStatus: child, path: name, parent: dir}, item))
		}
	}
	return tree
}

// lookInTrash lists an item. The trash cannot be read in place, so its files are taken to hold what they
// held, until they are brought back.
func (w *world) lookInTrash(item wire.TrashItem) []*entry {
	known := slices.DeleteFunc(slices.Clone(w.now.trash), func(e *entry) bool { return e.item.ID != item.ID })
	if len(known) == 1 || len(known) > 1 && *known[0].item == item && !slices.ContainsFunc(known, isEmpty) {
		return known
	}
	tree := w.walk(item.Path, nil, item.ID)
	for _, e := range tree {
		e.item = &item
		if old := withID(known, e.ID); old != nil {
			e.was = old.was
		} else if e.was = withID(w.now.live, e.ID); e.was == nil && item.Replaced {
			e.was = w.now.byPath[e.path] // a truncated file's longer version has an ID of its own
		}
		if e.was != nil && e.was.Size == e.Size {
			e.records = e.was.records
		}
	}
	return tree
}

// isEmpty reports whether e could leave an item without changing its size.
func isEmpty(e *entry) bool { return e.Size == 0 && e.Children == 0 }

func (w *world) read(name string) (records []record) {
	file, err := w.clients[admin].Open(w.t.Context(), name)
	w.must(err)
	defer file.Close()
	content, err := io.ReadAll(file)
	w.must(err)
	for piece := range slices.Chunk(content, recordSize) {
		records = append(records, record(piece))
	}
	return records
}

// readersOf returns the users who are given a file's blocks. They need not be able to list it, since names can be guessed.
func (w *world) readersOf(name string) (readers []string) {
	for _, user := range users {
		if _, _, err := w.clients[user].Locations(w.t.Context(), name); !errors.Is(err, wire.Denied) {
			w.must(err)
			readers = append(readers, user)
		}
	}
	return readers
}

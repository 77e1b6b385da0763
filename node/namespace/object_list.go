package namespace

import (
	"bytes"
	"cmp"
	"strings"

	"dfsctl/wire"
)

// linksPerPage bounds the links that one page of objects passes over.
const linksPerPage = 4 * wire.MaxPage

// ListObjects appends a page of objects to payload. It takes as long as the page is, wherever that starts.
func (v *View) ListObjects(user *wire.Identity, r *wire.ListObjectsRequest, payload []byte) (wire.ListObjectsReply, []byte, error) {
	v, p, snapshotDir, err := v.open(user, r.Path)
	switch {
	case err != nil:
	case !p.target.isDir():
		err = wire.NotDirectory.At(r.Path)
	case strings.Contains(r.Prefix, "/") || r.Limit < 0:
		err = wire.Invalid.Errorf("the prefix has a slash, or the limit is negative").At(r.Path)
	}
	if err != nil || snapshotDir {
		return wire.ListObjectsReply{}, payload, err
	}
	l := objectLister{View: v, user: user, request: r, payload: payload, room: min(cmp.Or(r.Limit, wire.MaxPage), wire.MaxPage)}
	for start := max(r.Start, r.Prefix); ; start = l.skipTo {
		l.key, l.skipTo = l.key[:0], ""
		if l.walk(&p.target, start); l.skipTo == "" {
			return l.reply, l.payload, l.err
		}
	}
}

// objectLister builds a page. Its methods report whether the walk goes on.
type objectLister struct {
	*View
	user    *wire.Identity
	request *wire.ListObjectsRequest
	room    int
	links   int
	// key is that of the entry at which the walk is.
	key []byte
	// skipTo, if set, is where another walk goes on after a group.
	skipTo string
	row    wire.ListedObject

	payload []byte
	reply   wire.ListObjectsReply
	err     error
}

// walk lists what dir holds from start on, which is the part of a key after the directory's own.
//
// Entries are stored by name, but a directory sorts with a slash after its name: a-1, a.txt, a/x, a0.
// So a directory is held back until a name comes that sorts after that. The last to be held is the first to go.
func (l *objectLister) walk(dir *entry, start string) bool {
	if !l.permits(l.user, dir, read|search) {
		l.err = l.require(l.user, dir, read|search, strings.TrimSuffix(wire.JoinPath(l.request.Path, string(l.key)), "/"))
		return false
	}
	if start == "" && dir.isObject() && !l.add(dir) {
		return false
	}
	first, below, inside := strings.Cut(start, "/")
	var held []entry
	for i := 1; i < min(len(first), wire.MaxNameBytes+1); i++ {
		if first[i] < '/' {
			held = l.holdIfDirectory(held, dir, first[:i])
		}
	}
	base := len(l.key)
	if inside {
		if sub, _ := l.child(dir.id, first); sub.isDir() && !l.enter(base, &sub, below) {
			return false
		}
		first += "/"
	}
	release := func(before []byte) bool {
		for ; len(held) > 0; held = held[:len(held)-1] {
			if sub := &held[len(held)-1]; before != nil && sortsBeforeDirectory(before, sub.name) {
				break
			} else if !l.enter(base, sub, "") {
				return false
			}
		}
		return true
	}
	for name, child := range l.childrenFrom(dir.id, first) {
		if !release(name) {
			return false
		}
		if child.isDir() {
			held = append(held, entry{dir.id, string(name), *child})
			continue
		}
		e := entry{parent: dir.id, inode: *child}
		if l.at != nil { // only a snapshot's permissions need the name
			e.name = string(name)
		}
		if l.key = append(l.key[:base], name...); !l.add(&e) {
			return false
		}
	}
	return release(nil)
}

// sortsBeforeDirectory reports whether a name that is stored after a directory's has its key before.
func sortsBeforeDirectory(name []byte, dir string) bool {
	return len(name) > len(dir) && name[len(dir)] < '/' && string(name[:len(dir)]) == dir
}

func (l *objectLister) holdIfDirectory(held []entry, dir *entry, name string) []entry {
	if sub, _ := l.child(dir.id, name); sub.isDir() {
		return append(held, sub)
	}
	return held
}

// enter lists a subdirectory, from start on.
func (l *objectLister) enter(base int, sub *entry, start string) bool {
	l.key = append(append(l.key[:base], sub.name...), '/')
	switch {
	case !l.inPrefix():
		return false
	case l.request.Delimiter == "/":
		return start != "" || l.addRow(&wire.ListedObject{Key: l.key, Group: true})
	case start == "" && l.group() != nil: // which needs no permission to list it
		return l.add(sub)
	}
	return l.walk(sub, start)
}

func (l *objectLister) inPrefix() bool {
	prefix := l.request.Prefix
	return len(l.key) >= len(prefix) && string(l.key[:len(prefix)]) == prefix
}

// group returns the key of the group that the present key is in, or nil.
func (l *objectLister) group() []byte {
	if r := l.request; r.Delimiter != "" {
		if i := bytes.Index(l.key[len(r.Prefix):], []byte(r.Delimiter)); i >= 0 {
			return l.key[:len(r.Prefix)+i+len(r.Delimiter)]
		}
	}
	return nil
}

// add lists the entry with the present key, or its group.
func (l *objectLister) add(e *entry) bool {
	if !l.inPrefix() {
		return false
	}
	if e.isLink() {
		l.links++
		return l.links < linksPerPage || l.endPage()
	}
	if group := l.group(); group != nil {
		if l.addRow(&wire.ListedObject{Key: group, Group: true}) {
			l.skipTo, _ = wire.KeyAbove(string(group))
		}
		return false
	}
	row := &l.row
	row.Key, row.Size, row.ModTime = l.key, e.size, e.mtime
	row.ETag, row.Owner = l.appendETag(row.ETag[:0], l.user, e), append(row.Owner[:0], l.principals[e.owner]...)
	if e.isDir() {
		row.Size = 0
	}
	return l.addRow(row)
}

func (l *objectLister) addRow(row *wire.ListedObject) bool {
	if l.room == 0 || len(l.payload) > wire.MaxPayloadBytes/4 {
		return l.endPage()
	}
	l.room, l.payload = l.room-1, row.AppendTo(l.payload)
	return true
}

func (l *objectLister) endPage() bool {
	l.reply = wire.ListObjectsReply{More: true, Next: string(l.key)}
	return false
}

package namenode

import (
	"bytes"
	"time"

	"dfsctl/wire"
)

// auditFilter matches lines as they are, because to decode each would take ten times as long. That is
// sound because appendText leaves no quote in a text, and spells each text in one way.
type auditFilter struct {
	user, path []byte // as in a line, and nil for any
	since      time.Time
	// sinceSecond sorts as the times in lines do.
	sinceSecond []byte
}

var (
	lineStart   = []byte(`{"time":"`)
	userKey     = []byte(`"user":`)
	pathsKey    = []byte(`"paths":[`)
	snapshotDir = []byte("/" + wire.SnapshotDir + "/")
)

func newAuditFilter(query wire.AuditQuery) *auditFilter {
	f := new(auditFilter)
	if query.User != "" {
		f.user = appendText(nil, query.User)
	}
	if query.Path != "" {
		f.path = bytes.TrimSuffix(bytes.Trim(appendText(nil, query.Path), `"`), []byte("/"))
	}
	if query.Since != 0 {
		f.since = query.Since.Std()
		f.sinceSecond = f.since.UTC().AppendFormat(nil, "2006-01-02T15:04:05")
	}
	return f
}

// match returns the line if it is chosen, and else nil.
func (f *auditFilter) match(line []byte) []byte {
	// A crash can tear a line, and the next start appends to what is left of it.
	if torn := bytes.Index(line[1:], lineStart); torn >= 0 {
		return f.match(line[1+torn:])
	}
	rest, sound := bytes.CutPrefix(line, lineStart)
	if sound && f.matchTime(rest) && f.matchUser(rest) && f.matchPaths(rest) {
		return line
	}
	return nil
}

func (f *auditFilter) matchTime(rest []byte) bool {
	if f.sinceSecond == nil || !bytes.HasPrefix(rest, f.sinceSecond) {
		return bytes.Compare(rest, f.sinceSecond) > 0
	}
	text, _, _ := bytes.Cut(rest, []byte(`"`))
	at, err := time.Parse(time.RFC3339Nano, string(text))
	return err == nil && !at.Before(f.since)
}

func (f *auditFilter) matchUser(rest []byte) bool {
	if f.user == nil {
		return true
	}
	_, user, _ := bytes.Cut(rest, userKey)
	return bytes.HasPrefix(user, f.user)
}

func (f *auditFilter) matchPaths(rest []byte) bool {
	if f.path == nil {
		return true
	}
	// To look for the key's last byte alone is several times quicker, and no field before it has a bracket.
	if open := bytes.IndexByte(rest, '['); open >= 0 && bytes.HasSuffix(rest[:open+1], pathsKey) {
		rest = rest[open+1:]
	} else {
		_, rest, _ = bytes.Cut(rest, pathsKey)
	}
	for len(rest) > 0 && rest[0] == '"' {
		path, after, _ := bytes.Cut(rest[1:], []byte(`"`))
		if f.matchPath(path) {
			return true
		}
		rest = bytes.TrimPrefix(after, []byte(","))
	}
	return false
}

func (f *auditFilter) matchPath(path []byte) bool {
	path = bytes.TrimSuffix(path, []byte("/")) // the root
	if related(path, f.path) {
		return true
	}
	// DIR/.snapshot/NAME/REST is a version of DIR/REST.
	dir, below, found := bytes.Cut(path, snapshotDir)
	if !found || !within(f.path, dir) {
		return false
	}
	slash := bytes.IndexByte(below, '/')
	return slash < 0 || related(below[slash:], f.path[len(dir):])
}

func related(a, b []byte) bool { return within(a, b) || within(b, a) }

// within reports whether path is top or lies below it. The root is empty.
func within(path, top []byte) bool {
	return bytes.HasPrefix(path, top) && (len(path) == len(top) || path[len(top)] == '/')
}

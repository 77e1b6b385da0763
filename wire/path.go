package wire

import (
	"cmp"
	"strings"
	"unicode/utf8"
)

// CheckPath returns an Invalid error unless path is absolute, clean and within the limits.
func CheckPath(path string) error {
	if path == "/" {
		return nil
	}
	if !strings.HasPrefix(path, "/") {
		return Invalid.Errorf("the path must start with /").At(abridge(path))
	}
	if depth := strings.Count(path, "/"); depth > MaxPathDepth {
		return Invalid.Errorf("the path has %d levels; the limit is %d", depth, MaxPathDepth).At(abridge(path))
	}
	for name := range strings.SplitSeq(path[1:], "/") {
		if err := checkName(name); err != nil {
			return err.At(abridge(path))
		}
	}
	return nil
}

// SnapshotDir is the name under which a directory's snapshots are read.
const SnapshotDir = ".snapshot"

// CutSnapshot splits a path that leads through SnapshotDir into the directory before it and the rest after it.
func CutSnapshot(path string) (dir, below string, found bool) {
	if !strings.Contains(path, SnapshotDir) {
		return path, "", false
	}
	dir, below, found = strings.Cut(path+"/", "/"+SnapshotDir+"/")
	return cmp.Or(dir, "/"), strings.TrimSuffix(below, "/"), found
}

// CheckReadPath is CheckPath for a path that is only read, which may lead through SnapshotDir once.
func CheckReadPath(path string) error {
	dir, below, found := CutSnapshot(path)
	if !found {
		return CheckPath(path)
	}
	err := cmp.Or(CheckPath(dir), CheckPath("/"+below))
	if err == nil && (strings.HasSuffix(path, "/") || strings.Contains(path, "//")) {
		err = checkName("")
	}
	if err != nil {
		return AsError(err).At(abridge(path))
	}
	return nil
}

// CheckSnapshotName returns an Invalid error unless a snapshot may have the name.
func CheckSnapshotName(name string) error {
	if strings.Contains(name, "/") || checkName(name) != nil {
		return Invalid.Errorf("%.64q cannot name a snapshot: the rules are those for a file's name", name)
	}
	return nil
}

func checkName(name string) *Error {
	switch {
	case name == "":
		return Invalid.Errorf("the path has an empty name")
	case name == SnapshotDir:
		return Invalid.Errorf("the name %q is reserved: snapshots are read there, and never change", name)
	case name == "." || name == "..":
		return Invalid.Errorf("the name %q is reserved", name)
	case len(name) > MaxNameBytes:
		return Invalid.Errorf("a name is %d bytes long; the limit is %d", len(name), MaxNameBytes)
	case strings.IndexByte(name, 0) >= 0:
		return Invalid.Errorf("a name holds a NUL byte")
	case !utf8.ValidString(name):
		return Invalid.Errorf("a name is not valid UTF-8")
	}
	return nil
}

// abridge keeps an oversized path from drowning the message about it.
func abridge(path string) string {
	const keep = 400
	if len(path) <= keep {
		return path
	}
	return strings.ToValidUTF8(path[:keep], "") + "..."
}

// JoinPath returns the path of the entry name in the directory dir.
func JoinPath(dir, name string) string {
	if dir == "/" {
		return "/" + name
	}
	return dir + "/" + name
}

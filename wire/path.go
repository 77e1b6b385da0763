package wire

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// PathIn returns a path that starts at a directory's ID, and so follows that directory when it is moved.
// It serves wherever an absolute path does. An empty name means the directory itself.
func PathIn(dir FileID, name string) string {
	return strings.TrimSuffix("@"+strconv.FormatUint(uint64(dir), 10)+"/"+name, "/")
}

// CutDirectory splits a path that PathIn made. The rest is empty, or starts with a slash.
func CutDirectory(path string) (dir FileID, rest string, found bool) {
	if !strings.HasPrefix(path, "@") {
		return 0, path, false
	}
	digits, _, _ := strings.Cut(path[1:], "/")
	id, err := strconv.ParseUint(digits, 10, 64)
	if rest = path[1+len(digits):]; err != nil || rest == "/" {
		return 0, path, false
	}
	return FileID(id), rest, true
}

// IsPathField reports whether a field of a request holds a path, or several.
func IsPathField(field reflect.StructField) bool {
	name, _, _ := strings.Cut(field.Tag.Get("msgpack"), ",")
	return slices.Contains([]string{"path", "from", "to", "target", "sources"}, name) &&
		(field.Type == reflect.TypeFor[string]() || field.Type == reflect.TypeFor[[]string]())
}

// CheckPath returns an Invalid error unless path is clean, within the limits, and absolute or made by PathIn.
func CheckPath(path string) error {
	if _, rest, found := CutDirectory(path); found {
		if err := CheckAbsolutePath(cmp.Or(rest, "/")); err != nil {
			return AsError(err).At(abridge(path))
		}
		return nil
	}
	return CheckAbsolutePath(path)
}

// CheckAbsolutePath is CheckPath for a path that must start at the root.
func CheckAbsolutePath(path string) error {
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

// Within reports whether inner is outer or lies below it. Both are absolute and clean.
func Within(inner, outer string) bool {
	rest, ok := strings.CutPrefix(inner, outer)
	return ok && (rest == "" || rest[0] == '/' || outer == "/")
}

// HomeTrash is the directory in a home to which Hadoop's programs move what they delete.
const HomeTrash = ".Trash"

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

// SnapshotNameAt is the name of a snapshot that was given none.
func SnapshotNameAt(now time.Time) string { return now.UTC().Format("s20060102-150405.000") }

// CheckSnapshotName returns an Invalid error unless a snapshot may have the name.
func CheckSnapshotName(name string) error {
	if strings.Contains(name, "/") || checkName(name) != nil || !utf8.ValidString(name) {
		return Invalid.Errorf("%.64q cannot name a snapshot: the rules are those for a file's name, in UTF-8", name)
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
	}
	return nil
}

// CheckUTF8 returns an Invalid error for a path that a cluster at level 1 cannot hold.
func CheckUTF8(path string) error {
	if !utf8.ValidString(path) {
		return Invalid.Errorf("a name is not valid UTF-8").At(abridge(path))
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

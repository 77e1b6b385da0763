package wire

import (
	"strings"
	"unicode/utf8"
)

// CheckPath returns an Invalid error unless path is absolute, clean and within the limits.
func CheckPath(path string) error {
	if path == "/" {
		return nil
	}
	if !strings.HasPrefix(path, "/") {
		return Invalid.Errorf("the path must start with /").At(path)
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

func checkName(name string) *Error {
	switch {
	case name == "":
		return Invalid.Errorf("the path has an empty name")
	case name == "." || name == ".." || name == ".snapshot":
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

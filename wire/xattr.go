package wire

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Limits of the extended attributes of one file or directory.
const (
	MaxXattrs = 128
	// MaxXattrBytes bounds all their names and values together.
	MaxXattrBytes = 64 << 10
)

// The namespaces of extended attributes, with which their names start.
const (
	// XattrUser attributes are read and set with the permissions of the file.
	XattrUser = "user."
	// XattrTrusted attributes are seen and set by administrators only.
	XattrTrusted = "trusted."
	// XattrSecurity attributes are read like a user's, and set by administrators only.
	XattrSecurity = "security."
)

// Xattr is an extended attribute. Its value is any bytes, and so must be escaped before it is shown.
type Xattr struct {
	Name  string `msgpack:"name"`
	Value []byte `msgpack:"value,omitempty"`
}

// Xattrs are the extended attributes of one file or directory. The cluster gives them in order of their names.
type Xattrs []Xattr

// Get returns the value of the attribute called name.
func (xs Xattrs) Get(name string) (value []byte, found bool) {
	if i := slices.IndexFunc(xs, func(x Xattr) bool { return x.Name == name }); i >= 0 {
		return xs[i].Value, true
	}
	return nil, false
}

// Bytes is the size of the names and values, which counts towards space quotas.
func (xs Xattrs) Bytes() (size int64) {
	for _, x := range xs {
		size += int64(len(x.Name) + len(x.Value))
	}
	return size
}

// Check returns an Invalid error unless one file can have all of xs.
func (xs Xattrs) Check() error {
	if len(xs) > MaxXattrs || xs.Bytes() > MaxXattrBytes {
		return Invalid.Errorf("a file or directory has up to %d extended attributes, whose names and values take up to %d KiB in all", MaxXattrs, MaxXattrBytes>>10)
	}
	seen := map[string]bool{}
	for _, x := range xs {
		if err := CheckXattrName(x.Name); err != nil {
			return err
		} else if seen[x.Name] {
			return Invalid.Errorf("the attribute %q is given twice", x.Name)
		}
		seen[x.Name] = true
	}
	return nil
}

// CheckXattrName returns an Invalid error unless name can be that of an extended attribute.
func CheckXattrName(name string) error {
	space, rest, _ := strings.Cut(name, ".")
	switch {
	case rest == "" || !slices.Contains([]string{XattrUser, XattrTrusted, XattrSecurity}, space+"."):
		return Invalid.Errorf("%.64q cannot name an attribute: a name starts with user., trusted. or security., as in user.origin", name)
	case len(name) > MaxNameBytes || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return Invalid.Errorf("%.64q cannot name an attribute: a name is up to %d bytes of UTF-8 without control characters", name, MaxNameBytes)
	}
	return nil
}

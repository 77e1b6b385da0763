package shell

import (
	"time"

	"dfsctl/cli/internal/perm"
	"dfsctl/wire"
)

// FileJSON is a file or directory as --json shows it.
type FileJSON struct {
	Path        string    `json:"path"`
	Type        string    `json:"type"`
	Size        int64     `json:"size"`
	Replication int       `json:"replication"`
	BlockSize   int64     `json:"block_size"`
	Owner       string    `json:"owner"`
	Group       string    `json:"group"`
	Mode        string    `json:"mode"`
	ModTime     Timestamp `json:"mtime"`
	AccessTime  Timestamp `json:"atime"`
	Open        bool      `json:"open"`
	ACL         bool      `json:"acl,omitempty"`
	Xattrs      bool      `json:"xattrs,omitempty"`
	Target      string    `json:"target,omitempty"`
}

// DescribeFile returns what is at path as --json shows it.
func DescribeFile(path string, s wire.FileStatus) FileJSON {
	return FileJSON{
		Path: path, Type: FileType(s.Dir, s.IsLink()), Size: s.Size, Replication: s.Replication, BlockSize: s.BlockSize,
		Owner: s.Owner, Group: s.Group, Mode: perm.Octal(s.Mode),
		ModTime: Timestamp(s.ModTime), AccessTime: Timestamp(s.AccessTime), Open: s.Open, ACL: s.HasACL, Xattrs: s.HasXattrs, Target: s.Target,
	}
}

// FileType is the value of "type" in JSON.
func FileType(dir, link bool) string {
	switch {
	case dir:
		return "directory"
	case link:
		return "symlink"
	}
	return "file"
}

// Timestamp is a time in JSON: RFC 3339 of a fixed width, so that it sorts as text.
type Timestamp wire.Time

func (t Timestamp) String() string {
	return wire.Time(t).Std().UTC().Format("2006-01-02T15:04:05.000Z07:00")
}

// MarshalText writes what String does.
func (t Timestamp) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// Minute spells a time for a listing, in the local zone.
func Minute(t wire.Time) string { return t.Std().Format(time.DateOnly + " 15:04") }

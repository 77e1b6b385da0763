package semantics

import (
	"context"
	"iter"
	"net"
	"slices"
	"strconv"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// Stat describes what path leads to.
func (fs FS) Stat(ctx context.Context, path string) (wire.FileStatus, error) {
	status, err := fs.dfs.Stat(ctx, path)
	return status, existing(err, path)
}

// Lstat is Stat, but describes a link at the end of path.
func (fs FS) Lstat(ctx context.Context, path string) (wire.FileStatus, error) {
	return fs.Stat(client.NoFollowLast(ctx), path)
}

func (fs FS) statFile(ctx context.Context, path string) (wire.FileStatus, error) {
	status, err := fs.dfs.Stat(ctx, path)
	if err == nil && status.Dir {
		err = wire.IsDirectory.At(path)
	}
	return status, existing(err, path)
}

func (fs FS) requireDirectory(ctx context.Context, path string) error {
	status, err := fs.Stat(ctx, path)
	if err == nil && !status.Dir {
		err = throw(wire.NotDirectory, NotDirectory, "`%s': Is not a directory", path)
	}
	return err
}

// Length is the length that HDFS shows, which is 0 for a link.
func Length(status *wire.FileStatus) int64 {
	if status.IsLink() {
		return 0
	}
	return status.Size
}

// LinkTarget returns what a symbolic link points to.
func (fs FS) LinkTarget(ctx context.Context, path string) (string, error) {
	target, err := fs.dfs.Readlink(ctx, path)
	return target, existing(err, path)
}

// CheckAccess fails unless the user has the access, which is a sum of wire.MayRead and its kin.
func (fs FS) CheckAccess(ctx context.Context, path string, access wire.Mode) error {
	return existing(fs.dfs.CheckAccess(ctx, path, access), path)
}

// List yields all the entries of a directory, and holds one page at a time. A file lists itself, with an empty name.
func (fs FS) List(ctx context.Context, path string) (iter.Seq2[wire.FileStatus, error], error) {
	status, entries, err := fs.dfs.StatList(ctx, path)
	if err != nil || status.Dir {
		return entries, listingError(err, path)
	}
	status.Name = ""
	return func(yield func(wire.FileStatus, error) bool) { yield(status, nil) }, nil
}

// Page is a part of a listing.
type Page struct {
	Entries []wire.FileStatus
	// Remaining is 1 if any entries follow. Clients ask only whether it is 0.
	Remaining int
}

// ListPage is List for up to 1,000 entries, whose names sort after the one given.
func (fs FS) ListPage(ctx context.Context, path, after string) (Page, error) {
	const batch = 1000
	switch listed, err := fs.dfs.ListPage(ctx, wire.ListRequest{Path: path, After: after, Limit: batch}); {
	case err != nil:
		return Page{}, listingError(err, path)
	case !listed.Status.Dir:
		listed.Status.Name = ""
		return Page{Entries: []wire.FileStatus{listed.Status}}, nil
	case listed.More:
		return Page{listed.Entries, 1}, nil
	default:
		return Page{Entries: listed.Entries}, nil
	}
}

func listingError(err error, path string) error {
	if IsAbsent(existing(err, path)) {
		return throw(err, FileNotFound, "File %s does not exist.", path)
	}
	return err
}

// Open opens a file for reading.
func (fs FS) Open(ctx context.Context, path string) (*client.Reader, error) {
	file, err := fs.dfs.Open(ctx, path)
	return file, existing(err, path)
}

// CheckOpen gives the refusals of Open, or else the file's status, and opens nothing.
func (fs FS) CheckOpen(ctx context.Context, path string) (wire.FileStatus, error) {
	located, err := client.Query(ctx, fs.dfs, wire.Locate, &wire.LocateRequest{Path: path, Offset: wire.PastEveryBlock})
	return located.Status, existing(err, path)
}

// Locations returns the blocks that hold any of length bytes from offset, or the one at offset if length is 0.
func (fs FS) Locations(ctx context.Context, path string, offset, length int64) (wire.FileStatus, []wire.LocatedBlock, error) {
	status, blocks, err := fs.dfs.Locations(ctx, path)
	return status, slices.DeleteFunc(blocks, func(b wire.LocatedBlock) bool {
		return b.Offset+b.Block.Length <= offset || b.Offset-offset >= max(length, 1)
	}), existing(err, path)
}

// IsCorrupt reports whether a block has only replicas, and all are damaged.
func IsCorrupt(b *wire.LocatedBlock) bool {
	return b.Damaged > 0 && b.Damaged == len(b.Replicas) && (b.Coded == nil || len(b.Coded.Fragments) == 0)
}

// Holders are the DataNodes that a block's locations show: those with its copies or, without any, those with its fragments.
// Hadoop takes a block without locations for missing.
func Holders(b *wire.LocatedBlock) []wire.Node {
	if len(b.Replicas) > 0 || b.Coded == nil {
		return b.Replicas
	}
	var nodes []wire.Node
	for _, fragment := range b.Coded.Fragments {
		if !slices.Contains(nodes, fragment.Node) {
			nodes = append(nodes, fragment.Node)
		}
	}
	return nodes
}

// HostOf is the host by which a scheduler knows a DataNode.
func HostOf(node *wire.Node) string {
	host, _, _ := net.SplitHostPort(node.Address) // checked when the node registered
	return host
}

// PortOf is the DataNode's port.
func PortOf(node *wire.Node) int {
	_, port, _ := net.SplitHostPort(node.Address)
	number, _ := strconv.Atoi(port)
	return number
}

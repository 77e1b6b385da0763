// Package semantics makes a cluster behave as HDFS does: what each call does, which failures it answers
// with false, and which exceptions it throws. WebHDFS and Hadoop's own protocol both call it, and it knows neither.
//
// Paths are absolute, but not checked here: a protocol refuses one that starts at an ID, unless it means to take those.
// Give any error to ExceptionOf for the class and the words that HDFS's clients expect.
package semantics

import (
	"context"
	"slices"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// FS is a cluster as one user sees it. It keeps no state, so make one for each request.
type FS struct {
	dfs  *client.Client
	user string
}

// New returns the file system of the user for whom dfs calls.
func New(dfs *client.Client, user string) FS { return FS{dfs, user} }

// Home is the user's home directory.
func (fs FS) Home() string { return "/user/" + fs.user }

// TrashRoot is where the user's Hadoop programs put what they move to the trash.
func (fs FS) TrashRoot() string { return wire.JoinPath(fs.Home(), wire.HomeTrash) }

// Defaults are what a client is told to use unless it is configured otherwise.
type Defaults struct {
	BlockSize                                         int64
	Replication                                       int
	BytesPerChecksum, WritePacketSize, FileBufferSize int
	// ChecksumType is Hadoop's number for the kind of CRC.
	ChecksumType int
	// TrashMinutes is 0, which turns Hadoop's own trash off: what it deletes goes to the cluster's.
	TrashMinutes int64
}

// Defaults returns the cluster's.
func (fs FS) Defaults(ctx context.Context) (Defaults, error) {
	const crc32c = 2
	policy, _, err := fs.dfs.Policy(ctx)
	return Defaults{
		BlockSize: policy.BlockSize, Replication: policy.Replication, ChecksumType: crc32c,
		BytesPerChecksum: wire.ChunkSize, WritePacketSize: wire.MaxSmallBlock, FileBufferSize: wire.ChunkSize,
	}, err
}

// Space returns the capacity of the cluster, and how much of it is used and free.
func (fs FS) Space(ctx context.Context) (wire.Space, error) {
	use, err := fs.dfs.SpaceUse(ctx)
	return use.Space, err
}

// InSafeMode reports whether the cluster is read-only.
func (fs FS) InSafeMode(ctx context.Context) (bool, error) {
	status, err := fs.dfs.Status(ctx)
	return len(status.SafeMode) > 0, err
}

// falseFor gives true for no error, and false for one of the kinds that HDFS does not throw.
func falseFor(err error, quiet ...wire.Kind) (bool, error) {
	if slices.Contains(quiet, wire.KindOf(err)) {
		return false, nil
	}
	return err == nil, err
}

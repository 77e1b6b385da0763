package semantics

import (
	"cmp"
	"context"
	"math"

	"dfsctl/wire"
)

const (
	// Unset is HDFS's value for no quota, and for a time that is to be left alone.
	Unset = -1
	// KeepQuota leaves a quota as it is.
	KeepQuota = math.MaxInt64
)

// Summary is both HDFS's content summary and its quota usage.
type Summary struct {
	Directories, Files, Length int64
	// Names is what counts against NameQuota.
	Names int64
	// Space is what counts against SpaceQuota, and SnapshotSpace the part of it that only snapshots hold.
	Space, SnapshotSpace int64
	// NameQuota and SpaceQuota may be Unset.
	NameQuota, SpaceQuota int64
}

// Summarize totals a tree.
func (fs FS) Summarize(ctx context.Context, path string) (Summary, error) {
	s, err := fs.dfs.Summarize(ctx, path)
	return Summary{
		Directories: s.Directories, Files: s.Files, Length: s.Bytes, Names: s.Names(), Space: s.Space(), SnapshotSpace: s.Kept,
		NameQuota: cmp.Or(s.Quota.Names, Unset), SpaceQuota: cmp.Or(s.Quota.Space, Unset),
	}, existing(err, path)
}

// SetQuota changes a directory's quotas, each of which may be Unset or KeepQuota. It is for administrators.
func (fs FS) SetQuota(ctx context.Context, dir string, names, space int64) error {
	if names == 0 || names < Unset || space < Unset {
		return wire.Invalid.Errorf("Invalid values for quota : %d and %d", names, space)
	}
	if err := fs.requireDirectory(ctx, dir); err != nil {
		return err
	}
	return fs.dfs.SetGuard(ctx, wire.SetGuardRequest{Path: dir, Names: nativeQuota(names), Space: nativeQuota(space)})
}

func nativeQuota(quota int64) *int64 {
	switch quota {
	case KeepQuota:
		return nil
	case Unset:
		return new(int64(0))
	}
	return new(max(quota, 1)) // HDFS's 0 allows nothing, and the cluster's everything
}

package semantics

import (
	"context"
	"errors"
	"path"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// Mkdirs makes a directory and, with parents, those above it. One that exists is no error.
func (fs FS) Mkdirs(ctx context.Context, path string, mode NewMode, parents bool) error {
	bits, umask := mode.split()
	err := fs.dfs.MkdirWith(ctx, path, client.MkdirOptions{Attributes: wire.Attributes{Mode: bits}, Parents: parents, Masked: umask != "", Umask: umask})
	if !errors.Is(err, wire.Exists) {
		return err
	}
	if status, err := fs.dfs.Stat(ctx, path); err == nil && status.Dir {
		return nil
	}
	return throw(err, FileAlreadyExists, "Path is not a directory: %s", path)
}

// Delete moves a file or a tree to the cluster's trash. It gives false for the root, and for what is not there.
func (fs FS) Delete(ctx context.Context, path string, recursive bool) (bool, error) {
	if path == "/" {
		return false, nil
	}
	_, err := fs.dfs.Delete(ctx, path, client.DeleteOptions{Recursive: recursive})
	return falseFor(err, wire.NotFound, wire.NotDirectory)
}

// Move is HDFS's plain rename. A directory as the target means into it, a move onto itself succeeds,
// and a missing source, a missing parent or a name that is taken gives false.
func (fs FS) Move(ctx context.Context, from, to string) (bool, error) {
	exactly := func(to string) error {
		if to == from && to != "/" {
			_, err := fs.dfs.Lstat(ctx, to)
			return err
		}
		return fs.dfs.Rename(ctx, from, to, client.RenameOptions{})
	}
	err := exactly(to)
	if errors.Is(err, wire.Exists) || errors.Is(err, wire.IsDirectory) {
		err = exactly(wire.JoinPath(to, path.Base(from))) // which fails if it is a file
	}
	return falseFor(err, wire.NotFound, wire.Exists, wire.IsDirectory, wire.NotDirectory, wire.Invalid)
}

// Rename is HDFS's rename with options. It moves from to exactly to, in one step, and every failure is an error.
func (fs FS) Rename(ctx context.Context, from, to string, overwrite bool) error {
	err := fs.dfs.Rename(ctx, from, to, client.RenameOptions{Overwrite: overwrite})
	if from == to && errors.Is(err, wire.Invalid) {
		return throw(err, FileAlreadyExists, "The source %s and destination %s are the same", from, to)
	}
	return err
}

// Truncate shortens a file. That is always done at once, so the answer to a client is always true.
func (fs FS) Truncate(ctx context.Context, path string, length int64) error {
	return existing(fs.dfs.Truncate(ctx, path, length), path)
}

// Concat moves the content of sources to the end of target, and removes them.
func (fs FS) Concat(ctx context.Context, target string, sources []string) error {
	err := fs.dfs.Concat(ctx, target, sources...)
	if err == nil {
		return nil
	}
	return existing(err, wire.AsError(err).Path)
}

// Symlink makes a symbolic link at path and, with parents, the directories above it.
func (fs FS) Symlink(ctx context.Context, target, path string, parents bool) error {
	return fs.dfs.Symlink(ctx, target, path, client.SymlinkOptions{Parents: parents})
}

// SetReplication gives false for a directory, and for what is not there.
func (fs FS) SetReplication(ctx context.Context, path string, replication int) (bool, error) {
	if err := wire.CheckReplication(replication); err != nil {
		return false, err
	}
	return falseFor(fs.dfs.SetAttributes(ctx, path, wire.Attributes{Replication: replication}), wire.NotFound, wire.IsDirectory, wire.NotDirectory)
}

// SetOwner leaves alone whichever of owner and group is empty.
func (fs FS) SetOwner(ctx context.Context, path, owner, group string) error {
	return fs.set(ctx, path, wire.Attributes{Owner: owner, Group: group})
}

// SetPermission is chmod.
func (fs FS) SetPermission(ctx context.Context, path string, mode wire.Mode) error {
	return fs.set(ctx, path, wire.Attributes{Mode: &mode})
}

// SetTimes leaves alone a time that is Unset.
func (fs FS) SetTimes(ctx context.Context, path string, modified, accessed wire.Time) error {
	given := func(time wire.Time) *wire.Time {
		if time == Unset {
			return nil
		}
		return &time
	}
	return fs.set(ctx, path, wire.Attributes{ModTime: given(modified), AccessTime: given(accessed)})
}

func (fs FS) set(ctx context.Context, path string, attributes wire.Attributes) error {
	return existing(fs.dfs.SetAttributes(ctx, path, attributes), path)
}

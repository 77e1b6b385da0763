package semantics

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// NewMode is the mode of something new. Hadoop sends it both with and without its own umask, which a default ACL overrides.
// Without Masked, the cluster's umask decides.
type NewMode struct{ Masked, Unmasked *wire.Mode }

// split returns an empty umask if none is to be applied to the mode.
func (m NewMode) split() (*wire.Mode, wire.Umask) {
	if m.Masked == nil || m.Unmasked == nil {
		return m.Masked, ""
	}
	return new(*m.Masked | *m.Unmasked&wire.FullDirMode), wire.Umask(fmt.Sprintf("%o", uint64(*m.Unmasked&^*m.Masked&wire.FullDirMode)))
}

// CreateOptions describe a new file. Numbers that are zero take the cluster's defaults.
type CreateOptions struct {
	Mode        NewMode
	Replication int
	BlockSize   int64
	// Overwrite sends a file of that name to the trash.
	Overwrite bool
	// NoParents fails if the directory is missing.
	NoParents bool
	// SizeHint is the expected size, if that is known.
	SizeHint int64
}

func (o CreateOptions) native() client.CreateOptions {
	mode, umask := o.Mode.split()
	return client.CreateOptions{
		Attributes: wire.Attributes{Mode: mode, Replication: o.Replication}, Masked: umask != "", Umask: umask,
		BlockSize: o.BlockSize, Overwrite: o.Overwrite, NoParents: o.NoParents, SizeHint: o.SizeHint,
	}
}

// AskedReplication returns 0 for the cluster's default, and so leaves the choice to the directory's storage rule.
// Hadoop's protocol has no way to leave it out.
func (fs FS) AskedReplication(ctx context.Context, replication int) int {
	if usual, err := fs.dfs.DefaultReplication(ctx); err == nil && replication == usual {
		return 0
	}
	return replication
}

// requireParent stands in for NoParents, which format level 1 lacks.
func (fs FS) requireParent(ctx context.Context, file string, o CreateOptions) error {
	if !o.NoParents {
		return nil
	}
	level, err := fs.dfs.Level(ctx)
	if err == nil && level < wire.Level2 {
		_, err = fs.dfs.Stat(ctx, path.Dir(file))
	}
	return err
}

// Create makes an empty file, which has its name at once, and keeps what its writer has synced. The writer lives under ctx.
// To overwrite a file that is open takes it from its writer, so that a task can replace the output of its failed attempt.
func (fs FS) Create(ctx context.Context, path string, o CreateOptions) (*client.Writer, error) {
	if err := fs.requireParent(ctx, path, o); err != nil {
		return nil, err
	}
	file, err := fs.dfs.Create(ctx, path, o.native())
	if o.Overwrite && errors.Is(err, wire.Busy) {
		if _, err = fs.dfs.RecoverLease(ctx, path); err == nil {
			return fs.dfs.Create(ctx, path, o.native())
		}
	}
	return file, err
}

// Claim begins an upload, which is stored whole or not at all. A free name is taken at once, and is free again unless
// the writer is closed. Otherwise there is no writer: Claim only gives the likely refusals, and Put does the upload.
// So it is too at format level 1.
func (fs FS) Claim(ctx context.Context, path string, o CreateOptions) (*client.Writer, error) {
	level, err := fs.dfs.Level(ctx)
	if err != nil {
		return nil, err
	}
	if level >= wire.Level2 && (!o.Overwrite || !fs.exists(ctx, path)) {
		options := o.native()
		options.Overwrite, options.Provisional = false, true
		file, err := fs.dfs.Create(ctx, path, options)
		if taken := errors.Is(err, wire.Exists) || errors.Is(err, wire.Busy); !taken || !o.Overwrite {
			return file, err
		}
	}
	return nil, fs.checkPut(ctx, path, o)
}

func (fs FS) exists(ctx context.Context, path string) bool {
	_, err := fs.dfs.Lstat(ctx, path)
	return err == nil
}

func (fs FS) checkPut(ctx context.Context, file string, o CreateOptions) error {
	switch old, err := fs.dfs.Stat(ctx, file); {
	case errors.Is(err, wire.NotFound):
		if err := fs.requireParent(ctx, file, o); err != nil {
			return err
		}
		for dir := file; errors.Is(err, wire.NotFound) && dir != path.Dir(dir); {
			dir = path.Dir(dir)
			err = fs.CheckAccess(ctx, dir, wire.MayWrite)
		}
		return err
	case err != nil:
		return err
	case old.Dir:
		return wire.IsDirectory.At(file)
	case !o.Overwrite:
		return wire.Exists.At(file)
	}
	return fs.CheckAccess(ctx, file, wire.MayWrite)
}

// Resume returns the writer of a file that the user has claimed through another client. If the claim has ended, it claims anew.
func (fs FS) Resume(ctx context.Context, path string, claimed wire.FileID, o CreateOptions) (*client.Writer, error) {
	file, err := fs.dfs.AppendWith(ctx, path, client.AppendOptions{TakeOver: true, If: &wire.Condition{ID: claimed}})
	if kind := wire.KindOf(err); kind == wire.Changed || kind == wire.NotFound || kind == wire.Busy {
		return fs.Claim(ctx, path, o)
	}
	return file, err
}

// Put stores content in a file that gets its name, and replaces any old one, only when all of it is durable.
func (fs FS) Put(ctx context.Context, path string, content io.Reader, o CreateOptions) error {
	_, err := fs.dfs.Put(ctx, path, content, o.native())
	return err
}

// Append opens a file for writing at its end. What the writer has synced stays.
func (fs FS) Append(ctx context.Context, path string) (*client.Writer, error) {
	file, err := fs.dfs.Append(ctx, path)
	return file, existing(err, path)
}

// AppendWhole is Append that takes all back unless the writer is closed, so that an append that was cut can be repeated.
func (fs FS) AppendWhole(ctx context.Context, path string) (*client.Writer, error) {
	file, err := fs.dfs.AppendWith(ctx, path, client.AppendOptions{Atomic: true})
	return file, existing(err, path)
}

// CheckAppend gives the likely refusals of an append, and opens nothing.
func (fs FS) CheckAppend(ctx context.Context, path string) error {
	if _, err := fs.statFile(ctx, path); err != nil {
		return err
	}
	return fs.CheckAccess(ctx, path, wire.MayWrite)
}

// RecoverLease takes a file from its writer, if it has one, and closes it at the length last synced.
// That never takes a while, so the answer to a client is always true.
func (fs FS) RecoverLease(ctx context.Context, path string) error {
	_, err := fs.dfs.RecoverLease(ctx, path)
	return existing(err, path)
}

// IsClosed reports whether a file has no writer.
func (fs FS) IsClosed(ctx context.Context, path string) (bool, error) {
	status, err := fs.statFile(ctx, path)
	return !status.Open, err
}

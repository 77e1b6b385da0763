package client

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"time"

	"dfsctl/wire"
)

// FS is a directory of a cluster as a read-only fs.FS. It is safe for concurrent use.
// Its errors are *fs.PathError, and keep their wire.Kind.
type FS struct {
	client *Client
	ctx    context.Context
	root   string
}

var _ interface {
	fs.ReadDirFS
	fs.ReadFileFS
	fs.ReadLinkFS
	fs.StatFS
	fs.SubFS
} = FS{}

// FS returns the tree at root, which may lie in a snapshot. Its calls and files live under ctx.
func (c *Client) FS(ctx context.Context, root string) FS { return FS{c, ctx, root} }

func (f FS) resolve(name string) (string, error) {
	switch {
	case !fs.ValidPath(name):
		return "", wire.Invalid.Errorf("a name must be relative and clean")
	case name == ".":
		return f.root, nil
	}
	return wire.JoinPath(f.root, name), nil
}

// pathError names the file as the caller of an FS does, and only so. It passes on nil and io.EOF.
func pathError(op, name string, err error) error {
	if err == nil || err == io.EOF { //nolint:errorlint // only io.EOF itself is a clean end
		return err
	}
	return &fs.PathError{Op: op, Path: name, Err: causedError{wire.AsError(err).At(""), err}}
}

// Open opens a file, which is also an io.Seeker, io.ReaderAt and io.WriterTo, or an fs.ReadDirFile.
func (f FS) Open(name string) (fs.File, error) {
	full, err := f.resolve(name)
	if err != nil {
		return nil, pathError("open", name, err)
	}
	reader, err := f.client.Open(f.ctx, full)
	if err == nil {
		return &fsFile{reader, name}, nil
	}
	if !errors.Is(err, wire.IsDirectory) {
		return nil, pathError("open", name, err)
	}
	status, err := f.client.Stat(f.ctx, full)
	if err != nil {
		return nil, pathError("open", name, err)
	}
	return &fsDir{fs: f, name: name, path: full, status: status}, nil
}

// Stat describes a file or directory. The result's Sys is a wire.FileStatus.
func (f FS) Stat(name string) (fs.FileInfo, error) {
	full, err := f.resolve(name)
	if err != nil {
		return nil, pathError("stat", name, err)
	}
	status, err := f.client.Stat(f.ctx, full)
	if err != nil {
		return nil, pathError("stat", name, err)
	}
	return infoOf(name, status), nil
}

// Lstat is Stat, but describes a link at the end of the name. The top is always followed.
func (f FS) Lstat(name string) (fs.FileInfo, error) {
	if name != "." {
		f.ctx = NoFollowLast(f.ctx)
	}
	return f.Stat(name)
}

// ReadLink returns the target of a symbolic link.
func (f FS) ReadLink(name string) (string, error) {
	full, err := f.resolve(name)
	if err != nil {
		return "", pathError("readlink", name, err)
	}
	target, err := f.client.Readlink(f.ctx, full)
	return target, pathError("readlink", name, err)
}

// ReadDir returns all the entries of a directory, in order of their names.
func (f FS) ReadDir(name string) (entries []fs.DirEntry, err error) {
	full, err := f.resolve(name)
	if err != nil {
		return nil, pathError("readdir", name, err)
	}
	for status, err := range f.client.List(f.ctx, full) {
		if err != nil {
			return entries, pathError("readdir", name, err)
		}
		entries = append(entries, fs.FileInfoToDirEntry(fileInfo{status}))
	}
	return entries, nil
}

// ReadFile returns the content of a file.
func (f FS) ReadFile(name string) ([]byte, error) {
	full, err := f.resolve(name)
	if err != nil {
		return nil, pathError("open", name, err)
	}
	reader, err := f.client.Open(f.ctx, full)
	if err != nil {
		return nil, pathError("open", name, err)
	}
	defer reader.Close()
	content := make([]byte, reader.status.Size)
	n, err := io.ReadFull(reader, content)
	return content[:n], pathError("read", name, err)
}

// Sub returns the tree at dir. It does no I/O.
func (f FS) Sub(dir string) (fs.FS, error) {
	full, err := f.resolve(dir)
	if err != nil {
		return nil, pathError("sub", dir, err)
	}
	return FS{f.client, f.ctx, full}, nil
}

type fileInfo struct{ status wire.FileStatus }

// infoOf names status after the name by which it was asked for, which is "." for the top.
func infoOf(name string, status wire.FileStatus) fileInfo {
	status.Name = path.Base(name)
	return fileInfo{status}
}

func (i fileInfo) Name() string       { return i.status.Name }
func (i fileInfo) Size() int64        { return i.status.Size }
func (i fileInfo) ModTime() time.Time { return i.status.ModTime.Std() }
func (i fileInfo) IsDir() bool        { return i.status.Dir }
func (i fileInfo) Sys() any           { return i.status }

func (i fileInfo) Mode() fs.FileMode {
	if i.status.Dir {
		return i.status.Mode.Std() | fs.ModeDir
	} else if i.status.IsLink() {
		return i.status.Mode.Std() | fs.ModeSymlink
	}
	return i.status.Mode.Std()
}

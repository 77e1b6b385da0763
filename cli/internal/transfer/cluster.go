package transfer

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"strings"

	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// DirMode is the mode of a new directory in a cluster.
const DirMode wire.Mode = 0o755

// ownerAccess is added to a directory's mode while it is being filled.
const ownerAccess wire.Mode = 0o700

// ErrExists refuses to replace a file.
var ErrExists error = shell.Advised{Reason: wire.Exists.At(""), Advice: "-f replaces it"}

// ClusterSource reads from a cluster.
type ClusterSource struct{ Client *client.Client }

// List refuses a name that could lead out of the target folder, whatever the NameNode says.
// It leaves out trees that are still being staged.
func (s ClusterSource) List(ctx context.Context, dir Entry) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for status, err := range s.Client.List(ctx, dir.Path) {
			if status.Dir && client.IsStaging(status.Name) {
				continue
			}
			entry := Entry{wire.JoinPath(dir.Path, status.Name), status}
			if err = cmp.Or(err, checkName(status.Name)); err != nil {
				entry = dir
			}
			if !yield(entry, err) {
				return
			}
		}
	}
}

// checkName returns an error unless name, which came from a cluster, names an entry of a directory.
func checkName(name string) error {
	if name == "" || name == "." || name == ".." || strings.Contains(name, "/") {
		return wire.Invalid.Errorf("the NameNode listed the impossible name %q", name)
	}
	return nil
}

// Open reads the file as far as it is committed.
func (s ClusterSource) Open(ctx context.Context, file Entry) (io.ReadCloser, wire.FileStatus, error) {
	reader, err := s.Client.Open(ctx, file.Path)
	if err != nil {
		return nil, wire.FileStatus{}, err
	}
	return reader, reader.Status(), nil
}

// Checksum moves no content.
func (s ClusterSource) Checksum(ctx context.Context, file Entry) (wire.CRC, error) {
	return s.Client.Checksum(ctx, file.Path)
}

// ClusterTarget writes to a cluster.
type ClusterTarget struct {
	Client  *client.Client
	Options client.CreateOptions
	// Preserve keeps modes and times, and a cluster file's replication and block size.
	Preserve bool
	// Owners keeps owners and groups too, which only an administrator may.
	Owners bool
}

// MakeDir also makes missing parents.
func (t ClusterTarget) MakeDir(ctx context.Context, path string, like wire.FileStatus) error {
	if t.Preserve {
		return t.Client.MkdirAll(ctx, path, like.Mode|ownerAccess)
	}
	return t.Client.MkdirAll(ctx, path, DirMode)
}

// Finish sets what is preserved.
func (t ClusterTarget) Finish(ctx context.Context, path string, like wire.FileStatus) error {
	if !t.Preserve {
		return nil
	}
	return t.Client.SetAttributes(ctx, path, t.preserved(like))
}

// Store leaves nothing to finish.
func (t ClusterTarget) Store(ctx context.Context, path string, like wire.FileStatus, content io.Reader) (func() error, error) {
	options := t.Options
	options.SizeHint = max(like.Size, 0)
	if t.Preserve && like.Size != UnknownSize {
		options.Attributes = t.preserved(like)
		options.Replication = cmp.Or(t.Options.Replication, like.Replication)
		options.BlockSize = cmp.Or(t.Options.BlockSize, like.BlockSize)
	}
	_, err := t.Client.Put(ctx, path, content, options)
	if errors.Is(err, wire.Exists) && !options.Overwrite {
		err = ErrExists
	}
	return nil, err
}

// Unlock lets the owner replace a file, change a directory, or set the times of either.
func (t ClusterTarget) Unlock(ctx context.Context, old Entry) error {
	return t.Client.SetAttributes(ctx, old.Path, wire.Attributes{Mode: new(old.Mode | 0o200)})
}

// Remove moves a file or tree to the trash, unless another has taken its name since it was listed.
func (t ClusterTarget) Remove(ctx context.Context, old Entry) error {
	_, err := t.Client.Delete(ctx, old.Path, client.DeleteOptions{Recursive: true, SkipTrash: t.Options.SkipTrash, Only: old.ID})
	return err
}

func (t ClusterTarget) preserved(like wire.FileStatus) wire.Attributes {
	attributes := wire.Attributes{Mode: &like.Mode, ModTime: &like.ModTime, AccessTime: &like.AccessTime}
	if t.Owners {
		attributes.Owner, attributes.Group = like.Owner, like.Group
	}
	return attributes
}

package transfer

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"dfsctl/cli/files/perm"
	"dfsctl/wire"
)

// LocalTarget writes to the local disk. A file is written aside, synced and renamed, and its
// directory is synced last. A symlink in its way is never followed.
type LocalTarget struct {
	Overwrite bool
	// Preserve keeps modes and times and, for root, the owners and groups that are known here.
	Preserve bool

	syncer syncer
}

// MakeParents makes dir and its missing ancestors, durably.
func (t *LocalTarget) MakeParents(dir string) error {
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		return nil
	}
	parent := ParentOf(dir)
	if parent != dir {
		if err := t.MakeParents(parent); err != nil {
			return err
		}
	}
	if err := t.MakeDir(context.Background(), dir); err != nil {
		return err
	}
	return t.SyncDir(parent)
}

// ParentOf is filepath.Dir without cleaning.
func ParentOf(path string) string {
	if strings.Trim(path, "/") == "" {
		return path
	}
	dir, _ := filepath.Split(strings.TrimRight(path, "/"))
	return cmp.Or(dir, ".")
}

// SyncDir makes the names in dir durable.
func (t *LocalTarget) SyncDir(dir string) error {
	return t.finishDir(dir, func(*os.File) error { return nil })
}

// MakeDir needs the parent to exist.
func (t *LocalTarget) MakeDir(_ context.Context, path string) error {
	err := os.Mkdir(path, 0o777)
	if !errors.Is(err, fs.ErrExist) {
		return LocalError(err)
	}
	info, err := os.Lstat(path)
	switch {
	case err != nil || info.IsDir():
		return LocalError(err)
	case info.Mode().Type() == fs.ModeSymlink:
		return errors.New("a symbolic link is in the way, and is not followed")
	}
	return LocalError(syscall.ENOTDIR)
}

// FinishDir sets what is preserved, and makes the names in the directory durable.
func (t *LocalTarget) FinishDir(_ context.Context, path string, like wire.FileStatus) error {
	return t.finishDir(path, func(dir *os.File) error { return t.preserve(dir, like) })
}

func (t *LocalTarget) finishDir(path string, prepare func(*os.File) error) error {
	return LocalError(t.syncer.withDir(path, prepare))
}

// Store writes the file aside. Finishing syncs it, together with others, and renames it.
func (t *LocalTarget) Store(ctx context.Context, path string, like wire.FileStatus, content io.Reader) (func() error, error) {
	mode := fs.FileMode(0o666)
	old, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, LocalError(err)
	case old.IsDir():
		return nil, LocalError(syscall.EISDIR)
	case old.Mode().Type()&^fs.ModeSymlink != 0:
		return nil, errors.New("a device, pipe or socket is in the way, and is not replaced")
	case !t.Overwrite:
		return nil, ErrExists
	case old.Mode().IsRegular():
		mode = old.Mode().Perm() // replacing a private file must not publish it
	}
	if t.Preserve {
		mode = 0o600
	}
	aside := JoinLocal(ParentOf(path), ".dfsctl-"+strconv.FormatUint(rand.Uint64(), 36)+".part")
	file, err := os.OpenFile(aside, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, LocalError(err)
	}
	discard := func(err error) error {
		file.Close()
		_ = os.Remove(aside) // the first failure is the one to report
		return LocalError(err)
	}
	if err := fill(file, content, like.Size); err != nil {
		return nil, discard(err)
	}
	return func() error {
		if err := t.publish(ctx, file, path, like); err != nil {
			return discard(err)
		}
		return nil
	}, nil
}

// fill has the disk start on a large file early, so that little is left for the sync.
func fill(file *os.File, content io.Reader, size int64) error {
	const stride = 8 << 20
	if size == UnknownSize {
		size = stride
	}
	buffer := wire.NewBuffer(int(min(size+1, wire.MaxPacketBytes)))
	defer buffer.Release()
	for offset := int64(0); ; offset += stride {
		n, err := io.CopyBuffer(struct{ io.Writer }{file}, io.LimitReader(content, stride), buffer.Bytes())
		if err != nil || n < stride {
			return err
		}
		startWriteback(file, offset, stride)
	}
}

func (t *LocalTarget) publish(ctx context.Context, file *os.File, path string, like wire.FileStatus) error {
	if err := t.preserve(file, like); err != nil {
		return err
	}
	if err := t.syncer.sync(file); err != nil {
		return err
	}
	if err := cmp.Or(file.Close(), context.Cause(ctx)); err != nil {
		return err
	}
	if t.Overwrite {
		return syscall.Rename(file.Name(), path)
	}
	err := renameExclusive(file.Name(), path)
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) { // NFS, for one
		if err = os.Link(file.Name(), path); err == nil {
			err = os.Remove(file.Name())
		}
	}
	return err
}

func (t *LocalTarget) preserve(file *os.File, like wire.FileStatus) error {
	if !t.Preserve {
		return nil
	}
	if os.Geteuid() == 0 {
		if err := file.Chown(userID(like.Owner), groupID(like.Group)); err != nil {
			return err
		}
	}
	if err := os.Chtimes(file.Name(), like.AccessTime.Std(), like.ModTime.Std()); err != nil {
		return err
	}
	return file.Chmod(perm.ToLocal(like.Mode))
}

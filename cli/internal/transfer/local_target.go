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
	"regexp"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"dfsctl/wire"
	"dfsctl/wire/descriptors"
)

// maxUnsynced bounds the calls of Finish that hold a descriptor while they wait for a sync.
const maxUnsynced = 128

// LocalTarget writes to the local disk. A file is written aside, synced and renamed, and its
// directory is synced last.
type LocalTarget struct {
	// Root is the directory that all paths lead through. Below it no symbolic link is ever followed.
	Root      string
	Overwrite bool
	// NoMerge has MakeDir refuse a directory that exists. Where case is ignored, a name that no
	// listing showed may lead to one that is about to be deleted.
	NoMerge bool
	// Preserve keeps modes and times.
	Preserve bool
	// Owners keeps the owners and groups that are known here too, which only root may.
	Owners bool

	dirs   openDirs
	syncer syncer

	once     sync.Once
	unsynced chan struct{}
}

var partName = regexp.MustCompile(`^\.dfsctl-[0-9a-z]+\.part$`)

// IsPart reports whether name is that of a file written aside. Only a killed copy leaves one behind.
func IsPart(name string) bool { return partName.MatchString(name) }

// MakeRoot makes Root and its missing ancestors, durably.
func (t *LocalTarget) MakeRoot() error {
	if info, err := os.Stat(t.Root); err == nil && info.IsDir() {
		return nil
	}
	above := LocalTarget{Root: ParentOf(t.Root)}
	if above.Root != t.Root {
		if err := above.MakeRoot(); err != nil {
			return err
		}
	}
	if name := filepath.Base(t.Root); name == "." || name == ".." {
		return nil
	}
	if err := above.MakeDir(context.Background(), t.Root, wire.FileStatus{}); err != nil {
		return err
	}
	return above.SyncRoot()
}

// ParentOf is filepath.Dir without cleaning.
func ParentOf(path string) string {
	if strings.Trim(path, "/") == "" {
		return path
	}
	dir, _ := filepath.Split(trimSlashes(path))
	return cmp.Or(dir, ".")
}

// SyncRoot makes the names in Root durable.
func (t *LocalTarget) SyncRoot() error {
	return t.in(t.Root, func(dir *localDir) error { return t.syncer.sync(dir.File) })
}

// in calls use with the directory at path.
func (t *LocalTarget) in(path string, use func(*localDir) error) error {
	dir, err := t.dirs.acquire(t.Root, path)
	if err != nil {
		return LocalError(err)
	}
	defer t.dirs.release(dir)
	return LocalError(use(dir))
}

// at calls use with the directory that holds path, and its name there.
func (t *LocalTarget) at(path string, use func(dir *localDir, name string) error) error {
	name := filepath.Base(path)
	if name == "." || name == ".." {
		return errOutside
	}
	return t.in(ParentOf(path), func(dir *localDir) error { return use(dir, name) })
}

// MakeDir needs the parent to exist.
func (t *LocalTarget) MakeDir(_ context.Context, path string, like wire.FileStatus) error {
	if trimSlashes(path) == trimSlashes(t.Root) {
		return nil
	}
	mode := uint32(0o777)
	if t.Preserve {
		mode = uint32(like.Mode | ownerAccess)
	}
	return t.at(path, func(parent *localDir, name string) error {
		err := uninterrupted(func() error { return unix.Mkdirat(parent.fd, name, mode) })
		switch {
		case !errors.Is(err, fs.ErrExist):
			return err
		case t.NoMerge:
			return errors.New("the name is taken; if by one that differs only in case or accents, rename that to match")
		}
		return t.in(path, func(*localDir) error { return nil })
	})
}

// Finish sets what is preserved, and makes that and the names in a directory durable.
func (t *LocalTarget) Finish(_ context.Context, path string, like wire.FileStatus) error {
	t.once.Do(func() { t.unsynced = make(chan struct{}, min(maxUnsynced, descriptors.Share(16))) })
	t.unsynced <- struct{}{}
	defer func() { <-t.unsynced }()
	if like.Dir {
		return t.in(path, func(dir *localDir) error { return t.settle(dir, ".", dir.File, like) })
	}
	return t.at(path, func(dir *localDir, name string) error {
		file, err := dir.openFile(name, unix.O_RDONLY, 0)
		if err != nil {
			return err
		}
		defer file.Close()
		return t.settle(dir, name, file, like)
	})
}

// Store writes the file aside. Finishing syncs it, together with others, and renames it.
func (t *LocalTarget) Store(ctx context.Context, path string, like wire.FileStatus, content io.Reader) (func() error, error) {
	dir, err := t.dirs.acquire(t.Root, ParentOf(path))
	if err != nil {
		return nil, LocalError(err)
	}
	name := filepath.Base(path)
	file, err := t.createPart(dir, name)
	if err != nil {
		t.dirs.release(dir)
		return nil, LocalError(err)
	}
	end := func(err error) error {
		defer t.dirs.release(dir)
		if err != nil {
			file.Close()
			_ = dir.unlink(file.Name(), 0) // the first failure is the one to report
		}
		return LocalError(err)
	}
	if err := fill(file, content, like.Size); err != nil {
		return nil, end(err)
	}
	return func() error {
		err := t.settle(dir, file.Name(), file, like)
		if err = cmp.Or(err, file.Close(), context.Cause(ctx)); err == nil {
			err = dir.rename(file.Name(), name, t.Overwrite)
		}
		return end(err)
	}, nil
}

// createPart returns a new file that is to become name, and is locked to show that it is in use.
func (t *LocalTarget) createPart(dir *localDir, name string) (*os.File, error) {
	mode := uint32(0o666)
	old, err := dir.stat(name)
	switch kind := old.Mode & unix.S_IFMT; {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, err
	case kind == unix.S_IFDIR:
		return nil, unix.EISDIR
	case kind != unix.S_IFREG && kind != unix.S_IFLNK:
		return nil, errors.New("a device, pipe or socket is in the way, and is not replaced")
	case !t.Overwrite:
		return nil, ErrExists
	case kind == unix.S_IFREG:
		mode = uint32(fs.FileMode(old.Mode).Perm()) // replacing a private file must not publish it
	}
	if t.Preserve {
		mode = 0o600
	}
	file, err := dir.openFile(".dfsctl-"+strconv.FormatUint(rand.Uint64(), 36)+".part", unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, mode)
	if err == nil {
		_ = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) // without locks, the worst is that this copy fails
	}
	return file, err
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

// settle gives file, which is name in dir, what is preserved, and syncs it.
func (t *LocalTarget) settle(dir *localDir, name string, file *os.File, like wire.FileStatus) error {
	if t.Owners {
		if err := file.Chown(userID(like.Owner), groupID(like.Group)); err != nil {
			return err
		}
	}
	if t.Preserve {
		if err := preserve(dir, name, file, like); err != nil {
			return err
		}
	}
	return t.syncer.sync(file)
}

func preserve(dir *localDir, name string, file *os.File, like wire.FileStatus) error {
	accessed, accessErr := unix.TimeToTimespec(like.AccessTime.Std())
	modified, err := unix.TimeToTimespec(like.ModTime.Std())
	if err = cmp.Or(err, accessErr); err != nil {
		return err
	}
	times := []unix.Timespec{accessed, modified}
	if err := uninterrupted(func() error { return unix.UtimesNanoAt(dir.fd, name, times, unix.AT_SYMLINK_NOFOLLOW) }); err != nil {
		return err
	}
	return file.Chmod(like.Mode.Std())
}

// Unlock lets a directory's owner change it. A file needs nothing, since it is replaced and never written to.
func (t *LocalTarget) Unlock(_ context.Context, old Entry) error {
	if !old.Dir {
		return nil
	}
	return t.in(old.Path, func(dir *localDir) error { return dir.Chmod((old.Mode | ownerAccess).Std()) })
}

// Remove deletes a file, link or tree for good, unless another has taken its name since it was
// listed, or it is a part that another copy is still writing.
func (t *LocalTarget) Remove(_ context.Context, old Entry) error {
	return t.at(old.Path, func(dir *localDir, name string) error {
		found, err := dir.stat(name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case wire.FileID(found.Ino) != old.ID:
			return errors.New("it has been replaced meanwhile, and was left alone")
		case IsPart(name) && isLocked(dir, name):
			return nil
		}
		return dir.removeAll(name)
	})
}

func isLocked(dir *localDir, name string) bool {
	file, err := dir.openFile(name, unix.O_RDONLY, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	return errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK)
}

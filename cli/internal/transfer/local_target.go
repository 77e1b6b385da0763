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
	"sync"

	"golang.org/x/sys/unix"

	"dfsctl/wire"
	"dfsctl/wire/descriptors"
	"dfsctl/wire/pattern"
)

// maxUnsynced bounds the calls of Finish that hold a descriptor while they wait for a sync.
const maxUnsynced = 128

// LocalTarget writes to the local disk. A file is written aside, synced and renamed, and its
// directory is synced last.
type LocalTarget struct {
	// Root is the directory that all paths lead through. Below it no symbolic link is ever followed.
	Root      string
	Overwrite bool
	// Planned means that each Task's Old comes from a listing, and that nothing else is replaced or merged
	// with. Where case is ignored, a name that no listing showed may lead to another's file.
	Planned bool
	Rules   Rules
	// Origins are told of each file that is written.
	Origins *Origins

	dirs   openDirs
	syncer syncer

	once     sync.Once
	unsynced chan struct{}
}

var partName = pattern.Lazy(`^\.dfsctl-[0-9a-z]+\.part$`)

// IsPart reports whether name is that of something written aside. Only a killed copy leaves one behind.
func IsPart(name string) bool { return partName().MatchString(name) }

// NewPart returns a name under which to write something aside.
func NewPart() string { return ".dfsctl-" + strconv.FormatUint(rand.Uint64(), 36) + ".part" }

var (
	errTaken   = errors.New("the name is taken; if the other name differs only in letter case or accents, rename one of the two")
	errTouched = errors.New("it has been changed or replaced meanwhile, and was left alone")
)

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
	if _, err := above.MakeDir(context.Background(), Task{To: t.Root}); err != nil {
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
func (t *LocalTarget) MakeDir(_ context.Context, task Task) (old *Entry, err error) {
	base, made := Access{Mode: 0o777}, false
	if trimSlashes(task.To) != trimSlashes(t.Root) {
		mode := uint32(t.Rules.whileFilled(&task, base).Mode)
		if t.Rules.Preserve {
			mode = uint32(ownerAccess)
		}
		err := t.at(task.To, func(parent *localDir, name string) error {
			return uninterrupted(func() error { return unix.Mkdirat(parent.fd, name, mode) })
		})
		switch made = err == nil; {
		case !made && !errors.Is(err, wire.Exists):
			return nil, err
		case !made && t.Planned:
			return nil, errTaken
		}
	}
	if base.Mode &^= umask; made && !t.Rules.Preserve && !t.Rules.dependsOnGroup(&task, base.Mode) {
		return nil, nil
	}
	err = t.in(task.To, func(dir *localDir) error {
		now, err := statOpen(dir.File)
		if err != nil {
			return err
		}
		if base = now.Access().withMode(base.Mode | now.Mode&setID); !made {
			old, task.Shared, base = &now, true, now.Access()
		}
		if made || t.Rules.Preserve {
			silent := LocalTarget{Rules: t.Rules}
			silent.Rules.Unkept = nil
			_, _ = silent.grant(dir.File, &task, &now, func(r Rules) Access { return r.whileFilled(&task, base) }) // if that matters, Finish fails too
		}
		return nil
	})
	return old, err
}

// Finish sets what is preserved, and makes that and the names in a directory durable.
func (t *LocalTarget) Finish(_ context.Context, task Task) error {
	t.once.Do(func() { t.unsynced = make(chan struct{}, min(maxUnsynced, descriptors.Share(16))) })
	t.unsynced <- struct{}{}
	defer func() { <-t.unsynced }()
	finish := func(dir *localDir, name string, file *os.File) error {
		if t.Rules.Preserve {
			if err := t.settle(dir, name, file, &task, nil); err != nil {
				return err
			}
		}
		return t.syncer.sync(file)
	}
	switch {
	case task.From.Dir:
		return t.in(task.To, func(dir *localDir) error { return finish(dir, ".", dir.File) })
	case task.From.IsLink():
		return t.at(task.To, func(dir *localDir, name string) error {
			return cmp.Or(t.settleLink(dir, name, &task), t.syncer.sync(dir.File))
		})
	}
	return t.withFile(task.To, finish)
}

// Confirm notes that a file has been found to hold its source's bytes. It renews the change time too.
func (t *LocalTarget) Confirm(_ context.Context, task Task) error {
	return t.withFile(task.To, func(_ *localDir, _ string, file *os.File) error {
		now, err := statOpen(file)
		if err != nil || !isAsListed(&now, task.Old) {
			return err
		}
		t.Origins.set(&task, &now)
		return file.Chmod(now.Mode.Std())
	})
}

func (t *LocalTarget) withFile(path string, use func(dir *localDir, name string, file *os.File) error) error {
	return t.at(path, func(dir *localDir, name string) error {
		file, err := dir.openFile(name, unix.O_RDONLY, 0)
		if err != nil {
			return err
		}
		defer file.Close()
		return use(dir, name, file)
	})
}

// Store writes the file aside. Finishing syncs it, together with others, and renames it.
func (t *LocalTarget) Store(ctx context.Context, task Task, content io.Reader) (func() error, error) {
	if task.From.IsLink() {
		return nil, t.at(task.To, func(dir *localDir, name string) error { return t.storeLink(dir, name, &task) })
	}
	return t.store(ctx, task, func(_ *localDir, part *os.File) error { return fill(part, content, task.From.Size) })
}

func (t *LocalTarget) store(ctx context.Context, task Task, write func(dir *localDir, part *os.File) error) (func() error, error) {
	dir, err := t.dirs.acquire(t.Root, ParentOf(task.To))
	if err != nil {
		return nil, LocalError(err)
	}
	name := filepath.Base(task.To)
	old, err := t.toReplace(dir, name, &task)
	if old != nil && t.Planned && task.Old.IsLink() {
		old = nil // a link has no rights to pass on
	}
	// Most files can be made with their final mode. The others are private until they are whole.
	final := old == nil && !t.Rules.Preserve && !t.Rules.dependsOnGroup(&task, 0o666&^umask)
	mode := wire.Mode(0o600)
	if final {
		mode = t.Rules.For(&task, Access{Mode: 0o666}).Mode
	}
	var file *os.File
	if err == nil {
		file, err = createPart(dir, mode)
	}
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
	if err := write(dir, file); err != nil {
		return nil, end(err)
	}
	return func() error {
		if !final {
			if err := t.settle(dir, file.Name(), file, &task, old); err != nil {
				return end(err)
			}
		}
		if err := cmp.Or(t.syncer.sync(file), file.Close(), context.Cause(ctx)); err != nil {
			return end(err)
		}
		return end(t.publish(dir, file.Name(), name, &task))
	}, nil
}

// toReplace returns the file or, if Planned, the link that has name, if any, or why the name may not be taken.
func (t *LocalTarget) toReplace(dir *localDir, name string, task *Task) (*Entry, error) {
	old, err := dir.stat(name)
	switch kind := old.Mode & unix.S_IFMT; {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case t.Planned && task.Old == nil:
		return nil, errTaken
	case kind == unix.S_IFDIR:
		return nil, unix.EISDIR
	case kind != unix.S_IFREG && kind != unix.S_IFLNK:
		return nil, errors.New("a device, pipe or socket is in the way, and is not replaced")
	case !t.Overwrite:
		return nil, ErrExists
	case kind == unix.S_IFLNK && (!t.Planned || !task.Old.IsLink()):
		return nil, nil
	}
	return new(entryOfStat(&old)), nil
}

// isAsListed reports whether a file still has the content with which it was listed.
func isAsListed(now, listed *Entry) bool {
	return now.Size == listed.Size && now.ModTime == listed.ModTime
}

// publish gives a finished part its name.
func (t *LocalTarget) publish(dir *localDir, part, name string, task *Task) error {
	if !t.Planned {
		return dir.rename(part, name, t.Overwrite)
	}
	old, err := t.toReplace(dir, name, task)
	if err != nil {
		return err
	} else if old != nil && !isAsListed(old, task.Old) {
		return errTouched
	}
	if err = dir.rename(part, name, old != nil); errors.Is(err, fs.ErrExist) {
		return errTaken
	}
	return err
}

// createPart returns a new file, which is locked to show that it is in use.
func createPart(dir *localDir, mode wire.Mode) (*os.File, error) {
	file, err := dir.openFile(NewPart(), unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, uint32(mode))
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

// Unlock gives a directory old's mode, and lets its owner change it. A file needs nothing, since it is replaced and never written to.
func (t *LocalTarget) Unlock(_ context.Context, old Entry) error {
	if !old.Dir {
		return nil
	}
	return t.in(old.Path, func(dir *localDir) error { return dir.Chmod((old.Mode | ownerAccess).Std()) })
}

// Rename gives something that was written aside the free name to, in the same directory.
func (t *LocalTarget) Rename(_ context.Context, aside, to string) error {
	return t.at(to, func(dir *localDir, name string) error { return dir.rename(filepath.Base(aside), name, false) })
}

// Move gives old, unless it has changed since it was listed, the free name of task.
func (t *LocalTarget) Move(_ context.Context, old Entry, task Task) error {
	return t.at(old.Path, func(source *localDir, from string) error {
		found, err := source.stat(from)
		if err != nil {
			return err
		}
		now := entryOfStat(&found)
		if now.ID != old.ID || now.Mode != old.Mode || !isAsListed(&now, &old) {
			return errTouched
		}
		t.Origins.set(&task, &now)
		return t.at(task.To, func(dir *localDir, to string) error { return dir.take(source, from, to, false) })
	})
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
		case old.ID != 0 && wire.FileID(found.Ino) != old.ID:
			return errTouched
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

package transfer

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"dfsctl/wire"
)

// umask is read before any goroutine can make a file, since reading it means setting it.
var umask = func() wire.Mode {
	mask := unix.Umask(0o077)
	unix.Umask(mask)
	return wire.Mode(mask)
}()

// MayGiveLocalOwner reports whether this process may give a file to the user of that name.
func MayGiveLocalOwner(name string) bool { return os.Geteuid() == 0 && userID(name) >= 0 }

// MayGiveLocalGroup reports whether this process may give a file to the group of that name.
func MayGiveLocalGroup(name string) bool {
	id := groupID(name)
	return id >= 0 && (os.Geteuid() == 0 || slices.Contains(ownGroups(), id))
}

var ownGroups = sync.OnceValue(func() []int {
	groups, _ := os.Getgroups() // the effective one is known anyway
	return append(groups, os.Getegid())
})

func statOpen(file *os.File) (wire.FileStatus, error) {
	info, err := file.Stat()
	if err != nil {
		return wire.FileStatus{}, err
	}
	return LocalStatus(info), nil
}

// settle gives file, which is name in dir and is to replace old if that is set, its Access and what is preserved.
func (t *LocalTarget) settle(dir *localDir, name string, file *os.File, task *Task, old *wire.FileStatus) error {
	now, err := statOpen(file)
	if err != nil {
		return err
	}
	if inPlace := old == nil && task.Old != nil && name == filepath.Base(task.To); inPlace && !now.Dir && !isAsListed(&now, task.Old) {
		return errTouched
	}
	if t.Rules.Preserve {
		if err := setTimes(dir, name, &task.From.FileStatus); err != nil {
			return err
		}
	}
	if t.Planned && !now.Dir {
		setOrigin(file, &now, &task.From.FileStatus)
	}
	if old != nil {
		if err := inheritACL(file, task.To); err != nil {
			return err
		}
	}
	return t.grant(file, &now, func(r Rules) Access {
		base := AccessOf(&now)
		if old != nil {
			base = r.replacing(AccessOf(old), base)
		} else if !r.Preserve {
			base.Mode = 0o666 &^ umask
		}
		return r.For(task, base)
	})
}

// grant gives file, which is as now says, the Access that decide returns. Some file systems have no owners
// or modes, which is a failure only if those were asked for.
func (t *LocalTarget) grant(file *os.File, now *wire.FileStatus, decide func(Rules) Access) error {
	want := decide(t.Rules)
	if change := want.changeFrom(AccessOf(now)); change.Owner != "" || change.Group != "" {
		if err := file.Chown(userID(change.Owner), groupID(change.Group)); err != nil && t.Rules.Owners {
			return err
		} else if err != nil {
			want = decide(Rules{Preserve: t.Rules.Preserve, Limit: t.Rules.Limit})
		}
	}
	if err := setMode(file, want.Mode); t.Rules.Preserve {
		return err
	}
	return nil
}

// setMode keeps a directory's set-group-ID bit, which no cluster knows of.
func setMode(file *os.File, mode wire.Mode) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		return file.Chmod(mode.Std() | info.Mode()&os.ModeSetgid)
	}
	return file.Chmod(mode.Std())
}

func setTimes(dir *localDir, name string, like *wire.FileStatus) error {
	accessed, accessErr := unix.TimeToTimespec(like.AccessTime.Std())
	modified, err := unix.TimeToTimespec(like.ModTime.Std())
	if err = cmp.Or(err, accessErr); err != nil {
		return err
	}
	times := []unix.Timespec{accessed, modified}
	return uninterrupted(func() error { return unix.UtimesNanoAt(dir.fd, name, times, unix.AT_SYMLINK_NOFOLLOW) })
}

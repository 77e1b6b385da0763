package transfer

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"dfsctl/wire"
)

// umask is read before any goroutine can make a file, since reading it means setting it.
var umask = func() wire.Mode {
	mask := unix.Umask(0o077)
	unix.Umask(mask)
	return wire.Mode(mask)
}()

// LocalUser returns the name of the user who runs this process.
func LocalUser() string { return userName(uint32(os.Geteuid())) }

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

// statOpen describes file, with its Extras.
func statOpen(file *os.File) (Entry, error) {
	info, err := file.Stat()
	if err != nil {
		return Entry{}, err
	}
	entry := entryOfInfo(info)
	entry.Extras, err = xattrsOf(file).extras(entry.Mode)
	return entry, err
}

// entryOfStat gives a link the size 0, as a listing does, but does not read it.
func entryOfStat(found *unix.Stat_t) Entry {
	entry := Entry{device: uint64(found.Dev), FileStatus: wire.FileStatus{ //nolint:unconvert // it is shorter on macOS
		ID: wire.FileID(found.Ino), ModTime: wire.TimeOf(time.Unix(found.Mtim.Unix())),
		Owner: userName(found.Uid), Group: groupName(found.Gid), Mode: wire.Mode(found.Mode) & 0o7777,
	}}
	if found.Mode&unix.S_IFMT != unix.S_IFLNK {
		entry.Size = found.Size
	}
	return entry
}

// settle gives file, which is name in dir and is to replace old if that is set, its Access and what is preserved.
func (t *LocalTarget) settle(dir *localDir, name string, file *os.File, task *Task, old *Entry) error {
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
	if !now.Dir {
		t.Origins.set(task, &now)
	}
	if old != nil && !t.Rules.Preserve {
		if old.ACL, err = xattrsAt(task.To, false).acl(old.Mode); err != nil {
			return err
		}
	}
	got, err := t.grant(file, task, &now, func(r Rules) Access {
		base := now.Access()
		if old != nil {
			base = r.replacing(old.Access(), base)
		} else if !r.Preserve {
			base = base.withMode(0o666 &^ umask)
		}
		return r.For(task, base)
	})
	t.Rules.tellWithheld(task, got)
	return err
}

// grant gives file, which is as now says, the Access that decide returns. Some file systems have no owners
// or modes, which is a failure only if those were asked for.
func (t *LocalTarget) grant(file *os.File, task *Task, now *Entry, decide func(Rules) Access) (Access, error) {
	want := decide(t.Rules)
	change := want.changeFrom(now.Access())
	if change.Owner != "" || change.Group != "" {
		if mode := now.ModeWithin(want); mode != now.Mode {
			_ = file.Chmod(mode.Std()) // the new group must not get the old one's rights; a failure shows below
		}
		if err := file.Chown(userID(change.Owner), groupID(change.Group)); err != nil && t.Rules.Owners {
			return want, err
		} else if err != nil {
			want = decide(Rules{Preserve: t.Rules.Preserve, Limit: t.Rules.Limit, MayBeOriginal: t.Rules.MayBeOriginal})
		}
	}
	want, err := t.setACL(file, task, now.ACL, want)
	if err != nil {
		return want, err
	}
	if change.Xattrs != nil {
		_ = file.Chmod((want.Mode&^setID | ownerWrites).Std()) // which they need; if it fails, so do they
		err = t.setXattrs(file, task, now.Xattrs, want.Xattrs)
	}
	if modeErr := file.Chmod(want.Mode.Std()); t.Rules.Preserve {
		return want, cmp.Or(err, modeErr)
	}
	return want, nil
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

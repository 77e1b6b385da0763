package transfer

import (
	"golang.org/x/sys/unix"
)

// storeLink makes a symbolic link aside, and renames it. The sync of its directory makes it durable.
func (t *LocalTarget) storeLink(dir *localDir, name string, task *Task) error {
	if _, err := t.toReplace(dir, name, task); err != nil {
		return err
	}
	part := NewPart()
	if err := uninterrupted(func() error { return unix.Symlinkat(task.From.Target, dir.fd, part) }); err != nil {
		return err
	}
	err := t.settleLink(dir, part, task)
	if err == nil {
		err = t.publish(dir, part, name, task)
	}
	if err != nil {
		_ = dir.unlink(part, 0) // the first failure is the one to report
	}
	return err
}

// settleLink gives the link called name what is preserved.
func (t *LocalTarget) settleLink(dir *localDir, name string, task *Task) error {
	if !t.Rules.Preserve {
		return nil
	}
	found, err := dir.stat(name)
	if err != nil {
		return err
	} else if found.Mode&unix.S_IFMT != unix.S_IFLNK {
		return errTouched
	}
	now := entryOfStat(&found)
	if change := t.Rules.For(task, now.Access()).changeFrom(now.Access()); change.Owner != "" || change.Group != "" {
		if err := unix.Fchownat(dir.fd, name, userID(change.Owner), groupID(change.Group), unix.AT_SYMLINK_NOFOLLOW); err != nil {
			return err
		}
	}
	t.Origins.set(task, &now)
	return setTimes(dir, name, &task.From.FileStatus)
}

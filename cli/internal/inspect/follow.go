package inspect

import (
	"errors"
	"io"
	"path"
	"slices"
	"time"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/glob"
	"dfsctl/wire"
	"dfsctl/wire/wait"
)

const followInterval = 250 * time.Millisecond

// followed is a file that has, or once had, the name that tail follows.
type followed struct {
	path    string          // where it was seen last, or "" once it cannot be found
	printed wire.FileStatus // as of the last byte printed
}

// follower prints what is added under one name. When a log is renamed, it finishes that file before it starts the next.
type follower struct {
	*batch.Job
	name    batch.Place
	current *followed
	// earlier are the files that have lost the name, and that a writer still has open.
	earlier []*followed
	gone    bool
}

func follow(j *batch.Job, name batch.Place, printed wire.FileStatus) {
	f := follower{Job: j, name: name, current: &followed{name.Path, printed}}
	for !j.Stopped() {
		j.Stdout.Flush()
		wait.Sleep(j.Ctx, followInterval)
		if !j.OK(name.Shown, f.poll()) {
			return
		}
	}
}

func (f *follower) poll() error {
	now, err := f.DFS.Stat(f.Ctx, f.name.Path)
	wasGone := f.gone
	if f.gone = glob.Absent(err); err != nil && !f.gone {
		return err
	}
	for _, file := range f.earlier {
		if err := f.catchUp(file); err != nil {
			return err
		}
	}
	f.earlier = slices.DeleteFunc(f.earlier, func(file *followed) bool { return file.path == "" || !file.printed.Open })
	if !f.gone && now.ID == f.current.printed.ID {
		f.current.path = f.name.Path
		return f.printNew(f.current, now)
	}
	if err := f.catchUp(f.current); err != nil {
		return err
	}
	var doubt string
	if f.current.path == "" && !wasGone {
		doubt = ". The old file can no longer be read, so its last lines may be missing"
	}
	if f.gone {
		if !wasGone {
			f.Warnf("`%s' is gone; waiting for it to come back%s", f.name.Shown, doubt)
		}
		return nil
	}
	f.Warnf("`%s' was replaced; following it from its start%s", f.name.Shown, doubt)
	f.earlier = slices.DeleteFunc(append(f.earlier, f.current), func(file *followed) bool { return file.printed.ID == now.ID })
	f.current = &followed{f.name.Path, wire.FileStatus{ID: now.ID}}
	if now.Dir {
		return wire.IsDirectory
	}
	return f.printNew(f.current, now)
}

// catchUp prints what has been added to a file that may have been renamed.
func (f *follower) catchUp(file *followed) error {
	for file.path != "" {
		now, err := f.DFS.Stat(f.Ctx, file.path)
		if err == nil && now.ID == file.printed.ID {
			if err := f.printNew(file, now); err != nil || file.printed.Size >= now.Size {
				return err
			}
		} else if err != nil && !outOfReach(err) {
			return err
		}
		previous := file.path
		if file.path, err = f.search(path.Dir(previous), file.printed.ID); err != nil {
			return err
		} else if file.path == previous { // it can be listed, and not read
			file.path = ""
		}
	}
	return nil
}

func outOfReach(err error) bool { return glob.Absent(err) || errors.Is(err, wire.Denied) }

// printNew prints what a file has gained, given its status of a moment ago. It prints nothing if the file has moved since.
func (f *follower) printNew(file *followed, now wire.FileStatus) error {
	if now.Size == file.printed.Size {
		file.printed = now
		return nil
	}
	reader, err := f.DFS.Open(f.Ctx, file.path)
	if glob.Absent(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer reader.Close()
	if reader.Status().ID != now.ID {
		return nil
	}
	offset := file.printed.Size
	if file.printed = reader.Status(); file.printed.Size < offset {
		f.Warnf("`%s' was truncated; following it from its start", f.name.Shown)
		offset = 0
	}
	if _, err = reader.Seek(offset, io.SeekStart); err == nil {
		_, err = reader.WriteTo(f.Stdout)
	}
	return err
}

// search returns the path of the file with that ID, or "". Nothing indexes files by ID, so it lists dir, and
// then the directories nearest to dir, within bounds: a file that was deleted is nowhere.
func (f *follower) search(dir string, id wire.FileID) (string, error) {
	const maxDirectories, maxEntries = 256, 100_000
	queue, entries := []string{dir}, 0
	enqueue := func(next string) {
		if len(queue) < maxDirectories && !slices.Contains(queue, next) {
			queue = append(queue, next)
		}
	}
	for i := 0; i < maxDirectories && i < len(queue); i++ {
		enqueue(path.Dir(queue[i]))
		for status, err := range f.DFS.List(f.Ctx, queue[i]) {
			switch entries += min(i, 1); { // the file's own directory is read whole
			case outOfReach(err):
			case err != nil || entries > maxEntries:
				return "", err
			case status.ID == id:
				return wire.JoinPath(queue[i], status.Name), nil
			case status.Dir && status.Children > 0:
				enqueue(wire.JoinPath(queue[i], status.Name))
			}
		}
	}
	return "", nil
}

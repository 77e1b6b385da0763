package change

import (
	"errors"
	"fmt"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// SafelyAbove is how many files a Remove with Safely deletes without asking.
const SafelyAbove = 100

// RemoveOptions are rm's.
type RemoveOptions struct {
	Recursive, SkipTrash bool
	// Force passes over what does not exist.
	Force bool
	// Safely asks before it deletes a large directory.
	Safely bool
}

type deletionJSON struct {
	Path string `json:"path"`
	// Trash is 0 if the deletion is final.
	Trash wire.TrashID `json:"trash_id"`
}

func (o RemoveOptions) targets(paths []string) Targets {
	return Targets{Args: paths, Verb: "delete", Deletes: true, Unlinks: true, Trees: o.Recursive, Final: o.SkipTrash, Strict: true, IgnoreMissing: o.Force}
}

// Remove deletes each of paths, and says where it went.
func Remove(j *batch.Job, paths []string, o RemoveOptions) error {
	targets := o.targets(paths)
	items, err := targets.Resolve(j)
	if err != nil {
		return err
	}
	var q batch.Queue
	for found := range items {
		if !j.OK(found.Shown, o.allow(j, found)) || j.Stopped() {
			continue
		}
		q.StartOn(found.Path, func() func() {
			id, err := j.DFS.Delete(j.Ctx, found.Path, client.DeleteOptions{Recursive: o.Recursive, SkipTrash: o.SkipTrash})
			return func() {
				switch {
				case targets.ignores(err) || !j.OK(found.Shown, err):
				case id == 0:
					j.Announce(deletionJSON{found.Path, id}, "Deleted %s", found.Shown)
				default:
					j.Announce(deletionJSON{found.Path, id}, "Moved %s to the trash", found.Shown)
				}
			}
		})
	}
	q.Wait()
	return nil
}

func (o RemoveOptions) allow(j *batch.Job, found batch.Item) error {
	if found.Dir && !o.Recursive {
		return shell.Advised{Reason: wire.IsDirectory, Advice: "-r deletes it and all in it"}
	}
	if !found.Dir || !o.Safely {
		return nil
	}
	summary, err := j.DFS.Summarize(j.Ctx, found.Path)
	if err != nil || summary.Files <= SafelyAbove {
		return err
	}
	return j.Confirm(j.Ctx, fmt.Sprintf("delete %s in %s", text.Count(summary.Files, "file"), found.Shown))
}

// RemoveDirOptions are rmdir's.
type RemoveDirOptions struct{ SkipTrash, IgnoreNotEmpty bool }

// RemoveDirs deletes each of paths that is an empty directory.
func RemoveDirs(j *batch.Job, paths []string, o RemoveDirOptions) error {
	items, err := Targets{Args: paths, Verb: "delete", Deletes: true, Unlinks: true}.Resolve(j)
	if err != nil {
		return err
	}
	var q batch.Queue
	for found := range items {
		if !found.Dir {
			j.OK(found.Shown, wire.NotDirectory)
			continue
		}
		q.StartOn(found.Path, func() func() {
			_, err := j.DFS.Delete(j.Ctx, found.Path, client.DeleteOptions{SkipTrash: o.SkipTrash, Only: found.ID})
			if o.IgnoreNotEmpty && errors.Is(err, wire.NotEmpty) {
				err = nil
			}
			return func() { j.OK(found.Shown, err) }
		})
	}
	q.Wait()
	return nil
}

// Package snapshots does the work of the commands that take, rename, delete, compare and restore snapshots.
package snapshots

import (
	"time"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// JSON is a snapshot as --json shows it.
type JSON struct {
	Path    string          `json:"path"`
	Dir     string          `json:"dir"`
	Name    string          `json:"name"`
	Created shell.Timestamp `json:"created"`
}

// Describe returns s as --json shows it.
func Describe(s wire.Snapshot) JSON {
	return JSON{s.Path(), s.Dir, s.Name, shell.Timestamp(s.Created)}
}

// inDirectory calls work with the one directory that dir names, and reports its failure.
func inDirectory(j *batch.Job, dir string, work func(batch.Item) error) error {
	if found, err := j.MatchOne(dir); j.ArgumentOK(dir, err) {
		j.OK(found.Shown, work(found))
	}
	return nil
}

// changeDirectory is inDirectory for work that changes snapshots, and so must not take /d[1] for /d1.
func changeDirectory(j *batch.Job, dir string, work func(batch.Item) error) error {
	j.StrictGlobs = true
	return inDirectory(j, dir, work)
}

// Create takes a snapshot of dir, which is named by the time if name is nil.
func Create(j *batch.Job, dir string, name *string) error {
	return changeDirectory(j, dir, func(found batch.Item) error {
		now := time.Now()
		s := wire.Snapshot{Dir: found.Path, Name: wire.SnapshotNameAt(now), Created: wire.TimeOf(now)}
		if name != nil {
			s.Name = *name
		}
		err := j.DFS.CreateSnapshot(j.Ctx, s.Dir, s.Name)
		if err == nil {
			j.Announce(Describe(s), "Created snapshot %s", s.Path())
		}
		return err
	})
}

// Rename renames a snapshot of dir.
func Rename(j *batch.Job, dir, from, to string) error {
	return changeDirectory(j, dir, func(found batch.Item) error { return j.DFS.RenameSnapshot(j.Ctx, found.Path, from, to) })
}

// Delete destroys snapshots of dir.
func Delete(j *batch.Job, dir string, names ...string) error {
	return changeDirectory(j, dir, func(found batch.Item) error {
		for _, name := range names {
			j.OK(found.Shown, j.DFS.DeleteSnapshot(j.Ctx, found.Path, name))
		}
		return nil
	})
}

package hdfs

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/transfer"
	"dfsctl/cli/shell"
)

// moveFromLocal deletes nothing unless all was stored, and then only what has not changed since before the copy.
func moveFromLocal(c *call, j *batch.Job) error {
	sources, destination := batch.CutDestination(c.operands)
	if err := nameLocalSources(sources); err != nil {
		return err
	}
	if slices.Contains(sources, transfer.Stdio) {
		return shell.Usagef("standard input cannot be moved; use -put")
	}
	var copied []localEntry
	for _, source := range sources {
		copied = append(copied, localTree(source)...)
	}
	if err := c.upload(j, sources, destination); err != nil || !j.Succeeded() {
		return err
	}
	for _, entry := range slices.Backward(copied) {
		c.Report(entry.path, entry.removeIfUnchanged())
	}
	return nil
}

type localEntry struct {
	path string
	fs.FileInfo
}

// localTree lists what can be seen of a tree, parents first. What cannot be seen makes put fail.
func localTree(top string) (entries []localEntry) {
	info, err := os.Lstat(top)
	if err != nil {
		return nil
	}
	entries = append(entries, localEntry{top, info})
	if info.IsDir() {
		children, _ := os.ReadDir(top)
		for _, child := range children {
			entries = append(entries, localTree(transfer.JoinLocal(top, child.Name()))...)
		}
	}
	return entries
}

func (e localEntry) removeIfUnchanged() error {
	now, err := os.Lstat(e.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !os.SameFile(now, e.FileInfo) || !e.IsDir() && (now.Size() != e.Size() || !now.ModTime().Equal(e.ModTime())):
		return errors.New("it changed while it was copied, and is kept")
	}
	return os.Remove(e.path)
}

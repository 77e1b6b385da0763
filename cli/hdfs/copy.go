package hdfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"dfsctl/cli/internal/transfer"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

func cp(c *call) (err error) {
	sources, destination := c.split()
	if err := c.nameSources(sources); err != nil {
		return err
	}
	there := *c
	if there.Env, err = c.ClusterOf(destination); err != nil {
		return err
	}
	if cluster, err := there.Client(); err == nil && there.Env != c.Env {
		defer cluster.Close()
	}
	if err := there.checkDestination(destination, len(sources)); err != nil {
		return err
	}
	return as("cp")(c)
}

func mv(c *call) error {
	_, destination := c.split()
	if err := c.refuseGlob(destination); err != nil {
		return err
	}
	return as("mv")(c)
}

func put(c *call) error {
	sources, destination := c.split()
	if err := nameLocalSources(sources); err != nil {
		return err
	}
	if err := c.checkDestination(destination, len(sources)); err != nil {
		return err
	}
	return as("put")(c)
}

func appendToFile(c *call) error {
	sources, destination := c.split()
	localPaths(sources)
	if err := c.refuseGlob(destination); err != nil {
		return err
	}
	return as("append")(c)
}

func get(c *call) error {
	sources, _ := c.split()
	if err := c.nameSources(sources); err != nil {
		return err
	}
	localPaths(c.operands[len(sources):])
	_, local := c.split()
	dir := filepath.Dir(local)
	if len(sources) > 1 && local != transfer.Stdio {
		dir = local
	}
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) && local != "" {
		return wire.NotFound.At(local)
	}
	return as("get")(c)
}

// getmerge replaces the local file, as HDFS's does.
func getmerge(c *call) error {
	localPaths(c.operands[len(c.operands)-1:])
	return as("getmerge", "-f")(c)
}

// moveFromLocal deletes nothing unless all was stored, and then only what has not changed since before the copy.
func moveFromLocal(c *call) error {
	sources, _ := c.split()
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
	if err := put(c); err != nil {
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

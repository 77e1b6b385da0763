package hdfs

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"dfsctl/cli/files/glob"
	"dfsctl/cli/files/transfer"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// The native commands make missing parents, where HDFS's fail. The verbs here look first, so that a
// script's mistyped path is an error as it was.

// split returns the sources and the destination, which is "." if it was left out.
func (c *call) split() (sources []string, destination string) {
	if len(c.operands) == 1 {
		c.operands = append(c.operands, ".")
	}
	last := len(c.operands) - 1
	return c.operands[:last], c.operands[last]
}

// localPaths takes the scheme off file: URLs, in place.
func localPaths(args []string) {
	for i, arg := range args {
		if rest, ok := strings.CutPrefix(arg, "file:/"); ok && (strings.HasPrefix(rest, "//") || !strings.HasPrefix(rest, "/")) {
			args[i] = "/" + strings.TrimLeft(rest, "/")
		}
	}
}

func (c *call) stat(absolute string) (wire.FileStatus, error) {
	cluster, err := c.Client()
	if err != nil {
		return wire.FileStatus{}, err
	}
	return cluster.Stat(c.ctx, absolute)
}

// checkDestination fails unless the directory that so many sources would go into exists.
func (c *call) checkDestination(typed string, sources int) error {
	target, err := c.Path(typed)
	if err != nil {
		return err
	}
	dir := path.Dir(target)
	if sources > 1 || strings.HasSuffix(typed, "/") {
		dir = target
	}
	if home, _ := c.Home(); target == home || dir == home { // it is made when it is first needed
		return nil
	}
	_, err = c.stat(dir)
	if named, ok := errors.AsType[*wire.Error](err); ok && named.Path != "" {
		return named.At(typed)
	}
	return err
}

func cp(c *call) (err error) {
	sources, destination := c.split()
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

func put(c *call) error {
	sources, destination := c.split()
	localPaths(sources)
	if err := c.checkDestination(destination, len(sources)); err != nil {
		return err
	}
	return as("put")(c)
}

func appendToFile(c *call) error {
	sources, _ := c.split()
	localPaths(sources)
	return as("append")(c)
}

func get(c *call) error {
	sources, _ := c.split()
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
	localPaths(sources)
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

// touchThose touches the operands that pass a check, and reports the others.
func (c *call) touchThose(check func(typed string) error) error {
	var passed []string
	for _, typed := range c.operands {
		err := check(typed)
		if shell.CodeOf(err) == shell.ExitUnavailable {
			return err // every other operand would wait as long
		}
		if c.Report("", err); err == nil {
			passed = append(passed, typed)
		}
	}
	if c.operands = passed; len(passed) == 0 {
		return nil
	}
	return as("touch")(c)
}

func touch(c *call) error {
	return c.touchThose(func(typed string) error {
		if c.has("-c") || glob.IsPattern(typed) {
			return nil
		}
		return c.checkDestination(typed, 1)
	})
}

func touchz(c *call) error {
	return c.touchThose(func(typed string) error {
		target, err := c.Path(typed)
		if err != nil {
			return err
		}
		switch status, err := c.stat(target); {
		case errors.Is(err, wire.NotFound) && glob.IsPattern(typed):
			return unsupported("a glob", "name each file, or use -touch")
		case errors.Is(err, wire.NotFound):
			return c.checkDestination(typed, 1)
		case status.Dir:
			return wire.IsDirectory.At(typed)
		case status.Size > 0:
			return wire.Exists.Errorf("Not a zero-length file").At(typed)
		default:
			return err
		}
	})
}

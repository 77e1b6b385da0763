package hdfs

import (
	"io"
	"os"
	"slices"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/inspect"
	"dfsctl/cli/internal/transfer"
	"dfsctl/cli/internal/unpack"
	"dfsctl/cli/shell"
)

// To Hadoop's shell, a file: URL names a local file wherever a path may stand.

func isLocalURL(arg string) bool { return localPath(arg) != arg }

// orLocal returns a verb that gives its file: URLs to local, and its other operands to work, in the order that they came in.
func orLocal(work func(*call, *batch.Job) error, local func(*call) error) func(*call) error {
	return func(c *call) error {
		if !slices.ContainsFunc(c.operands, isLocalURL) {
			return onPaths(work)(c)
		}
		for rest := c.operands; len(rest) > 0; rest = rest[len(c.operands):] {
			run, end := onPaths(work), 1
			for end < len(rest) && isLocalURL(rest[end]) == isLocalURL(rest[0]) {
				end++
			}
			if c.operands = rest[:end]; isLocalURL(rest[0]) {
				run = local
			}
			if err := run(c); err != nil {
				return err
			}
		}
		return nil
	}
}

// eachLocal calls use with each file that the operands name, and reports what goes wrong.
func (c *call) eachLocal(use func(batch.Item) error) error {
	for _, url := range c.operands {
		found, err := inspect.MatchLocal(localPath(url))
		c.Report(url, err)
		for _, item := range found {
			c.Report(item.Shown, transfer.LocalError(use(item)))
		}
	}
	return c.Ctx.Err()
}

func lsLocal(c *call) error {
	if c.has("-e") {
		return unsupported("-e for local files", "they have no erasure code")
	}
	return c.eachLocal(func(item batch.Item) error { return inspect.ListLocal(&c.Job, item, c.listOptions()) })
}

func testLocal(c *call) error { return inspect.TestLocal(localPath(c.operands[0]), c.asks) }

func catLocal(c *call) error {
	return c.printLocal(func(out io.Writer, in io.Reader, _ string) error {
		_, err := io.Copy(out, in)
		return err
	})
}

func decompressLocal(c *call) error { return c.printLocal(unpack.Copy) }

func (c *call) printLocal(show func(out io.Writer, in io.Reader, name string) error) error {
	return c.eachLocal(func(item batch.Item) error {
		file, err := os.Open(item.Path)
		if err != nil {
			return err
		}
		defer file.Close()
		return show(c.Stdout, file, item.Name)
	})
}

func mkdirLocal(c *call) error {
	mkdir := os.Mkdir
	if c.has("-p") {
		mkdir = os.MkdirAll
	}
	for _, url := range c.operands {
		c.Report(url, transfer.LocalError(mkdir(localPath(url), 0o777)))
	}
	return nil
}

// cpAnywhere is -put or -get if one side of the copy is local.
func cpAnywhere(c *call, j *batch.Job) error {
	sources, destination := batch.CutDestination(c.operands)
	switch fromLocal := slices.ContainsFunc(sources, isLocalURL); {
	case !fromLocal && !isLocalURL(destination):
		return cp(c, j)
	case !fromLocal:
		return get(c, j)
	case isLocalURL(destination) || slices.ContainsFunc(sources, func(source string) bool { return !isLocalURL(source) }):
		return shell.Usagef("file: URLs can be all the sources, or the destination; for a local copy, use cp")
	}
	c.operands = nil
	for _, url := range sources {
		found, err := inspect.MatchLocal(localPath(url))
		c.Report(url, err)
		for _, item := range found {
			c.operands = append(c.operands, item.Path)
		}
	}
	if len(c.operands) == 0 {
		return nil
	}
	c.operands = append(c.operands, destination)
	return put(c, j)
}

package hdfs

import (
	"slices"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/change"
	"dfsctl/cli/internal/columns"
	"dfsctl/cli/internal/find"
	"dfsctl/cli/internal/inspect"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire/client"
)

// The verbs of dfs that read and change files where they are. Each fills in the options of the function
// that the native command calls too.

func (a arguments) sizes() columns.Sizes { return columns.Sizes{Human: a.has("-h")} }

func ls(c *call, j *batch.Job) error {
	options := c.listOptions()
	options.Code = c.codeColumn(j, "")
	return inspect.List(j, c.operands, options)
}

func (c *call) listOptions() inspect.ListOptions {
	return inspect.ListOptions{
		Sizes: c.sizes(), PathsOnly: c.has("-C"), Itself: c.has("-d"), Recursive: c.has("-R"), HideControl: c.has("-q"),
		ByTime: c.has("-t"), BySize: c.has("-S"), Reverse: c.has("-r"), AccessTime: c.has("-u"),
	}
}

func stat(c *call, j *batch.Job) error {
	format, paths := inspect.CutFormat(c.operands)
	return inspect.Stat(j, paths, format, false)
}

func test(c *call, j *batch.Job) error { return inspect.Test(j, c.operands[0], c.asks) }

func (c *call) asks(q inspect.Question) bool { return c.has("-" + q.Shorthand) }

// foldCommands keeps the words of each -exec of a -find from being taken for global flags or URLs.
func foldCommands(args []string) []string {
	for i := slices.Index(args, "-find"); i >= 0 && i < len(args); i++ {
		if args[i] == "-exec" {
			args = shell.FoldCommand(args, i)
		}
	}
	return args
}

func findPaths(c *call) error {
	var line find.Line
	return c.withNativePathFlags(line.AddFlags, line.Run)
}

func du(c *call, j *batch.Job) error {
	return inspect.Usage(j, c.operands, inspect.UsageOptions{Sizes: c.sizes(), TotalOnly: c.has("-s"), Header: c.has("-v")})
}

func count(c *call, j *batch.Job) error {
	return inspect.Count(j, c.operands, inspect.CountOptions{
		Sizes: c.sizes(), Quotas: c.has("-q"), OnlyQuotas: c.has("-u"), Header: c.has("-v"), Code: c.codeColumn(j, "EC:"),
	})
}

func df(c *call, j *batch.Job) error {
	return inspect.Space(j, c.operands, inspect.SpaceOptions{Sizes: c.sizes(), Scheme: "hdfs"})
}

func checksum(c *call, j *batch.Job) error {
	return inspect.Checksum(j, c.operands, inspect.ChecksumOptions{BlockSize: c.has("-v")})
}

func cat(c *call, j *batch.Job) error { return inspect.Cat(j, c.operands) }

func decompress(c *call, j *batch.Job) error { return inspect.Text(j, c.operands) }

func head(c *call, j *batch.Job) error { return inspect.Head(j, c.operands, inspect.DefaultExtent) }

// tail has no use for -s, which only says how often to look.
func tail(c *call, j *batch.Job) error {
	return inspect.Tail(j, c.operands, inspect.TailOptions{Extent: inspect.DefaultExtent, Follow: c.has("-f")})
}

func mkdir(c *call, j *batch.Job) error {
	return change.Mkdir(j, c.operands, change.MkdirOptions{Parents: c.has("-p"), OpenHomes: true})
}

func rm(c *call, j *batch.Job) error {
	return change.Remove(j, c.operands, change.RemoveOptions{
		Recursive: c.has("-r") || c.has("-R"), SkipTrash: c.has("-skipTrash"), Force: c.has("-f"), Safely: c.has("-safely"),
	})
}

func rmdir(c *call, j *batch.Job) error {
	return change.RemoveDirs(j, c.operands, change.RemoveDirOptions{IgnoreNotEmpty: c.has("--ignore-fail-on-non-empty")})
}

// expunge has nothing to do without -immediate: the NameNode drops what has expired by itself.
func expunge(c *call) error {
	if err := c.checkURL(c.value("-fs")); err != nil || !c.has("-immediate") {
		return err
	}
	user, err := c.User() // or an administrator's would be everyone's
	if err != nil {
		return err
	}
	return batch.Run(&c.Job, func(j *batch.Job) error {
		return change.EmptyTrash(j, change.EmptyTrashOptions{User: user}, func(int) {})
	})
}

func mv(c *call, j *batch.Job) error {
	sources, destination := batch.CutDestination(c.operands)
	if err := c.refuseGlob(destination); err != nil {
		return err
	}
	return change.Move(j, sources, destination, client.RenameOptions{})
}

// chmod has the native command's flags, since a mode may look like one. They end where HDFS's do.
func chmod(c *call) error {
	if i := slices.IndexFunc(c.operands, func(arg string) bool { return !isFlag(arg) || arg == "--" }); i >= 0 && c.operands[i] != "--" {
		if err := checkLateFlags(c.operands[i:], func(arg string) bool { return arg == "-R" }); err != nil {
			return shell.Usage(err)
		}
		c.operands = slices.Insert(c.operands, i, "--")
	}
	var line change.ChmodLine
	return c.withNativePathFlags(line.AddFlags, line.Run)
}

func chown(parse func(string) (change.Ownership, error)) func(*call) error {
	return onPaths(func(c *call, j *batch.Job) error {
		ownership, err := parse(c.operands[0])
		if err != nil {
			return err
		}
		return change.Chown(j, c.operands[1:], change.ChownOptions{Ownership: ownership, Recursive: c.has("-R")})
	})
}

func setrep(c *call, j *batch.Job) error {
	replicas, err := change.ParseReplication(c.operands[0])
	if err != nil {
		return err
	}
	awaited, err := change.SetReplication(j, c.operands[1:], change.ReplicationOptions{Replicas: replicas, Wait: c.has("-w")})
	if err == nil && j.Succeeded() {
		for _, file := range awaited {
			c.Infof("Waiting for %s ... done", file.Shown)
		}
	}
	return err
}

func truncate(c *call, j *batch.Job) error {
	length, err := text.ParseSize(c.operands[0])
	if err != nil {
		return shell.Usage(err)
	}
	return change.Truncate(j, c.operands[1:], change.TruncateOptions{Length: length, Terse: true})
}

func concat(c *call, j *batch.Job) error { return change.Concat(j, c.operands[1:], c.operands[0]) }

package hdfs

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/copying"
	"dfsctl/cli/internal/transfer"
	"dfsctl/wire"
)

// copyOptions reads the flags that -put, -get and -cp share.
func (c *call) copyOptions() (o copying.Options, err error) {
	o.Overwrite, o.Keep = c.has("-f"), copying.Preserving(c.has("-p"))
	o.Unlimited = true // HDFS's modes
	err = cmp.Or(
		c.read("-q", func(typed string) error { // the length of a queue that dfsctl does not have
			if _, err := strconv.Atoi(typed); err != nil {
				return errors.New("use a whole number")
			}
			return nil
		}),
		c.read("-t", func(typed string) (err error) {
			o.Threads, err = copying.ParseThreads(typed)
			return err
		}),
	)
	return o, err
}

func cp(c *call, j *batch.Job) error {
	o, err := c.copyOptions()
	if err != nil {
		return err
	}
	sources, destination := batch.CutDestination(c.operands)
	if err := c.nameSources(sources); err != nil {
		return err
	}
	target, err := j.In(destination)
	if err != nil {
		return err
	}
	there := *c
	there.Env = target.Cluster
	if err := there.checkDestination(destination, len(sources)); err != nil {
		return err
	}
	return copying.Copy(j, sources, destination, o)
}

func put(c *call, j *batch.Job) error {
	sources, destination := batch.CutDestination(c.operands)
	if err := nameLocalSources(sources); err != nil {
		return err
	}
	return c.upload(j, sources, destination)
}

func (c *call) upload(j *batch.Job, sources []string, destination string) error {
	o, err := c.copyOptions()
	if err != nil {
		return err
	}
	if err := c.checkDestination(destination, len(sources)); err != nil {
		return err
	}
	o.FollowLinks = true // Java sees through them
	return copying.Put(j, sources, destination, o)
}

func appendToFile(c *call, j *batch.Job) error {
	sources, destination := batch.CutDestination(c.operands)
	localPaths(sources)
	if err := c.refuseGlob(destination); err != nil {
		return err
	}
	return copying.Append(j, sources, destination, copying.AppendOptions{Unlimited: true})
}

func get(c *call, j *batch.Job) error {
	o, err := c.copyOptions()
	if err != nil {
		return err
	}
	sources, destination := batch.CutDestination(c.operands)
	if err := c.nameSources(sources); err != nil {
		return err
	}
	local := localPath(destination)
	dir := filepath.Dir(local)
	if len(sources) > 1 && local != transfer.Stdio {
		dir = local
	}
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) && local != "" {
		return wire.NotFound.At(local)
	}
	return copying.Get(j, sources, local, o)
}

// getmerge replaces the local file, as HDFS's does.
func getmerge(c *call, j *batch.Job) error {
	sources, destination := batch.CutDestination(c.operands)
	o := copying.MergeOptions{Overwrite: true, Unlimited: true, Newline: c.has("-nl"), SkipEmpty: c.has("-skip-empty-file")}
	return copying.Merge(j, sources, localPath(destination), o)
}

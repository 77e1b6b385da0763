package hdfs

import (
	"errors"
	"time"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/change"
	"dfsctl/cli/internal/glob"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// touchThose touches the operands that pass a check, and reports the others.
func (c *call) touchThose(j *batch.Job, check func(typed string) error) error {
	o := change.TouchOptions{AccessOnly: c.has("-a"), ModifyOnly: c.has("-m"), NoCreate: c.has("-c")}
	if err := c.read("-t", func(typed string) (err error) {
		o.Time, err = change.ParseTime(typed, time.Local)
		return err
	}); err != nil {
		return err
	}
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
	return change.Touch(j, passed, o)
}

func touch(c *call, j *batch.Job) error {
	return c.touchThose(j, func(typed string) error {
		if c.has("-c") || glob.IsPattern(typed) {
			return nil
		}
		return c.checkDestination(typed, 1)
	})
}

func touchz(c *call, j *batch.Job) error {
	return c.touchThose(j, func(typed string) error {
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

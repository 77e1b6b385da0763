package hdfs

import (
	"errors"
	"io"

	"github.com/spf13/pflag"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/shell"
)

// call is one run of a verb.
type call struct {
	shell.Job
	arguments
	globals *pflag.FlagSet
}

// connected returns a verb that calls the configured cluster through DFS.
func connected(work func(*call) error) func(*call) error {
	return func(c *call) error {
		if err := c.Connect(); err != nil {
			return err
		}
		return work(c)
	}
}

// onPaths returns a verb that does work in a job, as the native file commands do.
func onPaths(work func(*call, *batch.Job) error) func(*call) error {
	return func(c *call) error {
		return batch.Run(&c.Job, func(j *batch.Job) error { return work(c, j) })
	}
}

// withNativeFlags is for a verbatim verb. It reads the operands with the flags that the native command
// has, which add defines, and calls run with the rest.
func (c *call) withNativeFlags(add func(*pflag.FlagSet), run func(args []string) error) error {
	flags := pflag.NewFlagSet(c.Name, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	add(flags)
	flags.AddFlagSet(c.globals)
	args := shell.Respell(flags, c.operands)
	if err := shell.CheckFlags(flags, args); err != nil {
		return err
	}
	switch err := flags.Parse(args); {
	case errors.Is(err, pflag.ErrHelp) || flags.Changed("help"):
		c.Printf("Flags of %s:\n%s", c.Name, flags.FlagUsages())
		return nil
	case err != nil:
		return shell.Usagef("%w; see `dfsctl %s --help`", err, c.Name)
	}
	return run(flags.Args())
}

// withNativePathFlags is withNativeFlags for a file command.
func (c *call) withNativePathFlags(add func(*pflag.FlagSet), run func(*batch.Job, []string) error) error {
	var noGlob bool
	return c.withNativeFlags(func(flags *pflag.FlagSet) {
		add(flags)
		batch.AddGlobFlag(flags, &noGlob)
	}, func(args []string) error {
		return batch.Run(&c.Job, func(j *batch.Job) error {
			j.NoGlob = noGlob
			return run(j, args)
		})
	})
}

// say prints a line of a result.
func (c *call) say(format string, args ...any) {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = c.Text(text)
		}
	}
	c.Printf(format+"\n", args...)
}

// sayUnless prints a line of a result unless there is an error, which it returns.
func (c *call) sayUnless(err error, format string, args ...any) error {
	if err == nil {
		c.say(format, args...)
	}
	return err
}

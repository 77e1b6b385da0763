package hdfs

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/spf13/pflag"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/shell"
)

// call is one run of a verb.
type call struct {
	shell.Job
	arguments
	globals *pflag.FlagSet
	native  Native
	relayed []string // the global flags, for the native commands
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
	switch err := flags.Parse(shell.Respell(flags, c.operands)); {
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

// run runs a native command, which prints for itself.
func (c *call) run(args ...string) error { return c.runInto(nil, args) }

// runInto returns only an exit code: the native command has reported its errors.
func (c *call) runInto(stdout io.Writer, args []string) error {
	c.Stdout.Flush()
	child := c.Child(stdout)
	if code := child.Execute(c.Ctx, c.native(child), slices.Concat(c.relayed, args)); code != shell.ExitOK {
		return code
	}
	return nil
}

// relay returns the arguments with which a native command gets the flags and operands as they were given.
func (c *call) relay(command ...string) []string {
	for _, flag := range slices.Sorted(maps.Keys(c.flags)) {
		command = append(append(command, flag), c.flags[flag]...)
	}
	return slices.Concat(command, []string{"--"}, c.operands)
}

// as is a verb that is a native command by another name.
func as(command ...string) func(*call) error {
	return func(c *call) error { return c.run(c.relay(slices.Clone(command)...)...) }
}

// verbatimAs is as for a verb that leaves its arguments to the native command.
func verbatimAs(command string) func(*call) error {
	return func(c *call) error { return c.run(append([]string{command}, c.operands...)...) }
}

// eachResult runs a native command with --json, and hands over each object as it comes.
func eachResult[T any](c *call, args []string, use func(T)) error {
	return c.runInto(&lineWriter{use: func(line []byte) error {
		var result T
		decoder := json.NewDecoder(bytes.NewReader(line))
		decoder.UseNumber() // IDs do not fit a float
		err := decoder.Decode(&result)
		if err == nil {
			use(result)
		}
		return err
	}}, append([]string{"--json"}, args...))
}

// runThen runs a native command, and if it succeeds prints a line in place of its output.
func (c *call) runThen(line string, args ...string) error {
	err := c.runInto(io.Discard, args)
	if err == nil {
		c.say("%s", line)
	}
	return err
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

type lineWriter struct {
	use     func(line []byte) error
	partial []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		text, whole := bytes.CutSuffix(line, []byte("\n"))
		if w.partial = append(w.partial, text...); !whole {
			break
		}
		if err := w.use(w.partial); err != nil {
			return 0, err
		}
		w.partial = w.partial[:0]
	}
	return len(p), nil
}

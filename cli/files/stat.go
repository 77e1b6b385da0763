package files

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/glob"
	"dfsctl/cli/internal/perm"
	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func statCommand(env *shell.Env) *cobra.Command {
	var format string
	run := func(j *job, args []string) error {
		switch {
		case format != "":
		case len(args) > 1 && strings.Contains(args[0], "%"):
			format, args = args[0], args[1:]
		default:
			format = "%y"
		}
		if _, err := formatStatus(format, item{}); err != nil {
			return shell.Usage(err)
		}
		for found := range j.each(args) {
			if j.JSON {
				j.PrintJSON(found.json())
				continue
			}
			found.Name, found.Owner, found.Group, found.shown = j.Text(found.Name), j.Text(found.Owner), j.Text(found.Group), j.Text(found.shown)
			line, _ := formatStatus(format, found)
			j.Printf("%s\n", line)
		}
		return nil
	}
	cmd := define(env, run, &cobra.Command{
		Use:   "stat [FORMAT] PATH...",
		Short: "Print attributes of files and directories",
		Long: `Print a line in FORMAT, which is %y unless given, for each PATH. --json prints
every attribute.

  %n  name     %b  size in bytes   %a  mode in octal   %y  modified, in UTC
  %N  path     %o  block size      %A  mode as rwx     %x  accessed, in UTC
  %F  type     %r  replication     %u  owner           %Y  %y in ms since 1970
  %%  a %                          %g  group           %X  %x in ms since 1970`,
		Example: "  dfsctl stat '%b %r %n' /data/*.csv\n  dfsctl stat --json /data",
		Args:    needs("PATH"),
	})
	cmd.Flags().StringVarP(&format, "format", "c", "", "another way to give `FORMAT`")
	return cmd
}

func formatStatus(format string, found item) (string, error) {
	var line strings.Builder
	for {
		plain, rest, more := strings.Cut(format, "%")
		if line.WriteString(plain); !more {
			return line.String(), nil
		}
		verb := rest[:min(1, len(rest))]
		value, known := statusField(verb, found)
		if !known {
			return "", fmt.Errorf("%%%s is not in a format; see `dfsctl stat --help`", verb)
		}
		line.WriteString(value)
		format = rest[1:]
	}
}

func statusField(verb string, found item) (value string, known bool) {
	kind := "regular file"
	if found.Dir {
		kind = "directory"
	}
	value, known = map[string]string{
		"n": found.Name, "N": found.shown, "F": kind,
		"b": number(found.Size), "s": number(found.Size), "o": number(found.BlockSize), "r": number(found.Replication),
		"a": strconv.FormatUint(uint64(found.Mode), 8), "A": perm.Symbolic(found.Mode), "u": found.Owner, "g": found.Group,
		"y": found.ModTime.Std().UTC().Format(time.DateTime), "Y": number(int64(found.ModTime)),
		"x": found.AccessTime.Std().UTC().Format(time.DateTime), "X": number(int64(found.AccessTime)),
		"%": "%",
	}[verb]
	return value, known
}

// question is one of test's flags.
type question struct {
	name, shorthand, usage string
	// A question is answered by the status if it has holds, and else by the NameNode, which is asked for access.
	holds  func(item) bool
	access wire.Mode
}

var questions = []question{
	{"exists", "e", "it exists", func(item) bool { return true }, 0},
	{"directory", "d", "it is a directory", func(i item) bool { return i.Dir }, 0},
	{"file", "f", "it is a file", func(i item) bool { return !i.Dir }, 0},
	{"nonempty", "s", "its size is above zero", func(i item) bool { return i.Size > 0 }, 0},
	{"zero", "z", "its size is zero", func(i item) bool { return i.Size == 0 }, 0},
	{"readable", "r", "its mode lets you read it", nil, 0o4},
	{"writable", "w", "its mode lets you write it", nil, 0o2},
}

func (j *job) answer(q question, found item) (yes bool, err error) {
	switch {
	case q.holds != nil:
		return q.holds(found), nil
	case found.unmade: // it will be the user's own
		return true, nil
	}
	_, err = client.Query(j.ctx, j.dfs, wire.CheckAccess, &wire.CheckAccessRequest{Path: found.path, Access: q.access})
	if wire.KindOf(err) == wire.Denied {
		return false, nil
	}
	return err == nil, err
}

func testCommand(env *shell.Env) *cobra.Command {
	asked := make([]bool, len(questions))
	run := func(j *job, args []string) error {
		chosen := slices.Index(asked, true)
		if chosen < 0 || slices.Contains(asked[chosen+1:], true) {
			return shell.Usagef("give exactly one of -e, -d, -f, -s, -z, -r and -w")
		}
		return j.test(questions[chosen], args[0])
	}
	cmd := define(env, run, &cobra.Command{
		Use:   "test -e|-d|-f|-s|-z|-r|-w PATH",
		Short: "Answer a question about a path with the exit code",
		Long: `Exit 0 if the answer is yes, for every match of a glob, and 1 if it is no or
PATH does not exist. When the cluster cannot be asked, the exit code is 3.`,
		Example: "  dfsctl test -e /out/_SUCCESS; [ $? = 1 ] && run-the-job",
		Args:    cobra.MatchAll(needs("PATH"), cobra.MaximumNArgs(1)),
	})
	for i, q := range questions {
		cmd.Flags().BoolVarP(&asked[i], q.name, q.shorthand, false, q.usage)
	}
	return cmd
}

func (j *job) test(q question, text string) error {
	items, err := j.match(text)
	for _, found := range items {
		var yes bool
		if yes, err = j.answer(q, found); err != nil {
			break
		} else if !yes {
			return shell.ExitFailed
		}
	}
	switch {
	case wire.KindOf(err) != wire.Invalid && glob.Absent(err):
		return shell.ExitFailed
	case wire.KindOf(err) != wire.Invalid && shell.CodeOf(err) == shell.ExitFailed:
		err = shell.WithCode(shell.ExitUnavailable, err) // 1 would pass for an answer
	}
	j.argumentOK(text, err)
	return nil
}

package shell

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"dfsctl/tui/text"
)

// DurationFlag is a flag that takes a duration above zero, such as 90s or 7d. Give it to FlagSet.Var.
func DurationFlag(field *time.Duration) pflag.Value { return (*durationFlag)(field) }

type durationFlag time.Duration

func (f *durationFlag) String() string { return text.FormatDuration(time.Duration(*f)) }
func (f *durationFlag) Type() string   { return "duration" }

func (f *durationFlag) Set(typed string) error {
	d, err := text.ParseDuration(typed)
	if err == nil && d == 0 {
		err = errors.New("it must be above zero")
	}
	*f = durationFlag(d)
	return err
}

// AddGlobalFlags defines the flags that every command takes.
func (e *Env) AddGlobalFlags(flags *pflag.FlagSet) {
	flags.StringVar(&e.ConfigFile, "config", "", "read settings from `FILE` (default: $DFSCTL_CONFIG, or else ~/.config/dfsctl/config.toml, or else /etc/dfsctl/config.toml)")
	flags.StringArrayVar(&e.Assignments, "set", nil, "override one setting with `KEY=VALUE`")
	flags.BoolVar(&e.JSON, "json", false, "print results as JSON, one object a line")
	flags.BoolVar(&e.Quiet, "quiet", false, "print only results and errors")
	flags.BoolVar(&e.Yes, "yes", false, "agree to a dangerous action without being asked")
	flags.Var(DurationFlag(&e.Timeout), "timeout", "give up after this long without progress")
	// Without a shorthand, -h is free for commands that want it, and asks for help in the others.
	flags.Bool("help", false, "show this help")
}

// respell turns HDFS's spellings of cmd's flags, such as -skipTrash, into the ones that pflag reads.
func respell(cmd *cobra.Command, args []string) []string {
	if cmd.DisableFlagParsing {
		return args
	}
	cmd.InheritedFlags() // merges them into Flags
	return Respell(cmd.Flags(), args)
}

// Respell is respell for flags that belong to no command.
func Respell(flags *pflag.FlagSet, args []string) []string {
	args = slices.Clone(args)
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		word, value, hasValue := strings.Cut(args[i], "=")
		if len(word) < 2 || word[0] != '-' {
			continue
		}
		flag := longFlag(flags, word)
		if flag == nil {
			if endsInValueFlag(flags, args[i][1:]) {
				i++
			}
			continue
		}
		args[i] = "--" + flag.Name
		switch {
		case hasValue:
			args[i] += "=" + value
		case flag.Annotations[takesCommand] != nil:
			args = FoldCommand(args, i)
		case flag.NoOptDefVal == "":
			i++
		}
	}
	return args
}

// longFlag finds the flag that word names, whatever its dashes and letter case.
func longFlag(flags *pflag.FlagSet, word string) (found *pflag.Flag) {
	if exact := flags.Lookup(strings.TrimLeft(word, "-")); exact != nil || len(word) == len("-x") {
		return exact
	}
	letters := strings.ReplaceAll(word, "-", "")
	flags.VisitAll(func(flag *pflag.Flag) {
		if strings.EqualFold(strings.ReplaceAll(flag.Name, "-", ""), letters) {
			found = flag
		}
	})
	return found
}

// endsInValueFlag reports whether a run of shorthands, such as "fn", takes the next argument.
func endsInValueFlag(flags *pflag.FlagSet, shorthands string) bool {
	for i := range len(shorthands) {
		flag := flags.ShorthandLookup(shorthands[i : i+1])
		if flag == nil {
			return false
		}
		if flag.NoOptDefVal == "" {
			return i == len(shorthands)-1
		}
	}
	return false
}

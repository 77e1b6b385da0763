package shell

import (
	"io"

	"github.com/spf13/pflag"

	"dfsctl/cli/internal/settings"
	"dfsctl/tui/text"
)

// An empty value is what an unset variable leaves. Taken for the default, it would choose another
// cluster or target than the one that was meant, so it is refused here for every command.

// ErrEmpty refuses the empty value of what name stands for.
func ErrEmpty(name string) error { return Usagef("%s is empty; is a variable unset?", name) }

const emptyIsNone = "empty-is-none"

// EmptyIsNone lets the flag of that name be empty. It is for a list, of which that means no item.
func EmptyIsNone(flags *pflag.FlagSet, name string) {
	_ = flags.SetAnnotation(name, emptyIsNone, []string{"true"}) // it fails only for a flag that is not defined
}

// CheckFlags fails if args give any of flags an empty value. It sets nothing, and leaves other errors to the real parse.
func CheckFlags(flags *pflag.FlagSet, args []string) (err error) {
	trial := pflag.NewFlagSet("", pflag.ContinueOnError)
	trial.SetOutput(io.Discard)
	trial.AddFlagSet(flags)
	_ = trial.ParseAll(args, func(flag *pflag.Flag, value string) error {
		if value == "" && flag.Annotations[emptyIsNone] == nil {
			err = ErrEmpty("--" + flag.Name)
		}
		return err
	})
	return err
}

// Getenv returns a variable of the environment, or "" if it is not set.
func (e *Env) Getenv(name string) string {
	value, _ := e.lookupEnv(name)
	return value
}

func (e *Env) isSetButEmpty(name string) bool {
	value, set := e.lookupEnv(name)
	return set && value == ""
}

// ConfigFlag ends a suggested command with the --config that this one was given, if any.
func (e *Env) ConfigFlag() string {
	if e.ConfigFile == "" {
		return ""
	}
	return " --config " + text.Quote(e.ConfigFile)
}

// SettingsFile returns the file that chooses the cluster, or "" if there is none.
func (e *Env) SettingsFile() (string, error) {
	switch {
	case e.ConfigFile != "":
		return e.ConfigFile, nil
	case e.isSetButEmpty(settings.FileVariable):
		return "", Advised{ErrEmpty(settings.FileVariable), "for your default cluster, run `unset " + settings.FileVariable + "`"}
	}
	file := settings.Find(e.Getenv)
	if file == settings.SystemFile && e.Getenv(settings.FileVariable) == "" && e.isSetButEmpty("HOME") {
		return "", Advised{ErrEmpty("HOME"), "for this machine's cluster, give --config " + file}
	}
	return file, nil
}

package shell

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"dfsctl/cli/internal/settings"
)

const takesCommand = "takes-command"

// TakesCommand makes the flag of that name take the words that follow it, up to ";" or "{} +", as find's -exec does.
// None of them is then read as a flag. UnfoldCommand gets them from its value.
func TakesCommand(flags *pflag.FlagSet, name string) {
	_ = flags.SetAnnotation(name, takesCommand, []string{"true"}) // it fails only for a flag that is not defined
}

// wordEnd cannot be part of an argument.
const wordEnd = "\x00"

// FoldCommand makes one word of the flag at args[at] and the command that follows it, with its end if it has one.
func FoldCommand(args []string, at int) []string {
	end := at + 1
	for ended := false; end < len(args) && !ended; end++ {
		ended = args[end] == ";" || args[end] == "+" && args[end-1] == "{}"
	}
	folded := args[at] + "=" + strings.Join(args[at+1:end], wordEnd) + wordEnd
	return slices.Concat(args[:at], []string{folded}, args[end:])
}

// UnfoldCommand returns the words that FoldCommand has joined.
func UnfoldCommand(value string) []string {
	return strings.Split(strings.TrimSuffix(value, wordEnd), wordEnd)
}

// RunProgram runs a program, with no shell, on the command's own streams. If that is dfsctl, it reads the same file of settings.
func (e *Env) RunProgram(ctx context.Context, words []string) error {
	e.Stdout.Flush()
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = e.stdin, e.stdout, e.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	if e.ConfigFile != "" {
		cmd.Env = append(cmd.Environ(), settings.FileVariable+"="+e.ConfigFile)
	}
	return cmd.Run()
}

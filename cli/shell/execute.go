package shell

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

// Annotations that change how a command ends.
const (
	// Monitor marks a command that follows monitoring plugins, for which bad usage is 3.
	Monitor = "monitor"
	// Daemon marks a command that runs until it is signalled, which is then a success.
	Daemon = "daemon"
)

// Execute gives root the global flags, runs the command that args name, and returns its exit code.
// To interrupt the command, cancel ctx with an ExitCode as the cause.
func (e *Env) Execute(ctx context.Context, root *cobra.Command, args []string) ExitCode {
	commandCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	e.ctx, e.Stdout.onFailed = commandCtx, cancel

	e.AddGlobalFlags(root.PersistentFlags())
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetOut(e.Stdout)
	root.SetErr(e.Stderr)
	root.InitDefaultHelpCmd()
	typed := args
	cmd, args := find(root, args)
	if cmd.Annotations[Daemon] == "" {
		e.commandLine = commandLine(e.program, cmd, typed)
	}
	if cmd.Name() == "help" {
		cmd.Run, cmd.RunE = nil, showHelp
	}
	root.SetArgs(args)
	if cmd != root {
		e.command = strings.TrimPrefix(cmd.CommandPath(), root.Name()+" ")
	}

	err := run(commandCtx, root, cmd, args)
	e.Report("", err)
	e.Stdout.Flush()
	e.cluster.close()
	if cmd.Annotations[Monitor] != "" && e.code == ExitUsage && !errors.Is(err, ExitUsage) {
		e.code = ExitUnavailable
	}
	outputErr := e.Stdout.finish()
	interrupt, interrupted := errors.AsType[ExitCode](context.Cause(ctx))
	switch {
	case interrupted && cmd.Annotations[Daemon] != "":
		return CodeOf(err)
	case interrupted:
		return interrupt
	case errors.Is(outputErr, syscall.EPIPE):
		return ExitBySignal(syscall.SIGPIPE)
	case outputErr != nil:
		e.message("writing the output: " + outputErr.Error())
		return moreSevere(e.code, ExitFailed)
	}
	return e.code
}

// find returns the command that args name, and args as cobra should get them.
func find(root *cobra.Command, args []string) (*cobra.Command, []string) {
	if len(args) > 1 && (args[0] == cobra.ShellCompRequestCmd || args[0] == cobra.ShellCompNoDescRequestCmd) {
		last := len(args) - 1
		_, typed := find(root, args[1:last])
		return root, append(append(args[:1:1], typed...), args[last])
	}
	cmd, _, _ := root.Find(args) // an unknown command is reported when it is run
	return cmd, append([]string{}, respell(cmd, args)...)
}

// run counts whatever fails before cmd itself starts as bad usage.
func run(ctx context.Context, root, cmd *cobra.Command, typed []string) error {
	if cmd != root && !cmd.DisableFlagParsing {
		if err := CheckFlags(cmd.Flags(), typed); err != nil {
			return err
		}
	}
	body, started := cmd.RunE, false
	if body == nil && cmd.HasSubCommands() {
		cmd.Args, body = cobra.ArbitraryArgs, runGroup
		// A mistyped command matters more than its flags.
		_, rest, _ := root.Find(typed)
		cmd.FParseErrWhitelist.UnknownFlags = slices.ContainsFunc(rest, func(arg string) bool { return !strings.HasPrefix(arg, "-") })
	}
	if body != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			started = true
			return body(cmd, args)
		}
	}
	next := fmt.Sprintf("see `%s --help`", cmd.CommandPath())
	if check := cmd.Args; check != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			err := check(cmd, args)
			switch {
			case err == nil:
			case cmd.HasSubCommands() && len(args) > 0:
				started = true // the error has its own next step
				return unknownCommand(cmd, args[0])
			default:
				next = "usage: " + strings.TrimSuffix(cmd.UseLine(), " [flags]")
			}
			return err
		}
	}
	err := root.ExecuteContext(ctx)
	if err != nil && !started {
		return Usagef("%s; %s", plainly(cmd, err), next)
	}
	return err
}

// showHelp stands in for cobra's help command, which takes an unknown topic for a success.
func showHelp(help *cobra.Command, args []string) error {
	topic, rest, _ := help.Root().Find(args)
	if len(rest) > 0 && topic.HasSubCommands() {
		return unknownCommand(topic, rest[0])
	}
	return topic.Help()
}

// runGroup stands in for a command that only holds others.
func runGroup(group *cobra.Command, args []string) error {
	if len(args) == 0 {
		group.SetOut(group.ErrOrStderr())
		return errors.Join(group.Help(), ExitUsage)
	}
	return unknownCommand(group, args[0])
}

func unknownCommand(group *cobra.Command, name string) error {
	next := fmt.Sprintf("see `%s --help`", group.CommandPath())
	group.SuggestionsMinimumDistance = 2
	if !group.HasParent() && (name == "umount" || name == "unmount") {
		next = "end a mount with the system's `umount DIR` or `fusermount3 -u DIR`"
	} else if near := group.SuggestionsFor(name); len(near) > 0 {
		next = "did you mean " + strings.Join(near, " or ") + "?"
	}
	return Usagef("unknown command %q; %s", name, next)
}

// Package screen has `dfsctl tui`, and opens the TUI for other commands.
package screen

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/tui"
	"dfsctl/wire/client"
)

const (
	// timeout is how long a call may go without progress, unless --timeout says otherwise. A person is watching.
	timeout         = 5 * time.Second
	shortestRefresh = 100 * time.Millisecond
)

// Command returns `dfsctl tui`.
func Command(env *shell.Env) *cobra.Command {
	var options tui.Options
	names := strings.Fields(strings.ToLower(strings.Join(tui.Titles[:], " ")))
	cmd := &cobra.Command{
		Use:   "tui [SCREEN]",
		Short: "See the cluster, and run it, on one screen",
		Long: `Watch and run the cluster from a terminal. ? lists the keys, and q quits.
SCREEN is one of ` + strings.Join(names, ", ") + `.

Only capitals start a change. Each shows its effect and its command line, and asks first.`,
		Example:   "  dfsctl tui\n  dfsctl tui nodes --read-only --refresh 10s",
		ValidArgs: names,
		Args:      cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			index := slices.Index(names, strings.ToLower(append(args, names[0])[0]))
			if index < 0 {
				return shell.Usagef("there is no screen %q; choose one of %s", args[0], strings.Join(names, ", "))
			}
			if options.Refresh < shortestRefresh {
				return shell.Usagef("--refresh must be at least %v", shortestRefresh)
			}
			options.Screen = tui.Screen(index)
			return Open(cmd, env, options)
		},
	}
	options.Refresh = tui.DefaultRefresh
	cmd.Flags().Var(shell.DurationFlag(&options.Refresh), "refresh", "how long to wait between polls")
	cmd.Flags().BoolVar(&options.ReadOnly, "read-only", false, "disable every action")
	cmd.Flags().BoolVar(&options.ASCII, "ascii", false, "draw with ASCII only, as outside a UTF-8 locale")
	return cmd
}

// Open shows the configured cluster. It must come before any other use of env's client.
func Open(cmd *cobra.Command, env *shell.Env, options tui.Options) error {
	if env.JSON || !Possible(env) {
		return shell.Usagef("this needs a terminal, and prints no JSON; in a script, use `dfsctl status`")
	}
	if !cmd.Flags().Changed("timeout") {
		env.Timeout = timeout
	}
	dfs, err := env.Client()
	if err != nil {
		return err
	}
	settings, err := env.Settings()
	if err != nil {
		return err
	}
	options.Name = cmp.Or(settings.Cluster, settings.NameNodes[0])
	if env.ConfigFile != "" {
		options.Flags = []string{"--config", env.ConfigFile}
	}
	for _, assignment := range env.Assignments {
		options.Flags = append(options.Flags, "--set", assignment)
	}
	ctx, stop := UntilHangUp(cmd.Context())
	defer stop()
	return Show(ctx, env, dfs, options)
}

// Possible reports whether there is a terminal to draw on.
func Possible(env *shell.Env) bool {
	in, _ := env.Terminal()
	return in != nil && env.Getenv("TERM") != "dumb"
}

// Show runs the TUI on env's terminal, in the look that the environment asks for.
func Show(ctx context.Context, env *shell.Env, dfs *client.Client, options tui.Options) error {
	locale := strings.ToUpper(cmp.Or(env.Getenv("LC_ALL"), env.Getenv("LC_CTYPE"), env.Getenv("LANG")))
	options.ASCII = options.ASCII || !strings.Contains(strings.ReplaceAll(locale, "-", ""), "UTF8")
	options.Colour = env.Getenv("NO_COLOR") == ""
	options.Refresh = cmp.Or(options.Refresh, tui.DefaultRefresh)
	in, out := env.Terminal()
	return tui.Run(ctx, dfs, options, in, out)
}

// UntilHangUp returns a context that SIGHUP and SIGQUIT end too, with their exit code as the cause.
// Otherwise they would end the process before it has tidied up.
func UntilHangUp(parent context.Context) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGQUIT)
	go func() {
		select {
		case received := <-signals:
			cancel(shell.ExitBySignal(received.(syscall.Signal)))
		case <-ctx.Done():
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		cancel(nil)
	}
}

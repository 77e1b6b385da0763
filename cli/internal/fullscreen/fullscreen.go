// Package fullscreen runs the TUI on a command's terminal.
package fullscreen

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"dfsctl/cli/shell"
	"dfsctl/tui"
	"dfsctl/wire/client"
)

// timeout is how long a call may go without progress, unless --timeout says otherwise. A person is watching.
const timeout = 5 * time.Second

// Open shows the configured cluster. It must come before the job connects.
func Open(j *shell.Job, options tui.Options) error {
	if j.JSON || !Possible(j.Env) {
		return shell.Usagef("this needs a terminal, and prints no JSON; in a script, use `dfsctl status`")
	}
	j.DefaultTimeout(timeout)
	j.LongLived()
	if err := j.Connect(); err != nil {
		return err
	}
	settings, err := j.Settings()
	if err != nil {
		return err
	}
	options.Name = cmp.Or(settings.Cluster, settings.NameNodes[0])
	if j.ConfigFile != "" {
		options.Flags = []string{"--config", j.ConfigFile}
	}
	for _, assignment := range j.Assignments {
		options.Flags = append(options.Flags, "--set", assignment)
	}
	ctx, stop := UntilHangUp(j.Ctx)
	defer stop()
	return Show(ctx, j.Env, j.DFS, options)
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
	signal.Notify(signals, syscall.SIGQUIT)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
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

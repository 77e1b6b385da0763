// Package tui has `dfsctl tui`.
package tui

import (
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/fullscreen"
	"dfsctl/cli/shell"
	"dfsctl/tui"
)

const shortestRefresh = 100 * time.Millisecond

// Command returns `dfsctl tui`.
func Command(env *shell.Env) *cobra.Command {
	var options tui.Options
	names := strings.Fields(strings.ToLower(strings.Join(tui.Titles[:], " ")))
	cmd := &cobra.Command{
		Use:   "tui [SCREEN]",
		Short: "See the cluster, and run it, on one screen",
		Long: `Watch and run the cluster from a terminal. ? lists the keys, and q quits.
SCREEN is one of ` + strings.Join(names, ", ") + `.

Only capital letters change anything. Each such key shows what it would do and
the matching command line, and asks first.`,
		Example:   "  dfsctl tui\n  dfsctl tui nodes --read-only --refresh 10s",
		ValidArgs: names,
		Args:      cobra.MaximumNArgs(1),
	}
	options.Refresh = tui.DefaultRefresh
	cmd.Flags().Var(shell.DurationFlag(&options.Refresh), "refresh", "how long to wait between polls")
	cmd.Flags().BoolVar(&options.ReadOnly, "read-only", false, "disable every action")
	cmd.Flags().BoolVar(&options.ASCII, "ascii", false, "draw with ASCII only, as outside a UTF-8 locale")
	return env.Define(func(j *shell.Job, args []string) error {
		index := slices.Index(names, strings.ToLower(append(args, names[0])[0]))
		if index < 0 {
			return shell.Usagef("there is no screen %q; choose one of %s", args[0], strings.Join(names, ", "))
		}
		if options.Refresh < shortestRefresh {
			return shell.Usagef("--refresh must be at least %v", shortestRefresh)
		}
		options.Screen = tui.Screen(index)
		return fullscreen.Open(j, options)
	}, cmd)
}

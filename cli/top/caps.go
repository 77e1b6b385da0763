package top

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

func capCommand(env *shell.Env) *cobra.Command {
	var calls int64
	var bandwidth string
	cmd := env.Define(func(j *shell.Job, args []string) error {
		request := wire.SetCapRequest{User: args[0]}
		if j.Given("calls") {
			request.Calls = &calls
		}
		if j.Given("bandwidth") {
			bytes, err := text.ParseRate(bandwidth)
			if err != nil {
				return shell.Usage(err)
			}
			request.Bandwidth = &bytes
		}
		if request.Calls == nil && request.Bandwidth == nil {
			return shell.Usagef("give --calls, --bandwidth or both; to lift a cap, run `dfsctl top uncap %s`", text.Quote(args[0]))
		}
		if err := j.Connect(); err != nil {
			return err
		}
		set, err := j.DFS.SetCap(j.Ctx, request)
		if wire.KindOf(err) == wire.Invalid {
			return shell.Usage(err)
		} else if err == nil {
			announce(j.Env, set)
		}
		return err
	}, &cobra.Command{
		Use:   "cap USER",
		Short: "Slow a user down",
		Long: `Bound a user's calls to the NameNode, or the bytes that they read and write, in the whole cluster and through
gateways too. The cap holds at once, and until it is lifted. Work beyond it waits, and does not fail.
A bound that you leave out stays as it is, and 0 lifts it.`,
		Example: "  dfsctl top cap ann --calls 200 --bandwidth 50MiB",
		Args:    cobra.ExactArgs(1),
	})
	cmd.Flags().Int64Var(&calls, "calls", 0, "allow `N` calls a second")
	cmd.Flags().StringVar(&bandwidth, "bandwidth", "", "allow `SIZE` a second, read and written together")
	return cmd
}

func uncapCommand(env *shell.Env) *cobra.Command {
	return env.Define(shell.Connected(func(j *shell.Job, args []string) error {
		caps, err := j.DFS.Caps(j.Ctx)
		if err == nil {
			err = j.DFS.LiftCap(j.Ctx, args[0])
		}
		if err != nil {
			return err
		}
		if !caps.Of(args[0]).Bounds() {
			j.Warnf("%s had no cap; `dfsctl top caps` lists those who have", args[0])
		}
		announce(j.Env, wire.Cap{User: args[0]})
		return nil
	}), &cobra.Command{
		Use:     "uncap USER",
		Short:   "Lift a user's cap",
		Example: "  dfsctl top uncap ann",
		Args:    cobra.ExactArgs(1),
	})
}

func capsCommand(env *shell.Env) *cobra.Command {
	return env.Define(shell.Connected(func(j *shell.Job, _ []string) error {
		caps, err := j.DFS.Caps(j.Ctx)
		if err == nil {
			printCaps(j.Env, caps)
		}
		return err
	}), &cobra.Command{
		Use:     "caps",
		Short:   "List the caps: all for an administrator, and else your own",
		Example: "  dfsctl top caps",
	})
}

// spell returns the bounds of a cap, or nothing for one that it lacks.
func spell(c wire.Cap) (calls, bandwidth string) {
	if c.Calls > 0 {
		calls = text.Count(c.Calls, "call")
	}
	if c.Bandwidth > 0 {
		bandwidth = text.Size(c.Bandwidth)
	}
	return calls, bandwidth
}

func announce(env *shell.Env, c wire.Cap) {
	if !c.Bounds() {
		env.Announce(c, "%s has no cap", c.User)
		return
	}
	calls, bandwidth := spell(c)
	env.Announce(c, "%s is capped at %s a second", c.User, strings.TrimSuffix(strings.TrimPrefix(calls+" and "+bandwidth, " and "), " and "))
}

func printCaps(env *shell.Env, caps wire.Caps) {
	rows := [][]string{{"USER", "CALLS/S", "BANDWIDTH/S"}}
	for _, c := range caps {
		if env.JSON {
			env.PrintJSON(c)
		}
		calls, bandwidth := spell(c)
		calls, _, _ = strings.Cut(calls, " ")
		rows = append(rows, []string{c.User, cmp.Or(calls, "-"), cmp.Or(bandwidth, "-")})
	}
	if len(caps) == 0 {
		env.Infof("There are no caps.")
	} else if !env.JSON {
		env.PrintTable(rows)
	}
}

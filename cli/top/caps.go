package top

import (
	"slices"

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
			warnOfNode(j, set.User)
		}
		return err
	}, &cobra.Command{
		Use:   "cap USER",
		Short: "Slow a user down",
		Long: `Limit a user's calls to the NameNode, or the bytes that they read and write. The
cap applies to the whole cluster, including gateways. It takes effect at once,
and lasts until it is lifted. Work beyond the cap waits, and does not fail.

A limit that you leave out stays as it is, and 0 lifts a limit.`,
		Example: "  dfsctl top cap ann --calls 200 --bandwidth 50MiB",
		Args:    cobra.ExactArgs(1),
	})
	cmd.Flags().Int64Var(&calls, "calls", 0, "allow `N` calls a second")
	cmd.Flags().StringVar(&bandwidth, "bandwidth", "", "allow `SIZE` a second, read and written together")
	return cmd
}

// warnOfNode only warns, because a user may have the same name as a node.
func warnOfNode(j *shell.Job, user string) {
	nodes, _ := j.DFS.Builds(j.Ctx) // the cap is set, whether or not the nodes can be listed
	if slices.ContainsFunc(nodes, func(n wire.NodeBuild) bool { return string(n.Name) == user }) {
		j.Warnf("%s is the name of a node, and a cap slows only a user of that name; to lift it, run `dfsctl top uncap %[1]s`", text.Quote(user))
	}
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
		Short:   "List your cap or, as an administrator, everyone's",
		Example: "  dfsctl top caps",
	})
}

func announce(env *shell.Env, c wire.Cap) { env.Announce(c, "%s", text.Cap(c)) }

func printCaps(env *shell.Env, caps wire.Caps) {
	rows := [][]string{{"USER", "CALLS/S", "BANDWIDTH/S"}}
	for _, c := range caps {
		if env.JSON {
			env.PrintJSON(c)
		}
		row := []string{c.User, "-", "-"}
		if c.Calls > 0 {
			row[1] = text.Number(c.Calls)
		}
		if c.Bandwidth > 0 {
			row[2] = text.Size(c.Bandwidth)
		}
		rows = append(rows, row)
	}
	if len(caps) == 0 {
		env.Infof("There are no caps.")
	} else if !env.JSON {
		env.PrintTable(rows)
	}
}

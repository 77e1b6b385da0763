package node

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

type okToStopJSON struct {
	OK      bool            `json:"ok"`
	Nodes   []wire.NodeName `json:"nodes"`
	Reasons []string        `json:"reasons"`
}

func okToStopCommand(env *shell.Env) *cobra.Command {
	return env.Define(named(okToStop), &cobra.Command{
		Use:   "ok-to-stop NAME...",
		Short: "Say by exit code whether nodes can be stopped together now",
		Long: `Check whether these DataNodes, NameNodes or JournalNodes can be stopped together
now. Exit with 0 if every block would stay readable, writes would keep working,
and a majority of the voters would remain, with a NameNode among them that can
be active. Otherwise, print the reason and exit with 1.`,
		Example: "  dfsctl node ok-to-stop dn3 && ssh dn3 reboot",
		Args:    cobra.MinimumNArgs(1),
	})
}

func okToStop(j *shell.Job, names []wire.NodeName) error {
	reasons, err := j.DFS.CheckStop(j.Ctx, names...)
	if err != nil {
		return err
	}
	if j.JSON {
		j.PrintJSON(okToStopJSON{len(reasons) == 0, names, append([]string{}, reasons...)})
	}
	if len(reasons) > 0 {
		return fmt.Errorf("do not stop %s: %s", text.Names(names), strings.Join(reasons, "; "))
	}
	j.Infof("OK to stop %s.", text.Names(names))
	return nil
}

func waitCommand(env *shell.Env) *cobra.Command {
	var state string
	run := func(j *shell.Job, names []wire.NodeName) error { return awaitNodes(j, names, state) }
	cmd := env.Define(named(run), &cobra.Command{
		Use:   "wait NAME...",
		Short: "Wait until nodes are back, or in some state",
		Long: `Wait until each DataNode is live and has reported its blocks, and each NameNode
or JournalNode has caught up. After --timeout without progress, say what is
lacking and exit 3.`,
		Example: "  dfsctl node wait dn3 --timeout 10m\n  dfsctl node wait dn3 --state decommissioned",
		Args:    cobra.MinimumNArgs(1),
	})
	states := strings.Join(client.NodeStates, ", ")
	cmd.Flags().Func("state", "wait for this `STATE` instead: "+states, func(text string) error {
		if state = strings.ToLower(text); !slices.Contains(client.NodeStates, state) {
			return errors.New("use one of " + states)
		}
		return nil
	})
	return cmd
}

func awaitNodes(j *shell.Job, names []wire.NodeName, state string) error {
	since := time.Now()
	for _, name := range names {
		err := j.Await(j.Ctx, pollInterval, func() (pending, err error) {
			lacks, err := j.DFS.Lacks(j.Ctx, client.AwaitedNode{Name: name, State: state, Since: since})
			if lacks == "" {
				return nil, err
			}
			return errors.New(lacks), nil
		})
		if errors.Is(err, wire.Invalid) {
			return shell.Usage(err)
		} else if err != nil {
			return err
		}
		reached := cmp.Or(state, "ready")
		j.Announce(map[string]string{"name": string(name), "state": reached}, "%s is %s.", name, reached)
	}
	return nil
}

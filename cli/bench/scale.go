package bench

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/scale"
	"dfsctl/cli/shell"
)

func scaleCommand(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scale FILES NODES",
		Short: "Measure a NameNode of its own, with simulated DataNodes, on Linux",
		Long: `Start a NameNode in a temporary folder, with NODES simulated DataNodes in racks
of 40, and fill it with FILES one-block files. Measure its memory, a restart,
and how long calls wait beside large jobs. It touches no configured cluster.`,
		Example: "  dfsctl bench scale 10000000 100\n  dfsctl bench scale 1000000 10000",
		Args:    cobra.ExactArgs(2),
	}
	return env.Define(func(j *shell.Job, args []string) error {
		files, badFiles := strconv.Atoi(args[0])
		nodes, badNodes := strconv.Atoi(args[1])
		if badFiles != nil || badNodes != nil || files < 1000 || nodes < 3 {
			return shell.Usagef("FILES must be a number from 1000, and NODES one from 3")
		}
		return untilHangUp(j.Ctx, func(ctx context.Context) error {
			return scale.Run(ctx, files, nodes, round{env: j.Env}.print)
		})
	}, cmd)
}

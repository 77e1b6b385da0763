// Package meta has the commands that checkpoint, back up, restore and show the NameNodes' metadata.
package meta

import (
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// Command returns `dfsctl meta`.
func Command(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "meta",
		Short: "Checkpoint, back up, restore and inspect the metadata",
		Long:  "The metadata is an image of the namespace, and a log of the edits since. Without it, blocks are only bytes.",
	}
	cmd.AddCommand(checkpointCommand(env), rollCommand(env), backupCommand(env), restoreCommand(env), imageCommand(env), editsCommand(env))
	return cmd
}

type imageJSON struct {
	Cluster wire.ClusterID  `json:"cluster"`
	TxID    wire.TxID       `json:"txid"`
	Time    shell.Timestamp `json:"time"`
	Size    int64           `json:"size"`
}

func describeImage(image wire.ImageInfo) imageJSON {
	return imageJSON{image.Cluster, image.TxID, shell.Timestamp(image.Time), image.Size}
}

func moment(t wire.Time) string { return t.Std().Format(time.DateTime + " MST") }

// onePath refuses what an unset variable leaves.
var onePath = cobra.MatchAll(cobra.ExactArgs(1), func(_ *cobra.Command, args []string) error {
	if args[0] == "" {
		return shell.Usagef("the path is empty; is a variable unset?")
	}
	return nil
})

func checkpointCommand(env *shell.Env) *cobra.Command {
	return &cobra.Command{
		Use:   "checkpoint",
		Short: "Write an image of the namespace now",
		Long: `Have the active write an image now, while it goes on serving. The other members then fetch it, and a
restart has fewer edits to replay. This also happens by itself: see checkpoint_period and checkpoint_txns.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cluster, err := env.Client()
			if err != nil {
				return err
			}
			image, err := client.QueryPatiently(cmd.Context(), cluster, wire.Checkpoint, &wire.Empty{})
			if err != nil {
				return err
			}
			env.Announce(describeImage(image), "The newest image is that of transaction %d (%s).", image.TxID, text.Size(image.Size))
			return nil
		},
	}
}

func rollCommand(env *shell.Env) *cobra.Command {
	return &cobra.Command{
		Use:   "roll",
		Short: "Finish the active's segment of edits, and begin another",
		Long:  "Finish the active's segment of edits, and begin another. A finished segment never changes, so it can be copied.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cluster, err := env.Client()
			if err != nil {
				return err
			}
			reply, err := client.Query(cmd.Context(), cluster, wire.RollEdits, &wire.Empty{})
			if err != nil {
				return err
			}
			env.Announce(map[string]wire.TxID{"first": reply.First}, "The segment in progress begins at transaction %d.", reply.First)
			return nil
		},
	}
}

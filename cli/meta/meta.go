// Package meta has the commands that checkpoint, back up, restore and show the NameNodes' metadata.
package meta

import (
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

// Command returns `dfsctl meta`.
func Command(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "meta",
		Short: "Checkpoint, back up, restore and inspect the metadata",
		Long: `The metadata says which files exist, and which blocks they consist of. It is
stored as an image of the namespace, and a log of the edits made since that
image. Without it, the blocks on the DataNodes cannot be put together into
files.`,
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

func formatTime(t wire.Time) string { return t.Std().Format(time.DateTime + " MST") }

// onePath refuses what an unset variable leaves.
var onePath = cobra.MatchAll(cobra.ExactArgs(1), func(_ *cobra.Command, args []string) error {
	if args[0] == "" {
		return shell.ErrEmpty("the path")
	}
	return nil
})

func checkpointCommand(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "checkpoint",
		Short: "Write an image of the namespace now",
		Long: `Have the active NameNode write an image of the namespace now, while it goes on
serving. The other members then fetch it, and a restart has fewer edits to
replay. This also happens by itself: see checkpoint_period and checkpoint_txns.`,
	}
	return env.Define(shell.Connected(func(j *shell.Job, _ []string) error {
		image, err := j.DFS.Checkpoint(j.Ctx)
		if err != nil {
			return err
		}
		j.Announce(describeImage(image), "The newest image is that of transaction %d (%s).", image.TxID, text.Size(image.Size))
		return nil
	}), cmd)
}

func rollCommand(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "roll",
		Short: "Finish the active NameNode's current file of edits, and begin another",
		Long: `Have the active NameNode finish its current file of edits, called a segment, and
begin another. A finished segment never changes, so it can be copied.`,
	}
	return env.Define(shell.Connected(func(j *shell.Job, _ []string) error {
		first, err := j.DFS.RollEdits(j.Ctx)
		if err != nil {
			return err
		}
		j.Announce(map[string]wire.TxID{"first": first}, "The segment in progress begins at transaction %d.", first)
		return nil
	}), cmd)
}

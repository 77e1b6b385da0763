package meta

import (
	"github.com/spf13/cobra"

	"dfsctl/cli/internal/metadata"
	"dfsctl/cli/internal/safemode"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

func backupCommand(env *shell.Env) *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "backup FILE|DIR|-",
		Short: "Save the metadata of a running cluster in one file",
		Long: `Save the metadata of the running cluster in one file. The file gets its name
only after it has been verified by loading it. If you give a directory, the file
is named after the time and the last transaction. With "-", the backup goes to
standard output.

The backup holds every file's name and the keys of tokens, so it is made
readable by its owner only. It holds no file's content and no certificate: a
restore also needs the DataNodes' disks, and the authority's folder.`,
		Example: "  dfsctl meta backup /backup/dfs/ --quiet\n  dfsctl meta backup - | ssh vault 'cat >dfs.backup'",
		Args:    onePath,
	}
	cmd.Flags().BoolVarP(&force, "force", "f", false, "replace FILE, once the new backup is verified")
	return env.Define(func(j *shell.Job, args []string) error {
		if err := checkNotRolledBack(j); err != nil {
			return err
		}
		if args[0] == "-" {
			return metadata.BackUpToStdout(j)
		}
		return backUp(j, args[0], force)
	}, cmd)
}

// checkNotRolledBack keeps old metadata from replacing a good backup, or passing for the newest.
func checkNotRolledBack(j *shell.Job) error {
	rolledBack, err := safemode.IsOnFor(j, wire.SafeModeRollback)
	if rolledBack && !j.Yes {
		return wire.SafeMode.Errorf("the NameNode's metadata was rolled back to an older copy, so an earlier backup may have more; " +
			"see `dfsctl safemode get`, or give --yes to save it anyway")
	}
	return err
}

func backUp(j *shell.Job, target string, force bool) error {
	target, image, err := metadata.BackUpToFile(j, target, force)
	if err != nil {
		return err
	}
	if j.JSON {
		j.PrintJSON(struct {
			File string `json:"file"`
			summaryJSON
		}{target, summarize(image)})
	}
	j.Infof("Saved and verified %s (%s): %s, at transaction %d.", target, text.Size(image.Size), text.Count(image.Files, "file"), image.TxID)
	j.Infof("Keep it private, and on another host. A restore also needs the DataNodes' disks, and the authority's folder with its key.")
	return nil
}

package meta

import (
	"slices"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/metadata"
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
		if err := checkWorthSaving(j); err != nil {
			return err
		}
		if args[0] == "-" {
			return metadata.BackUpToStdout(j)
		}
		return backUp(j, args[0], force)
	}, cmd)
}

// checkWorthSaving keeps old or empty metadata from replacing a good backup, or passing for the newest.
func checkWorthSaving(j *shell.Job) error {
	if err := j.Connect(); err != nil || j.Yes {
		return err
	}
	status, err := j.DFS.Status(j.Ctx)
	isForeign := func(p wire.Problem) bool { return p.Code == wire.CodeForeignNode }
	switch {
	case status.InSafeModeFor(wire.SafeModeRollback):
		return wire.SafeMode.Errorf("the NameNode's metadata was rolled back to an older copy, so an earlier backup may have more; " +
			"see `dfsctl safemode get`, or give --yes to save it anyway")
	case status.Nodes == wire.NodeCounts{} && slices.ContainsFunc(status.Problems, isForeign):
		return wire.Failed.Errorf("every DataNode belongs to another cluster, so this NameNode may have been formatted by mistake; " +
			"see `dfsctl status`, or give --yes to save its metadata anyway")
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

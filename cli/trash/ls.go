package trash

import (
	"cmp"
	"iter"
	"slices"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/columns"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

type trashJSON struct {
	ID          wire.TrashID    `json:"id"`
	Path        string          `json:"path"`
	Type        string          `json:"type"`
	User        string          `json:"user"`
	Size        int64           `json:"size"`
	Deleted     shell.Timestamp `json:"deleted"`
	Expires     shell.Timestamp `json:"expires"`
	Command     wire.TrashID    `json:"command"`
	CommandText string          `json:"command_text"`
	Replaced    bool            `json:"replaced"`
}

func describe(t wire.TrashItem) trashJSON {
	return trashJSON{
		t.ID, t.Path, shell.FileType(t.Dir, t.Link), t.User, t.Bytes, shell.Timestamp(t.Deleted), shell.Timestamp(t.Expires),
		t.Command, t.CommandText, t.Replaced,
	}
}

// nameCommand follows the word "command". Only who ran it, or an administrator, is told its text.
func nameCommand(id wire.TrashID, line string) string {
	if line == "" {
		return columns.Number(int64(id))
	}
	return columns.Number(int64(id)) + ": " + line
}

func lsCommand(env *shell.Env) *cobra.Command {
	var sizes columns.Sizes
	run := func(j *batch.Job, args []string) error {
		items, err := listed(j, args)
		if err != nil {
			return err
		}
		// The line of each command flushes the table, so the columns start wide enough for most rows.
		table := columns.NewTable(env, "  ", 6, -8, 10, -16, -16)
		defer table.Flush()
		if !j.JSON {
			table.Add("ID", "USER", "SIZE", "DELETED", "EXPIRES", "PATH")
		}
		var command wire.TrashID
		for t, err := range items {
			if err != nil {
				return err
			}
			if j.JSON {
				j.PrintJSON(describe(t))
				continue
			}
			if t.Command != command && !j.Quiet {
				table.Flush()
				j.Infof("Command %s", nameCommand(t.Command, t.CommandText))
			}
			if command = t.Command; t.Dir {
				t.Path += "/"
			}
			table.Add(columns.Number(int64(t.ID)), t.User, sizes.Spell(t.Bytes), shell.Minute(t.Deleted), shell.Minute(t.Expires), t.Path)
		}
		return nil
	}
	cmd := batch.Command(env, run, &cobra.Command{
		Use:   "ls [PATH...]",
		Short: "List the trash, oldest first",
		Long: `List what you deleted, and your files that others deleted. An administrator sees
everything. The items are grouped by the command that deleted them.

With PATH, which may be a glob, list only what was at or below PATH, and the
deleted directories that contain PATH.`,
		Example: "  dfsctl trash ls -h /data",
	})
	sizes.AddFlag(cmd.Flags())
	return cmd
}

func listed(j *batch.Job, args []string) (iter.Seq2[wire.TrashItem, error], error) {
	if len(args) == 0 {
		return j.DFS.Trash(j.Ctx), nil
	}
	_, around, err := itemsAround(j, args, enterLinks)
	return func(yield func(wire.TrashItem, error) bool) {
		for _, item := range distinct(slices.Concat(around...)) {
			if !yield(item, nil) {
				return
			}
		}
	}, err
}

// distinct sorts items, oldest first, and drops the repeated ones.
func distinct(items []wire.TrashItem) []wire.TrashItem {
	slices.SortFunc(items, func(a, b wire.TrashItem) int { return cmp.Compare(a.ID, b.ID) })
	return slices.CompactFunc(items, func(a, b wire.TrashItem) bool { return a.ID == b.ID })
}

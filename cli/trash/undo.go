package trash

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

type undoneJSON struct {
	restoredJSON
	// Swapped says that the newer version has gone to the trash.
	Swapped     bool         `json:"swapped"`
	Command     wire.TrashID `json:"command"`
	CommandText string       `json:"command_text"`
}

const seeTrash = "see `dfsctl trash ls` and use `dfsctl trash restore PATH`"

type undoOptions struct {
	command uint64
	dryRun  bool
}

func undoCommand(env *shell.Env) *cobra.Command {
	var o undoOptions
	cmd := batch.Command(env, o.run, &cobra.Command{
		Use:   "undo",
		Short: "Bring back all that your last command put in the trash",
		Long: `Find your last command that put something in the trash, and bring back all that
it deleted, overwrote or truncated. When an overwritten file comes back, the
version that replaced it goes to the trash. Files that the command made, moved
or renamed stay as they are.

A second "trash undo" does not go further back. It only finishes what the first
one left.`,
		Example:           "  dfsctl trash undo\n  dfsctl trash undo --command 41 --dry-run",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	})
	batch.HideGlobFlag(cmd)
	cmd.Flags().Uint64Var(&o.command, "command", 0, "undo the command `ID` of \"trash ls\" instead")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "show what would come back, and change nothing")
	return cmd
}

func (o *undoOptions) run(j *batch.Job, _ []string) error {
	if o.command == 0 && j.Given("command") {
		return shell.Usagef("no command has the ID 0; see `dfsctl trash ls`")
	}
	last, err := j.DFS.LastCommand(j.Ctx)
	if errors.Is(err, wire.Incompatible) {
		return shell.Advised{Reason: err, Advice: "until then, bring files back with `dfsctl trash restore PATH`"}
	} else if err != nil {
		return err
	}
	plan, err := j.DFS.PlanUndo(j.Ctx, cmp.Or(wire.TrashID(o.command), last))
	switch {
	case err != nil:
		return err
	case len(plan.Steps) > 0:
		o.undo(j, plan)
	case plan.Command != last:
		return wire.NotFound.Errorf("the trash has nothing from command %d; see `dfsctl trash ls`", plan.Command)
	case last == 0:
		j.Infof("Nothing to undo: no command of yours has put anything in the trash. For files that someone else deleted, %s", seeTrash)
	default:
		j.Infof("Nothing to undo: what your last command put in the trash is no longer there. For an earlier command, or files that someone else deleted, %s", seeTrash)
	}
	return nil
}

func (o *undoOptions) undo(j *batch.Job, plan client.RestorePlan) {
	restore, verb, swap := j.DFS.Restore, "Restored", "; the newer version is now in the trash"
	if o.dryRun {
		restore, verb, swap = j.DFS.PreviewRestore, "Would restore", "; the newer version would go to the trash"
	}
	restored := 0
	err := restore(j.Ctx, plan, func(r client.Restored) {
		if !j.OK(r.Path, explain(r, r.To)) {
			return
		}
		restored++
		note := ""
		if r.Swapped {
			note = swap
		}
		j.Announce(undoneJSON{restoredJSON{r.Path, r.To}, r.Swapped, plan.Command, plan.CommandText}, "%s %s%s", verb, r.To, note)
	})
	if plan.Expired > 0 {
		j.OK("", wire.NotFound.Errorf("%s of the command expired, and cannot come back", text.Count(int(plan.Expired), "item")))
	}
	name := nameCommand(plan.Command, plan.CommandText)
	if j.OK("", err) && j.Succeeded() {
		j.Infof("%s what was put in the trash by command %s", verb, name)
	} else {
		j.Infof("%s %s, but not all, of command %s", verb, text.Count(restored, "item"), name)
	}
	j.Infof("Files that it made, moved or renamed stay as they are.")
}

package trash

import (
	"errors"
	"path"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

type restoredJSON struct {
	Path string `json:"path"`
	To   string `json:"to"`
}

type restoreOptions struct {
	id uint64
	to string
}

func restoreCommand(env *shell.Env) *cobra.Command {
	var o restoreOptions
	cmd := batch.Command(env, o.run, &cobra.Command{
		Use:   "restore PATH...",
		Short: "Bring back what was deleted or overwritten",
		Long: `Bring back the newest deletion of each PATH, which may be a glob, and may lie
inside a deleted directory. Nothing is overwritten.

If PATH is a directory that still exists, or that was empty when it was deleted,
all that was deleted below it comes back too. If a new directory has taken the
name of a deleted one, the deleted entries are restored into the new directory.`,
		Example: `  dfsctl trash restore /data/2030 '/logs/*.gz'
  dfsctl trash restore /etc/app.conf --id 41 --to /etc/app.conf.old`,
		Args: batch.Needs("PATH"),
	})
	cmd.Flags().Uint64Var(&o.id, "id", 0, "restore from the item with the ID `N` in \"trash ls\"")
	cmd.Flags().StringVar(&o.to, "to", "", "restore it to `PATH`")
	return cmd
}

func (o *restoreOptions) run(j *batch.Job, args []string) error {
	if o.to != "" && len(args) > 1 {
		return shell.Usagef("--to takes one PATH")
	}
	tree, err := j.DFS.TrashTree(j.Ctx)
	if err != nil {
		return err
	}
	paths, shown, err := o.paths(j, tree, args)
	if err != nil || len(paths) == 0 {
		return err
	}
	plan, err := tree.PlanRestore(j.Ctx, paths...)
	if err != nil {
		return err
	}
	results := 0
	err = j.DFS.Restore(j.Ctx, plan, func(r client.Restored) {
		results++
		if to := shown.spell(r.To); j.OK(shown.spell(r.Path), explain(r, to)) {
			j.Announce(restoredJSON{r.Path, r.To}, "Restored %s", to)
		}
	})
	if j.OK("", err) && results == 0 {
		j.OK(args[0], wire.Exists.Errorf("everything that it matches in the trash has a path that exists again; see `dfsctl trash ls`"))
	}
	return nil
}

func (o *restoreOptions) paths(j *batch.Job, tree *client.TrashTree, args []string) (paths []client.RestorePath, shown spellings, err error) {
	shown = spellings{}
	wanted := targets(j, tree, args, enterLinks)
	if o.id != 0 {
		if wanted, err = heldBy(j, tree, wanted, wire.TrashID(o.id)); err != nil {
			return nil, nil, err
		}
	}
	for _, t := range wanted {
		paths, shown[t.Path] = append(paths, client.RestorePath{Path: t.Path, ID: wire.TrashID(o.id), Matched: t.matched}), t.Shown
	}
	if o.to == "" || len(paths) == 0 {
		return paths, shown, nil
	}
	if len(paths) > 1 {
		return nil, nil, shell.Usagef("--to takes one PATH, and `%s' matches %d", args[0], len(paths))
	}
	to, err := j.Parse(o.to)
	paths[0].To, paths[0].Matched, shown[to.Path] = to.Path, false, to.Shown
	return paths, shown, err
}

// heldBy drops the matches of globs that only other items have.
func heldBy(j *batch.Job, tree *client.TrashTree, wanted []target, id wire.TrashID) (held []target, err error) {
	for _, t := range wanted {
		keep := !t.matched
		if t.matched {
			items, err := tree.Around(j.Ctx, t.Path)
			if err != nil {
				return nil, err
			}
			for _, item := range items {
				keep = keep || item.ID == id && wire.Within(t.Path, item.Path)
			}
		}
		if keep {
			held = append(held, t)
		}
	}
	if len(held) == 0 && len(wanted) > 0 {
		err = wire.NotFound.Errorf("item %d has nothing that matches; see `dfsctl trash ls`", id)
	}
	return held, err
}

// spellings has, for the paths that the user named, the form in which they were typed.
type spellings map[string]string

func (s spellings) spell(full string) string {
	for dir := full; dir != "/"; dir = path.Dir(dir) {
		if shown, named := s[dir]; named {
			return shown + full[len(dir):]
		}
	}
	return full
}

// explain gives the next step for a name that is taken.
func explain(r client.Restored, to string) error {
	switch {
	case !errors.Is(r.Err, wire.Exists):
		return r.Err
	case r.Item == 0:
		return wire.Exists.Errorf("%s exists; move it away, or restore to another path with --to", to)
	}
	return wire.Exists.Errorf("%s exists; move it away, or restore to another path with --to, as in `dfsctl trash restore %s --id %d --to NEW`",
		to, text.Quote(r.Path), r.Item)
}

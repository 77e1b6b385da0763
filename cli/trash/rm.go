package trash

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/change"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

func rmCommand(env *shell.Env) *cobra.Command {
	var ids []uint
	cmd := batch.Command(env, func(j *batch.Job, args []string) error { return remove(j, args, ids) }, &cobra.Command{
		Use:   "rm PATH...",
		Short: "Destroy chosen items of the trash",
		Long: `Destroy every item that "trash ls" lists with exactly that PATH, which may be a
glob. Items below PATH stay, and so does a deleted directory that holds it.
With --id, destroy only those items; then PATH may be left out.`,
		Example: "  dfsctl trash rm /data/dump.sql '/tmp/*.bin'\n  dfsctl trash rm --id 41,42",
	})
	cmd.Flags().UintSliceVar(&ids, "id", nil, "only the items `N,...` of \"trash ls\"")
	return cmd
}

func remove(j *batch.Job, args []string, ids []uint) error {
	if len(args)+len(ids) == 0 {
		return shell.Usagef("missing PATH or --id; to destroy everything, use `dfsctl trash empty`")
	}
	err := j.DFS.RequireLevel2(j.Ctx, "destroying chosen items")
	if err == nil {
		err = change.Targets{Args: args, Verb: "destroy", Deletes: true, Trees: true, Final: true, Strict: true}.Check(j)
	}
	if err != nil {
		return err
	}
	var chosen []wire.TrashItem
	if len(args) > 0 {
		if chosen, err = chooseByPath(j, args, ids); err != nil {
			return err
		}
	} else {
		for _, id := range ids {
			if item, err := j.DFS.TrashItem(j.Ctx, wire.TrashID(id)); j.OK("", err) {
				chosen = append(chosen, item)
			}
		}
	}
	return destroy(j, distinct(chosen))
}

// chooseByPath returns the items that args name, and reports each argument that names none.
func chooseByPath(j *batch.Job, args []string, ids []uint) (chosen []wire.TrashItem, err error) {
	wanted, around, err := itemsAround(j, args, stopAtLinks)
	if err != nil {
		return nil, err
	}
	named := map[batch.Argument]bool{}
	for i, t := range wanted {
		for _, item := range around[i] {
			if item.Path == t.Path && (len(ids) == 0 || slices.Contains(ids, uint(item.ID))) {
				chosen, named[t.argument] = append(chosen, item), true
			}
		}
	}
	going := map[wire.TrashID]bool{}
	for _, item := range chosen {
		going[item.ID] = true
	}
	told := map[batch.Argument]bool{}
	for i, t := range wanted {
		stays := slices.DeleteFunc(around[i], func(item wire.TrashItem) bool { return going[item.ID] || item.Path == t.Path })
		switch {
		case told[t.argument]:
		case !named[t.argument]:
			told[t.argument] = true
			j.OK(t.Shown, whyNot(t, stays, len(ids) > 0))
		case len(stays) > 0 && len(ids) == 0:
			told[t.argument] = true
			j.Warnf("other items still hold something at or below %s; see `dfsctl trash ls %s`", t.Shown, text.Quote(t.Shown))
		}
	}
	return chosen, nil
}

// whyNot explains that no item has t's path, given the items above and below it.
func whyNot(t target, others []wire.TrashItem, byID bool) error {
	holder := slices.IndexFunc(others, func(item wire.TrashItem) bool { return wire.Within(t.Path, item.Path) })
	switch {
	case holder >= 0:
		return wire.Failed.Errorf("it lies inside the deleted directory %s, which can only be destroyed whole; "+
			"to destroy just this path, restore it and run `dfsctl rm --skip-trash`", others[holder].Path)
	case byID:
		return wire.NotFound.Errorf("no item with that ID has this path; see `dfsctl trash ls`")
	case len(others) > 0:
		return wire.NotFound.Errorf("it is not in the trash itself, only %s below it; name those, as in %s",
			text.Count(len(others), "item"), text.Quote(t.Shown+"/*"))
	}
	return wire.NotFound.Errorf("it is not in the trash; see `dfsctl trash ls`")
}

func destroy(j *batch.Job, chosen []wire.TrashItem) error {
	for page := range slices.Chunk(chosen, wire.MaxPage) {
		ids := make([]wire.TrashID, len(page))
		for i, item := range page {
			ids[i] = item.ID
		}
		removed, err := j.DFS.RemoveFromTrash(j.Ctx, ids...)
		if err != nil {
			return err
		}
		for _, item := range page {
			if removed == len(page) || !item.Dir || j.OK(item.Path, requireGone(j, item)) {
				j.Announce(describe(item), "Destroyed %s (item %d)", item.Path, item.ID)
			}
		}
	}
	return nil
}

// requireGone checks on a directory, which the NameNode passes over unless the caller may destroy it.
func requireGone(j *batch.Job, item wire.TrashItem) error {
	_, err := j.DFS.TrashItem(j.Ctx, item.ID)
	switch {
	case err == nil:
		return wire.Denied.Errorf("Permission denied: only %s, who deleted the directory, or an administrator may destroy it", item.User)
	case errors.Is(err, wire.NotFound):
		return nil
	}
	return err
}

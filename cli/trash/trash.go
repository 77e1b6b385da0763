// Package trash holds the commands that list, restore and destroy what was deleted.
package trash

import (
	"errors"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/glob"
	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// Command returns `dfsctl trash`.
func Command(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trash",
		Short: "List, restore or destroy what was deleted",
		Long: `What is deleted, overwritten or truncated stays in the trash, and takes its
space, for the cluster's trash_period. In a directory with a space quota, a
file's deleted versions may expire sooner, except for the oldest and the newest.`,
	}
	cmd.AddCommand(lsCommand(env), undoCommand(env), restoreCommand(env), rmCommand(env), emptyCommand(env))
	return cmd
}

// expand returns what a matches in the trash as a glob. It returns nothing if a is to be taken literally:
// if the trash has that very path, or nothing that matches.
func expand(j *batch.Job, tree *client.TrashTree, a batch.Argument) (matches []batch.Place, err error) {
	if j.NoGlob || !glob.IsPattern(a.Typed) {
		return nil, nil
	}
	if _, err := tree.Stat(j.Ctx, a.Path); !glob.Absent(err) {
		return nil, err
	}
	pattern, err := glob.CompileStrict(a.Pattern())
	if errors.Is(err, glob.ErrTooMany) {
		return nil, err
	} else if err != nil {
		return nil, nil //nolint:nilerr // it is an odd name, and no glob
	}
	found, err := pattern.Expand(j.Ctx, tree)
	for _, m := range found {
		if m.Dir || !a.WantsDir() {
			matches = append(matches, a.Spell(m.Path))
		}
	}
	return matches, err
}

// target is a path that an argument names, or matches as a glob.
type target struct {
	batch.Place
	argument batch.Argument
	matched  bool
}

// targets returns the paths that args stand for in the trash, and reports the arguments that are bad.
func targets(j *batch.Job, tree *client.TrashTree, args []string, links linkRule) (all []target) {
	for _, typed := range args {
		var matches []batch.Place
		a, err := j.Parse(typed)
		if err == nil {
			matches, err = expand(j, tree, a)
		}
		if err == nil && len(matches) == 0 && links == enterLinks {
			matches, err = expandBehindLinks(j, tree, a)
		}
		if err == nil && len(matches) == 0 {
			if err = wire.CheckAbsolutePath(a.Path); err == nil {
				a.Path = deletedAs(j, tree, a, links)
				all = append(all, target{a.Place, a, false})
			}
		}
		j.ArgumentOK(typed, err)
		for _, place := range matches {
			all = append(all, target{place, a, true})
		}
	}
	return all
}

// itemsAround returns the targets of args and, for each, the items at it, below it and holding it.
func itemsAround(j *batch.Job, args []string, links linkRule) ([]target, [][]wire.TrashItem, error) {
	tree, err := j.DFS.TrashTree(j.Ctx)
	if err != nil {
		return nil, nil, err
	}
	wanted := targets(j, tree, args, links)
	paths := make([]string, len(wanted))
	for i, t := range wanted {
		paths[i] = t.Path
	}
	items, err := tree.AroundEach(j.Ctx, paths)
	return wanted, items, err
}

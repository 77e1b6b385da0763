package files

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

const skipTrashUsage = "destroy it at once, instead of moving it to the trash"

// safelyAbove is how many files rm --safely deletes without asking.
const safelyAbove = 100

type rmOptions struct {
	client.DeleteOptions
	force, safely bool
}

type deletionJSON struct {
	Path string `json:"path"`
	// Trash is 0 if the deletion is final.
	Trash wire.TrashID `json:"trash_id"`
}

func rmCommand(env *shell.Env) *cobra.Command {
	var o rmOptions
	cmd := define(env, o.run, &cobra.Command{
		Use:   "rm PATH...",
		Short: "Move files and directories to the trash",
		Long: `Move each PATH to the trash, from which "dfsctl trash restore PATH" brings it
back.

Nothing is deleted if an argument looks like what an unset variable leaves: /,
an empty one, one with // in it or, with -r --skip-trash, one that ends in /.`,
		Example: "  dfsctl rm '/tmp/*.part'\n  dfsctl rm -r --skip-trash /scratch/run7",
		Args:    needs("PATH"),
	})
	flags := cmd.Flags()
	flags.BoolVarP(&o.Recursive, "recursive", "r", false, "delete directories and all in them (also -R)")
	flags.BoolVarP(&o.force, "force", "f", false, "ignore paths that do not exist")
	flags.BoolVar(&o.SkipTrash, "skip-trash", false, skipTrashUsage)
	flags.BoolVar(&o.safely, "safely", false, fmt.Sprintf("ask before deleting a directory of more than %d files", safelyAbove))
	alias(cmd, "recursive", "R")
	return cmd
}

// suspicion says what is wrong with an argument that an unset variable may have left.
func (o *rmOptions) suspicion(a argument) string {
	last := path.Base(a.typed)
	switch {
	case a.path == "/":
		return "the root directory"
	case strings.Contains(a.typed, "//"):
		return "a path with // in it"
	case last == "." || last == "..":
		return "a path that ends in . or .."
	case o.Recursive && o.SkipTrash && a.wantsDir():
		return "for good a path that ends in /"
	}
	return ""
}

func (o *rmOptions) run(j *job, args []string) error {
	for _, typed := range args {
		a, err := j.parse(typed)
		if err != nil {
			return err
		}
		if what := o.suspicion(a); what != "" {
			return shell.Usagef("`%s': refusing to delete %s; is a variable unset? Nothing was deleted", typed, what)
		}
	}
	var q queue
	for _, typed := range args {
		items, err := j.match(typed)
		if !o.excuses(err) {
			j.argumentOK(typed, err)
		}
		for _, found := range items {
			if j.ok(found.shown, o.allow(j, found)) && !j.stopped() {
				q.startOn(found.path, func() func() { return o.remove(j, found) })
			}
		}
	}
	q.wait()
	return nil
}

func (o *rmOptions) excuses(err error) bool {
	return o.force && (errors.Is(err, wire.NotFound) || errors.Is(err, wire.NotDirectory))
}

func (o *rmOptions) allow(j *job, found item) error {
	if found.Dir && !o.Recursive {
		return wire.IsDirectory.Errorf("%v; -r deletes it and all in it", wire.IsDirectory)
	}
	if !found.Dir || !o.safely {
		return nil
	}
	summary, err := j.dfs.Summarize(j.ctx, found.path)
	if err != nil || summary.Files <= safelyAbove {
		return err
	}
	return j.Confirm(j.ctx, fmt.Sprintf("delete %s in %s", text.Count(summary.Files, "file"), found.shown))
}

func (o *rmOptions) remove(j *job, found item) (then func()) {
	id, err := j.dfs.Delete(j.ctx, found.path, o.DeleteOptions)
	return func() {
		switch {
		case o.excuses(err) || !j.ok(found.shown, err):
		case id == 0:
			j.Announce(deletionJSON{found.path, id}, "Deleted %s", found.shown)
		default:
			j.Announce(deletionJSON{found.path, id}, "Moved %s to the trash", found.shown)
		}
	}
}

func rmdirCommand(env *shell.Env) *cobra.Command {
	var skipTrash, ignoreFull bool
	run := func(j *job, args []string) error {
		var q queue
		for found := range j.each(args) {
			if !found.Dir {
				j.ok(found.shown, wire.NotDirectory)
				continue
			}
			q.startOn(found.path, func() func() {
				_, err := j.dfs.Delete(j.ctx, found.path, client.DeleteOptions{SkipTrash: skipTrash, Only: found.ID})
				if ignoreFull && errors.Is(err, wire.NotEmpty) {
					err = nil
				}
				return func() { j.ok(found.shown, err) }
			})
		}
		q.wait()
		return nil
	}
	cmd := define(env, run, &cobra.Command{
		Use:     "rmdir DIR...",
		Short:   "Move empty directories to the trash",
		Example: "  dfsctl rmdir /staging/done",
		Args:    needs("DIR"),
	})
	cmd.Flags().BoolVar(&ignoreFull, "ignore-fail-on-non-empty", false, "leave a directory with entries without complaint")
	cmd.Flags().BoolVar(&skipTrash, "skip-trash", false, skipTrashUsage)
	return cmd
}

package client

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"dfsctl/wire"
)

// RestoreStep brings back one file or tree.
type RestoreStep struct {
	// Item is 0 for the newest that has Path.
	Item     wire.TrashID
	Path, To string
	// whole says that Path is the item's own, and replaced that the item is an old version of a file.
	whole, replaced bool
	// optional says that it is no failure if the name is taken.
	optional bool
}

func stepFor(item wire.TrashItem) RestoreStep {
	return RestoreStep{Item: item.ID, Path: item.Path, To: item.Path, whole: true, replaced: item.Replaced}
}

// RestorePlan is what Restore is to bring back from the trash.
type RestorePlan struct {
	// Steps are in no order.
	Steps []RestoreStep
	// Command and CommandText name the command that the plan undoes, if it is an undo.
	Command     wire.TrashID
	CommandText string
	// Expired counts the command's items that have expired, and so cannot come back.
	Expired int64

	// wanted are the paths at or below which something must come back.
	wanted []string
	// make are new directories for what was below a directory that is not itself in the trash.
	make []string
}

// PlanUndo plans to bring back all that one command still has in the trash. See LastCommand.
func (c *Client) PlanUndo(ctx context.Context, command wire.TrashID) (RestorePlan, error) {
	plan := RestorePlan{Command: command}
	if err := c.RequireLevel2(ctx, "undoing a command"); err != nil || command == 0 {
		return plan, err
	}
	items, err := collect(c.trashOf(ctx, command))
	for _, item := range items {
		plan.Steps, plan.CommandText, plan.Expired = append(plan.Steps, stepFor(item)), item.CommandText, item.CommandExpired
	}
	return plan, err
}

// RestorePath asks for what was deleted at and below a path.
type RestorePath struct {
	Path string
	// To is the new path. Empty means the old one.
	To string
	// ID is the item to take Path from. Zero means the newest that has it.
	ID wire.TrashID
	// Matched says that a glob chose the path. It is then no failure if the trash has only old versions of what is there.
	Matched bool
}

// PlanRestore plans to bring back paths. A tree that was deleted with its content comes back with what the same command
// deleted below it. Below a directory that still exists, or was empty, the newest version of every free name comes back.
func (t *TrashTree) PlanRestore(ctx context.Context, paths ...RestorePath) (plan RestorePlan, err error) {
	parts, err := overlapAll(ctx, paths, func(ctx context.Context, r RestorePath) (RestorePlan, error) {
		r.To = cmp.Or(r.To, r.Path)
		f, err := t.survey(ctx, r)
		return f.plan(r), err
	})
	for _, part := range parts {
		plan.Steps, plan.wanted, plan.make = append(plan.Steps, part.Steps...), append(plan.wanted, part.wanted...), append(plan.make, part.make...)
	}
	return plan, err
}

// findings are what is known of a path that is to be restored.
type findings struct {
	// holder is the item to take the path from, if found. Its ID is 0 if only the NameNode can tell which that is.
	holder wire.TrashItem
	found  bool
	below  []wire.TrashItem // oldest first
	// taken says that the new path exists, and file and filled what the holder has at the old one.
	taken, file, filled bool
}

func (t *TrashTree) survey(ctx context.Context, r RestorePath) (f findings, err error) {
	items, err := t.Around(ctx, r.Path)
	for _, item := range items {
		if len(item.Path) > len(r.Path) {
			f.below = append(f.below, item)
		} else if r.ID == 0 || r.ID == item.ID {
			f.holder, f.found = item, true
		}
	}
	if t.level1 && f.holder.Path != r.Path {
		f.holder = wire.TrashItem{ID: r.ID}
	}
	if err != nil || len(f.below) == 0 || !f.found {
		return f, err
	}
	_, err = t.client.Lstat(ctx, r.To)
	f.taken = err == nil // the restore meets any other error again, and reports it
	if t.level1 {
		f.file, f.filled = f.holder.Path != "" && !f.holder.Dir, f.holder.Bytes > 0
		return f, nil
	}
	status, _, err := t.client.listDeleted(ctx, f.holder.ID, r.Path)
	f.file, f.filled = err == nil && !status.Dir, err != nil || status.Children > 0
	if errors.Is(err, wire.Denied) || errors.Is(err, wire.NotFound) {
		err = nil
	}
	return f, err
}

func (f findings) plan(r RestorePath) (plan RestorePlan) {
	top := RestoreStep{Item: cmp.Or(r.ID, f.holder.ID), Path: r.Path, To: r.To, whole: f.holder.Path == r.Path, replaced: f.holder.Replaced}
	top.optional = r.Matched && top.replaced
	below, moved := f.below, r.To != r.Path
	switch {
	case len(below) == 0, r.ID != 0 && !f.found, f.found && moved && f.taken, f.file && !f.taken:
		below = nil
	case r.ID != 0, f.filled && !f.taken:
		below = slices.DeleteFunc(slices.Clone(below), func(item wire.TrashItem) bool { return item.Command == 0 || item.Command != f.holder.Command })
	default: // an old tree of the same name is not what was asked for, if more has been deleted there since
		top.optional = top.optional || top.Item < below[len(below)-1].ID
	}
	if f.found || len(below) == 0 {
		plan.Steps = append(plan.Steps, top)
	} else if moved {
		plan.make = []string{r.To}
	}
	for _, item := range below {
		step := stepFor(item)
		step.To, step.optional = wire.JoinPath(r.To, strings.TrimPrefix(item.Path[len(r.Path):], "/")), true
		plan.Steps = append(plan.Steps, step)
	}
	if !r.Matched {
		plan.wanted = []string{r.To}
	}
	return plan
}

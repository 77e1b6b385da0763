package snapshots

import (
	"fmt"
	"strings"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/change"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

type changeJSON struct {
	Change client.DiffKind `json:"change"`
	Path   string          `json:"path"`
	Type   string          `json:"type"`
	// Trash is the item that has what was there, or 0.
	Trash wire.TrashID `json:"trash_id"`
}

// Restore returns dir to one of its snapshots.
func Restore(j *batch.Job, dir, name string, dryRun bool) error {
	if err := (change.Targets{Args: []string{dir}, Verb: "restore", Deletes: true}).Check(j); err != nil {
		return err
	}
	if name == "" {
		return shell.ErrEmpty("the snapshot's name")
	}
	found, err := j.MatchOne(dir)
	if !j.ArgumentOK(dir, err) {
		return nil
	}
	plan, err := j.DFS.PlanSnapshotRestore(j.Ctx, found.Path, name)
	if err != nil {
		return err
	}
	if len(plan.Changes) == 0 {
		j.Infof("Nothing to restore: %s is as in snapshot %s", found.Shown, name)
		return nil
	}
	policy, _, err := j.DFS.Policy(j.Ctx)
	if err != nil {
		return err
	}
	risk := risks(plan, policy.TrashPeriod > 0)
	if dryRun {
		for _, c := range plan.Changes {
			showChange(j, c)
		}
		if risk != "" {
			j.Warnf("this would %s", risk)
		}
		j.Infof("Would return %s to snapshot %s; nothing was changed", found.Shown, name)
		return nil
	}
	if risk != "" {
		if err := j.Confirm(j.Ctx, risk); err != nil {
			return err
		}
	}
	carryOut(j, plan, fmt.Sprintf("%s to snapshot %s", found.Shown, name))
	return nil
}

// risks words what a user must agree to, if anything.
func risks(plan *client.SnapshotPlan, keepsTrash bool) string {
	var all []string
	if plan.Exposed > 0 {
		named := strings.Join(plan.SomeExposed, ", ")
		if more := plan.Exposed - len(plan.SomeExposed); more > 0 {
			named += " and " + text.Count(more, "other path")
		}
		all = append(all, "make "+named+" readable to more people")
	}
	if plan.Discards > 0 && !keepsTrash {
		all = append(all, "destroy what is now at "+text.Count(plan.Discards, "path")+" for good, as the trash is off")
	}
	return strings.Join(all, ", and ")
}

func carryOut(j *batch.Job, plan *client.SnapshotPlan, what string) {
	var trashed int
	var command wire.TrashID // a command has the ID of its first item
	err := j.DFS.RestoreSnapshot(j.Ctx, plan, func(c client.SnapshotChange) {
		if showChange(j, c); c.Trash == 0 {
			return
		}
		if trashed++; command == 0 || c.Trash < command {
			command = c.Trash
		}
	})
	if j.OK("", err) && j.Succeeded() {
		j.Infof("Returned %s", what)
	} else {
		j.Warnf("could not wholly return %s; run this again to do the rest", what)
	}
	if trashed > 0 {
		j.Infof("Moved %s to the trash; `dfsctl trash undo --command %d` brings back what was deleted or replaced", text.Count(trashed, "item"), command)
	}
}

func showChange(j *batch.Job, c client.SnapshotChange) {
	if j.OK(c.Path, c.Err) {
		j.Announce(changeJSON{c.Kind, c.Path, shell.FileType(c.Dir, c.Link), c.Trash}, "%s %s", diffMarks[c.Kind], c.Path)
	}
}

// Package mirror makes one tree like another. It plans from both listings first, changing nothing,
// and then carries out the plan. Neither part holds a tree in memory.
package mirror

import "dfsctl/cli/internal/transfer"

// Action is a kind of step.
type Action int

// The actions, in the order in which they are carried out.
const (
	// Unlock lets the owner change something that is read-only, and closes a directory that is to be more private.
	Unlock Action = iota
	// Sweep removes what a killed copy left.
	Sweep
	MakeDir
	// Mark makes a MountMarker.
	Mark
	Copy
	// Rename moves a file that would be deleted, which is its Old, to where an equal one would be copied.
	Rename
	// Clear deletes what has the name of something of another type, which was built aside and now takes its place.
	Clear
	// Delete deletes what the source lacks.
	Delete
	// Update sets the attributes of something that is otherwise right.
	Update
	// Confirm notes that a file which was in doubt is right, so that it is not compared again.
	Confirm
	// Finish sets the attributes of a directory whose entries were changed.
	Finish
	// Remember notes which directory of the source one of the target is like, if no step has failed.
	Remember

	actions
)

// Step is one change to the target.
type Step struct {
	Action Action
	// From is the source's entry or, for what unlocks or removes, the target's own.
	transfer.Task
	// Files counts what a Clear or Delete takes with it, directories aside.
	Files int64
	// Within is the path of the Delete that takes the Old of a Rename, should that not be moved.
	Within string
}

// IsVoid reports whether step would delete a file that is renamed instead.
func (step *Step) IsVoid() bool { return step.Action == Delete && !step.From.Dir && step.Files == 0 }

// Counts sum up steps, planned or done.
type Counts struct {
	// Totals are the files copied and the directories made.
	transfer.Totals
	Renamed int64 `json:"renamed,omitempty"`
	Updated int64 `json:"updated"`
	// Deleted counts files, those inside a deleted directory too.
	Deleted int64 `json:"deleted"`
}

// Add counts a step.
func (c *Counts) Add(step Step) {
	switch step.Action {
	case MakeDir:
		c.Directories++
	case Copy:
		c.AddFile(&step.Task)
	case Rename:
		c.Renamed++
	case Update:
		c.Updated++
	case Clear, Delete:
		c.Deleted += step.Files
	}
}

// Displaced counts the files that lose their names.
func (c Counts) Displaced() int64 { return c.Deleted + c.Renamed }

// Findings are what planning learns besides its steps.
type Findings struct {
	Planned Counts
	// KeptBytes are the old parts of files that may only have grown.
	KeptBytes int64
	// Unchanged counts the files that need nothing.
	Unchanged int64
	// Kept counts the target's files that the source has too.
	Kept int64
	// Added counts the source's files that the target lacks.
	Added int64
	// Undeleted counts the directories that the source lacks, and that are only emptied as far as they may be.
	Undeleted int64
	// Incomplete means that something could not be listed, so that absence proves nothing.
	Incomplete bool
	// Edited counts the target's files that were spared as newer work. The sides may then have been swapped.
	Edited int64
	// Vanished are the target's paths for what went from the source before it could be examined.
	Vanished []string
}

// MayDelete reports whether what the source lacks can be trusted to be unwanted.
func (f Findings) MayDelete() bool { return !f.Incomplete && f.Edited == 0 }

// DeletesMost reports whether the plan deletes or renames over half of the target's files.
func (f Findings) DeletesMost() bool { return f.MayDelete() && f.Planned.Displaced() > f.Kept }

// handful is the most files that arrive in a rotation. More may come from a wrong source.
const handful = 5

// Rotates reports whether a few new files take the place of those that the plan deletes, as a new dump does.
func (f Findings) Rotates() bool { return f.Planned.Displaced() <= f.Added && f.Added <= handful }

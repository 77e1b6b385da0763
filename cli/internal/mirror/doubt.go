package mirror

import (
	"math"

	"dfsctl/cli/internal/transfer"
	"dfsctl/wire"
)

// Two files of one size and time are taken to be the same, unless something here gives cause for doubt.

// tick is how far, in milliseconds, the times of two files may be out of order on one machine.
const tick wire.Time = 20

// always is a time of a move that puts every copy in doubt.
const always wire.Time = math.MaxInt64 / 2

// PathOrigins remember the ID of the source's entry that each path of the target was last made like.
type PathOrigins interface {
	Get(path string) (source wire.FileID, known bool)
	Set(path string, source wire.FileID)
}

// recallDir notices that another directory has taken the place of x's source, which its times do not
// show once it has been changed there.
func (p *planning) recallDir(x *pair) {
	if p.Dirs == nil || !x.source.exists {
		return
	}
	id, known := p.Dirs.Get(x.target.Path)
	if known && id == x.source.ID {
		return
	} else if known {
		x.movedAt = always
	}
	from := transfer.NewEntry("", wire.FileStatus{ID: x.source.ID})
	p.emit(Step{Action: Remember, Task: transfer.Task{From: from, To: x.target.Path}})
}

func (p *planning) recallFile(path string) (source wire.FileID, known bool) {
	if p.Files == nil {
		return 0, false
	}
	return p.Files.Get(path)
}

// originTree is a Tree whose files may know what they are copies of.
type originTree interface {
	Origin(file transfer.Entry) (transfer.Origin, bool)
}

func originIn(tree Tree, file *side) (transfer.Origin, bool) {
	if knowing, ok := tree.(originTree); ok {
		return knowing.Origin(file.Entry)
	}
	return 0, false
}

// MovedAt returns when dir may last have been moved into parent, or 0 if nothing shows that. A move sets
// the change time of the one but not its modification time, and both times of the other.
func MovedAt(dir, parent *wire.FileStatus) wire.Time {
	switch {
	case dir.ChangeTime == dir.ModTime:
	case parent.ModTime+tick >= dir.ChangeTime:
		return dir.ChangeTime
	case parent.ChangeTime == parent.ModTime: // dir has been changed in another way since
		return parent.ModTime
	}
	return 0
}

// isInDoubt reports whether the source may have got other bytes since the target was copied from it.
func (p *planning) isInDoubt(x *pair) bool {
	source, target := &x.source, &x.target
	if origin, known := originIn(p.Target, target); known {
		return !origin.Is(&source.FileStatus)
	}
	changed := x.movedAt
	if p.NoChangeTimes {
		if id, known := p.recallFile(target.Path); known {
			return id != source.ID
		} else if x.sourceDir != nil { // which a move into it has changed
			changed = max(changed, x.sourceDir.ModTime)
		}
	} else if source.ChangeTime != source.ModTime { // otherwise its last change shows in the time that was compared
		changed = max(changed, source.ChangeTime)
	}
	if changed == 0 || target.ChangeTime == 0 || changed+tick < target.ChangeTime {
		return false
	}
	origin, known := originIn(p.Source, source) // the last sync may have gone the other way
	return !known || !origin.Is(&target.FileStatus)
}

// isEdited reports whether the target is to be spared as newer work, should it differ from the source.
func (p *planning) isEdited(x *pair) bool {
	if !p.SpareEdits || x.target.ModTime <= x.source.ModTime {
		return false
	}
	_, untouched := originIn(p.Target, &x.target)
	return !untouched
}

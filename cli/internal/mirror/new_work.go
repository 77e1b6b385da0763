package mirror

import (
	"errors"

	"dfsctl/cli/internal/transfer"
	"dfsctl/wire"
)

// ErrNewWork is about a file that only the target has, and that SpareEdits has spared.
var ErrNewWork = errors.New("it is newer than the source's directory, and was changed or made outside sync, so it is kept; are SOURCE and TARGET swapped? --yes deletes it")

// ErrOwnLink is about a symbolic link that SpareEdits has spared.
var ErrOwnLink = errors.New("this symbolic link was not made by sync, and the source has a file or a directory in its place, so it is kept; are SOURCE and TARGET swapped? --yes replaces it")

// spareLink names a link that sync did not make, and that a file or a directory would replace. The source may be
// a copy of what the link leads to, and then keeps no record of the link. Times cannot tell, as a link has its own.
func (p *planning) spareLink(x *pair) (spared bool) {
	if !p.SpareEdits || !x.target.exists || !x.target.IsLink() || x.source.IsLink() || !p.Delete && !p.mayOverwrite(x) {
		return false
	}
	if _, untouched := originIn(p.Target, &x.target); untouched {
		return false
	}
	p.Edited++
	p.TargetFailed(x.target.Path, ErrOwnLink)
	return true
}

// spareNewWork names the files at and below old, the target of x, that the source cannot have had.
// It reports whether there are any.
func (p *planning) spareNewWork(x *pair, old transfer.Entry) (spared bool) {
	return p.SpareEdits && x.sourceDir != nil && p.spareBelow(x, old, arrivedAt(&old.FileStatus, x.targetDir))
}

// arrivedAt returns when a local entry may have been moved into dir, or 0. That changes them both.
func arrivedAt(entry, dir *wire.FileStatus) wire.Time {
	if dir.ChangeTime+tick >= entry.ChangeTime {
		return entry.ChangeTime
	}
	return 0
}

// spareBelow is spareNewWork for what may have arrived at a time, by itself or with a directory above it.
func (p *planning) spareBelow(x *pair, old transfer.Entry, arrived wire.Time) (spared bool) {
	switch {
	case p.ctx.Err() != nil:
	case p.excluded(old.Path, old.Dir) || p.Leftover != nil && p.Leftover(old.Name):
	case old.Dir:
		for entry, err := range p.Target.List(p.ctx, old) {
			if entry.Path != old.Path && !(&side{err: err}).unknown() { // countFiles reports the failures
				spared = p.spareBelow(x, entry, max(arrived, arrivedAt(&entry.FileStatus, &old.FileStatus))) || spared
			}
		}
	case isNewerThanDir(&old.FileStatus, x.sourceDir, x.movedAt, arrived):
		if _, untouched := originIn(p.Target, &side{Entry: old}); !untouched {
			p.Edited++
			p.TargetFailed(old.Path, ErrNewWork)
			return true
		}
	}
	return spared
}

// isNewerThanDir reports whether a local file was written, or has arrived, after the last time at which a cluster's
// directory can have lost an entry. The modification time of either may have been kept from elsewhere.
func isNewerThanDir(file, dir *wire.FileStatus, movedAt, arrived wire.Time) bool {
	last := max(dir.ModTime, dir.ChangeTime, movedAt)
	hasChangeTime := dir.Version != 0 // without one, the directory may have been set back in time unseen
	if hasChangeTime && arrived > last {
		return true
	}
	if file.ChangeTime == file.ModTime { // nothing has given it a time, so it is no copy by sync
		const lag = 10 // milliseconds by which a kernel may date a file too early
		return file.ModTime+lag > last
	}
	return hasChangeTime && min(file.ModTime, file.ChangeTime) > last
}

package mirror

import "errors"

// ErrClosed is about an entry whose narrower rights SpareEdits has spared.
var ErrClosed = errors.New("it is more private than its source, and was changed later, so it keeps its permissions; are SOURCE and TARGET swapped? --yes gives it the source's")

// update plans to give the target, which has the source's content, its attributes too. It reports whether it has them already.
func (p *planning) update(x *pair) (same bool) {
	now, want := x.target.Access(), p.wanted(x)
	switch sameTime := x.source.ModTime == x.target.ModTime; { // the access time is left out, since reading a local file changes it
	case sameTime && want.Equal(now):
		return true
	case sameTime && p.isChangedLater(x) && want.Owner == now.Owner && want.Group == now.Group && want.Opens(now):
		p.Edited++
		p.TargetFailed(x.target.Path, ErrClosed)
	default:
		p.change(Update, x)
	}
	return false
}

// isChangedLater reports whether the target's attributes are to be spared as newer work.
func (p *planning) isChangedLater(x *pair) bool {
	if !p.SpareEdits || x.source.Version == 0 || x.target.ChangeTime <= x.source.ChangeTime { // level 1 has no change times
		return false
	}
	origin, known := originIn(p.Target, &x.target)
	return !known || origin.Is(&x.source.FileStatus)
}

package mirror

import (
	"errors"
	"slices"

	"dfsctl/cli/internal/transfer"
	"dfsctl/wire"
)

// MountMarker is the name of an empty file in the copy of a directory at which a disk was mounted.
// Without it, a disk that is missing would look like one that was emptied.
const MountMarker = ".dfsctl-mount-point"

// ErrUnmounted is about a directory of the target that holds a MountMarker.
var ErrUnmounted = errors.New("it is the copy of a disk that is no longer mounted in the source, and is left as it is")

// isMarker reports whether x is a MountMarker that the planner made. One that the source has is a file like any other.
func (p *planning) isMarker(x *pair) bool {
	return p.SourceMounted != nil && !x.source.exists && x.target.Name == MountMarker
}

// takeThroughMarker takes the first pairs of dir, until it is known whether either side has a MountMarker.
func (p *planning) takeThroughMarker(dir *pair) (first []*pair, ended bool) {
	for p.SourceMounted != nil && (len(first) == 0 || first[len(first)-1].name() < MountMarker) {
		child := p.nextPair(dir)
		if child == nil {
			return first, true
		}
		first = append(first, child)
	}
	return first, false
}

// needsMarker reports whether the copy of dir, whose first pairs are given, must get a MountMarker.
func needsMarker(dir *pair, first []*pair) bool {
	return dir.mounted && !slices.ContainsFunc(first, func(x *pair) bool { return x.name() == MountMarker })
}

func markerStep(dir *pair) Step {
	from := transfer.Entry{FileStatus: wire.FileStatus{Mode: 0o644, ModTime: dir.source.ModTime, AccessTime: dir.source.ModTime}}
	return Step{Action: Mark, Task: transfer.Task{From: from, To: transfer.JoinLocal(dir.target.Path, MountMarker), Nested: true}}
}

package transfer

import (
	"dfsctl/wire"
)

// Selection says what a Source makes of the entries that it lists.
type Selection struct {
	// Follow lists what a symbolic link leads to, in place of the link.
	Follow bool
	// Level, if set, returns that of the cluster to which the entries go. It is asked only where that matters.
	Level func() wire.Level
}

// lineage is a directory, and those through which a walk has come to it.
type lineage struct {
	device uint64
	id     wire.FileID
	path   string
	above  *lineage
}

// Admit returns an entry of dir, or an Invalid error if it cannot be copied.
func (s Selection) Admit(dir *Entry, entry Entry) (Entry, error) {
	if odd := wire.CheckUTF8("/" + entry.Name); (odd != nil || entry.IsLink()) && s.Level != nil && s.Level() < wire.Level2 {
		if odd != nil {
			return entry, odd
		}
		return entry, wire.Invalid.Errorf("a symbolic link cannot be stored until the cluster's upgrade from 0.1 is finalized; pack it with tar to keep it")
	}
	if !s.Follow || !entry.Dir {
		return entry, nil
	}
	entry.above = &lineage{dir.device, dir.ID, dir.Path, dir.above}
	for seen := entry.above; seen != nil; seen = seen.above {
		if seen.device == entry.device && seen.id == entry.ID {
			return entry, wire.Invalid.Errorf("it leads back to %s, so following it would never end", seen.path)
		}
	}
	return entry, nil
}

// inPlaceOf returns e, to which link leads, under the link's name. To make a link is as good as a move.
func (e Entry) inPlaceOf(link *Entry) Entry {
	e.Path, e.Name, e.Depth, e.ChangeTime = link.Path, link.Name, 0, max(e.ChangeTime, link.ChangeTime)
	return e
}

// errDeadEnd is about a link that leads nowhere. It is Invalid, since the link itself is known to be there.
func errDeadEnd(link *Entry, cause error) error {
	return wire.Invalid.Errorf("the link to %s cannot be followed: %s", link.Target, wire.AsError(cause).Message)
}

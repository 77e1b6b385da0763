package client

import (
	"maps"
	"slices"
	"strings"

	"dfsctl/wire"
)

// changesRequest returns the call that lists what differs between the tops, if they are states of one directory with snapshots.
func changesRequest(tops [2]string) (request wire.ListChangesRequest, possible bool) {
	from, fromName, fromSnapshot := wire.CutSnapshot(tops[before])
	to, toName, toSnapshot := wire.CutSnapshot(tops[after])
	if !fromSnapshot {
		from = tops[before]
	}
	if !toSnapshot {
		to = tops[after]
	}
	possible = from == to && (fromSnapshot || toSnapshot) && fromSnapshot == (fromName != "") && toSnapshot == (toName != "") &&
		!strings.Contains(fromName+toName, "/")
	return wire.ListChangesRequest{Path: from, From: fromName, To: toName}, possible
}

// compareChanges is compare for the entries that the NameNode knows to have changed. It sets them all aside.
func (d *differ) compareChanges(request wire.ListChangesRequest, tops [2]placed) error {
	d.noteIfModified(tops[before], tops[after])
	newer := after
	for more := true; more; more = len(request.Cursor) > 0 {
		reply, err := queryAt(d.ctx, d.client, request.Path, wire.ListChanges, &request)
		if err != nil {
			return err
		}
		for side, entries := range [...][]wire.ChangedEntry{before: reply.From, after: reply.To} {
			for _, e := range entries {
				parent, found := d.unpaired[side][e.Parent]
				if !found {
					parent = tops[side]
				}
				d.unpaired[side][e.Status.ID] = parent.child(e.Status)
			}
		}
		if request.Cursor = reply.Cursor; reply.Backwards {
			newer = before
		}
	}
	// No snapshot notes what happens in a directory that came after it. Whatever seems to be gone may be in one.
	older := 1 - newer
	if len(d.lone(older)) == 0 {
		return nil
	}
	if err := d.explore(newer, d.lone(newer)); err != nil {
		return err
	}
	// What a deleted directory held matters only if a restore may have brought it back to its path.
	taken := map[string]bool{}
	for _, e := range d.unpaired[newer] {
		taken[e.path] = e.Dir
	}
	return d.explore(older, slices.DeleteFunc(d.lone(older), func(e placed) bool { return !taken[e.path] }))
}

// lone returns the entries of a side that are not known on the other.
func (d *differ) lone(side int) []placed {
	return slices.DeleteFunc(slices.Collect(maps.Values(d.unpaired[side])), func(e placed) bool { return d.unpaired[1-side][e.ID].ID != 0 })
}

// explore sets aside all that is below some entries, but enters no directory that both sides have.
func (d *differ) explore(side int, pending []placed) error {
	entered := map[wire.FileID]bool{}
	for ; len(pending) > 0; pending = pending[1:] {
		dir := pending[0]
		if dir.Children == 0 || entered[dir.ID] || d.unpaired[1-side][dir.ID].ID != 0 {
			continue
		}
		entered[dir.ID] = true
		for status, err := range d.list(side, dir) {
			if err != nil {
				return err
			}
			if d.unpaired[side][status.ID] = dir.child(status); status.Dir {
				pending = append(pending, dir.child(status))
			}
		}
	}
	return nil
}

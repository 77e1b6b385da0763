package namespace

import (
	"bytes"
	"maps"
	"slices"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// Two states of a tree differ only in the entries that have a version from the older state up to the newer.

// Changes returns a page of those entries, and of the directories on the ways to them, as each state has them.
func (v *View) Changes(user *wire.Identity, r *wire.ListChangesRequest) (reply wire.ListChangesReply, err error) {
	var (
		views [2]*View
		tops  [2]entry
		ids   = [2]wire.TxID{^wire.TxID(0), ^wire.TxID(0)}
	)
	if err := wire.CheckPath(r.Path); err != nil {
		return reply, err
	}
	paths := [2]string{r.Path, r.Path}
	for side, name := range [2]string{r.From, r.To} {
		if name != "" {
			if err := wire.CheckSnapshotName(name); err != nil {
				return reply, err
			}
			paths[side] = wire.Snapshot{Dir: r.Path, Name: name}.Path()
		}
		in, p, _, err := v.open(user, paths[side])
		if err != nil {
			return reply, err
		}
		if views[side], tops[side] = in, p.target; in.at != nil {
			ids[side] = in.at.ID
		}
	}
	if !tops[0].isDir() {
		return reply, wire.NotDirectory.At(r.Path)
	}
	reply.Backwards = ids[0] > ids[1]
	for limit := changesPerPage; ; limit /= 4 {
		var names map[wire.FileID]map[string]bool
		names, reply.Cursor = v.waysToVersions(tops[0].id, min(ids[0], ids[1]), max(ids[0], ids[1]), r.Cursor, limit)
		for side, entries := range [2]*[]wire.ChangedEntry{&reply.From, &reply.To} {
			if *entries, err = views[side].entriesOnWays(user, tops[side], paths[side], names); err != nil {
				return wire.ListChangesReply{}, err
			}
		}
		// Long names and links' targets may need a shorter page.
		if encoded, err := wire.Marshal(&reply); err != nil || len(encoded) <= wire.MaxHeaderBytes/2 || limit == 1 {
			return reply, err
		}
	}
}

const changesPerPage = 1024

// waysToVersions returns, by directory, the names of up to limit of the entries with versions from first up to end, and of
// every place that the directories above them have had. It goes from the newest version to the oldest,
// because that is the way in which versions move when a snapshot is removed between two pages.
func (v *View) waysToVersions(root wire.FileID, first, end wire.TxID, cursor []byte, limit int) (names map[wire.FileID]map[string]bool, next []byte) {
	names, count := map[wire.FileID]map[string]bool{root: {}}, 0
	var unplaced []wire.FileID
	add := func(dir wire.FileID, name string) {
		if names[dir] == nil {
			names[dir], unplaced = map[string]bool{}, append(unplaced, dir)
		}
		names[dir][name] = true
	}
	last, start := pairKey(root, first), pairKey(root, end)
	if len(cursor) > 0 && bytes.Compare(cursor, start) < 0 {
		start = cursor
	}
	for indexKey := range v.pastIndex.bySnapshot.Before(start) {
		if bytes.Compare(indexKey, last) < 0 {
			break
		}
		_, key := table.CutNumber[wire.TxID](indexKey[len(numberKey(root)):])
		if at := parsePastKey(key); !isDeparture(key) && at.parent != 0 {
			add(at.parent, at.name)
		}
		for len(unplaced) > 0 {
			dir := unplaced[0]
			unplaced = unplaced[1:]
			if d, found := v.directory(dir); found && hasPath(d.parent) {
				add(d.parent, string(d.name))
			}
			for parent, name := range v.pastIndex.placesOf(root, dir) {
				add(parent, string(name))
			}
		}
		if count++; count == limit || len(names) > 2*changesPerPage {
			return names, bytes.Clone(indexKey)
		}
	}
	return names, nil
}

// entriesOnWays returns the named entries that the view has below top, each after its directory.
func (v *View) entriesOnWays(user *wire.Identity, top entry, path string, names map[wire.FileID]map[string]bool) (found []wire.ChangedEntry, err error) {
	type reached struct {
		entry
		parent *reached
	}
	entered := map[wire.FileID]bool{}
	for pending := []*reached{{entry: top}}; len(pending) > 0; pending = pending[1:] {
		dir := pending[0]
		if !v.permits(user, &dir.entry, read|search) {
			below := ""
			for step := dir; step.parent != nil; step = step.parent {
				below = "/" + step.name + below
			}
			if below != "" {
				path = wire.JoinPath(path, below[1:])
			}
			return nil, v.require(user, &dir.entry, read|search, path)
		}
		for _, name := range slices.Sorted(maps.Keys(names[dir.id])) {
			e, exists := v.child(dir.id, name)
			if !exists {
				continue
			}
			found = append(found, wire.ChangedEntry{Parent: dir.id, Status: v.status(&e)})
			if e.isDir() && e.size > 0 && names[e.id] != nil && !entered[e.id] {
				entered[e.id], pending = true, append(pending, &reached{e, dir})
			}
		}
	}
	return found, nil
}

package namespace

import (
	"cmp"
	"maps"
	"slices"

	"dfsctl/wire"
)

// Edits of snapshots. Taking one copies nothing: see preserve.
var (
	CreateSnapshot = define("create_snapshot", (*txn).createSnapshot)
	RenameSnapshot = define("rename_snapshot", (*txn).renameSnapshot)
	DeleteSnapshot = define("delete_snapshot", (*txn).deleteSnapshot)
)

// maxSnapshots bounds those of one directory.
const maxSnapshots = 1 << 16

type snapshot struct {
	Root    wire.FileID `msgpack:"root"`
	ID      wire.TxID   `msgpack:"id"`
	Name    string      `msgpack:"name"`
	Created wire.Time   `msgpack:"created"`
	// NextFile is above the ID of everything in the snapshot.
	NextFile wire.FileID `msgpack:"next_file"`
}

// snapshotsByRoot holds each directory's snapshots, oldest first. Frozen views share it, so it is replaced, never changed.
type snapshotsByRoot map[wire.FileID][]snapshot

func (s snapshotsByRoot) with(root wire.FileID, snapshots []snapshot) snapshotsByRoot {
	next := snapshotsByRoot{}
	maps.Copy(next, s)
	if next[root] = snapshots; len(snapshots) == 0 {
		delete(next, root)
	}
	return next
}

func (s snapshotsByRoot) named(root wire.FileID, name string) int {
	return slices.IndexFunc(s[root], func(s snapshot) bool { return s.Name == name })
}

// latest returns a directory's newest snapshot up to the transaction id, or the zero value.
func (s snapshotsByRoot) latest(root wire.FileID, id wire.TxID) snapshot {
	i, exact := slices.BinarySearchFunc(s[root], id, func(s snapshot, id wire.TxID) int { return cmp.Compare(s.ID, id) })
	switch {
	case exact:
		return s[root][i]
	case i > 0:
		return s[root][i-1]
	}
	return snapshot{}
}

func (t *txn) checkNewSnapshotName(root wire.FileID, name, path string) error {
	if err := wire.CheckSnapshotName(name); err != nil {
		return wire.AsError(err).At(path)
	}
	if t.snapshots.named(root, name) >= 0 {
		return wire.Exists.Errorf("it already has a snapshot named %q", name).At(path)
	}
	return nil
}

func (t *txn) createSnapshot(r *wire.SnapshotRequest) error {
	dir, err := t.findOwnDirectory(r.Path)
	if err != nil {
		return err
	}
	if err := t.checkNewSnapshotName(dir.id, r.Name, r.Path); err != nil {
		return err
	}
	if len(t.snapshots[dir.id]) == maxSnapshots {
		return wire.OverQuota.Errorf("it has %d snapshots, the most that a directory may have", maxSnapshots).At(r.Path)
	}
	taken := snapshot{Root: dir.id, ID: t.LastEdit, Name: r.Name, Created: t.now, NextFile: t.NextFile}
	t.snapshots = t.snapshots.with(dir.id, append(slices.Clip(t.snapshots[dir.id]), taken))
	t.past.Put(pastKey{root: dir.id, id: taken.ID}.key(), dir.appendTo(nil))
	if t.charge(dir.id, +1, totals{snapshots: 1}); t.rules().latestRights {
		t.SnapshotsBelow = t.NextFile
	}
	return nil
}

// findSnapshot returns a copy of the directory's snapshots, and the index of the one requested.
func (t *txn) findSnapshot(r *wire.SnapshotRequest) ([]snapshot, int, error) {
	dir, err := t.findOwnDirectory(r.Path)
	if err != nil {
		return nil, 0, err
	}
	i := t.snapshots.named(dir.id, r.Name)
	if i < 0 {
		return nil, 0, wire.NotFound.Errorf("it has no snapshot named %.64q; see `dfsctl snapshot ls`", r.Name).At(r.Path)
	}
	return slices.Clone(t.snapshots[dir.id]), i, nil
}

func (t *txn) renameSnapshot(r *wire.SnapshotRequest) error {
	all, i, err := t.findSnapshot(r)
	if err != nil {
		return err
	}
	if err := t.checkNewSnapshotName(all[i].Root, r.To, r.Path); err != nil {
		return err
	}
	all[i].Name = r.To
	t.snapshots = t.snapshots.with(all[i].Root, all)
	return nil
}

func (t *txn) deleteSnapshot(r *wire.SnapshotRequest) error {
	all, i, err := t.findSnapshot(r)
	if err != nil {
		return err
	}
	root := all[i].Root
	t.snapshots = t.snapshots.with(root, slices.Delete(all, i, i+1))
	t.charge(root, -1, totals{snapshots: 1})
	if t.PruneFrom = []byte{0}; t.latest.Len() > 0 {
		t.PruneRightsFrom = rootID
	}
	return nil
}

// Snapshots returns a page of the snapshots at or below a path that the user may list.
func (v *View) Snapshots(user *wire.Identity, r *wire.ListSnapshotsRequest) (reply wire.ListSnapshotsReply, err error) {
	top, err := v.find(user, r.Path)
	if err != nil {
		return reply, err
	}
	var all []wire.Snapshot
	for root, snapshots := range v.snapshots {
		path, visible := v.listablePath(user, root)
		if !visible || !v.within(root, top.target.id) {
			continue
		}
		for _, s := range snapshots {
			if s.ID > r.After {
				all = append(all, wire.Snapshot{ID: s.ID, Dir: path, Name: s.Name, Created: s.Created})
			}
		}
	}
	slices.SortFunc(all, func(a, b wire.Snapshot) int { return cmp.Compare(a.ID, b.ID) })
	size := 0
	for i, s := range all {
		if size += len(s.Dir) + len(s.Name); pageFull(i+1, size) {
			return wire.ListSnapshotsReply{Snapshots: all[:i+1], Next: s.ID}, nil
		}
	}
	return wire.ListSnapshotsReply{Snapshots: all}, nil
}

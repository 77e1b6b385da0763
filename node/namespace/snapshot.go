package namespace

import "dfsctl/wire"

// Edits of snapshots. Taking one copies nothing: see preserve.
var (
	CreateSnapshot = define("create_snapshot", (*txn).createSnapshot)
	RenameSnapshot = define("rename_snapshot", (*txn).renameSnapshot)
	DeleteSnapshot = define("delete_snapshot", (*txn).deleteSnapshot)
)

func (t *txn) checkNewSnapshotName(root wire.FileID, name, path string) error {
	if err := wire.CheckSnapshotName(name); err != nil {
		return wire.AsError(err).At(path)
	}
	if _, taken := t.snapshots.named(root, name); taken {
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
	if err := t.requireSnapshotRoom(dir.id); err != nil {
		return wire.AsError(err).At(r.Path)
	}
	t.takeSnapshot(&dir.inode, r.Name, false)
	return nil
}

func (v *View) requireSnapshotRoom(dir wire.FileID) error {
	if v.snapshots.count(dir) >= wire.MaxSnapshots {
		return wire.OverQuota.Errorf("it has %d snapshots, the most that a directory may have", wire.MaxSnapshots)
	}
	return nil
}

func (t *txn) takeSnapshot(dir *inode, name string, scheduled bool) {
	taken := snapshot{Root: dir.id, ID: t.LastEdit, Name: name, Created: t.now, NextFile: t.NextFile, Scheduled: scheduled}
	t.snapshots.add(taken)
	t.putPast(pastKey{root: dir.id, id: taken.ID}.key(), dir.appendTo(nil))
	if t.charge(dir.id, +1, totals{snapshots: 1}); t.rules().latestRights {
		t.SnapshotsBelow = t.NextFile
	}
}

func (t *txn) findSnapshot(r *wire.SnapshotRequest) (snapshot, error) {
	dir, err := t.findOwnDirectory(r.Path)
	if err != nil {
		return snapshot{}, err
	}
	s, found := t.snapshots.named(dir.id, r.Name)
	if !found {
		return s, wire.NotFound.Errorf("it has no snapshot named %.64q; see `dfsctl snapshot ls`", r.Name).At(r.Path)
	}
	return s, nil
}

func (t *txn) renameSnapshot(r *wire.SnapshotRequest) error {
	s, err := t.findSnapshot(r)
	if err != nil {
		return err
	}
	if err := t.checkNewSnapshotName(s.Root, r.To, r.Path); err != nil {
		return err
	}
	t.snapshots.remove(s)
	s.Name, s.Scheduled = r.To, false
	t.snapshots.add(s)
	return nil
}

func (t *txn) deleteSnapshot(r *wire.SnapshotRequest) error {
	s, err := t.findSnapshot(r)
	if err == nil {
		t.removeSnapshot(s)
	}
	return err
}

func (t *txn) removeSnapshot(s snapshot) {
	t.snapshots.remove(s)
	t.charge(s.Root, -1, totals{snapshots: 1})
	if t.mayConvertBlocks() && t.snapshots.latest(s.Root, t.LastEdit).ID < s.ID {
		t.effects.Rules = true // it was the newest, so blocks may no longer be Shared
	}
	if t.rules().prunedBySnapshot {
		t.removed.Put(pairKey(s.Root, s.ID), nil)
	} else {
		t.PruneFrom = []byte{0}
	}
}

// Snapshots returns a page of the snapshots at or below a path that the user may list.
func (v *View) Snapshots(user *wire.Identity, r *wire.ListSnapshotsRequest) (reply wire.ListSnapshotsReply, err error) {
	top, err := v.find(user, r.Path)
	if err != nil || v.weight(&top.target.inode).snapshots == 0 {
		return reply, err
	}
	const stepsPerPage = 1 << 19
	paths, size, steps := map[wire.FileID]string{}, 0, 0 // empty for a directory that is left out
	for id, root := range v.snapshots.after(r.After) {
		path, known := paths[root]
		if !known {
			if v.within(root, top.target.id) {
				path, _ = v.ListablePath(user, root)
			}
			paths[root] = path
		}
		if path == "" {
			continue
		}
		s := v.snapshots.latest(root, id)
		described := wire.Snapshot{ID: id, Dir: path, Name: s.Name, Created: s.Created, Scheduled: s.Scheduled}
		if r.Unique {
			unique, took := v.unique(s)
			described.Unique, steps = unique, steps+took
		}
		reply.Snapshots = append(reply.Snapshots, described)
		if size += len(path) + len(s.Name); pageFull(len(reply.Snapshots), size) || steps > stepsPerPage {
			reply.Next = id
			break
		}
	}
	return reply, nil
}

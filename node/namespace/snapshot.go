package namespace

import "dfsctl/wire"

// Edits of snapshots. Taking one copies nothing: see preserve.
var (
	CreateSnapshot = define("create_snapshot", (*txn).createSnapshot)
	RenameSnapshot = define("rename_snapshot", (*txn).renameSnapshot)
	DeleteSnapshot = define("delete_snapshot", (*txn).deleteSnapshot)
)

// maxSnapshots bounds those of one directory.
const maxSnapshots = 1 << 16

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
	if t.snapshots.count(dir.id) == maxSnapshots {
		return wire.OverQuota.Errorf("it has %d snapshots, the most that a directory may have", maxSnapshots).At(r.Path)
	}
	taken := snapshot{Root: dir.id, ID: t.LastEdit, Name: r.Name, Created: t.now, NextFile: t.NextFile}
	t.snapshots.add(taken)
	t.putPast(pastKey{root: dir.id, id: taken.ID}.key(), dir.appendTo(nil))
	if t.charge(dir.id, +1, totals{snapshots: 1}); t.rules().latestRights {
		t.SnapshotsBelow = t.NextFile
	}
	return nil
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
	s.Name = r.To
	t.snapshots.add(s)
	return nil
}

func (t *txn) deleteSnapshot(r *wire.SnapshotRequest) error {
	s, err := t.findSnapshot(r)
	if err != nil {
		return err
	}
	t.snapshots.remove(s)
	t.charge(s.Root, -1, totals{snapshots: 1})
	if t.rules().prunedBySnapshot {
		t.removed.Put(pairKey(s.Root, s.ID), nil)
	} else {
		t.PruneFrom = []byte{0}
	}
	return nil
}

// Snapshots returns a page of the snapshots at or below a path that the user may list.
func (v *View) Snapshots(user *wire.Identity, r *wire.ListSnapshotsRequest) (reply wire.ListSnapshotsReply, err error) {
	top, err := v.find(user, r.Path)
	if err != nil || v.weight(&top.target.inode).snapshots == 0 {
		return reply, err
	}
	paths, size := map[wire.FileID]string{}, 0 // empty for a directory that is left out
	for id, root := range v.snapshots.after(r.After) {
		path, known := paths[root]
		if !known {
			if v.within(root, top.target.id) {
				path, _ = v.listablePath(user, root)
			}
			paths[root] = path
		}
		if path == "" {
			continue
		}
		s := v.snapshots.latest(root, id)
		reply.Snapshots = append(reply.Snapshots, wire.Snapshot{ID: id, Dir: path, Name: s.Name, Created: s.Created})
		if size += len(path) + len(s.Name); pageFull(len(reply.Snapshots), size) {
			reply.Next = id
			break
		}
	}
	return reply, nil
}

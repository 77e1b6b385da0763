package webhdfs

import (
	"path"

	"dfsctl/node/gateway/semantics"
	"dfsctl/wire"
)

func (q *request) allowSnapshots() error { return q.fs.AllowSnapshots(q.ctx, q.path) }

func (q *request) createSnapshot() error {
	made, err := q.fs.CreateSnapshot(q.ctx, q.path, q.text("snapshotname"))
	if err != nil {
		return err
	}
	return q.json(object{"Path": made})
}

func (q *request) renameSnapshot() error {
	name, to := q.needed("oldsnapshotname"), q.needed("snapshotname")
	if q.invalid != nil {
		return q.invalid
	}
	return q.fs.RenameSnapshot(q.ctx, q.path, name, to)
}

func (q *request) deleteSnapshot() error {
	name := q.needed("snapshotname")
	if q.invalid != nil {
		return q.invalid
	}
	return q.fs.DeleteSnapshot(q.ctx, q.path, name)
}

func (q *request) snapshotDiff() error {
	from, to := q.text("oldsnapshotname"), q.text("snapshotname")
	differences, err := q.fs.SnapshotDiff(q.ctx, q.path, from, to)
	if err != nil {
		return err
	}
	return q.json(object{"SnapshotDiffReport": object{
		"snapshotRoot": q.path, "fromSnapshot": from, "toSnapshot": to,
		"diffList": each(differences, func(d *semantics.Difference) object {
			if d.Target == "" {
				return object{"type": d.Type, "sourcePath": d.Source}
			}
			return object{"type": d.Type, "sourcePath": d.Source, "targetPath": d.Target}
		}),
	}})
}

func (q *request) snapshots() error {
	all, err := q.fs.Snapshots(q.ctx, q.path)
	if err != nil {
		return err
	}
	listed := make([]object, len(all))
	for i, s := range all {
		status, err := q.fs.Stat(q.ctx, s.Path())
		if err != nil {
			return err
		}
		status.ModTime = s.Created
		listed[i] = object{"snapshotID": s.ID, "deletionStatus": "ACTIVE", "fullPath": s.Path(), "dirStatus": describe(&status, s.Name)}
	}
	return q.json(object{"SnapshotList": listed})
}

func (q *request) snapshotted() error {
	dirs, err := q.fs.Snapshotted(q.ctx)
	if err != nil {
		return err
	}
	return q.json(object{"SnapshottableDirectoryList": each(dirs, func(dir *semantics.Snapshotted) object {
		return object{
			"parentFullPath": path.Dir(dir.Path), "dirStatus": describe(&dir.Status, dir.Status.Name),
			"snapshotNumber": dir.Snapshots, "snapshotQuota": wire.MaxSnapshots,
		}
	})})
}

package hadoop

import (
	"strings"

	"dfsctl/wire"
)

// snapshotRequest has as many names as its call takes.
type snapshotRequest struct {
	Dir   path   `pb:"1"`
	Name  string `pb:"2,opt"`
	Other string `pb:"3,opt"`
}

func (s *session) allowSnapshot(r *pathRequest) error {
	return s.fs().AllowSnapshots(s.ctx, string(r.Path))
}

func (s *session) createSnapshot(r *snapshotRequest) (just[string], error) {
	return justOf(s.fs().CreateSnapshot(s.ctx, string(r.Dir), r.Name))
}

func (s *session) renameSnapshot(r *snapshotRequest) error {
	return s.fs().RenameSnapshot(s.ctx, string(r.Dir), r.Name, r.Other)
}

func (s *session) deleteSnapshot(r *snapshotRequest) error {
	return s.fs().DeleteSnapshot(s.ctx, string(r.Dir), r.Name)
}

type snapshottable struct {
	Status    fileStatus `pb:"1"`
	Quota     int        `pb:"2"`
	Snapshots int        `pb:"3"`
	Parent    string     `pb:"4"`
}

func (s *session) getSnapshottableDirListing(*empty) (reply just[just[[]snapshottable]], err error) {
	dirs, err := s.fs().Snapshotted(s.ctx)
	for _, dir := range dirs {
		parent := dir.Path[:max(strings.LastIndexByte(dir.Path, '/'), 1)]
		if dir.Path == "/" {
			parent = ""
		}
		reply.Value.Value = append(reply.Value.Value, snapshottable{describe(&dir.Status, dir.Status.Name), wire.MaxSnapshots, dir.Snapshots, parent})
	}
	return reply, err
}

type diffEntry struct {
	Path   string `pb:"1"`
	Label  string `pb:"2"`
	Target string `pb:"3,opt"`
}

type diffReport struct {
	Dir     path        `pb:"1"`
	From    string      `pb:"2"`
	To      string      `pb:"3"`
	Entries []diffEntry `pb:"4"`
}

func (s *session) getSnapshotDiffReport(r *snapshotRequest) (just[diffReport], error) {
	found, err := s.fs().SnapshotDiff(s.ctx, string(r.Dir), r.Name, r.Other)
	report := diffReport{Dir: r.Dir, From: r.Name, To: r.Other}
	for _, d := range found {
		report.Entries = append(report.Entries, diffEntry{d.Source, d.Label, d.Target})
	}
	return justOf(report, err)
}

package semantics

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// AllowSnapshots only checks its directory, since every directory allows them.
func (fs FS) AllowSnapshots(ctx context.Context, dir string) error {
	return fs.requireDirectory(ctx, dir)
}

// CreateSnapshot returns the path of the new snapshot. An empty name is taken from the time.
func (fs FS) CreateSnapshot(ctx context.Context, dir, name string) (string, error) {
	s := wire.Snapshot{Dir: dir, Name: cmp.Or(name, wire.SnapshotNameAt(time.Now()))}
	return s.Path(), fs.snapshotError(ctx, fs.dfs.CreateSnapshot(ctx, dir, s.Name), dir)
}

// RenameSnapshot gives a snapshot another name.
func (fs FS) RenameSnapshot(ctx context.Context, dir, name, to string) error {
	return fs.snapshotError(ctx, fs.dfs.RenameSnapshot(ctx, dir, name, to), dir)
}

// DeleteSnapshot destroys a snapshot.
func (fs FS) DeleteSnapshot(ctx context.Context, dir, name string) error {
	return fs.snapshotError(ctx, fs.dfs.DeleteSnapshot(ctx, dir, name), dir)
}

// snapshotError tells a snapshot that is missing or exists from a directory that is missing.
func (fs FS) snapshotError(ctx context.Context, err error, dir string) error {
	if !errors.Is(err, wire.NotFound) && !errors.Is(err, wire.NotDirectory) && !errors.Is(err, wire.Exists) {
		return err
	}
	if err := fs.requireDirectory(ctx, dir); err != nil {
		return err
	}
	return throw(err, Snapshot, "%v", err)
}

// Snapshots returns those of dir itself, oldest first.
func (fs FS) Snapshots(ctx context.Context, dir string) (own []wire.Snapshot, err error) {
	resolved, err := fs.dfs.Resolve(ctx, dir)
	if err != nil {
		return nil, existing(err, dir)
	}
	for s, err := range fs.dfs.Snapshots(ctx, resolved) {
		if err != nil {
			return nil, existing(err, dir)
		}
		if s.Dir == resolved {
			own = append(own, s)
		}
	}
	return own, nil
}

// Snapshotted is a directory that has snapshots. It stands for one of HDFS's that allows them.
type Snapshotted struct {
	Path      string
	Status    wire.FileStatus
	Snapshots int
}

// Snapshotted returns the directories that have snapshots and that the user may list, in order of their paths.
func (fs FS) Snapshotted(ctx context.Context) (dirs []Snapshotted, err error) {
	counts := map[string]int{}
	for s, err := range fs.dfs.Snapshots(ctx, "/") {
		if err != nil {
			return nil, err
		}
		counts[s.Dir]++
	}
	for _, dir := range slices.Sorted(maps.Keys(counts)) {
		switch status, err := fs.Stat(ctx, dir); {
		case err == nil:
			dirs = append(dirs, Snapshotted{dir, status, counts[dir]})
		case !IsAbsent(err): // else it has been moved meanwhile
			return nil, err
		}
	}
	return dirs, nil
}

// SnapshotName reads a name as HDFS's diff takes it, which may have .snapshot/ in front. It is empty for the directory as it is now.
func SnapshotName(typed string) string {
	if typed == "." {
		return ""
	}
	return strings.TrimPrefix(strings.TrimPrefix(typed, "/"), wire.SnapshotDir+"/")
}

// Difference is one entry of a diff. Its paths are relative to the directory, which is itself "". Only a rename has a Target.
type Difference struct {
	// Type is CREATE, DELETE, MODIFY or RENAME, and Label is +, -, M or R.
	Type, Label    string
	Source, Target string
}

var differences = map[client.DiffKind]Difference{
	client.Created: {Type: "CREATE", Label: "+"}, client.Deleted: {Type: "DELETE", Label: "-"},
	client.Modified: {Type: "MODIFY", Label: "M"}, client.Renamed: {Type: "RENAME", Label: "R"},
}

// SnapshotDiff compares two states of dir, which are named as SnapshotName takes them.
func (fs FS) SnapshotDiff(ctx context.Context, dir, from, to string) ([]Difference, error) {
	states := [2]string{dir, dir}
	for i, name := range [2]string{SnapshotName(from), SnapshotName(to)} {
		if name == "" {
			continue
		}
		if err := wire.CheckSnapshotName(name); err != nil {
			return nil, err
		}
		states[i] = wire.Snapshot{Dir: dir, Name: name}.Path()
	}
	found, err := fs.dfs.Diff(ctx, states[0], states[1])
	report := make([]Difference, len(found))
	for i, d := range found {
		report[i] = differences[d.Kind]
		if report[i].Target = d.To; d.Path != "." {
			report[i].Source = d.Path
		}
	}
	return report, fs.snapshotError(ctx, err, dir)
}

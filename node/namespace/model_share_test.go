package namespace_test

import (
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// This file adds snapshots, quotas, protection and permissions to the model.

func (t tree) summary(top string, coded codings) (s wire.Summary) {
	for p, f := range t {
		switch {
		case !within(p, top):
		case f.dir:
			s.Directories++
		default:
			s.Files, s.Bytes, s.Stored = s.Files+1, s.Bytes+f.size(), s.Stored+coded.stored(f)
		}
	}
	return s
}

func (t tree) guarded(top string, deleting bool) error {
	for p, f := range t {
		if within(p, top) && (f.protected || deleting && len(f.snapshots) > 0) {
			return wire.Guarded
		}
	}
	return nil
}

func (m *machine) someDirectory(t *rapid.T, fit func(*modelFile) bool) string {
	dirs := slices.DeleteFunc(slices.Sorted(maps.Keys(m.files)), func(p string) bool { return !m.files[p].dir || !fit(m.files[p]) })
	if len(dirs) == 0 {
		t.Skip()
	}
	return rapid.SampledFrom(dirs).Draw(t, "directory")
}

func anyDirectory(*modelFile) bool { return true }

func (m *machine) hasSnapshots() bool {
	return slices.ContainsFunc(m.everyFile(), func(f *modelFile) bool { return len(f.snapshots) > 0 })
}

func (m *machine) Snapshot(t *rapid.T) {
	r := &wire.SnapshotRequest{Path: m.someDirectory(t, anyDirectory), Name: rapid.SampledFrom([]string{"s1", "s2", "s3"}).Draw(t, "name")}
	dir := m.files[r.Path]
	want := when(dir.snapshots[r.Name] != nil, wire.Exists)
	if try(m.client, namespace.CreateSnapshot, r, want); want != nil {
		return
	}
	copied := tree{}
	for p, f := range m.files {
		if within(p, r.Path) {
			copied[path.Join("/", strings.TrimPrefix(p, r.Path))] = &modelFile{labels: f.labels, dir: f.dir, target: f.target, mode: f.mode, eves: f.eves, replication: f.replication, blocks: slices.Clone(f.blocks), copies: m.fewestCopies(f)}
		}
	}
	if dir.snapshots == nil {
		dir.snapshots = map[string]tree{}
	}
	dir.snapshots[r.Name], m.everSnapped = copied, true
}

func (m *machine) DeleteSnapshot(t *rapid.T) {
	r := &wire.SnapshotRequest{Path: m.someDirectory(t, func(f *modelFile) bool { return len(f.snapshots) > 0 })}
	r.Name = rapid.SampledFrom(slices.Sorted(maps.Keys(m.files[r.Path].snapshots))).Draw(t, "name")
	try(m.client, namespace.DeleteSnapshot, r, nil)
	delete(m.files[r.Path].snapshots, r.Name)
	_, err := m.ns.Stat(admin, wire.Snapshot{Dir: r.Path, Name: r.Name}.Path())
	m.expect(err, wire.NotFound)
}

func (m *machine) Guard(t *rapid.T) {
	r := &wire.SetGuardRequest{
		Path: m.someDirectory(t, anyDirectory), Protected: new(rapid.IntRange(0, 5).Draw(t, "protected") == 5),
		Names: new(rapid.Int64Range(0, 8).Draw(t, "names")), Space: new(rapid.Int64Range(0, 900).Draw(t, "space")),
	}
	try(m.client, namespace.SetGuard, r, nil)
	m.files[r.Path].protected = *r.Protected
}

// policeQuotas checks that a call is refused exactly when it would take a directory further over its
// quota. It lifts the quotas after a refusal and sends the call again, so that the model need not know of them.
func (m *machine) policeQuotas(request wire.Change, send func() error) {
	type limited struct {
		wire.GuardedDirectory
		live wire.Summary
	}
	limits := func() map[wire.FileID]limited {
		all := map[wire.FileID]limited{}
		for _, g := range m.ns.Guards(admin, 0).Guards {
			dir, _ := m.ns.Stat(admin, g.Path)
			live, _ := m.ns.Summarize(admin, g.Path)
			all[dir.ID] = limited{g, live}
		}
		return all
	}
	before, full := limits(), m.fullTrashes()
	answer := send()
	refused := errors.Is(answer, wire.OverQuota)
	if refused {
		for _, dir := range slices.Sorted(maps.Keys(before)) {
			// A quota out of reach keeps the directory listed.
			_, err := call(m.client, namespace.SetGuard, &wire.SetGuardRequest{Path: before[dir].Path, Names: new(int64(1 << 40)), Space: new(int64(0))})
			m.expect(err, nil)
		}
		_ = send()
	}
	exceeded := false
	create, creating := request.(*wire.CreateRequest)
	_, restoring := request.(*wire.RestoreTrashRequest)
	if _, fromSnapshot := request.(*wire.RestoreFromSnapshotRequest); fromSnapshot {
		restoring = true
	}
	for id, after := range limits() {
		was := before[id]
		names, space := after.live.Files+after.live.Directories-was.live.Files-was.live.Directories, after.Used.Space-after.live.Kept-was.Used.Space+was.live.Kept
		exceeded = exceeded || was.Quota.Names > 0 && names > 0 && was.Used.Names+names > was.Quota.Names ||
			was.Quota.Space > 0 && space > 0 && was.Used.Space+space > was.Quota.Space
		writes := space > 0 && !restoring || creating && (create.Kind != wire.CreateWhole || create.Block != nil) && within(create.Path, was.Path)
		if rewrite, ok := request.(*wire.RewriteRequest); ok && rewrite.Trash != nil && len(rewrite.Pieces) > 0 {
			writes = writes || within(m.pathOfOpen(rewrite.File), was.Path)
		}
		exceeded = exceeded || writes && full[was.Path] && (answer == nil || refused)
	}
	// An upload is refused ahead of the moment at which it would count.
	commit, committing := request.(*wire.CommitRequest)
	ahead := creating && create.Kind == wire.CreateUpload || committing && commit.Block != nil && m.uploading
	if exceeded != refused && (exceeded || !ahead) {
		m.t.Fatalf("%+v: refused is %v and exceeded is %v, under %+v", request, refused, exceeded, before)
	}
}

// lacks returns Denied unless eve may search her way to p, which exists, and has the permission bits on it.
func (t tree) lacks(p string, bits wire.Mode) error {
	granted := t[p].mode
	if t[p].eves {
		granted >>= 6
	} else if t[p].namesEve {
		granted = granted >> 3 & t[p].eveMay
	}
	if p != "/" && t.lacks(path.Dir(p), 1) != nil {
		return wire.Denied
	}
	return when(granted&bits != bits, wire.Denied)
}

// Trespass has a user who is in no group try something.
func (m *machine) Trespass(t *rapid.T) {
	p := rapid.SampledFrom(slices.Sorted(maps.Keys(m.files))).Draw(t, "path")
	file, parent := m.files[p], m.files[path.Dir(p)]
	_, err := m.ns.Lstat(eve, p)
	m.expect(err, m.files.lacks(p, 0))
	if file.dir {
		_, err = m.ns.List(eve, &wire.ListRequest{Path: p}, &wire.Listing{})
		m.expect(err, m.files.lacks(p, 5))
	} else {
		_, err = m.ns.Locate(eve, &wire.LocateRequest{Path: p}, 1)
		m.expect(err, first(m.files.lacks(p, 4), file.followed()))
	}
	c := m.connect(eve)
	c.around = m.policeQuotas
	if child := path.Join(p, "b"); file.dir && m.files[child] == nil {
		want := m.files.lacks(p, 3)
		if try(c, namespace.Mkdir, &wire.MkdirRequest{Path: child, Mode: 0o700}, want); want == nil {
			m.files[child] = &modelFile{dir: true, mode: 0o700, eves: true}
		}
	} else if p != "/" {
		want := first(m.files.lacks(path.Dir(p), 3), when(parent.mode&wire.Sticky != 0 && !parent.eves && !file.eves, wire.Denied),
			m.files.guarded(p, true), when(len(m.files.children(p)) > 0, wire.NotEmpty))
		if outcome := try(c, namespace.Delete, &wire.DeleteRequest{Path: p, SkipTrash: true}, want); want == nil {
			m.discard(p, true, outcome)
		}
	}
}

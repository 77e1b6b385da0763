package namespace_test

import (
	"path"

	"pgregory.net/rapid"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// This file adds symbolic links to the model. No edit follows one.

// followed returns the refusal of a call that would have to follow f, which may be nil.
func (f *modelFile) followed() error { return when(f != nil && f.target != "", wire.IsLink) }

func (m *machine) Symlink(t *rapid.T) {
	m.skipAtLevel1(t)
	r := &wire.SymlinkRequest{
		Path: anyPath(t), Target: rapid.SampledFrom([]string{"a", "../b", "/a/b", "\xff"}).Draw(t, "target"),
		Parents: rapid.Bool().Draw(t, "parents"), Overwrite: rapid.Bool().Draw(t, "overwrite"), SkipTrash: rapid.Bool().Draw(t, "skip trash"),
	}
	want := first(m.files.cannotReplace(r.Path, false, r.Overwrite), when(!r.Parents && m.files[path.Dir(r.Path)] == nil, wire.NotFound))
	if outcome := try(m.client, namespace.Symlink, r, want); want == nil {
		m.discard(r.Path, r.SkipTrash, outcome)
		m.files.graft(tree{"": {target: r.Target, mode: 0o777}}, "", r.Path)
	}
}

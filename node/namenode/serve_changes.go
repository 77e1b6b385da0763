package namenode

import (
	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// changeService answers the calls that change the tree without writing blocks.
type changeService struct {
	namespace *namespaceStore
	walks     *admission
}

func (s *changeService) serve(rt *router) {
	handleChange(rt, wire.Mkdir, adding, namespace.Mkdir)
	handle(rt, wire.Rename, s.rename)
	handle(rt, wire.Symlink, func(q request, r *wire.SymlinkRequest) (wire.DeleteReply, error) {
		outcome, err := change(q, adding, namespace.Symlink, r)
		return wire.DeleteReply{Trash: outcome.Trash}, err
	})
	handle(rt, wire.Truncate, func(q request, r *wire.TruncateRequest) (wire.DeleteReply, error) {
		outcome, err := change(q, adding, namespace.Truncate, r)
		return wire.DeleteReply{Trash: outcome.Trash}, err
	})
	handleChange(rt, wire.Concat, adding, namespace.Concat)
	serveAttributes(rt)
	serveObjects(rt)
	handle(rt, wire.Delete, s.delete)
	handle(rt, wire.RestoreTrash, s.restoreTrash)
	handle(rt, wire.EmptyTrash, emptyTrash)
	handleChange(rt, wire.SetGuard, adding, namespace.SetGuard)
	handle(rt, wire.SetPlacement, setPlacement)
	handleChange(rt, wire.CreateSnapshot, adding, namespace.CreateSnapshot)
	handleChange(rt, wire.RenameSnapshot, adding, namespace.RenameSnapshot)
	handleChange(rt, wire.DeleteSnapshot, freeing, namespace.DeleteSnapshot)
	handle(rt, wire.RestoreFromSnapshot, func(q request, r *wire.RestoreFromSnapshotRequest) (wire.RestoreFromSnapshotReply, error) {
		outcome, err := change(q, adding, namespace.RestoreFromSnapshot, r)
		return wire.RestoreFromSnapshotReply{Restored: outcome.Restored, Trash: outcome.Trash}, err
	})
	handle(rt, wire.OpenStage, func(q request, r *wire.OpenStageRequest) (wire.OpenStageReply, error) {
		stage, err := opening(namespace.OpenStage)(q, r)
		return wire.OpenStageReply{Stage: stage.ID}, err
	})
	handleChange(rt, wire.CloseStage, freeing, namespace.CloseStage)
}

func (s *changeService) checkTreeRemovable(q request, path string) error {
	if q.user().Role == wire.RoleAdmin {
		return nil
	}
	return s.walks.admit(q.ctx, q.user(), func() error { return s.namespace.freeze().CheckTreeRemovable(q.user(), path) })
}

// rename treats a move into a home's .Trash as the deletion that it leads to.
func (s *changeService) rename(q request, r *wire.RenameRequest) (wire.Empty, error) {
	to := r.To
	if _, _, fromID := wire.CutDirectory(to); fromID {
		s.namespace.read(func(ns *namespace.Namespace) { to, _ = ns.RealPath(q.user(), to) })
	}
	if namespace.InHomeTrash(to) && s.namespace.level() >= wire.Level2 {
		if err := s.checkTreeRemovable(q, r.From); err != nil {
			return wire.Empty{}, err
		}
	}
	_, err := change(q, adding, namespace.Rename, r)
	return wire.Empty{}, err
}

func (s *changeService) delete(q request, r *wire.DeleteRequest) (wire.DeleteReply, error) {
	if r.Recursive {
		if err := s.checkTreeRemovable(q, r.Path); err != nil {
			return wire.DeleteReply{}, err
		}
	}
	outcome, err := change(q, freeing, namespace.Delete, r)
	return wire.DeleteReply{Trash: outcome.Trash}, err
}

func (s *changeService) restoreTrash(q request, r *wire.RestoreTrashRequest) (wire.Empty, error) {
	if r.ID == 0 {
		if err := q.active.editor.confirm(q.ctx); err != nil {
			return wire.Empty{}, err
		}
		if err := s.walks.admit(q.ctx, q.user(), func() error { r.ID = s.namespace.freeze().FindInTrash(q.user(), r.Path); return nil }); err != nil {
			return wire.Empty{}, err
		}
	}
	_, err := change(q, adding, namespace.RestoreTrash, r)
	return wire.Empty{}, err
}

func emptyTrash(q request, r *wire.EmptyTrashRequest) (wire.EmptyTrashReply, error) {
	outcome, err := change(q, freeing, namespace.EmptyTrash, r)
	if outcome.Removed > 0 {
		q.note(wire.CodeTrashEmptied, "%d items were removed from the trash", outcome.Removed)
	}
	return wire.EmptyTrashReply{Removed: outcome.Removed, Next: outcome.Trash}, err
}

func setPlacement(q request, r *wire.SetPlacementRequest) (wire.Empty, error) {
	_, err := change(q, adding, namespace.SetPlacement, r)
	if err == nil {
		q.note(wire.CodePlacementSet, "the placement of %s was set: policy %q, together %v", r.Path, r.Policy, r.Together)
		_, err = q.active.colocation.assign(q.ctx)
	}
	return wire.Empty{}, err
}

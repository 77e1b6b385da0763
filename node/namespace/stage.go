package namespace

import (
	"path"
	"slices"
	"strings"

	"dfsctl/wire"
)

// Edits of stages. A stage is a directory without a name in which a session builds a tree, to publish it by one rename.
var (
	OpenStage  = define("open_stage", (*txn).openStage).since(wire.Level2)
	CloseStage = define("close_stage", (*txn).closeStage).since(wire.Level2)
)

const maxStages = 4096

func (t *txn) openStage(r *wire.OpenStageRequest) error {
	p, err := t.resolve(t.user, r.Path)
	switch {
	case err != nil:
		return err
	case p.staged || p.target.id == rootID:
		return wire.Invalid.Errorf("no tree can be published there").At(r.Path)
	case len(t.session.Stages) == maxStages:
		return wire.NoSpace.Errorf("the session has %d unpublished trees, which is the most", maxStages).At(r.Path)
	}
	if err := firstError(errorAt(r.Umask.Check(), r.Path), t.requireLink(&p, r.Path, true), t.requireRoom(r.Path, t.arriving(&p, totals{}))); err != nil {
		return err
	}
	t.makeParents(&p, r.Umask)
	stage := t.newInode(wire.KindDirectory, 0o700)
	stage.group, stage.tail = p.dir.group, stage.tail.with(tagGoal, p.path)
	// The tree inherits what it would in its place.
	stage.mode |= p.dir.mode & wire.Setgid
	t.setACL(&stage.rights, append(wire.ACLOf(stage.mode), t.aclOf(p.dir.rights).Defaults()...))
	t.attach(stagesID, numberName(stage.id), stage)
	t.session.Stages, t.File = append(t.session.Stages, stage.id), &wire.OpenFile{ID: stage.id}
	return nil
}

func (t *txn) closeStage(r *wire.CloseStageRequest) error {
	if i := slices.Index(t.session.Stages, r.Stage); i >= 0 {
		t.session.Stages = slices.Delete(t.session.Stages, i, i+1)
		t.destroyStage(r.Stage)
	}
	return nil
}

func (t *txn) destroyStage(id wire.FileID) {
	stage, _ := t.child(stagesID, numberName(id))
	if t.settleTrash(); t.trashAccount(id).items > 0 {
		t.moveTrashAccount(id, t.goalDirectory(id))
	}
	t.erase(&stage)
	t.destroy(stage.inode)
}

// abandonStages moves what a vanished client was building to the trash, under a name that nobody takes for the finished tree's.
// It takes up to limit of the stages, and returns how many.
func (t *txn) abandonStages(s *session, limit int) int {
	stages := s.Stages[:min(limit, len(s.Stages))]
	s.Stages = s.Stages[len(stages):]
	for _, id := range stages {
		stage, _ := t.child(stagesID, numberName(id))
		if tree, found := t.child(id, wire.StagedTree); found && t.keepsTrash(false) {
			const suffix = ".unfinished"
			dir, name := path.Split(stage.tail.get(tagGoal))
			name = strings.ToValidUTF8(name[:min(len(name), wire.MaxNameBytes-len(suffix))], "")
			t.unlink(&stage, &tree)
			t.endLease(&tree.inode)
			byNobody := txn{Namespace: t.Namespace}
			byNobody.addToTrash(deletion{user: s.User, path: dir + name + suffix, parent: id}, tree.inode)
		}
		t.destroyStage(id)
	}
	return len(stages)
}

// goalDirectory returns the deepest directory that exists above the path at which a stage is to be published.
func (v *View) goalDirectory(stage wire.FileID) wire.FileID {
	e, _ := v.child(stagesID, numberName(stage))
	p, _ := v.resolve(&wire.Identity{Role: wire.RoleAdmin}, e.tail.get(tagGoal))
	return p.dir.id
}

// futureLineage is lineage, and goes on from a stage to where its tree is to be published.
func (v *View) futureLineage(dir wire.FileID, yield func(dir, stage wire.FileID) bool) {
	var last wire.FileID
	for above := range v.lineage(dir) {
		if above == stagesID {
			for above := range v.lineage(v.goalDirectory(last)) {
				if !yield(above, last) {
					return
				}
			}
		} else if last = above; !yield(above, 0) {
			return
		}
	}
}

// requireArrival refuses to move n, which was at the path from, to where it would be too deep, or to a
// stage whose end would destroy what the user may not.
func (t *txn) requireArrival(to *place, path string, n *inode, from string) error {
	if !n.isDir() {
		return nil
	}
	if to.staged && t.weight(n).snapshots > 0 {
		return t.requireUnguarded(n, from, true)
	}
	if to.staged && !t.couldEmptyQuickly(n) {
		return wire.Denied.Errorf("Permission denied: only an administrator may move a directory with entries into an unpublished tree").At(from)
	}
	return t.requireDepth(to, path, n, from)
}

func (t *txn) couldEmptyQuickly(dir *inode) bool {
	return isAdmin(t.user) || dir.size == 0 || t.within(dir.id, stagesID)
}

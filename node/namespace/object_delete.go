package namespace

import (
	"slices"

	"dfsctl/wire"
)

// maxBucketDirectories bounds the empty directories that one edit looks through.
const maxBucketDirectories = 100_000

func (t *txn) deleteObject(p *place, r *wire.DeleteRequest) error {
	if t.disposeAsObject(p); r.Object == wire.BucketObject {
		return t.deleteBucket(p, r)
	}
	target := &p.target
	if target.isDir() != (r.Object == wire.DirectoryObject) || target.isDir() && !target.isObject() {
		return wire.NotFound.At(r.Path)
	}
	if err := firstError(t.requireUnlink(t.user, p, r.Path), t.requireETag(p, r.IfETag, r.Path)); err != nil {
		return err
	}
	if target.isDir() && (target.size > 0 || !t.isReplaceable(target)) {
		t.setMarked(*target, false)
		return nil
	}
	if err := t.requireUnguarded(&target.inode, r.Path, true); err != nil {
		return err
	}
	t.discard(p, 0, r.SkipTrash)
	for dir := p.dir; dir.size == 0 && !dir.isMarked() && t.isImplied(&dir) && t.isReplaceable(&dir); {
		emptied := place{dir: t.directoryEntry(dir.parent), target: dir}
		if t.requireUnlink(t.user, &emptied, r.Path) != nil {
			break
		}
		t.discard(&emptied, 0, true)
		dir = emptied.dir
	}
	return nil
}

// isReplaceable reports whether a directory would lose nothing, and let nobody else in, if the user's next object made it again.
func (t *txn) isReplaceable(dir *entry) bool {
	parent := t.directoryEntry(dir.parent)
	ownOwner := t.principals[dir.owner] != t.user.Name && !t.isImplied(dir)
	ownBits := dir.mode &^ 0o777 &^ (parent.mode & wire.Setgid)
	if ownOwner || ownBits != 0 || dir.group != parent.group || t.hasSettings(dir) {
		return false
	}
	if inherited := t.aclOf(parent.rights).Inherited(true); len(inherited) > 0 {
		return slices.Equal(t.aclOf(dir.rights), inherited)
	}
	return dir.acl == 0 && wire.FullDirMode&^t.Policy().Umask.Bits()&^dir.mode == 0
}

// deleteBucket takes a tree that has nothing but replaceable directories. A client cannot empty it any
// further in one pass, because a directory gets a key only once it is empty.
func (t *txn) deleteBucket(p *place, r *wire.DeleteRequest) error {
	if !p.target.isDir() {
		return wire.NotEmpty.Errorf("it is not a directory itself; use `dfsctl rm`").At(r.Path)
	}
	if err := firstError(t.requireHollow(&p.target, r.Path), t.requireUnlink(t.user, p, r.Path), t.requireUnguarded(&p.target.inode, r.Path, true)); err != nil {
		return err
	}
	if !t.isReplaceable(&p.target) {
		return irreplaceable(r.Path)
	}
	t.discard(p, 0, r.SkipTrash)
	return nil
}

func (t *txn) requireHollow(top *entry, path string) (err error) {
	hidesEntries := func(dir *entry) bool { return dir.size > 0 && !t.permits(t.user, dir, read|search) }
	if hidesEntries(top) {
		return wire.NotEmpty.At(path)
	}
	seen := 0
	t.traverse(top.id, nil, func(names []string, e *entry, _ bool) (enter, more bool) {
		switch seen++; {
		case !e.isDir() || e.isMarked() || hidesEntries(e):
			err = wire.NotEmpty.At(path)
		case !t.isReplaceable(e):
			err = irreplaceable(joinBelow(path, names, e.name))
		case seen > maxBucketDirectories:
			err = wire.NotEmpty.Errorf("it has over %d directories; use `dfsctl rm -r`", maxBucketDirectories).At(path)
		}
		return true, err == nil
	})
	return err
}

func irreplaceable(path string) error {
	return wire.NotEmpty.Errorf("it has an owner, permissions, a quota or another setting that S3 could not give it again; use `dfsctl rm -r`").At(path)
}

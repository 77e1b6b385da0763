package namespace

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"dfsctl/wire"
)

// place is how far a path leads.
type place struct {
	// path starts at the root, whatever the request's did. If staged, it is the one that the place has once it is published.
	path   string
	staged bool
	// dir is the deepest directory above the target that exists. It is zero for the root.
	dir entry
	// rest is the path below dir: one name, unless directories are missing.
	rest string
	// target is what the path names, if found.
	target entry
	found  bool
	// implied says that the missing directories are made for an object.
	implied bool
}

func (p *place) missingParents() int64 { return int64(strings.Count(p.rest, "/")) }

// meets returns err, which came of looking for p, unless the condition says more.
func (p *place) meets(condition *wire.Condition, path string, err error) error {
	if condition == nil || err != nil && !errors.Is(err, wire.NotFound) {
		return err
	}
	return firstError(condition.Check(p.target.id, p.target.version, path), err)
}

// resolve follows path as far as it exists, for a user who must be able to search each directory.
// It follows no link: one at the end is the target, and one before that is an IsLink error.
func (v *View) resolve(user *wire.Identity, path string) (place, error) {
	if id, rest, fromID := wire.CutDirectory(path); fromID && v.rules().pathsFromIDs {
		return v.resolveFromID(user, id, rest, path)
	}
	if err := v.checkPath(path); err != nil {
		return place{}, err
	}
	p, err := v.descend(user, v.root(), path[1:], path)
	p.path = path
	return p, err
}

// resolveFromID goes down from the top, because the user must be able to search every ancestor.
// IDs can be guessed, so its errors tell nothing of where the directory is.
func (v *View) resolveFromID(user *wire.Identity, id wire.FileID, rest, path string) (place, error) {
	levels := 0
	for range v.lineage(id) {
		if levels++; levels > 2*wire.MaxPathDepth { // level 1 allowed any depth, and no path reaches this far
			return place{}, wire.NotFound.At(path)
		}
	}
	stage, above, staged := wire.CutDirectory(v.pathOfDirectory(id))
	top, above := v.root(), strings.TrimSuffix(above, "/")
	whole := cmp.Or(above+rest, "/")
	if staged {
		top, _ = v.child(stagesID, numberName(stage))
		below, inTree := strings.CutPrefix(whole+"/", "/"+wire.StagedTree+"/")
		if whole = strings.TrimSuffix(top.tail.get(tagGoal)+"/"+below, "/"); !inTree {
			return place{}, wire.NotFound.At(path)
		}
	}
	switch dir, err := v.descend(user, top, strings.TrimPrefix(above, "/"), path); {
	case errors.Is(err, wire.Denied):
		return place{}, wire.Denied.At(path)
	case err != nil || dir.target.id != id: // it is in the trash, or gone
		return place{}, wire.NotFound.At(path)
	}
	if err := cmp.Or(wire.CheckPath(path), wire.CheckAbsolutePath(whole)); err != nil {
		return place{}, wire.AsError(err).At(path)
	}
	p, err := v.descend(user, top, strings.TrimPrefix(above+rest, "/"), path)
	p.path, p.staged = whole, staged
	return p, err
}

// descend follows the relative path rest from top. Errors name path.
func (v *View) descend(user *wire.Identity, top entry, rest, path string) (place, error) {
	p := place{target: top, found: true}
	for rest != "" && p.found {
		if !p.target.isDir() {
			return p, notDirectory(&p.target, path)
		}
		if err := v.require(user, &p.target, search, path); err != nil {
			return p, err
		}
		p.dir, p.rest = p.target, rest
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		p.target, p.found = v.child(p.dir.id, name)
	}
	return p, nil
}

func notDirectory(e *entry, path string) error {
	if e.isLink() {
		return notFollowed(e, path)
	}
	return wire.NotDirectory.Errorf("Is not a directory: %q is a file", e.name).At(path)
}

// find is findEntry for a call that is about what a link leads to, and so refuses the link.
func (v *View) find(user *wire.Identity, path string) (place, error) {
	p, err := v.findEntry(user, path)
	return p, p.unlessLink(path, err)
}

// findEntry is resolve for a path that must exist.
func (v *View) findEntry(user *wire.Identity, path string) (place, error) {
	p, err := v.resolve(user, path)
	if err == nil && !p.found {
		err = wire.NotFound.At(path)
	}
	return p, err
}

// findFile is find for a file to which the user needs some access.
func (v *View) findFile(user *wire.Identity, path string, need access) (place, error) {
	p, err := v.find(user, path)
	if err != nil {
		return p, err
	}
	return p, v.requireFile(user, &p.target, need, path)
}

func (v *View) requireFile(user *wire.Identity, e *entry, need access, path string) error {
	if e.kind != wire.KindFile {
		return notFile(&e.inode, path)
	}
	return v.require(user, e, need, path)
}

func notFile(n *inode, path string) error {
	if n.isDir() {
		return wire.IsDirectory.At(path)
	}
	return wire.IsLink.At(path)
}

// pathOf returns the path of the entry name in parent. For one in the trash, that is where it was,
// and for one in a stage it starts at the stage's ID.
// It is empty for an entry that is being freed or has no name yet.
func (v *View) pathOf(parent wire.FileID, name string) (path string, trashed bool) {
	var names []string
	for parent >= firstFileID {
		names = append(names, name)
		d, _ := v.directory(parent)
		parent, name = d.parent, string(d.name)
	}
	switch parent {
	case rootID:
		names = append(names, "/"+name)
	case trashID:
		row, _ := v.trash.Get([]byte(name))
		names = append(names, decodeDeletion(0, row).path)
	case stagesID:
		stage, _ := v.child(stagesID, name)
		names = append(names, wire.PathIn(stage.id, ""))
	default:
		return "", false
	}
	slices.Reverse(names)
	return strings.Join(names, "/"), parent == trashID
}

// pathOfDirectory is pathOf for a directory's ID.
func (v *View) pathOfDirectory(id wire.FileID) string {
	if id == rootID {
		return "/"
	}
	d, _ := v.directory(id)
	path, _ := v.pathOf(d.parent, string(d.name))
	return path
}

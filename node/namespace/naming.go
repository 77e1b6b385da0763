package namespace

import (
	"cmp"
	"strings"

	"dfsctl/wire"
)

// RealPath returns a path that starts at a directory's ID as one from the root: in a stage the one that it
// has once it is published, and in the trash the one that it had. It returns any other path, and one whose
// directory is gone, as it is. IDs can be guessed, so the user may be told the result only if visible is set.
func (v *View) RealPath(user *wire.Identity, path string) (fromRoot string, visible bool) {
	id, rest, fromID := wire.CutDirectory(path)
	if !fromID {
		return path, true
	}
	levels := 0
	for range v.lineage(id) {
		if levels++; levels > 2*wire.MaxPathDepth {
			return path, true
		}
	}
	dir := v.pathOfDirectory(id)
	if dir == "" {
		return path, true
	}
	whole := cmp.Or(strings.TrimSuffix(dir, "/")+rest, "/")
	if stage, below, staged := wire.CutDirectory(whole); staged {
		top, _ := v.child(stagesID, numberName(stage))
		return top.tail.get(tagGoal) + strings.TrimPrefix(below, "/"+wire.StagedTree), isAdmin(user) || v.owns(user, &top.inode)
	}
	return whole, v.couldFind(user, dir, id)
}

// couldFind reports whether the user could find and enter the directory id at path: each name on the way is their own, or they may list it.
func (v *View) couldFind(user *wire.Identity, path string, id wire.FileID) bool {
	if isAdmin(user) {
		return true
	}
	at := v.root()
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
		next, found := v.child(at.id, name)
		if !found || !v.permits(user, &at, search) || !v.permits(user, &at, read) && !v.owns(user, &next.inode) {
			return false
		}
		at = next
	}
	return at.id == id && v.permits(user, &at, search)
}

// ListablePath returns the path of a directory in the tree, if the user could come upon it by listing, or owns it.
func (v *View) ListablePath(user *wire.Identity, id wire.FileID) (path string, visible bool) {
	path = v.pathOfDirectory(id)
	p, err := v.find(user, path)
	if err != nil || p.target.id != id || !v.permits(user, &p.target, read|search) {
		return "", false
	}
	for dir := range v.lineage(p.dir.id) {
		if above := v.directoryEntry(dir); !v.permits(user, &above, read) && !v.owns(user, &p.target.inode) {
			return "", false
		}
	}
	return path, true
}

// BlockPlace is where a block's file is, as far as that was found and may be told.
type BlockPlace struct{ Dir, File string }

// namingBudget bounds the entries and extents that one call looks through, as no table leads from a block to its file.
const namingBudget = 200_000

// PlacesOf finds the directories of blocks and, with files, the files in them. Earlier blocks have the first claim on its budget.
func (v *View) PlacesOf(user *wire.Identity, blocks []wire.BlockID, files bool) map[wire.BlockID]BlockPlace {
	var dirs []wire.FileID
	wanted := map[wire.FileID]map[wire.BlockID]bool{}
	for _, id := range blocks {
		if info, held := v.Block(id); held && info.Dir != 0 {
			if wanted[info.Dir] == nil {
				dirs, wanted[info.Dir] = append(dirs, info.Dir), map[wire.BlockID]bool{}
			}
			wanted[info.Dir][id] = true
		}
	}
	places, budget := map[wire.BlockID]BlockPlace{}, namingBudget
	for _, dir := range dirs {
		path, visible := v.RealPath(user, wire.PathIn(dir, ""))
		if budget -= strings.Count(path, "/"); !visible || !strings.HasPrefix(path, "/") {
			continue
		}
		for id := range wanted[dir] {
			places[id] = BlockPlace{Dir: path}
		}
		if files && budget > 0 {
			budget -= v.findFiles(user, dir, wanted[dir], min(budget, namingBudget/2), func(id wire.BlockID, name string) {
				places[id] = BlockPlace{Dir: path, File: wire.JoinPath(path, name)}
			})
		}
	}
	return places
}

// findFiles takes the blocks that it finds in dir out of wanted, and returns how much of budget it has spent.
func (v *View) findFiles(user *wire.Identity, dir wire.FileID, wanted map[wire.BlockID]bool, budget int, found func(wire.BlockID, string)) (spent int) {
	p, err := v.find(user, wire.PathIn(dir, ""))
	if err != nil {
		return 0
	}
	mayList := v.permits(user, &p.target, read|search)
	for name, file := range v.children(dir, "") {
		for _, x := range v.extentsFrom(file, 0) {
			if wanted[x.block] && (mayList || v.owns(user, file)) {
				delete(wanted, x.block)
				found(x.block, string(name))
			}
			spent++
		}
		if spent++; spent >= budget || len(wanted) == 0 {
			break
		}
	}
	return spent
}

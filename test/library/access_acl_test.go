package library

import (
	"dfsctl/wire"
)

// sceneACL is on the directories of a scene with ACLs, and all in them inherit it.
const sceneACL = "u:gus:rx,u:mallory:-,g:editors:rwx,d:u:gus:rx,d:u:mallory:-,d:g:editors:rwx"

// sceneTrees is like the scene's own directory, and has the trees that rules close.
const sceneTrees = "/trees"

// aclCallers are those whom it names.
var aclCallers = map[who]wire.Identity{
	guest:  {Name: "gus", Role: wire.RoleUser},
	editor: {Name: "ed", Role: wire.RoleUser, Groups: []string{"editors"}},
	barred: {Name: "mallory", Role: wire.RoleUser, Groups: []string{"dev", "editors"}},
}

func (s *scene) setfacl(path, text string) {
	entries, err := wire.ParseACL(text)
	check(s.t, err)
	annCalls(s, wire.EditACL, &wire.EditACLRequest{Path: path, Action: wire.ACLModify, Entries: entries})
}

func (s *scene) chmod(path string, mode wire.Mode) {
	annCalls(s, wire.SetAttributes, &wire.SetAttributesRequest{Path: path, Attributes: wire.Attributes{Mode: &mode}})
}

// tree makes a directory with a file in it.
func (s *scene) tree() (dir, file string) {
	dir = sceneTrees + "/" + s.name()
	annCalls(s, wire.Mkdir, &wire.MkdirRequest{Path: dir, Mode: s.fileMode | 0o110})
	annCalls(s, wire.Create, &wire.CreateRequest{Path: dir + "/file", Attributes: wire.Attributes{Mode: &s.fileMode}})
	return dir, dir + "/file"
}

// treeMaker makes a directory with a file in it, and returns their paths.
type treeMaker func(*scene) (dir, file string)

// inSnapshot makes a tree, and gives its paths in a snapshot. The changes are made to both entries, around the snapshot.
func inSnapshot(before, after func(s *scene, path string)) treeMaker {
	return func(s *scene) (string, string) {
		dir, file := s.tree()
		change := func(do func(*scene, string)) {
			if do != nil {
				do(s, file)
				do(s, dir)
			}
		}
		change(before)
		annCalls(s, wire.CreateSnapshot, &wire.SnapshotRequest{Path: dir, Name: "s"})
		change(after)
		return dir + "/.snapshot/s", dir + "/.snapshot/s/file"
	}
}

// readingRules are for the calls that read a tree.
func readingRules(allowed who, made treeMaker) []rule {
	return []rule{
		allow(wire.Stat, allowed, func(s *scene, r *wire.PathRequest) { _, r.Path = made(s) }),
		allow(wire.Summarize, allowed, func(s *scene, r *wire.PathRequest) { r.Path, _ = made(s) }),
		allow(wire.CheckAccess, allowed, func(s *scene, r *wire.CheckAccessRequest) { _, r.Path = made(s); r.Access = wire.MayRead }),
		allow(wire.List, allowed, func(s *scene, r *wire.ListRequest) { r.Path, _ = made(s) }),
		allow(wire.Locate, allowed, func(s *scene, r *wire.LocateRequest) { _, r.Path = made(s) }),
		allow(wire.Pin, allowed, func(s *scene, r *wire.PinRequest) { _, r.Path = made(s) }),
		allow(wire.CheckTree, allowed, func(s *scene, r *wire.CheckTreeRequest) { _, r.Path = made(s) }),
		allow(wire.GetACL, allowed, func(s *scene, r *wire.InspectRequest) { _, r.Path = made(s) }),
		allow(wire.GetXattrs, allowed, func(s *scene, r *wire.InspectRequest) { _, r.Path = made(s) }),
	}
}

// trashRules are for the calls that read a deleted tree, which was first changed.
func trashRules(allowed who, change func(s *scene, dir string)) []rule {
	deleted := func(s *scene) (dir, file string, item wire.TrashID) {
		dir, file = s.tree()
		change(s, dir)
		return dir, file, annCalls(s, wire.Delete, &wire.DeleteRequest{Path: dir, Recursive: true}).Trash
	}
	inspect := func(s *scene, r *wire.InspectRequest) { _, r.Path, r.Trash = deleted(s) }
	return []rule{
		allow(wire.List, allowed, func(s *scene, r *wire.ListRequest) { r.Path, _, r.Trash = deleted(s) }).refusedAs(wire.NotFound),
		allow(wire.GetACL, allowed, inspect).refusedAs(wire.NotFound),
		allow(wire.GetXattrs, allowed, inspect).refusedAs(wire.NotFound),
	}
}

func barGuest(s *scene, path string)   { s.setfacl(path, "u:gus:-") }
func admitGuest(s *scene, path string) { s.setfacl(path, "u:gus:rx") }
func maskAll(s *scene, path string)    { s.chmod(path, 0o700) }

// maskedFile is one whose mask lets nobody but its owner write.
func (s *scene) maskedFile() string {
	path := s.spare()
	s.chmod(path, 0o640)
	return path
}

// aclRules are about changed rights, in the tree, its snapshots and the trash.
var aclRules = [][]rule{
	readingRules(readers, inSnapshot(nil, nil)),
	readingRules(readers&^guest, inSnapshot(nil, barGuest)),
	readingRules(readers&^guest, inSnapshot(barGuest, admitGuest)),
	readingRules(owners, inSnapshot(nil, maskAll)),
	trashRules(readers, func(*scene, string) {}),
	trashRules(readers&^guest, barGuest),
	trashRules(owners, maskAll),
	{
		allow(wire.Append, owners, func(s *scene, r *wire.AppendRequest) { r.Path = s.maskedFile() }).changes(),
		allow(wire.Create, owners, func(s *scene, r *wire.CreateRequest) { r.Path, r.Overwrite = s.maskedFile(), true }).changes(),
		allow(wire.Create, writers, func(s *scene, r *wire.CreateRequest) { r.Path, r.Overwrite = s.spare(), true }).changes(),
		allow(wire.Delete, writers, func(s *scene, r *wire.DeleteRequest) { r.Path, _ = s.tree(); r.Recursive = true }).changes(),
		allow(wire.SetAttributes, writers, func(s *scene, r *wire.SetAttributesRequest) { r.Path, r.ModTime = s.spare(), new(wire.Time(1)) }).changes(),
		allow(wire.SetAttributes, writers, func(s *scene, r *wire.SetAttributesRequest) { r.Path, r.Xattrs = s.spare(), &wire.Xattrs{} }).changes(),
		allow(wire.SetAttributes, owners, func(s *scene, r *wire.SetAttributesRequest) { r.Path, r.ACL = s.spare(), &wire.ACL{} }).changes(),
	},
}

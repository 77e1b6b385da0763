package namespace

import (
	"bytes"
	"cmp"
	"iter"
	"strings"
	"time"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// ListTrash returns a page of what the user may see of the trash. period is the policy's.
func (v *View) ListTrash(user *wire.Identity, r *wire.ListTrashRequest, period time.Duration) (reply wire.ListTrashReply, err error) {
	last, _ := v.lastCommands.Get([]byte(user.Name))
	reply.LastCommand, _ = table.CutNumber[wire.TrashID](last)
	items := v.deletions(max(r.After+1, r.Command) - 1) // no item comes before its command's first
	if r.Path != "" {
		if err := wire.CheckAbsolutePath(r.Path); err != nil {
			return reply, err
		}
		items = v.deletionsAround(r.Path, r.Cursor, true)
	}
	size := 0
	for d := range items {
		shown := v.shownTo(user, &d)
		if len(d.path) < len(r.Path) {
			_, shown = v.findDeleted(user, &d, r.Path)
		}
		if !shown || r.Command != 0 && r.Command != d.command {
			continue
		}
		item := v.describeDeletion(user, &d, period)
		reply.Items = append(reply.Items, item)
		if size += len(item.Path) + len(item.CommandText); pageFull(len(reply.Items), size) {
			if reply.Next = d.id; r.Path != "" {
				reply.Cursor = d.pathKey()
			}
			break
		}
	}
	return reply, nil
}

func (v *View) describeDeletion(user *wire.Identity, d *deletion, period time.Duration) wire.TrashItem {
	top := v.deleted(d)
	item := wire.TrashItem{
		ID: d.id, Path: d.path, User: d.user, Dir: top.isDir(), Link: top.isLink(), Bytes: v.weight(&top.inode).bytes,
		Deleted: d.time, Expires: v.expires(d, period), Command: d.command, Replaced: d.successor != 0, CommandExpired: int64(v.command(d.command).expired),
	}
	if d.madeBy(user) { // it may name paths that an owner has no business with
		item.CommandText = v.command(d.command).text
	}
	return item
}

// deletionsAround yields the items above path, at it and perhaps below it, in order of their pathKeys from the one after cursor.
func (v *View) deletionsAround(path string, cursor []byte, below bool) iter.Seq[deletion] {
	var ends []int // of the paths above, and of path itself
	for i := 1; i <= len(path); i++ {
		if i == len(path) || path[i] == '/' {
			ends = append(ends, i)
		}
	}
	return func(yield func(deletion) bool) {
		scan := func(prefix string) bool {
			for key := range v.trashByPath.From([]byte(max(prefix, string(cursor)))) {
				if !bytes.HasPrefix(key, []byte(prefix)) {
					break
				}
				id, _ := table.CutNumber[wire.TrashID](key[bytes.IndexByte(key, 0)+1:])
				if d, _ := v.deletion(id); !bytes.Equal(key, cursor) && !yield(d) {
					return false
				}
			}
			return true
		}
		for _, end := range ends {
			if !scan(path[:end] + "\x00") {
				return
			}
		}
		if below {
			scan(strings.TrimSuffix(path, "/") + "/")
		}
	}
}

// descendDeleted returns what d had at path, if the user deleted it or could have reached it.
func (v *View) descendDeleted(user *wire.Identity, d *deletion, path string) (place, bool) {
	below, inside := strings.CutPrefix(path+"/", d.path+"/")
	if !inside || !d.madeBy(user) && !v.wasInReach(user, d) {
		return place{}, false
	}
	p, err := v.descend(user, v.deleted(d), strings.TrimSuffix(below, "/"), path)
	return p, err == nil && p.found
}

// findDeleted is descendDeleted for what the user may take back.
func (v *View) findDeleted(user *wire.Identity, d *deletion, path string) (place, bool) {
	p, found := v.descendDeleted(user, d, path)
	return p, found && (d.madeBy(user) || v.owns(user, &p.target.inode))
}

// FindInTrash returns the newest deletion that has something at path for the user, or 0.
func (v *View) FindInTrash(user *wire.Identity, path string) (newest wire.TrashID) {
	if wire.CheckAbsolutePath(path) != nil {
		return 0
	}
	for d := range v.deletionsAround(path, nil, false) {
		if _, found := v.findDeleted(user, &d, path); found {
			newest = max(newest, d.id)
		}
	}
	return newest
}

// openDeleted is open for a path as one item of the trash has it.
func (v *View) openDeleted(user *wire.Identity, id wire.TrashID, path string) (place, error) {
	d, _ := v.deletion(id)
	p, found := v.descendDeleted(user, &d, path)
	if found && !d.madeBy(user) { // a directory above may have been closed since
		_, err := v.resolve(user, d.path)
		found = wire.KindOf(err) != wire.Denied
	}
	if !found || d.path == "" {
		return p, cmp.Or(wire.CheckAbsolutePath(path), notInTrash(path))
	}
	p.target.name = path[strings.LastIndexByte(path, '/')+1:]
	return p, nil
}

func notInTrash(path string) error {
	return wire.NotFound.Errorf("it is not in the trash; see `dfsctl trash ls`").At(path)
}

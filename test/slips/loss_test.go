package slips

import (
	"fmt"
	"path"
	"slices"

	"dfsctl/wire/client"
)

func (w *world) checkNothingLost(c *command, before, after *view) {
	for _, old := range slices.Concat(before.named(), before.trash) {
		if len(old.records) == 0 || c.destroys != nil && c.destroys(old) {
			continue
		}
		switch {
		case old.item != nil:
			if !hasWhole(after.trash, old) && !hasWhole(after.live, old) {
				w.failf("%s is gone from item %d of the trash, and has not come back whole", old.path, old.item.ID)
			}
		case old.snapshot != "":
			same := func(e *entry) bool {
				return path.Base(e.snapshot) == path.Base(old.snapshot) && e.ID == old.ID && slices.Equal(e.records, old.records)
			}
			if find(after.frozen, same) == nil {
				w.failf("%s is gone or has changed", old.path)
			}
		default:
			for _, r := range old.records {
				if !c.kept(old, r, after) {
					w.failf("record %q of %v cannot be brought back", r, old)
				}
			}
		}
	}
}

func hasWhole(entries []*entry, file *entry) bool {
	return find(entries, func(e *entry) bool { return e.ID == file.ID && slices.Equal(e.records, file.records) }) != nil
}

// kept reports whether a record of a live file can still be had. A copy that happens to be elsewhere does not count.
func (c *command) kept(old *entry, r record, after *view) bool {
	return find(after.live, func(e *entry) bool { return (e.ID == old.ID || e.path == old.path || e.path == c.joins) && e.holds(r) }) != nil ||
		find(after.trash, func(e *entry) bool { return e.was == old && e.holds(r) }) != nil ||
		find(after.frozen, func(e *entry) bool { return e.ID == old.ID && e.holds(r) }) != nil
}

// bringEverythingBack restores each file in the trash, as whoever deleted it, its owner or the administrator.
// It then reads those, and all other files again.
func (w *world) bringEverythingBack() {
	const dir = "/recovered"
	w.must(w.clients[admin].Mkdir(w.t.Context(), dir, 0o777))
	files := map[string]*entry{}
	for i, e := range w.now.trash {
		if len(e.records) == 0 {
			continue
		}
		options := client.RestoreOptions{ID: e.item.ID, To: fmt.Sprintf("%s/%d", dir, i)}
		var err error
		for _, user := range []string{e.item.User, e.Owner, admin} {
			if err = w.clients[user].RestoreTrash(w.t.Context(), e.path, options); err == nil {
				break
			}
		}
		w.must(err)
		files[options.To] = e
	}
	for _, e := range w.now.named() {
		if !e.Dir {
			files[e.path] = e
		}
	}
	for name, e := range files {
		if got := w.read(name); !slices.Equal(got, e.records) {
			w.failf("%s, read at %s, holds %q and not %q", e.path, name, got, e.records)
		}
	}
}

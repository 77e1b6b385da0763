package mirror

import (
	"context"

	"dfsctl/cli/internal/transfer"
	"dfsctl/wire"
)

// vanished is what is known of the source's entries that went away before they were copied. Any of
// them may be the new name of something that the plan deletes, and may have been renamed again.
type vanished struct {
	// paths are those that they would have had in the target.
	paths map[string]bool
	// files has the size and time of each that was examined, which a rename keeps.
	files map[likeness]bool
	// dirs are the target's directories of those that were not.
	dirs map[string]bool
}

type likeness struct {
	size    int64
	modTime wire.Time
}

func newVanished(unexamined []string) vanished {
	v := vanished{map[string]bool{}, map[likeness]bool{}, map[string]bool{}}
	for _, path := range unexamined {
		v.dirs[transfer.ParentOf(path)] = true
	}
	return v
}

func (v vanished) add(file transfer.Task) {
	v.paths[file.To], v.files[likeness{file.From.Size, file.From.ModTime}] = true, true
}

// mayHaveBeen reports whether something that vanished may have been old, or a file in it, under another name.
func (v vanished) mayHaveBeen(ctx context.Context, target transfer.Source, old transfer.Entry) bool {
	switch {
	case v.paths[old.Path] || v.dirs[transfer.ParentOf(old.Path)]:
		return true
	case !old.Dir || len(v.files) == 0:
		return v.files[likeness{old.Size, old.ModTime}]
	}
	for entry, err := range target.List(ctx, old) {
		if (&side{err: err}).unknown() || entry.Path == old.Path || v.mayHaveBeen(ctx, target, entry) {
			return true
		}
	}
	return false
}

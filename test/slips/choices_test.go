package slips

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"dfsctl/wire"
)

// There are few names, so that commands often meet what others have left. Every mode lets the owner read,
// since an owner could give itself that right.
var (
	fileNames = []string{"f", "g", "h"}
	dirNames  = []string{"a", "b"}
	fileModes = []wire.Mode{0o600, 0o600, 0o640, 0o640, 0o660, 0o644, 0o644, 0o666, 0o444, 0o604}
	dirModes  = []wire.Mode{0o700, 0o700, 0o750, 0o770, 0o770, 0o755, 0o777, 0o777, 0o711, 0o705}
)

func pick[T any](w *world, from ...T) T { return from[w.rng.IntN(len(from))] }

func (w *world) oneIn(n int) bool { return w.rng.IntN(n) == 0 }

// among picks an entry that passes a test. If there is none, it makes one up, and the command fails.
func (w *world) among(entries []*entry, test func(*entry) bool) *entry {
	fit := slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return !test(e) })
	if len(fit) == 0 {
		return &entry{path: "/pub/none", item: &wire.TrashItem{User: admin}, FileStatus: wire.FileStatus{Owner: admin}}
	}
	// Faults hide in what one command does to another's work, so most commands stay near one path for a while.
	near := slices.DeleteFunc(slices.Clone(fit), func(e *entry) bool {
		return !strings.HasPrefix(w.focus, e.livePath()) && !strings.HasPrefix(e.livePath(), w.focus)
	})
	if len(near) > 0 && !w.oneIn(3) {
		fit = near
	}
	return pick(w, fit...)
}

// belowTop leaves out the directories that a world starts with.
func belowTop(e *entry) bool { return strings.Count(strings.TrimPrefix(e.path, "/user"), "/") > 1 }

func (w *world) file() *entry { return w.among(w.now.live, func(e *entry) bool { return !e.Dir }) }

func (w *world) dir() *entry {
	return w.among(w.now.live, func(e *entry) bool { return e.Dir && e.path != "/" && e.path != "/user" })
}

func (w *world) subdir() *entry {
	return w.among(w.now.live, func(e *entry) bool { return e.Dir && belowTop(e) })
}

func (w *world) anything() *entry {
	if w.oneIn(12) {
		return w.dir()
	}
	return w.among(w.now.live, belowTop)
}

// source is something to copy.
func (w *world) source() *entry {
	if len(w.now.frozen) > 0 && w.oneIn(4) {
		return w.among(w.now.frozen, belowTop)
	}
	return w.anything()
}

// pattern names e, and now and then its neighbours too.
func (w *world) pattern(e *entry) string {
	if belowTop(e) && w.oneIn(6) {
		return path.Join(path.Dir(e.path), pick(w, "*", "[a-g]"))
	}
	return e.path
}

// place returns a path that may be free, taken, or below a directory that is missing, and the directory in which it starts.
func (w *world) place(names []string) (string, *entry) {
	dir := w.dir()
	if w.oneIn(5) {
		return path.Join(dir.path, pick(w, dirNames...), pick(w, names...)), dir
	}
	return path.Join(dir.path, pick(w, names...)), dir
}

// destination is where to move or copy e.
func (w *world) destination(e *entry) (string, *entry) {
	switch {
	case w.oneIn(3):
		dir := w.dir()
		return dir.path, dir
	case e.Dir:
		return w.place(dirNames)
	case w.oneIn(2):
		file := w.among(w.now.live, func(other *entry) bool { return !other.Dir && other != e })
		return file.path, file
	}
	return w.place(fileNames)
}

// userFor picks who runs a command, most often someone who is likely to be allowed.
func (w *world) userFor(entries ...*entry) string {
	if owner := pick(w, entries...).Owner; slices.Contains(users, owner) && !w.oneIn(3) {
		return owner
	}
	return pick(w, admin, admin, "ann", "bob", "cat")
}

func (w *world) modeFor(dir bool) wire.Mode {
	if dir {
		return pick(w, dirModes...)
	}
	return pick(w, fileModes...)
}

// fill gives a local file new records, and returns its content.
func (w *world) fill(e *entry, count int) (content string) {
	for range count {
		w.serial++
		text := fmt.Sprintf("%0*d\n", recordSize-1, w.serial)
		e.records, content = append(e.records, record(text)), content+text
	}
	return content
}

// stream gives a command standard input.
func (w *world) stream(c *command, count int) string {
	e := &entry{path: "-", FileStatus: wire.FileStatus{Owner: c.user, Group: "local", Mode: 0o644}}
	c.stdin, c.local = w.fill(e, count), []*entry{e}
	return e.path
}

// local makes a file or a tree for a command to upload, and returns its path.
func (w *world) local(c *command, dir bool) string {
	w.serial++
	folder, names := filepath.Join(w.folder, fmt.Sprint(w.serial)), fileNames
	if w.must(os.Mkdir(folder, 0o700)); dir {
		names = dirNames
	}
	top := filepath.Join(folder, pick(w, names...))
	w.makeLocal(c, top, nil, dir)
	return top
}

func (w *world) makeLocal(c *command, name string, parent *entry, dir bool) {
	e := &entry{path: name, parent: parent, FileStatus: wire.FileStatus{Dir: dir, Owner: c.user, Group: "local", Mode: w.modeFor(dir)}}
	c.local = append(c.local, e)
	if dir {
		w.must(os.Mkdir(name, 0o700))
		w.makeLocal(c, filepath.Join(name, pick(w, fileNames...)), e, false)
		if parent == nil && w.oneIn(2) {
			w.makeLocal(c, filepath.Join(name, pick(w, dirNames...)), e, true)
		}
	} else {
		w.must(os.WriteFile(name, []byte(w.fill(e, pick(w, 0, 1, 2, 2, 3, 3))), 0o600))
	}
	w.must(os.Chmod(name, os.FileMode(e.Mode)))
}

package slips

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"dfsctl/wire"
)

// command is a command line, and what its user asks for by it.
type command struct {
	user  string
	args  []string
	stdin string
	local []*entry // what it is given to upload

	// opens is the path or glob whose rights it may widen, and recursive extends that to all below.
	opens     string
	recursive bool
	// opensOnlyTo, if set, limits that to those whom the entry is about.
	opensOnlyTo *wire.ACLEntry
	// from is the path or glob that it moves or copies, and to is where.
	from, to                       string
	keepsModes, hdfsModes, appends bool
	// joins is the target of a concat.
	joins string
	// restores brings things back from the trash. restoresElsewhere is the path that --to moves.
	restores          bool
	restoresElsewhere string
	// destroys tells what it may destroy for good.
	destroys func(*entry) bool
}

func (c *command) String() string {
	words := slices.Clone(c.args)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, "*[") {
			words[i] = "'" + word + "'"
		}
	}
	for _, e := range c.local {
		words = append(words, fmt.Sprintf("#%s:%o:%d", path.Base(e.path), e.Mode, len(e.records)))
	}
	return strings.Join(words, " ")
}

// kind is a kind of command. Its function completes a command whose args are the words of its name.
type kind struct {
	name     string
	weight   int
	complete func(*world, *command)
}

var kinds = []kind{
	{"put", 5, putFile},
	{"put -f", 4, putFile},
	{"put -f -p", 1, putFile},
	{"put -f -", 4, putStream},
	{"put -r -f", 4, putTree},
	{"put --atomic", 2, putTree},
	{"append", 2, appendTo},
	{"cp", 2, carry},
	{"cp -r -f", 4, carry},
	{"cp -r -f -p", 3, carry},
	{"mv", 3, carry},
	{"mv -f", 3, carry},
	{"rm", 3, onFile},
	{"rm -r", 4, onAnything},
	{"rm -r -f", 2, removeOddPath},
	{"rm -r --skip-trash", 1, destroy},
	{"rmdir", 2, onEmptyDir},
	{"find", 2, findAndDelete},
	{"mkdir -p", 3, mkdir},
	{"touch", 1, touch},
	{"truncate", 3, truncate},
	{"concat", 3, concat},
	{"chmod", 6, chmod},
	{"chmod -R", 2, chmod},
	{"chown", 1, chown},
	{"chown -R", 1, chown},
	{"chgrp", 2, chgrp},
	{"chgrp -R", 1, chgrp},
	{"setfacl", 6, setfacl},
	{"setfacl -R", 2, setfacl},
	{"setfacl -m", 2, setDefaultACL},
	{"setrep", 1, setrep},
	{"sync", 3, syncTrees},
	{"sync --delete", 4, syncTrees},
	{"snapshot create", 3, createSnapshot},
	{"snapshot rm", 1, removeSnapshot},
	{"snapshot restore", 4, restoreSnapshot},
	{"trash restore", 7, restoreTrash},
	{"trash undo", 4, undo},
	{"trash rm", 1, removeFromTrash},
	{"dfs -put -f", 2, putFile},
	{"dfs -appendToFile", 1, appendTo},
	{"dfs -cp -f", 2, carry},
	{"dfs -mv", 2, carry},
	{"dfs -rm -r", 1, onAnything},
	{"dfs -truncate", 1, truncate},
	{"dfs -concat", 2, concat},
	{"dfs -chmod -R", 1, chmod},
}

// Each command is followed by a look at everything, so a world is kept small.
const (
	maxLive      = 40
	maxSnapshots = 3
)

// opening is how many puts a seed starts with. It then takes a snapshot.
const opening = 6

// choose returns the next command, and the name of its kind.
func (w *world) choose() (string, *command) {
	if len(w.history)%20 == opening {
		w.focus = ""
		w.focus = w.file().path
	}
	var lots []kind
	for _, k := range kinds {
		switch {
		case len(w.now.snapshots) > maxSnapshots && k.name != "snapshot rm":
		case len(w.now.snapshots) <= maxSnapshots && len(w.now.live) > maxLive && !strings.Contains(k.name, "rm"):
		case len(w.history) < opening && !strings.HasPrefix(k.name, "put"):
		case len(w.history) == opening && k.name != "snapshot create":
		default:
			lots = append(lots, slices.Repeat([]kind{k}, k.weight)...)
		}
	}
	k := pick(w, lots...)
	c := &command{args: strings.Fields(k.name)}
	c.hdfsModes = c.has("-put") || c.has("-cp") || c.has("-appendToFile")
	c.keepsModes = c.has("-p") || c.has("mv") || c.has("-mv") || c.has("sync")
	c.recursive = c.has("-R")
	k.complete(w, c)
	return k.name, c
}

func (c *command) has(word string) bool { return slices.Contains(c.args, word) }

func (c *command) add(words ...string) { c.args = append(c.args, words...) }

// aim picks the destination of something like e, and a user who may be able to write there.
func (c *command) aim(w *world, e *entry) {
	var near *entry
	c.to, near = w.destination(e)
	for tries := 0; tries < 3 && (near == e.parent && c.to == near.path || near.under(e.path) != nil); tries++ {
		c.to, near = w.destination(e) // it would go onto or into itself
	}
	if c.user = w.userFor(near); e.Owner != "" {
		c.user = w.userFor(e, e, near)
	}
}

func putFile(w *world, c *command) {
	c.aim(w, &entry{})
	c.from = w.local(c, false)
	c.add(c.from, c.to)
}

func putStream(w *world, c *command) {
	c.aim(w, &entry{})
	c.from = w.stream(c, w.rng.IntN(4))
	c.add(c.to)
}

func putTree(w *world, c *command) {
	c.aim(w, &entry{FileStatus: wire.FileStatus{Dir: true}})
	c.from = w.local(c, true)
	c.add(c.from+pick(w, "", "", "", "/."), c.to)
}

func appendTo(w *world, c *command) {
	if c.aim(w, &entry{}); w.oneIn(2) {
		c.from = w.local(c, false)
	} else {
		c.from = w.stream(c, 2)
	}
	c.appends = true
	c.add(c.from, c.to)
}

// carry completes a move or a copy.
func carry(w *world, c *command) {
	source := w.anything()
	if c.has("cp") || c.has("-cp") {
		source = w.source()
	}
	c.aim(w, source)
	c.from = w.pattern(source)
	c.add(c.from, c.to)
}

func (c *command) on(w *world, e *entry) string {
	c.user = w.userFor(e)
	c.add(w.pattern(e))
	return c.args[len(c.args)-1]
}

func onFile(w *world, c *command) { c.on(w, w.file()) }

func onAnything(w *world, c *command) { c.on(w, w.anything()) }

func onEmptyDir(w *world, c *command) {
	c.on(w, w.among(w.now.live, func(e *entry) bool { return e.Dir && e.Children == 0 && belowTop(e) }))
}

// removeOddPath types what an unset variable leaves. Nothing is named by that, so not even --skip-trash may destroy anything.
func removeOddPath(w *world, c *command) {
	dir := w.subdir()
	if c.user = w.userFor(dir); w.oneIn(2) {
		c.add(dir.path + "/")
		return
	}
	if w.oneIn(2) {
		c.add("--skip-trash")
	}
	c.add(pick(w, "", "/", "/*", "//*", dir.path+"/", dir.path+"//*", dir.path+"//f"))
}

func destroy(w *world, c *command) {
	named := c.on(w, w.among(w.now.live, belowTop))
	c.destroys = func(e *entry) bool { return e.item == nil && e.snapshot == "" && e.under(named) != nil }
}

func findAndDelete(w *world, c *command) {
	dir := w.subdir()
	c.user = w.userFor(dir)
	c.add(pick(w, dir.path, dir.path, dir.path, dir.path+"/", "/"))
	c.add(pick(w, nil, []string{"-type", "f"}, []string{"-name", pick(w, fileNames...)})...)
	c.add("-delete")
}

func mkdir(w *world, c *command) {
	name, near := w.place(dirNames)
	if c.user = w.userFor(near); w.oneIn(2) {
		c.add("-m", fmt.Sprintf("%o", w.modeFor(true)))
	}
	c.add(name)
}

func touch(w *world, c *command) {
	c.aim(w, &entry{})
	c.add(c.to)
}

func truncate(w *world, c *command) {
	c.add(fmt.Sprint(recordSize * w.rng.IntN(2)))
	onFile(w, c)
}

func concat(w *world, c *command) {
	target := w.file()
	source := w.among(w.now.live, func(e *entry) bool { return !e.Dir && e != target })
	c.user, c.joins = w.userFor(target, source), target.path
	c.from, c.to = source.path, target.path
	c.add(c.to, c.from)
}

func chmod(w *world, c *command) {
	e := w.anything()
	if w.oneIn(3) {
		c.add(pick(w, "go-rwx", "o=", "go-r"))
		c.on(w, w.often(e, func(e *entry) bool { return e.HasACL }))
		return
	}
	if c.recursive || w.oneIn(4) {
		c.add(pick(w, "go+rX", "g+rwX", "a+rwX"))
		c.opens = c.on(w, e)
		return
	}
	c.user, c.opens = w.userFor(e), e.path
	c.add(fmt.Sprintf("%o", w.modeFor(e.Dir)), e.path)
}

func chown(w *world, c *command) {
	c.add(pick(w, users...) + pick(w, "", ":dev", ":hr"))
	if c.opens = c.on(w, w.anything()); !w.oneIn(5) {
		c.user = admin
	}
}

func chgrp(w *world, c *command) {
	c.add(pick(w, groups...))
	c.opens = c.on(w, w.anything())
}

func setrep(w *world, c *command) {
	c.add(fmt.Sprint(1 + w.rng.IntN(3)))
	onAnything(w, c)
}

// syncTrees syncs from a local tree, a live one, or a snapshot, which it most often puts back.
func syncTrees(w *world, c *command) {
	source := w.subdir()
	if len(w.now.frozen) > 0 && w.oneIn(2) {
		source = w.among(w.now.frozen, func(e *entry) bool { return e.Dir })
	}
	if c.aim(w, source); source.snapshot != "" && !w.oneIn(3) {
		c.to = source.livePath()
	}
	if c.from = source.path; w.oneIn(4) {
		c.from = w.local(c, true)
		c.add("file://"+c.from, "dfs://"+c.to)
	} else {
		c.add("dfs://"+c.from, "dfs://"+c.to)
	}
}

func createSnapshot(w *world, c *command) {
	dir := w.among(w.now.live, func(e *entry) bool { return e.Children > 0 && e.path != "/" })
	c.user = w.userFor(dir)
	c.add(dir.path, fmt.Sprint("s", len(w.history)+1))
}

// onSnapshot names a snapshot, and returns its path.
func (c *command) onSnapshot(w *world) string {
	top := w.among(w.now.frozen, func(e *entry) bool { return e.path == e.snapshot })
	c.user = w.userFor(top)
	c.add(path.Dir(path.Dir(top.path)), path.Base(top.path))
	return top.path
}

func removeSnapshot(w *world, c *command) {
	named := c.onSnapshot(w)
	c.destroys = func(e *entry) bool { return e.snapshot == named }
}

func restoreSnapshot(w *world, c *command) { c.onSnapshot(w) }

// deleted picks something in the trash, most often a recent one, and someone who may know of it.
func (c *command) deleted(w *world) *entry {
	recent := w.now.trash[max(0, len(w.now.trash)-pick(w, 4, 12, 100)):]
	e := w.among(recent, func(*entry) bool { return true })
	c.user = pick(w, e.item.User, e.item.User, w.userFor(e))
	return e
}

func restoreTrash(w *world, c *command) {
	e := c.deleted(w)
	switch c.restores = true; w.rng.IntN(6) {
	case 0:
		to, _ := w.place(slices.Concat(fileNames, dirNames))
		c.restoresElsewhere = e.path
		c.add(e.path, "--to", to)
	case 1:
		c.add(e.path, "--id", fmt.Sprint(e.item.ID))
	case 2:
		c.add(path.Dir(e.path))
	default:
		c.add(w.pattern(e))
	}
}

func undo(w *world, c *command) {
	c.user, c.restores = c.deleted(w).item.User, true
}

func removeFromTrash(w *world, c *command) {
	named := w.pattern(&entry{path: c.deleted(w).item.Path})
	c.destroys = func(e *entry) bool { return e.item != nil && matches(named, e.item.Path) }
	c.add(named)
}

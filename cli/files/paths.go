package files

import (
	"errors"
	"iter"
	"path"
	"slices"
	"strings"

	"dfsctl/cli/internal/glob"
	"dfsctl/cli/internal/transfer"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// place is a path in the cluster.
type place struct {
	path  string // absolute and clean
	shown string // in the form that the user typed: absolute, relative or a URL
}

func (p place) child(name string) place {
	shown := strings.TrimSuffix(p.shown, "/") + "/" + name
	return place{wire.JoinPath(p.path, name), shown}
}

// item is a file or directory that exists.
type item struct {
	place
	wire.FileStatus
	// unmade marks a home directory that does not exist yet, and passes for an empty one.
	unmade bool
}

func (i item) child(status wire.FileStatus) item {
	return item{place: i.place.child(status.Name), FileStatus: status}
}

// argument is a path as the user typed it.
type argument struct {
	place
	prefix string // the scheme and authority of a URL
	typed  string // the rest
	home   string
}

var errEmptyPath = shell.Usagef("a path is empty; is a variable unset?")

func (j *job) parse(text string) (argument, error) {
	if text == "" {
		return argument{}, errEmptyPath
	}
	typed, err := j.cluster.StripURL(text)
	return newArgument(text, typed, j.home), err
}

func newArgument(text, typed, home string) argument {
	a := argument{typed: typed, home: home, prefix: strings.TrimSuffix(text, typed)}
	a.path = path.Clean(typed)
	a.shown = a.prefix + a.path
	if a.relative() {
		a.path = path.Join(home, typed)
	}
	return a
}

func (a argument) relative() bool { return !path.IsAbs(a.typed) }

func (a argument) wantsDir() bool { return spellsDir(a.typed) }

// spellsDir reports whether a path is written so that it can only be a directory.
func spellsDir(typed string) bool {
	last := typed[strings.LastIndexByte(typed, '/')+1:]
	return last == "" || last == "." || last == ".."
}

// pattern is the absolute glob that a stands for.
func (a argument) pattern() string {
	if a.relative() {
		return path.Join(glob.Quote(a.home), a.typed)
	}
	return a.path
}

// spell shows a path that a matched in a's own form.
func (a argument) spell(match string) place {
	if inside, ok := strings.CutPrefix(match, a.home+"/"); ok && a.relative() {
		return place{match, inside}
	}
	return place{match, a.prefix + match}
}

// stat describes the argument, taken literally.
func (j *job) stat(a argument) (item, error) {
	status, err := j.dfs.Stat(j.ctx, a.path)
	return j.itemOf(a, status, err)
}

func (j *job) itemOf(a argument, status wire.FileStatus, err error) (item, error) {
	if errors.Is(err, wire.NotFound) && a.relative() && a.path == j.home {
		user := path.Base(j.home)
		return item{a.place, wire.FileStatus{Name: user, Dir: true, Owner: user, Group: user, Mode: transfer.DirMode}, true}, nil
	}
	if err == nil && !status.Dir && a.wantsDir() {
		err = wire.NotDirectory
	}
	return item{place: a.place, FileStatus: status}, err
}

// makeHome makes the home directory if a starts there.
func (j *job) makeHome(a argument) error {
	if !a.relative() {
		return nil
	}
	return j.dfs.MkdirAll(j.ctx, j.home, transfer.DirMode)
}

// match returns what text names: itself if that exists, and else what it matches as a glob.
func (j *job) match(text string) ([]item, error) {
	a, err := j.parse(text)
	if err != nil {
		return nil, err
	}
	found, err := j.stat(a)
	if err != nil {
		return j.expand(a, err)
	}
	return []item{found}, nil
}

// expand tries a as a glob, after it failed as a literal path with literalErr.
func (j *job) expand(a argument, literalErr error) ([]item, error) {
	if j.noGlob || !glob.IsPattern(a.typed) || !glob.Absent(literalErr) {
		return nil, literalErr
	}
	pattern, err := glob.Compile(a.pattern())
	if errors.Is(err, glob.ErrTooMany) {
		return nil, err
	} else if err != nil {
		return nil, literalErr // it is an odd name, and no glob
	}
	matches, err := pattern.Expand(j.ctx, j.dfs)
	if err != nil {
		return nil, err
	}
	if a.wantsDir() {
		matches = slices.DeleteFunc(matches, func(m glob.Match) bool { return !m.Dir })
	}
	if len(matches) == 0 {
		return nil, literalErr
	}
	items := make([]item, len(matches))
	for i, m := range matches {
		items[i] = item{place: a.spell(m.Path), FileStatus: m.FileStatus}
	}
	return items, nil
}

// matchOne is match for an argument that must name one thing.
func (j *job) matchOne(text string) (item, error) {
	items, err := j.match(text)
	if err != nil {
		return item{}, err
	}
	if len(items) > 1 {
		return item{}, shell.Usagef("it matches %d paths, where one is needed", len(items))
	}
	return items[0], nil
}

// each yields all that args name, and reports those that name nothing.
func (j *job) each(args []string) iter.Seq[item] {
	return func(yield func(item) bool) {
		for _, text := range args {
			items, err := j.match(text)
			j.argumentOK(text, err)
			for _, found := range items {
				if j.stopped() || !yield(found) {
					return
				}
			}
			if j.stopped() {
				return
			}
		}
	}
}

// argumentOK is ok for an error about an argument, which a refused URL names already.
func (j *job) argumentOK(text string, err error) bool {
	if err != nil && strings.HasPrefix(err.Error(), "`"+text+"'") {
		text = ""
	}
	return j.ok(text, err)
}

// eachFile is each for commands that take no directories.
func (j *job) eachFile(args []string) iter.Seq[item] {
	return func(yield func(item) bool) {
		for found := range j.each(args) {
			if found.Dir {
				j.ok(found.shown, wire.IsDirectory)
			} else if !yield(found) {
				return
			}
		}
	}
}

// everyFile returns the files that args name, or false if any argument is bad.
func (j *job) everyFile(args []string, accept func(item) ([]item, error)) (files []item, ok bool) {
	ok = true
	for _, text := range args {
		items, err := j.match(text)
		ok = j.argumentOK(text, err) && ok
		for _, found := range items {
			accepted, err := accept(found)
			ok = j.ok(found.shown, err) && ok
			files = append(files, accepted...)
		}
	}
	return files, ok
}

func orHome(args []string) []string {
	if len(args) == 0 {
		return []string{"."}
	}
	return args
}

// within reports whether inner is outer or lies below it.
func within(inner, outer string) bool {
	rest, ok := strings.CutPrefix(inner, outer)
	return ok && (rest == "" || rest[0] == '/' || outer == "/")
}

package batch

import (
	"errors"
	"iter"
	"path"

	"dfsctl/cli/internal/glob"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// stat describes the argument, taken literally.
func (j *Job) stat(a Argument) (Item, error) {
	status, err := j.DFS.Lstat(j.Ctx, a.Path)
	if err == nil && status.IsLink() && j.follows(a) {
		found, err := j.follow(Item{Place: a.Place, FileStatus: status})
		return j.ItemOf(a, found.FileStatus, err)
	}
	return j.ItemOf(a, status, err)
}

// ItemOf makes an item of the cluster's answer about a.
func (j *Job) ItemOf(a Argument, status wire.FileStatus, err error) (Item, error) {
	if errors.Is(err, wire.NotFound) && a.Relative() && a.Path == j.home {
		user := path.Base(j.home)
		return Item{Place: a.Place, FileStatus: wire.FileStatus{Name: user, Dir: true, Owner: user, Group: user, Mode: HomeMode}, Unmade: true}, nil
	}
	if err == nil && !status.Dir && a.WantsDir() {
		err = wire.NotDirectory
	}
	return Item{Place: a.Place, FileStatus: status}, err
}

// MakeHome makes the home directory if a starts there.
func (j *Job) MakeHome(a Argument) error {
	if !a.Relative() {
		return nil
	}
	return j.DFS.MkdirAll(j.Ctx, j.home, HomeMode)
}

// Match returns what text names: itself if that exists, and else what it matches as a glob.
func (j *Job) Match(text string) ([]Item, error) {
	a, err := j.Parse(text)
	if err != nil {
		return nil, err
	}
	found, err := j.stat(a)
	if err != nil && found.IsLink() { // it leads nowhere, but the name exists
		return nil, err
	} else if err != nil {
		return j.Expand(a, err)
	}
	return []Item{found}, nil
}

// Expand tries a as a glob, after it failed as a literal path with literalErr.
func (j *Job) Expand(a Argument, literalErr error) ([]Item, error) {
	if j.NoGlob || !glob.IsPattern(a.Typed) || !glob.Absent(literalErr) {
		return nil, literalErr
	}
	compile := glob.Compile
	if j.StrictGlobs {
		compile = glob.CompileStrict
	}
	pattern, err := compile(a.Pattern())
	if errors.Is(err, glob.ErrTooMany) {
		return nil, err
	} else if err != nil {
		return nil, literalErr // it is an odd name, and no glob
	}
	pattern.ThroughLinks = !j.StrictGlobs
	matches, err := pattern.Expand(j.Ctx, linkTree{j.DFS})
	if err != nil {
		return nil, err
	}
	items := make([]Item, 0, len(matches))
	for _, m := range matches {
		if found, ok := j.followMatch(a, Item{Place: a.Spell(m.Path), FileStatus: m.FileStatus}); ok && (found.Dir || !a.WantsDir()) {
			items = append(items, found)
		}
	}
	if len(items) == 0 && (len(matches) == 0 || a.WantsDir()) { // links that were passed over have been named
		return nil, literalErr
	}
	return items, nil
}

// MatchOne is Match for an argument that must name one thing.
func (j *Job) MatchOne(text string) (Item, error) {
	items, err := j.Match(text)
	if err != nil {
		return Item{}, err
	}
	if len(items) != 1 {
		return Item{}, shell.Usagef("it matches %d paths, where one is needed", len(items))
	}
	return items[0], nil
}

// Each yields all that args name, and reports those that name nothing.
func (j *Job) Each(args []string) iter.Seq[Item] {
	return j.EachExcept(args, func(error) bool { return false })
}

// EachExcept is Each, but does not report an error that ignored accepts.
func (j *Job) EachExcept(args []string, ignored func(error) bool) iter.Seq[Item] {
	return func(yield func(Item) bool) {
		for _, text := range args {
			items, err := j.Match(text)
			if !ignored(err) {
				j.ArgumentOK(text, err)
			}
			for _, found := range items {
				if j.Stopped() || !yield(found) {
					return
				}
			}
			if j.Stopped() {
				return
			}
		}
	}
}

// EachFile is Each for commands that take no directories.
func (j *Job) EachFile(args []string) iter.Seq[Item] { return j.OnlyFiles(j.Each(args)) }

// OnlyFiles yields the files among items, and reports the directories.
func (j *Job) OnlyFiles(items iter.Seq[Item]) iter.Seq[Item] {
	return func(yield func(Item) bool) {
		for found := range items {
			if found.Dir {
				j.OK(found.Shown, wire.IsDirectory)
			} else if !yield(found) {
				return
			}
		}
	}
}

// EveryFile returns the files that args name, or false if any argument is bad.
func (j *Job) EveryFile(args []string, accept func(Item) ([]Item, error)) (files []Item, ok bool) {
	ok = true
	for _, text := range args {
		items, err := j.Match(text)
		ok = j.ArgumentOK(text, err) && ok
		for _, found := range items {
			accepted, err := accept(found)
			ok = j.OK(found.Shown, err) && ok
			files = append(files, accepted...)
		}
	}
	return files, ok
}

// Home returns the directory at which relative paths start in the job's cluster.
func (j *Job) Home() string { return j.home }

package files

import (
	"errors"
	"path"
	"strings"

	"dfsctl/cli/internal/transfer"
	"dfsctl/wire"
)

// destination is the last argument of put, get, cp or mv. It is always literal.
type destination struct {
	path string
	// into means that sources go into the directory at path, under their own names.
	into   bool
	exists bool
	taken  map[string]bool
}

// newDestination decides what a path means for this many sources.
func newDestination(at string, exists, isDir, wantsDir bool, sources int) (*destination, error) {
	into := isDir || wantsDir || sources > 1
	if into && exists && !isDir {
		return nil, wire.NotDirectory
	}
	return &destination{at, into, exists, map[string]bool{}}, nil
}

func (j *job) clusterDestination(text string, sources int) (*destination, argument, error) {
	a, err := j.parse(text)
	if err != nil {
		return nil, a, err
	}
	found, err := j.stat(a)
	if err != nil && !errors.Is(err, wire.NotFound) {
		return nil, a, err
	}
	d, err := newDestination(a.path, err == nil, found.Dir, a.wantsDir(), sources)
	return d, a, err
}

// pathFor returns where the source typed as from goes. As with cp, "DIR/." stands for what is in DIR.
func (d *destination) pathFor(from string, dir bool) (string, error) {
	name := path.Base(from)
	if !d.into || name == "." || name == ".." || name == "/" {
		return d.path, nil
	}
	to := transfer.JoinLocal(d.path, name)
	// Directories merge, but of two files the second would silently replace the first. checkClashes looks deeper.
	if wasDir, taken := d.taken[to]; taken && (!dir || !wasDir) {
		return "", wire.Exists.Errorf("another source goes to %s already", to)
	}
	d.taken[to] = dir
	return to, nil
}

// checkClashes refuses tasks whose directories would merge two things into one name.
func (j *job) checkClashes(source transfer.Source, d *destination, tasks []transfer.Task) (err error) {
	transfer.Clashes(j.ctx, source, d.path, tasks, func(first, second transfer.Entry) {
		j.ok(second.Path, wire.Exists.Errorf("it would get the same name as %s", first.Path))
		err = errors.New("nothing was copied; copy the sources one at a time, to choose which wins")
	})
	return err
}

// sources returns what args name, and how many they count as: one that names nothing counts too.
// A directory typed as "DIR/." is shown so.
func (j *job) sources(args []string) (items []item, count int) {
	for _, text := range args {
		matches, err := j.match(text)
		if j.argumentOK(text, err) && strings.HasSuffix(text, "/.") && matches[0].Dir {
			for i := range matches {
				matches[i].shown = matches[i].place.child(".").shown
			}
		}
		items = append(items, matches...)
	}
	return items, max(len(items), len(args))
}

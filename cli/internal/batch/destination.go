package batch

import (
	"errors"
	"path"
	"strings"

	"dfsctl/cli/internal/transfer"
	"dfsctl/wire"
)

// Destination is the last argument of put, get, cp or mv. It is always literal.
type Destination struct {
	Path string
	// Into means that sources go into the directory at Path, under their own names.
	Into   bool
	Exists bool
	taken  map[string]bool
}

// CutDestination splits arguments into the sources and the destination, which is "." if there is only one.
func CutDestination(args []string) (sources []string, dest string) {
	if len(args) == 1 {
		return args, "."
	}
	return args[:len(args)-1], args[len(args)-1]
}

// NewDestination decides what a path means for this many sources.
func NewDestination(at string, exists, isDir, wantsDir bool, sources int) (*Destination, error) {
	into := isDir || wantsDir || sources > 1
	if into && exists && !isDir {
		return nil, wire.NotDirectory
	}
	return &Destination{at, into, exists, map[string]bool{}}, nil
}

// ClusterDestination is NewDestination for an argument in the cluster.
func (j *Job) ClusterDestination(text string, sources int) (*Destination, Argument, error) {
	a, err := j.Parse(text)
	if err != nil {
		return nil, a, err
	}
	status, err := j.DFS.Stat(j.Ctx, a.Path)
	found, err := j.ItemOf(a, status, err)
	if err != nil && !errors.Is(err, wire.NotFound) {
		return nil, a, err
	}
	d, err := NewDestination(a.Path, err == nil, found.Dir, a.WantsDir(), sources)
	return d, a, err
}

// PathFor returns where the source typed as from goes. As with cp, "DIR/." stands for what is in DIR.
func (d *Destination) PathFor(from string, dir bool) (string, error) {
	name := path.Base(from)
	if !d.Into || name == "." || name == ".." || name == "/" {
		return d.Path, nil
	}
	to := transfer.JoinLocal(d.Path, name)
	// Directories merge, but of two files the second would silently replace the first. transfer.Clashes looks deeper.
	if wasDir, taken := d.taken[to]; taken && (!dir || !wasDir) {
		return "", wire.Exists.Errorf("another source goes to %s already", to)
	}
	d.taken[to] = dir
	return to, nil
}

// Sources returns what args name, and how many they count as: one that names nothing counts too.
// A directory typed as "DIR/." is shown so.
func (j *Job) Sources(args []string) (items []Item, count int) {
	for _, text := range args {
		matches, err := j.Match(text)
		if j.ArgumentOK(text, err) && strings.HasSuffix(text, "/.") && len(matches) > 0 && matches[0].Dir {
			for i := range matches {
				matches[i].Shown = matches[i].Place.child(".").Shown
			}
		}
		items = append(items, matches...)
	}
	return items, max(len(items), len(args))
}

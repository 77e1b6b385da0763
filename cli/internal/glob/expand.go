package glob

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"

	"dfsctl/wire"
)

// Namespace is the tree in which a pattern is expanded.
type Namespace interface {
	Stat(ctx context.Context, path string) (wire.FileStatus, error)
	List(ctx context.Context, dir string) iter.Seq2[wire.FileStatus, error]
}

// Match is a path that a pattern matched.
type Match struct {
	Path string
	wire.FileStatus
}

// Expand returns, sorted by path, what the absolute pattern p matches in tree.
// It lists only the directories in which a name has to be matched.
func (p Pattern) Expand(ctx context.Context, tree Namespace) ([]Match, error) {
	e := expansion{tree: tree, throughLinks: p.ThroughLinks, found: map[string]Match{}}
	for _, alternative := range p.alternatives {
		if err := e.descend(ctx, "/", strings.Split(alternative, "/")[1:]); err != nil {
			return nil, err
		}
	}
	return slices.SortedFunc(maps.Values(e.found), func(a, b Match) int { return strings.Compare(a.Path, b.Path) }), nil
}

type expansion struct {
	tree         Namespace
	throughLinks bool
	found        map[string]Match
}

func (e *expansion) descend(ctx context.Context, dir string, names []string) error {
	for ; len(names) > 0 && !IsPattern(names[0]); names = names[1:] {
		if names[0] == "" {
			return nil // "/data/{,a}" must not come to mean "/data"
		}
		dir = wire.JoinPath(dir, names[0])
	}
	if len(names) == 0 {
		status, err := e.tree.Stat(ctx, dir)
		if err == nil {
			e.found[dir] = Match{dir, status}
		}
		return unlessAbsent(err)
	}
	for status, err := range e.tree.List(ctx, dir) {
		if err != nil {
			return unlessAbsent(err)
		}
		if !matches(names[0], status.Name) {
			continue
		}
		path := wire.JoinPath(dir, status.Name)
		if len(names) == 1 {
			e.found[path] = Match{path, status}
		} else if status.Dir || status.IsLink() && e.throughLinks {
			if err := e.descend(ctx, path, names[1:]); err != nil {
				return err
			}
		}
	}
	return nil
}

// Absent reports whether err says that nothing is, or can be, at a path.
func Absent(err error) bool {
	return errors.Is(err, wire.NotFound) || errors.Is(err, wire.NotDirectory) || errors.Is(err, wire.Invalid)
}

func unlessAbsent(err error) error {
	if Absent(err) || errors.Is(err, wire.LinkLoop) {
		return nil
	}
	return err
}

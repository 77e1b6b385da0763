package trash

import (
	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/glob"
	"dfsctl/wire/client"
)

// The trash knows an item by its real path, while people look for it by the path with which they deleted it.

// linkRule says whether a link to a directory stands for that directory at the end of a path, and before a wildcard.
type linkRule int

const (
	stopAtLinks linkRule = iota
	enterLinks
)

// deletedAs returns the real path of what was deleted through a symbolic link, unless the trash has the path as it is.
func deletedAs(j *batch.Job, tree *client.TrashTree, a batch.Argument, links linkRule) string {
	candidates := []string{a.Path}
	if resolved, err := j.DFS.Resolve(client.NoFollowLast(j.Ctx), a.Path); err == nil && resolved != a.Path {
		candidates = append(candidates, resolved)
	}
	if links == enterLinks {
		if dir, found := linkedDir(j, a.Path); found {
			candidates = append(candidates, dir)
		}
	}
	last := len(candidates) - 1
	for _, path := range candidates[:last] {
		// Earlier versions of a link are not what "link/" asks for.
		if status, err := tree.Stat(j.Ctx, path); !glob.Absent(err) && (status.Dir || !a.WantsDir()) {
			return path
		}
	}
	return candidates[last]
}

// linkedDir returns the real path of the directory at path, if a link leads there.
func linkedDir(j *batch.Job, path string) (string, bool) {
	resolved, err := j.DFS.Resolve(j.Ctx, path)
	if err != nil || resolved == path {
		return "", false
	}
	status, err := j.DFS.Stat(j.Ctx, resolved)
	return resolved, err == nil && status.Dir
}

// expandBehindLinks is expand in the directory that the names before a's first wildcard lead to.
func expandBehindLinks(j *batch.Job, tree *client.TrashTree, a batch.Argument) ([]batch.Place, error) {
	if j.NoGlob || !glob.IsPattern(a.Typed) {
		return nil, nil
	}
	var dir string
	var linked bool
	behind := a.Under(func(named string) string {
		dir, linked = linkedDir(j, named)
		return glob.Quote(dir)
	})
	if !linked {
		return nil, nil
	}
	// A name that only looks like a glob is literal, as it is without a link.
	if _, err := tree.Stat(j.Ctx, deletedAs(j, tree, a, stopAtLinks)); !glob.Absent(err) {
		return nil, err
	}
	return expand(j, tree, behind)
}

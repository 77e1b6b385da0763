package client

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	"dfsctl/wire"
)

// TrashTree finds what is in the trash by its path. At format level 1 it cannot look inside a deleted directory.
type TrashTree struct {
	client *Client
	// level1 says that the NameNode cannot search by path. Then byPath is the whole trash, as it was listed once.
	level1 bool
	byPath []wire.TrashItem
}

// TrashTree returns the trash as a tree, for one job.
func (c *Client) TrashTree(ctx context.Context) (*TrashTree, error) {
	level, err := c.Level(ctx)
	t := &TrashTree{client: c, level1: level < wire.Level2}
	if err == nil && t.level1 {
		t.byPath, err = collect(c.Trash(ctx))
		slices.SortFunc(t.byPath, func(a, b wire.TrashItem) int { return strings.Compare(a.Path, b.Path) })
	}
	return t, err
}

// Around returns the items at and below path, and the deleted directories that hold it, oldest first.
// At level 1 those are all the deleted directories above it.
func (t *TrashTree) Around(ctx context.Context, path string) (items []wire.TrashItem, err error) {
	if err := wire.CheckAbsolutePath(path); err != nil {
		return nil, err
	}
	if t.level1 {
		items = around(t.byPath, path)
	} else {
		items, err = collect(paged(func(cursor string) ([]wire.TrashItem, string, error) {
			reply, err := Query(ctx, t.client, wire.ListTrash, &wire.ListTrashRequest{Path: path, Cursor: []byte(cursor)})
			return reply.Items, string(reply.Cursor), err
		}))
	}
	slices.SortFunc(items, func(a, b wire.TrashItem) int { return cmp.Compare(a.ID, b.ID) })
	return items, at(path, err)
}

// AroundEach is Around for many paths at once.
func (t *TrashTree) AroundEach(ctx context.Context, paths []string) ([][]wire.TrashItem, error) {
	return overlapAll(ctx, paths, t.Around)
}

func around(byPath []wire.TrashItem, target string) (items []wire.TrashItem) {
	between := func(first, end string) []wire.TrashItem {
		index := func(p string) int {
			i, _ := slices.BinarySearchFunc(byPath, p, func(item wire.TrashItem, p string) int { return strings.Compare(item.Path, p) })
			return i
		}
		return byPath[index(first):index(end)]
	}
	for p := range lineage(target) {
		for _, item := range between(p, p+"\x00") {
			if item.Dir || p == target {
				items = append(items, item)
			}
		}
	}
	dir := strings.TrimSuffix(target, "/")
	return append(items, between(dir+"/", dir+"0")...) // 0 follows / in ASCII
}

// lineage yields an absolute path and then each directory above it.
func lineage(p string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for next := p; yield(next) && len(next) > 1; {
			next = path.Dir(next)
		}
	}
}

// Stat succeeds if something was deleted at or below path. Only Name and Dir are set.
func (t *TrashTree) Stat(ctx context.Context, target string) (wire.FileStatus, error) {
	items, err := t.Around(ctx, target)
	status, found := wire.FileStatus{Name: path.Base(target)}, false
	for _, item := range items {
		if !t.level1 || len(item.Path) >= len(target) {
			found, status.Dir = true, status.Dir || item.Dir || item.Path != target
		}
	}
	if err == nil && !found {
		err = notInTrash(target)
	}
	return status, err
}

// List yields the names in dir for which Stat succeeds. Only Name and Dir are set. An error ends it.
func (t *TrashTree) List(ctx context.Context, dir string) iter.Seq2[wire.FileStatus, error] {
	return func(yield func(wire.FileStatus, error) bool) {
		isDir, err := t.names(ctx, dir)
		if err != nil {
			yield(wire.FileStatus{}, err)
			return
		}
		for _, name := range slices.Sorted(maps.Keys(isDir)) {
			if !yield(wire.FileStatus{Name: name, Dir: isDir[name]}, nil) {
				return
			}
		}
	}
}

func (t *TrashTree) names(ctx context.Context, dir string) (isDir map[string]bool, err error) {
	items, err := t.Around(ctx, dir)
	isDir = map[string]bool{}
	for _, item := range items {
		if rest, below := strings.CutPrefix(item.Path, strings.TrimSuffix(dir, "/")+"/"); below {
			name, _, deeper := strings.Cut(rest, "/")
			isDir[name] = isDir[name] || deeper || item.Dir
		} else if item.Dir && !t.level1 {
			_, entries, err := t.client.listDeleted(ctx, item.ID, dir)
			if err != nil && !errors.Is(err, wire.NotFound) { // it may have expired just now
				return nil, err
			}
			for _, entry := range entries {
				isDir[entry.Name] = isDir[entry.Name] || entry.Dir
			}
		}
	}
	return isDir, err
}

func notInTrash(path string) error {
	return wire.NotFound.Errorf("it is not in the trash; see `dfsctl trash ls`").At(path)
}

package change

import (
	"context"
	"strings"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/perm"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// ChmodOptions are chmod's.
type ChmodOptions struct {
	Mode      perm.Change
	Recursive bool
}

// Chmod changes the mode of each of paths.
func Chmod(j *batch.Job, paths []string, o ChmodOptions) error {
	return setAttributes(j, paths, o.Recursive, func(found batch.Item) *wire.Attributes {
		return &wire.Attributes{Mode: new(o.Mode(found.Mode, found.Dir))}
	}, nil)
}

// Ownership is an owner and a group. An empty one is left as it is.
type Ownership struct{ Owner, Group string }

// ParseOwner reads [OWNER][:GROUP].
func ParseOwner(typed string) (Ownership, error) {
	owner, group, _ := strings.Cut(typed, ":")
	return Ownership{owner, group}, checkNames(typed, owner+group)
}

// ParseGroup reads GROUP.
func ParseGroup(typed string) (Ownership, error) {
	return Ownership{Group: typed}, checkNames(typed, typed)
}

// checkNames refuses a slash, which means that the name was left out and a path has taken its place.
func checkNames(typed, names string) error {
	if names == "" || strings.ContainsAny(names, "/:") {
		return shell.Usagef("%q does not name an owner or a group", typed)
	}
	return nil
}

// ChownOptions are chown's and chgrp's.
type ChownOptions struct {
	Ownership
	Recursive bool
	// KeepLinks changes a symbolic link itself. Recursive implies it, as in chown(1).
	KeepLinks bool
}

// Chown changes the owner, the group or both of each of paths.
func Chown(j *batch.Job, paths []string, o ChownOptions) error {
	j.KeepLinks = o.KeepLinks || o.Recursive
	attributes := wire.Attributes{Owner: o.Owner, Group: o.Group}
	return setAttributes(j, paths, o.Recursive, func(batch.Item) *wire.Attributes { return &attributes }, nil)
}

// setAttributes sets the attributes that wanted gives, if any, on what paths name, and tells changed of each.
func setAttributes(j *batch.Job, paths []string, recursive bool, wanted func(batch.Item) *wire.Attributes, changed func(batch.Item)) error {
	return alter(j, paths, recursive, func(found batch.Item) alteration {
		attributes := wanted(found)
		if attributes == nil {
			return nil
		}
		return func(ctx context.Context, path string) error { return j.DFS.SetAttributes(ctx, path, *attributes) }
	}, changed)
}

// alteration changes one entry.
type alteration func(ctx context.Context, path string) error

// alter makes the alteration that plan gives, if any, to what paths name, and tells changed of each.
// It passes over the links in a tree, unless the job is about links themselves.
func alter(j *batch.Job, paths []string, recursive bool, plan func(batch.Item) alteration, changed func(batch.Item)) error {
	tops, err := Targets{Args: paths, Trees: recursive}.Resolve(j)
	if err != nil {
		return err
	}
	var q batch.Queue
	w := batch.Walker{Job: j, Visit: func(found batch.Item, _ int) {
		apply := plan(found)
		if apply == nil || found.IsLink() && !j.KeepLinks {
			return
		}
		q.Start(func() func() {
			err := apply(j.At(found))
			return func() {
				if j.OK(found.Shown, err) && changed != nil {
					changed(found)
				}
			}
		})
	}}
	if recursive {
		w.MaxDepth = batch.AnyDepth
	}
	for top := range tops {
		w.Walk(top)
	}
	q.Wait()
	return nil
}

package batch

import (
	"context"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// follows reports whether a link at the end of a stands for what it leads to. As in POSIX, "link/" always does.
func (j *Job) follows(a Argument) bool { return !j.KeepLinks || a.WantsDir() }

// follow describes what a link leads to. If it fails, it returns the link.
func (j *Job) follow(link Item) (Item, error) {
	status, err := j.DFS.Stat(j.Ctx, link.Path)
	if err == nil {
		link.FileStatus = status
	}
	return link, err
}

// followMatch deals with a link that the glob a has matched, and reports whether it still counts as a match.
// A command that changes things follows only the links that the user has named.
func (j *Job) followMatch(a Argument, found Item) (Item, bool) {
	switch {
	case !found.IsLink() || !j.follows(a):
		return found, true
	case !j.StrictGlobs:
		found, _ = j.follow(found) // the command meets the same error, and reports it
		return found, true
	case !a.WantsDir():
		j.Warnf("`%s' is a symbolic link, and was passed over; name it to change what it leads to", found.Shown)
	}
	return found, false
}

// linkTree is the cluster as a glob sees it.
type linkTree struct{ *client.Client }

func (t linkTree) Stat(ctx context.Context, path string) (wire.FileStatus, error) {
	return t.Lstat(ctx, path)
}

// Anchor finds where a directory really is, so that no link that is swapped in can lead a walk of it elsewhere.
func (j *Job) Anchor(dir Item) (_ Item, err error) {
	resolve := j.DFS.Resolve
	if j.StrictGlobs {
		resolve = j.DFS.ResolveForChange
	}
	if !dir.Unmade {
		dir.real, err = resolve(j.Ctx, dir.Path)
	}
	return dir, err
}

// At returns the context and the path for a call that is to reach exactly i.
func (j *Job) At(i Item) (context.Context, string) {
	switch {
	case i.real != "":
		return client.NoFollow(j.Ctx), i.real
	case i.IsLink() && j.KeepLinks:
		return client.NoFollowLast(j.Ctx), i.Path
	}
	return j.Ctx, i.Path
}

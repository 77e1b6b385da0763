package change

import (
	"errors"
	"path"
	"strings"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/transfer"
	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// LinkOptions are ln's.
type LinkOptions struct {
	Symbolic, Overwrite, SkipTrash bool
	// KeepLink takes a destination that is a link to a directory for the name to make, and not for a directory.
	KeepLink bool
	// Exact takes any destination for the name to make.
	Exact bool
}

// Link makes a symbolic link to each of targets, as dest or in it.
func Link(j *batch.Job, targets []string, dest string, o LinkOptions) error {
	if !o.Symbolic {
		return shell.Usagef("there are no hard links; give -s for a symbolic one, or use `dfsctl cp`")
	}
	if o.Exact && len(targets) > 1 {
		return shell.Usagef("-T takes one TARGET")
	}
	for i, target := range targets {
		var err error
		if target == "" {
			return batch.ErrEmptyPath
		} else if targets[i], err = j.Cluster.StripURL(target); err != nil {
			return err
		}
	}
	d, a, err := o.destination(j, dest, len(targets))
	if !j.ArgumentOK(dest, err) || !j.OK(j.Home(), j.MakeHome(a)) {
		return nil
	}
	for _, target := range targets {
		at, err := d.PathFor(target, false)
		if j.OK(target, err) && !j.Stopped() {
			j.OK(a.Spell(at).Shown, o.link(j, target, at))
		}
	}
	return nil
}

func (o LinkOptions) destination(j *batch.Job, dest string, targets int) (*batch.Destination, batch.Argument, error) {
	a, err := j.Parse(dest)
	if err != nil {
		return nil, a, err
	}
	exact := o.Exact
	if o.KeepLink && !a.WantsDir() && targets == 1 {
		status, _ := j.DFS.Lstat(j.Ctx, a.Path) // the next call meets the same error
		exact = exact || status.IsLink()
	}
	if exact {
		return &batch.Destination{Path: a.Path}, a, nil
	}
	return j.ClusterDestination(dest, targets)
}

var errOntoTarget = errors.New("the link would replace what it leads to")

func (o LinkOptions) link(j *batch.Job, target, at string) error {
	leadsTo := path.Clean(target)
	if !strings.HasPrefix(target, "/") {
		leadsTo = path.Join(path.Dir(at), target)
	}
	if o.Overwrite && leadsOnto(j, leadsTo, at) {
		return errOntoTarget
	}
	err := j.DFS.Symlink(j.Ctx, target, at, client.SymlinkOptions{Overwrite: o.Overwrite, SkipTrash: o.SkipTrash})
	if errors.Is(err, wire.Exists) {
		return transfer.ErrExists
	}
	return err
}

// leadsOnto reports whether following the path from ends at the very file that is named at.
func leadsOnto(j *batch.Job, from, at string) bool {
	old, err := j.DFS.Lstat(j.Ctx, at)
	if err != nil || from == at {
		return err == nil
	}
	end, err := j.DFS.Stat(j.Ctx, from)
	return err == nil && end.ID == old.ID && !strings.Contains(from, "/"+wire.SnapshotDir+"/")
}

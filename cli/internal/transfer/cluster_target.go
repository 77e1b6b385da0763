package transfer

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"sync"

	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// ErrExists refuses to replace a file.
var ErrExists error = shell.Advised{Reason: wire.Exists.At(""), Advice: "-f replaces it"}

// ClusterTarget writes to a cluster. With Rules.Preserve, a cluster's file keeps its replication and block size too.
// It follows no symbolic link, so the caller resolves those in the path that the user named.
type ClusterTarget struct {
	Client  *client.Client
	Options client.CreateOptions
	Rules   Rules
	// Planned means that each Task's Old comes from a listing, so that it need not be looked up.
	Planned bool
	// Claimant, if set, owns a file that replaces another, unless the Rules keep owners.
	Claimant string
	// Level is the cluster's.
	Level wire.Level
	// Stage is the directory of an unpublished tree, if there is one. It has no status, and passes on the rights of StageFor.
	Stage, StageFor string
	// Admin means that the user is an administrator.
	Admin bool
	// Umask returns the one that the NameNode will apply. It is asked only where that matters.
	Umask func() (wire.Umask, error)

	dirs sync.Map // of paths, to functions that return their dirRights
}

// MakeDir also makes missing parents, unless the task is Nested.
func (t *ClusterTarget) MakeDir(ctx context.Context, task Task) (*Entry, error) {
	ctx = client.NoFollow(ctx)
	base, err := t.fresh(ctx, &task, wire.FullDirMode)
	if err != nil {
		return nil, err
	}
	want := t.Rules.whileFilled(&task, base)
	options := client.MkdirOptions{Attributes: wire.Attributes{Mode: &want.Mode}, Masked: !t.Rules.Preserve}
	switch {
	case t.Rules.Preserve && t.Level >= wire.Level2:
		want, _ = fitACL(want) // Finish says why
		options.Group, options.ACL, options.ExactMode = want.changeFrom(base).Group, exactACL(want), true
		if t.Planned && !task.Nested { // a sync that is run again after a kill leaves its TARGET's owner as it is
			options.Owner = t.Rules.For(&task, base).changeFrom(base).Owner
		}
	case want.Group != base.Group:
		options.Mode = new(ForOtherGroup(want.Mode)) // until it has the group that its mode is meant for
	}
	if err = t.Client.MkdirWith(ctx, task.To, options); errors.Is(err, wire.NotFound) && !task.Nested {
		options.Parents = true
		err = t.Client.MkdirWith(ctx, task.To, options)
	}
	switch {
	case errors.Is(err, wire.Exists):
		return t.mergeWith(ctx, task)
	case err == nil && want.Mode != *options.Mode:
		base.Mode = *options.Mode
		err = t.Client.SetAttributes(ctx, task.To, want.changeFrom(base))
	}
	return nil, err
}

// describe returns what is at path, with its Extras if those are preserved.
func (t *ClusterTarget) describe(ctx context.Context, path string) (*Entry, error) {
	status, err := t.Client.Stat(ctx, path)
	entry := NewEntry(path, status)
	if err == nil && t.Rules.Preserve {
		entry.Extras, err = ClusterSource{Client: t.Client}.Inspect(ctx, entry)
	}
	return &entry, err
}

// mergeWith readies the directory that has task's name. What is private must not arrive before that is too.
func (t *ClusterTarget) mergeWith(ctx context.Context, task Task) (*Entry, error) {
	old, err := t.describe(ctx, task.To)
	switch {
	case err != nil:
		return nil, err
	case old.IsLink():
		return nil, errLinkInTheWay
	case !old.Dir:
		return nil, wire.Exists.At(task.To)
	}
	task.Shared = true
	if mode := old.ModeWithin(t.Rules.For(&task, old.Access())); t.Rules.Preserve && mode != old.Mode {
		_ = t.Client.SetAttributes(ctx, task.To, wire.Attributes{Mode: &mode}) // Finish fails too, and says why
	}
	return old, nil
}

// Finish sets what is preserved.
func (t *ClusterTarget) Finish(ctx context.Context, task Task) (err error) {
	if !t.Rules.Preserve {
		return nil
	}
	ctx = client.NoFollow(ctx)
	if task.Old == nil && t.Rules.dependsOnGroup(&task, wire.FullDirMode) {
		if task.Old, err = t.describe(ctx, task.To); err != nil {
			return err
		}
	}
	now := Access{Owner: t.Rules.Self}
	if task.Old != nil {
		now = task.Old.Access()
	}
	want := t.fit(&task, t.Rules.For(&task, now))
	change := want.changeFrom(now)
	if meanwhile := task.Old == nil || now.Mode&ownerWrites == 0 || task.Old.ModeWithin(want) != now.Mode; meanwhile && !task.From.IsLink() {
		change.Mode = &want.Mode // it has had another
	}
	change.ModTime, change.AccessTime = &task.From.ModTime, &task.From.AccessTime
	if change.Xattrs != nil && !t.Admin { // the others stay without being named
		*change.Xattrs = slices.DeleteFunc(*change.Xattrs, func(x wire.Xattr) bool { return !t.Rules.keeps(x.Name) })
	}
	var listed *wire.Condition
	if task.Old != nil && t.Level >= wire.Level2 {
		listed = task.Old.SameFile()
	}
	return t.Client.SetAttributesIf(ctx, task.To, change, listed)
}

// fit returns as much of want as a cluster can hold, and tells of all that task's copy lacks.
func (t *ClusterTarget) fit(task *Task, want Access) Access {
	t.Rules.tellWithheld(task, want)
	want, err := fitACL(want)
	if err != nil {
		t.Rules.tellUnkept(task, "ACL", err)
	}
	if want.Xattrs.Check() == nil {
		return want
	}
	all := want.Xattrs
	want.Xattrs = nil
	for _, x := range all {
		if err := append(want.Xattrs, x).Check(); err != nil {
			t.Rules.tellUnkept(task, "attribute "+x.Name, err)
		} else {
			want.Xattrs = append(want.Xattrs, x)
		}
	}
	return want
}

func fitACL(want Access) (Access, error) {
	if err := want.ACL.Check(); err != nil {
		return want.Plain(), err
	}
	return want, nil
}

// exactACL returns want's ACL, in the form that also keeps a new file from inheriting one.
func exactACL(want Access) *wire.ACL { return new(append(wire.ACL{}, want.ACL...)) }

// Store leaves nothing to finish.
func (t *ClusterTarget) Store(ctx context.Context, task Task, content io.Reader) (_ func() error, err error) {
	ctx = client.NoFollow(ctx)
	var options client.CreateOptions
	if task.From.IsLink() {
		err = t.storeLink(ctx, &task)
	} else if options, err = t.OptionsFor(ctx, task); err == nil {
		_, err = t.Client.Put(ctx, task.To, content, options)
	}
	if errors.Is(err, wire.Exists) && !t.Options.Overwrite {
		err = ErrExists
	}
	return nil, err
}

func (t *ClusterTarget) storeLink(ctx context.Context, task *Task) error {
	options := client.SymlinkOptions{Parents: !task.Nested, Overwrite: t.Options.Overwrite, SkipTrash: t.Options.SkipTrash}
	if t.Rules.Preserve {
		options.Attributes = t.Rules.For(task, Access{}).changeFrom(Access{})
		options.ModTime, options.AccessTime = &task.From.ModTime, &task.From.AccessTime
	}
	return t.Client.Symlink(ctx, task.From.Target, task.To, options)
}

// OptionsFor returns the options with which to create task's file.
func (t *ClusterTarget) OptionsFor(ctx context.Context, task Task) (client.CreateOptions, error) {
	options, source := t.Options, &task.From
	options.SizeHint, options.NoParents = max(source.Size, 0), task.Nested
	given, base, err := t.baseOf(ctx, &task)
	if err != nil {
		return options, err
	}
	preserve := t.Rules.Preserve && source.Size != UnknownSize
	if preserve && t.Claimant != "" {
		base.Owner = t.Claimant
	}
	want := t.fit(&task, t.Rules.For(&task, base))
	change := want.changeFrom(given)
	options.Owner, options.Group, options.Masked = change.Owner, change.Group, !preserve
	if options.Mode = &want.Mode; !preserve {
		return options, nil
	}
	if t.Rules.Owners || t.Claimant != "" || want.Mode&wire.Setuid != 0 { // whoever owns what it replaces
		options.Owner = want.Owner
	}
	options.ExactMode, options.ModTime, options.AccessTime = true, &source.ModTime, &source.AccessTime
	options.Replication = cmp.Or(t.Options.Replication, source.Replication)
	options.BlockSize = cmp.Or(t.Options.BlockSize, source.BlockSize)
	if t.Level >= wire.Level2 {
		options.ACL, options.Xattrs = exactACL(want), change.Xattrs
	}
	return options, nil
}

// baseOf returns what the NameNode gives task's file unasked, and the base for the Rules. These differ at
// level 1, where the NameNode keeps nothing of a file that is replaced. It looks up only what makes a difference.
func (t *ClusterTarget) baseOf(ctx context.Context, task *Task) (given, base Access, err error) {
	old := task.Old
	if t.Options.Overwrite && !t.Planned && (t.Level < wire.Level2 || t.Rules.dependsOnGroup(task, wire.FullFileMode)) {
		if found, err := t.Client.Stat(ctx, task.To); err == nil {
			old = new(NewEntry(task.To, found))
		} else if !errors.Is(err, wire.NotFound) {
			return given, base, err
		}
	}
	switch {
	case old == nil || old.IsLink():
		given, err = t.fresh(ctx, task, wire.FullFileMode)
		return given, given, err
	case t.Level >= wire.Level2:
		given, err = t.rightsOf(ctx, *old)
		given = given.withMode(wire.FullFileMode)
		return given, given, err
	}
	given, err = t.dirRights(ctx, path.Dir(task.To))
	given.Owner = t.Rules.Self
	base = t.Rules.replacing(old.Access(), given)
	umask, umaskErr := t.Umask()
	base.Mode &= wire.FullFileMode &^ umask.Bits()
	return given, base, cmp.Or(err, umaskErr)
}

// rightsOf returns the owner and group of entry, and its ACL if a copy would be left with that.
func (t *ClusterTarget) rightsOf(ctx context.Context, entry Entry) (Access, error) {
	entry.HasACL, entry.HasXattrs = entry.HasACL && !t.Rules.Preserve, false
	extras, err := ClusterSource{Client: t.Client}.Inspect(ctx, entry)
	return Access{Owner: entry.Owner, Group: entry.Group, Extras: extras}, err
}

// fresh returns the Access that something new gets at task's path, before the umask. It has a group only if that makes a difference.
func (t *ClusterTarget) fresh(ctx context.Context, task *Task, mode wire.Mode) (base Access, err error) {
	base = Access{Owner: t.Rules.Self, Mode: mode}
	if t.Level >= wire.Level2 && !t.Rules.dependsOnGroup(task, mode) {
		return base, nil
	}
	umask, err := t.Umask()
	if mode &^= umask.Bits(); t.Level < wire.Level2 { // where the NameNode applies none
		base.Mode = mode
	}
	// Many machines give every file 0664, which is not worth a call for each directory.
	if fromLocal := t.Rules.LocalSelf != ""; err != nil || fromLocal && !t.Rules.dependsOnGroup(task, mode) {
		return base, err
	}
	dir, err := t.dirRights(ctx, path.Dir(task.To))
	if inherited := dir.ACL.Inherited(task.From.Dir); len(inherited) > 0 {
		base = base.withACL(inherited.WithMode(inherited.Mode() & base.Mode))
	}
	base.Group = dir.Group
	return base, err
}

// dirRights is rightsOf a directory or, if that does not exist yet, of the one above that does.
func (t *ClusterTarget) dirRights(ctx context.Context, dir string) (Access, error) {
	if dir == t.Stage {
		dir = t.StageFor
	}
	lookUp, _ := t.dirs.LoadOrStore(dir, sync.OnceValues(func() (Access, error) {
		status, err := t.Client.Stat(ctx, dir)
		if above := path.Dir(dir); errors.Is(err, wire.NotFound) && above != "." && above != dir {
			return t.dirRights(ctx, above)
		} else if err != nil {
			return Access{}, err
		}
		return t.rightsOf(ctx, NewEntry(dir, status))
	}))
	return lookUp.(func() (Access, error))()
}

// Confirm renews the change time of a file that has been found to hold its source's bytes.
func (t *ClusterTarget) Confirm(ctx context.Context, task Task) error {
	return t.Client.SetAttributesIf(client.NoFollow(ctx), task.To, wire.Attributes{Mode: &task.Old.Mode}, task.Old.Unchanged())
}

// Unlock gives something old's mode, and lets its owner replace it, change it, or set its times.
func (t *ClusterTarget) Unlock(ctx context.Context, old Entry) error {
	return t.Client.SetAttributes(client.NoFollow(ctx), old.Path, wire.Attributes{Mode: new(old.Mode | ownerWrites)})
}

// Rename gives something that was written aside the free name to.
func (t *ClusterTarget) Rename(ctx context.Context, aside, to string) error {
	return t.Client.Rename(client.NoFollow(ctx), aside, to, client.RenameOptions{})
}

// Move gives old, unless it has changed since it was listed, the free name of task.
func (t *ClusterTarget) Move(ctx context.Context, old Entry, task Task) error {
	return t.Client.Rename(client.NoFollow(ctx), old.Path, task.To, client.RenameOptions{If: old.Unchanged()})
}

// Remove moves a file or tree to the trash, unless another has taken its name since it was listed.
func (t *ClusterTarget) Remove(ctx context.Context, old Entry) error {
	_, err := t.Client.Delete(client.NoFollow(ctx), old.Path, client.DeleteOptions{Recursive: true, SkipTrash: t.Options.SkipTrash, Only: old.ID})
	return err
}

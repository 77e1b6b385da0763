package transfer

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"sync"

	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// ErrExists refuses to replace a file.
var ErrExists error = shell.Advised{Reason: wire.Exists.At(""), Advice: "-f replaces it"}

// ClusterTarget writes to a cluster. With Rules.Preserve, a cluster's file keeps its replication and block size too.
type ClusterTarget struct {
	Client  *client.Client
	Options client.CreateOptions
	Rules   Rules
	// Planned means that each Task's Old comes from a listing, so that it need not be looked up.
	Planned bool
	// Claimant, if set, owns a file that replaces another, unless the Rules keep owners.
	Claimant string
	// Level is the cluster's. It is needed only to replace files.
	Level wire.Level

	groups sync.Map // of directories, to functions that return their group
}

// MakeDir also makes missing parents, unless the task is Nested.
func (t *ClusterTarget) MakeDir(ctx context.Context, task Task) (*wire.FileStatus, error) {
	base, err := t.fresh(ctx, &task, DirMode)
	if err != nil {
		return nil, err
	}
	want := t.Rules.whileFilled(&task, base)
	if want.Group != base.Group {
		base.Mode = ForOtherGroup(want.Mode) // until it has the group that its mode is meant for
	} else {
		base.Mode = want.Mode
	}
	if err = t.Client.Mkdir(ctx, task.To, base.Mode); errors.Is(err, wire.NotFound) && !task.Nested {
		err = t.Client.MkdirAll(ctx, task.To, base.Mode)
	}
	switch {
	case errors.Is(err, wire.Exists):
		return t.mergeWith(ctx, task)
	case err == nil && want.Mode != base.Mode:
		err = t.Client.SetAttributes(ctx, task.To, want.changeFrom(base))
	}
	return nil, err
}

// mergeWith readies the directory that has task's name. What is private must not arrive before that is too.
func (t *ClusterTarget) mergeWith(ctx context.Context, task Task) (*wire.FileStatus, error) {
	old, err := t.Client.Stat(ctx, task.To)
	if err != nil {
		return nil, err
	} else if !old.Dir {
		return nil, wire.Exists.At(task.To)
	}
	task.Shared = true
	if mode := Narrower(old.Mode, t.Rules.For(&task, AccessOf(&old)).Mode); t.Rules.Preserve && mode != old.Mode {
		_ = t.Client.SetAttributes(ctx, task.To, wire.Attributes{Mode: &mode}) // Finish fails too, and says why
	}
	return &old, nil
}

// Finish sets what is preserved.
func (t *ClusterTarget) Finish(ctx context.Context, task Task) error {
	if !t.Rules.Preserve {
		return nil
	}
	if task.Old == nil && t.Rules.dependsOnGroup(&task, DirMode) {
		made, err := t.Client.Stat(ctx, task.To)
		if err != nil {
			return err
		}
		task.Old = &made
	}
	var now Access
	if task.Old != nil {
		now = AccessOf(task.Old)
	}
	want := t.Rules.For(&task, now)
	change := want.changeFrom(now)
	if task.Old == nil || now.Mode&ownerWrites == 0 { // it has had another mode meanwhile
		change.Mode = &want.Mode
	}
	change.ModTime, change.AccessTime = &task.From.ModTime, &task.From.AccessTime
	return t.Client.SetAttributes(ctx, task.To, change)
}

// Store leaves nothing to finish.
func (t *ClusterTarget) Store(ctx context.Context, task Task, content io.Reader) (func() error, error) {
	options, err := t.OptionsFor(ctx, task)
	if err == nil {
		_, err = t.Client.Put(ctx, task.To, content, options)
	}
	if errors.Is(err, wire.Exists) && !options.Overwrite {
		err = ErrExists
	}
	return nil, err
}

// OptionsFor returns the options with which to create task's file.
func (t *ClusterTarget) OptionsFor(ctx context.Context, task Task) (client.CreateOptions, error) {
	options, source := t.Options, &task.From
	options.SizeHint, options.NoParents = max(source.Size, 0), task.Nested
	given, base, err := t.baseOf(ctx, &task)
	want := t.Rules.For(&task, base)
	change := want.changeFrom(given)
	options.Owner, options.Group = change.Owner, change.Group
	if source.Size != UnknownSize || want.Mode != fileMode {
		options.Mode = &want.Mode
	}
	if t.Rules.Preserve && source.Size != UnknownSize {
		options.Owner = cmp.Or(options.Owner, t.Claimant)
		options.ExactMode, options.ModTime, options.AccessTime = true, &source.ModTime, &source.AccessTime
		options.Replication = cmp.Or(t.Options.Replication, source.Replication)
		options.BlockSize = cmp.Or(t.Options.BlockSize, source.BlockSize)
	}
	return options, err
}

// baseOf returns what the NameNode gives task's file unasked, and the base for the Rules. These differ at
// level 1, where the NameNode keeps nothing of a file that is replaced. It looks up only what makes a difference.
func (t *ClusterTarget) baseOf(ctx context.Context, task *Task) (given, base Access, err error) {
	old := task.Old
	if t.Options.Overwrite && !t.Planned && (t.Level < wire.Level2 || t.Rules.dependsOnGroup(task, fileMode)) {
		if found, err := t.Client.Stat(ctx, task.To); err == nil {
			old = &found
		} else if !errors.Is(err, wire.NotFound) {
			return given, base, err
		}
	}
	switch {
	case old == nil:
		given, err = t.fresh(ctx, task, fileMode)
		return given, given, err
	case t.Level >= wire.Level2:
		given = Access{Group: old.Group, Mode: fileMode}
		return given, given, nil
	}
	given.Group, err = t.groupIn(ctx, path.Dir(task.To))
	base = t.Rules.replacing(AccessOf(old), given)
	base.Mode &= fileMode
	return given, base, err
}

// fresh returns the Access that something new gets at task's path. It has a group only if that makes a difference.
func (t *ClusterTarget) fresh(ctx context.Context, task *Task, mode wire.Mode) (base Access, err error) {
	if base.Mode = mode; t.Rules.dependsOnGroup(task, mode) {
		base.Group, err = t.groupIn(ctx, path.Dir(task.To))
	}
	return base, err
}

// groupIn returns the group that new things get in dir, which need not exist yet.
func (t *ClusterTarget) groupIn(ctx context.Context, dir string) (string, error) {
	lookUp, _ := t.groups.LoadOrStore(dir, sync.OnceValues(func() (string, error) {
		status, err := t.Client.Stat(ctx, dir)
		if above := path.Dir(dir); errors.Is(err, wire.NotFound) && above != "." && above != dir {
			return t.groupIn(ctx, above)
		}
		return status.Group, err
	}))
	return lookUp.(func() (string, error))()
}

// Confirm renews the change time of a file that has been found to hold its source's bytes.
func (t *ClusterTarget) Confirm(ctx context.Context, task Task) error {
	return t.Client.SetAttributesIf(ctx, task.To, wire.Attributes{Mode: &task.Old.Mode}, task.Old.Unchanged())
}

// Unlock gives something old's mode, and lets its owner replace it, change it, or set its times.
func (t *ClusterTarget) Unlock(ctx context.Context, old Entry) error {
	return t.Client.SetAttributes(ctx, old.Path, wire.Attributes{Mode: new(old.Mode | ownerWrites)})
}

// Rename gives something that was written aside the free name to.
func (t *ClusterTarget) Rename(ctx context.Context, aside, to string) error {
	return t.Client.Rename(ctx, aside, to, client.RenameOptions{})
}

// Remove moves a file or tree to the trash, unless another has taken its name since it was listed.
func (t *ClusterTarget) Remove(ctx context.Context, old Entry) error {
	_, err := t.Client.Delete(ctx, old.Path, client.DeleteOptions{Recursive: true, SkipTrash: t.Options.SkipTrash, Only: old.ID})
	return err
}

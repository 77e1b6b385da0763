package change

import (
	"context"
	"strings"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// ACLOptions are setfacl's.
type ACLOptions struct {
	Recursive bool
	// Default makes every entry that is given a default one.
	Default bool
	// HDFS recomputes the mask as HDFS does, and says nothing of an entry to remove that is not there.
	HDFS  bool
	edits []aclEdit
}

type aclEdit struct {
	action  wire.ACLAction
	entries wire.ACL
}

// Add appends an edit. typed has its entries, if it takes any.
func (o *ACLOptions) Add(action wire.ACLAction, typed string) (err error) {
	var entries wire.ACL
	switch action {
	case wire.ACLSet, wire.ACLModify:
		entries, err = wire.ParseACL(typed)
	case wire.ACLRemove:
		entries, err = wire.ParseACLNames(typed)
	}
	if last := len(o.edits) - 1; last >= 0 && o.edits[last].action == action { // so that a mask that is given stands
		o.edits[last].entries = append(o.edits[last].entries, entries...)
	} else {
		o.edits = append(o.edits, aclEdit{action, entries})
	}
	return shell.Usage(err)
}

// IsSetting reports whether what follows --set is KEY=VALUE. For setfacl, anything else is an ACL.
func IsSetting(typed string) bool {
	key, _, assigns := strings.Cut(typed, "=")
	return assigns && !strings.Contains(key, ":")
}

// EditACLs makes the edits, in order, to the ACL of each of paths.
func EditACLs(j *batch.Job, paths []string, o ACLOptions) error {
	if len(o.edits) == 0 {
		return shell.Usagef("give -m, -x, -b, -k or --set")
	}
	var forFiles []aclEdit
	for _, edit := range o.edits {
		for i := range edit.entries {
			edit.entries[i].Default = edit.entries[i].Default || o.Default
		}
		if access := edit.entries.Access(); len(access) > 0 || edit.action == wire.ACLRemoveAll {
			forFiles = append(forFiles, aclEdit{edit.action, access})
		}
	}
	apply, removals := j.DFS.EditACL, newRemovals(o.edits)
	if o.HDFS {
		apply, removals = j.DFS.EditACLAsHDFS, newRemovals(nil)
	}
	err := alter(j, paths, o.Recursive, func(found batch.Item) alteration {
		removals.lookAt(j, found)
		edits := o.edits
		if o.Recursive && !found.Dir {
			edits = forFiles
		}
		return func(ctx context.Context, path string) error {
			for _, edit := range edits {
				if err := apply(ctx, path, edit.action, edit.entries, nil); err != nil {
					return err
				}
			}
			return nil
		}
	}, nil)
	if err == nil && j.Succeeded() {
		removals.warn(j)
	}
	return err
}

// XattrOptions are setfattr's. They have either the Name to set or the one to Remove.
type XattrOptions struct {
	Name, Remove string
	Value        []byte
}

// EditXattr sets or removes one extended attribute of each of paths.
func EditXattr(j *batch.Job, paths []string, o XattrOptions) error {
	if (o.Name == "") == (o.Remove == "") || o.Remove != "" && o.Value != nil {
		return shell.Usagef("give either -n NAME [-v VALUE], or -x NAME")
	}
	if err := (wire.Xattrs{{Name: o.Name + o.Remove, Value: o.Value}}).Check(); err != nil {
		return shell.Usage(err)
	}
	return alter(j, paths, false, func(batch.Item) alteration {
		return func(ctx context.Context, path string) error {
			if o.Remove != "" {
				return j.DFS.RemoveXattr(ctx, path, o.Remove)
			}
			return j.DFS.SetXattr(ctx, path, o.Name, o.Value, client.XattrOptions{})
		}
	}, nil)
}

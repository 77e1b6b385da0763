package inspect

import (
	"context"
	"strings"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/perm"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// examine calls fetch for what paths name, and then, in order, the function that it returns. It passes over the links in a tree.
func examine(j *batch.Job, paths []string, recursive bool, fetch func(ctx context.Context, path string, found batch.Item) (show func())) {
	var q batch.Queue
	w := batch.Walker{Job: j, Visit: func(found batch.Item, depth int) {
		if depth == 0 || !found.IsLink() {
			ctx, path := j.At(found)
			q.Start(func() func() { return fetch(ctx, path, found) })
		}
	}}
	if recursive {
		w.MaxDepth = batch.AnyDepth
	}
	for top := range j.Each(paths) {
		w.Walk(top)
	}
	q.Wait()
}

// printHeading keeps a name on one line, so that no part of it passes for an entry or an attribute.
func printHeading(env *shell.Env, shown string) {
	env.Printf("# file: %s\n", env.Text(lineBreaks.Replace(shown)))
}

var lineBreaks = strings.NewReplacer("\n", `\012`, "\r", `\015`)

// ACLOptions are getfacl's.
type ACLOptions struct {
	Recursive, NoHeader, OnlyExtended bool
	// HDFS spells the sticky bit as HDFS does.
	HDFS bool
}

// ACLs prints the ACL of each of paths.
func ACLs(j *batch.Job, paths []string, o ACLOptions) error {
	examine(j, paths, o.Recursive, func(ctx context.Context, path string, found batch.Item) func() {
		acl, err := wire.ACLOf(found.Mode), error(nil)
		if found.HasACL || found.IsLink() { // a link here could not be followed, and the call says why
			found.FileStatus, acl, err = j.DFS.StatACL(ctx, path)
		}
		return func() {
			if j.OK(found.Shown, err) && (acl.Extended() || !o.OnlyExtended) {
				o.print(j.Env, found, acl)
			}
		}
	})
	return nil
}

type aclJSON struct {
	Path    string         `json:"path"`
	Owner   string         `json:"owner"`
	Group   string         `json:"group"`
	Mode    string         `json:"mode"`
	Entries []aclEntryJSON `json:"entries"`
}

type aclEntryJSON struct {
	Default     bool   `json:"default"`
	Type        string `json:"type"`
	Name        string `json:"name"`
	Permissions string `json:"permissions"`
	Effective   string `json:"effective"`
}

func (o ACLOptions) print(env *shell.Env, found batch.Item, acl wire.ACL) {
	if env.JSON {
		entries := make([]aclEntryJSON, len(acl))
		for i, e := range acl {
			entries[i] = aclEntryJSON{e.Default, e.Kind.String(), e.Name, e.Access.Letters(), acl.Effective(e).Letters()}
		}
		env.PrintJSON(aclJSON{found.Path, found.Owner, found.Group, perm.Octal(found.Mode), entries})
		return
	}
	if !o.NoHeader {
		printHeading(env, found.Shown)
		env.Printf("# owner: %s\n# group: %s\n", env.Text(found.Owner), env.Text(found.Group))
		if flags := o.flags(found.Mode); flags != "---" {
			env.Printf("# flags: %s\n", flags)
		}
	}
	for _, e := range acl {
		env.Printf("%s", env.Text(e.String()))
		if effective := acl.Effective(e); effective != e.Access {
			env.Printf("\t#effective:%s", effective.Letters())
		}
		env.Printf("\n")
	}
	env.Printf("\n")
}

func (o ACLOptions) flags(mode wire.Mode) string {
	flags := []byte("---")
	for i, bit := range []wire.Mode{wire.Setuid, wire.Setgid, wire.Sticky} {
		if mode&bit != 0 {
			flags[i] = "sst"[i]
		}
	}
	if o.HDFS && mode&(wire.Sticky|wire.MaySearch) == wire.Sticky {
		flags[2] = 'T'
	}
	return string(flags)
}

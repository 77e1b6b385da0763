package inspect

import (
	"cmp"
	"context"
	"encoding/base64"
	"unicode/utf8"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/xattr"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// XattrOptions are getfattr's. With neither Name nor Dump, only names are printed.
type XattrOptions struct {
	Name                        string
	Dump, Recursive, OnlyValues bool
	// Encoding may be empty.
	Encoding wire.XattrEncoding
	// HDFS names every path, escapes no text and leaves no blank lines, as HDFS does.
	HDFS bool
}

// Xattrs prints the extended attributes of each of paths.
func Xattrs(j *batch.Job, paths []string, o XattrOptions) error {
	if o.Name != "" {
		if err := wire.CheckXattrName(o.Name); err != nil {
			return shell.Usage(err)
		}
	}
	examine(j, paths, o.Recursive, func(ctx context.Context, path string, found batch.Item) func() {
		all, err := o.fetch(ctx, j, path, found)
		return func() {
			o.print(j.Env, found.Place, all)
			j.OK(found.Shown, err)
		}
	})
	return nil
}

func (o XattrOptions) fetch(ctx context.Context, j *batch.Job, path string, found batch.Item) (all wire.Xattrs, err error) {
	if found.HasXattrs || found.IsLink() { // a link here could not be followed, and the call says why
		all, err = j.DFS.Xattrs(ctx, path)
	}
	if err != nil || o.Name == "" {
		return all, err
	}
	value, set := all.Get(o.Name)
	if !set {
		return nil, wire.NoAttribute.Errorf("%s: No such attribute", o.Name)
	}
	return wire.Xattrs{{Name: o.Name, Value: value}}, nil
}

type xattrJSON struct {
	Path string `json:"path"`
	Name string `json:"name"`
	// Value is absent unless it is UTF-8.
	Value  *string `json:"value,omitempty"`
	Base64 string  `json:"base64"`
}

func (o XattrOptions) print(env *shell.Env, at batch.Place, all wire.Xattrs) {
	framed := !env.JSON && !o.OnlyValues && (o.HDFS || len(all) > 0)
	if framed {
		printHeading(env, at.Shown)
	}
	for _, x := range all {
		switch {
		case env.JSON:
			described := xattrJSON{Path: at.Path, Name: x.Name, Base64: base64.StdEncoding.EncodeToString(x.Value)}
			if utf8.Valid(x.Value) {
				described.Value = new(string(x.Value))
			}
			env.PrintJSON(described)
		case o.OnlyValues:
			env.Printf("%s", env.Text(string(x.Value)))
		case o.Name == "" && !o.Dump, o.HDFS && len(x.Value) == 0:
			env.Printf("%s\n", env.Text(x.Name))
		case o.HDFS:
			env.Printf("%s\n", env.Text(x.Name+"="+cmp.Or(o.Encoding, wire.XattrText).Encode(x.Value)))
		default:
			env.Printf("%s=%s\n", env.Text(x.Name), xattr.Encode(x.Value, o.Encoding))
		}
	}
	if framed && !o.HDFS {
		env.Printf("\n")
	}
}

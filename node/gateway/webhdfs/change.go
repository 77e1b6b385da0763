package webhdfs

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// succeeded replies true for no error, and false for one of the kinds that HDFS does not throw.
func (q *request) succeeded(err error, quiet ...wire.Kind) error {
	if err != nil && !slices.Contains(quiet, wire.KindOf(err)) {
		return err
	}
	return q.boolean(err == nil)
}

func (q *request) mkdirs() error {
	mode, umask := q.newMode()
	if q.invalid != nil {
		return q.invalid
	}
	options := client.MkdirOptions{Attributes: wire.Attributes{Mode: mode}, Parents: true, Masked: umask != "", Umask: umask}
	return q.succeeded(q.caller.MkdirWith(q.ctx, q.path, options))
}

func (q *request) delete() error {
	options := client.DeleteOptions{Recursive: q.flag("recursive")}
	switch {
	case q.invalid != nil:
		return q.invalid
	case q.path == "/":
		return q.boolean(false)
	}
	_, err := q.caller.Delete(q.ctx, q.path, options)
	return q.succeeded(err, wire.NotFound, wire.NotDirectory)
}

func (q *request) rename() error {
	to, options := trimPath(q.needed("destination")), q.options("renameoptions", "none", "overwrite", "to_trash")
	if err := cmp.Or(q.invalid, wire.CheckAbsolutePath(q.path), wire.CheckAbsolutePath(to)); err != nil {
		return err
	}
	if len(options) > 0 {
		return q.caller.Rename(q.ctx, q.path, to, client.RenameOptions{Overwrite: slices.Contains(options, "overwrite")})
	}
	return q.succeeded(q.move(to), wire.NotFound, wire.Exists, wire.IsDirectory, wire.NotDirectory, wire.Invalid)
}

// move is HDFS's plain rename: a directory as the target means into it, and a move onto itself succeeds.
func (q *request) move(to string) error {
	exactly := func(to string) error {
		if to == q.path && to != "/" {
			_, err := q.caller.Lstat(q.ctx, to)
			return err
		}
		return q.caller.Rename(q.ctx, q.path, to, client.RenameOptions{})
	}
	err := exactly(to)
	if errors.Is(err, wire.Exists) || errors.Is(err, wire.IsDirectory) {
		return exactly(wire.JoinPath(to, path.Base(q.path))) // which fails if it is a file
	}
	return err
}

func (q *request) truncate() error {
	q.needed("newlength")
	length := q.number("newlength", 0)
	if q.invalid != nil {
		return q.invalid
	}
	return q.succeeded(q.caller.Truncate(q.ctx, q.path, length))
}

func (q *request) concat() error {
	sources := strings.Split(q.needed("sources"), ",")
	if q.invalid != nil {
		return q.invalid
	}
	return q.caller.Concat(q.ctx, q.path, sources...)
}

func (q *request) set(attributes wire.Attributes) error {
	if q.invalid != nil {
		return q.invalid
	}
	return q.caller.SetAttributes(q.ctx, q.path, attributes)
}

func (q *request) setReplication() error {
	replication := q.number("replication", 0)
	if replication == 0 {
		q.refuse("replication", "at least 1")
	}
	return q.succeeded(q.set(wire.Attributes{Replication: int(replication)}), wire.NotFound, wire.IsDirectory)
}

func (q *request) setOwner() error {
	if q.text("group") == "" {
		q.needed("owner")
	}
	return q.set(wire.Attributes{Owner: q.text("owner"), Group: q.text("group")})
}

// setPermission has no default: one that opened a file to all would be a trap.
func (q *request) setPermission() error {
	q.needed("permission")
	return q.set(wire.Attributes{Mode: q.mode("permission")})
}

func (q *request) setTimes() error {
	return q.set(wire.Attributes{ModTime: q.timestamp("modificationtime"), AccessTime: q.timestamp("accesstime")})
}

func (q *request) createSnapshot() error {
	name := cmp.Or(q.text("snapshotname"), time.Now().Format("s20060102-150405.000"))
	if err := q.caller.CreateSnapshot(q.ctx, q.path, name); err != nil {
		return err
	}
	return q.json(object{"Path": path.Join(q.path, wire.SnapshotDir, name)})
}

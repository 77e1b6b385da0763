package webhdfs

import (
	"cmp"
	"slices"
	"strings"

	"dfsctl/node/gateway/semantics"
	"dfsctl/wire"
)

func (q *request) mkdirs() error {
	mode := q.newMode()
	if q.invalid != nil {
		return q.invalid
	}
	return q.boolean(true, q.fs.Mkdirs(q.ctx, q.path, mode, true))
}

func (q *request) delete() error {
	recursive := q.flag("recursive")
	if q.invalid != nil {
		return q.invalid
	}
	return q.boolean(q.fs.Delete(q.ctx, q.path, recursive))
}

func (q *request) rename() error {
	to, options := trimPath(q.needed("destination")), q.options("renameoptions", "none", "overwrite", "to_trash")
	if err := cmp.Or(q.invalid, wire.CheckAbsolutePath(q.path), wire.CheckAbsolutePath(to)); err != nil {
		return err
	}
	if len(options) > 0 {
		return q.fs.Rename(q.ctx, q.path, to, slices.Contains(options, "overwrite"))
	}
	return q.boolean(q.fs.Move(q.ctx, q.path, to))
}

func (q *request) truncate() error {
	q.needed("newlength")
	length := q.number("newlength", 0)
	if q.invalid != nil {
		return q.invalid
	}
	return q.boolean(true, q.fs.Truncate(q.ctx, q.path, length))
}

func (q *request) concat() error {
	sources := strings.Split(q.needed("sources"), ",")
	if q.invalid != nil {
		return q.invalid
	}
	return q.fs.Concat(q.ctx, q.path, sources)
}

func (q *request) setReplication() error {
	replication := q.number("replication", 0)
	if replication == 0 {
		q.refuse("replication", "at least 1")
	}
	if q.invalid != nil {
		return q.invalid
	}
	return q.boolean(q.fs.SetReplication(q.ctx, q.path, int(replication)))
}

func (q *request) setOwner() error {
	if q.text("group") == "" {
		q.needed("owner")
	}
	if q.invalid != nil {
		return q.invalid
	}
	return q.fs.SetOwner(q.ctx, q.path, q.text("owner"), q.text("group"))
}

// setPermission has no default: one that opened a file to all would be a trap.
func (q *request) setPermission() error {
	q.needed("permission")
	mode := q.mode("permission")
	if q.invalid != nil {
		return q.invalid
	}
	return q.fs.SetPermission(q.ctx, q.path, *mode)
}

func (q *request) setTimes() error {
	modified, accessed := q.number("modificationtime", semantics.Unset), q.number("accesstime", semantics.Unset)
	if q.invalid != nil {
		return q.invalid
	}
	return q.fs.SetTimes(q.ctx, q.path, wire.Time(modified), wire.Time(accessed))
}

func (q *request) setQuota() error {
	names, space := q.quota("namespacequota"), q.quota("storagespacequota")
	if q.invalid != nil {
		return q.invalid
	}
	return q.fs.SetQuota(q.ctx, q.path, names, space)
}

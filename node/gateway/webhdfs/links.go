package webhdfs

import "dfsctl/wire/client"

func (q *request) createSymlink() error {
	target, options := q.needed("destination"), client.SymlinkOptions{Parents: q.flag("createparent")}
	if q.invalid != nil {
		return q.invalid
	}
	return q.caller.Symlink(q.ctx, target, q.path, options)
}

func (q *request) linkTarget() error {
	target, err := q.caller.Readlink(q.ctx, q.path)
	if err != nil {
		return err
	}
	return q.json(object{"Path": target})
}

func (q *request) linkStatus() error {
	q.ctx = client.NoFollowLast(q.ctx)
	return q.fileStatus()
}

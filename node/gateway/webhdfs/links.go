package webhdfs

func (q *request) createSymlink() error {
	target, parents := q.needed("destination"), q.flag("createparent")
	if q.invalid != nil {
		return q.invalid
	}
	return q.fs.Symlink(q.ctx, target, q.path, parents)
}

func (q *request) linkTarget() error {
	target, err := q.fs.LinkTarget(q.ctx, q.path)
	if err != nil {
		return err
	}
	return q.json(object{"Path": target})
}

func (q *request) linkStatus() error { return q.describe(q.fs.Lstat(q.ctx, q.path)) }

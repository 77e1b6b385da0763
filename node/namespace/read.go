package namespace

import (
	"dfsctl/wire"
)

// Stat describes path.
func (v *View) Stat(user *wire.Identity, path string) (wire.FileStatus, error) {
	status, err := v.Lstat(user, path)
	if status.IsLink() {
		return wire.FileStatus{}, notFollowed(&entry{name: status.Name}, path)
	}
	return status, err
}

// Lstat is Stat, but describes a link at the end of the path.
func (v *View) Lstat(user *wire.Identity, path string) (wire.FileStatus, error) {
	v, p, _, err := v.openEntry(user, path)
	if err != nil {
		return wire.FileStatus{}, err
	}
	status := v.status(&p.target)
	if v.at != nil && v.rules().latestRights {
		status.Closed = v.closedSince(&p.target)
	}
	return status, nil
}

// CheckAccess returns a Denied error unless the user has the access, given as for one class in a mode.
func (v *View) CheckAccess(user *wire.Identity, r *wire.CheckAccessRequest) error {
	v, p, _, err := v.open(user, r.Path)
	if err != nil {
		return err
	}
	return v.require(user, &p.target, access(r.Access)&(read|write|search), r.Path)
}

// List describes a path and adds a page of its entries, if it is a directory, to listing.
func (v *View) List(user *wire.Identity, request *wire.ListRequest, listing *wire.Listing) (wire.ListReply, error) {
	var (
		p           place
		snapshotDir bool
		err         error
	)
	if request.Trash != 0 {
		p, err = v.openDeleted(user, request.Trash, request.Path)
	} else if v, p, snapshotDir, err = v.openEntry(user, request.Path); !request.NoFollow {
		err = p.unlessLink(request.Path, err)
	}
	if err != nil {
		return wire.ListReply{}, err
	}
	reply := wire.ListReply{Status: v.status(&p.target)}
	if !p.target.isDir() {
		return reply, nil
	}
	if err := v.require(user, &p.target, read|search, request.Path); err != nil {
		return wire.ListReply{}, err
	}
	room := wire.MaxPage
	if request.Limit > 0 {
		room = min(request.Limit, room)
	}
	var status wire.FileStatus
	children := v.children
	if snapshotDir {
		children = v.snapshotEntries
	}
	for name, child := range children(p.target.id, request.After) {
		if room == 0 || len(listing.Payload) > wire.MaxPayloadBytes/4 { // targets can be long
			reply.More = true
			break
		}
		room--
		v.describe(child, &status)
		listing.Add(name, &status)
	}
	return reply, nil
}

// Locate describes a file and a page of its blocks, without their replicas and tokens.
func (v *View) Locate(user *wire.Identity, request *wire.LocateRequest, limit int) (wire.LocateReply, error) {
	v, p, _, err := v.open(user, request.Path)
	if err == nil {
		err = v.requireFile(user, &p.target, read, request.Path)
	}
	if err != nil {
		return wire.LocateReply{}, err
	}
	reply := wire.LocateReply{Status: v.status(&p.target)}
	from := max(request.Offset, 0)
	if request.Object {
		from, reply.Object = request.Offset, new(v.objectInfo(user, &p.target))
	}
	from, length := wire.Span(from, request.Length, p.target.size)
	for offset, x := range v.extentsFrom(&p.target.inode, from) {
		if len(reply.Blocks) == limit || offset >= from+length {
			break
		}
		info, _ := v.Block(x.block)
		reply.Blocks = append(reply.Blocks, wire.LocatedBlock{
			Block: wire.Block{ID: x.block, Stamp: info.Stamp, Length: x.length}, Offset: offset,
		})
	}
	return reply, nil
}

// Summarize totals the tree at path. For an administrator that takes no time. In a snapshot, and for a
// user who must be able to list all of the tree, it takes as long as the tree is large.
func (v *View) Summarize(user *wire.Identity, path string) (wire.Summary, error) {
	v, p, snapshotDir, err := v.open(user, path)
	if err != nil {
		return wire.Summary{}, err
	}
	var sum totals
	count := func(in *View, top entry) error {
		return in.walk(top, func(dir *entry) error { return in.require(user, dir, read|search, path) }, func(n *inode) {
			if n.isDir() {
				sum.directories, sum.xattrs = sum.directories+1, sum.xattrs+n.xattrBytes()
			} else {
				sum = sum.plus(+1, in.weight(n))
			}
		})
	}
	switch {
	case snapshotDir:
		sum.directories, err = 1, v.require(user, &p.target, read, path)
		for s := range v.snapshots.of(p.target.id, "") {
			err = firstError(err, count(v.in(s)))
		}
	case v.at != nil || !isAdmin(user):
		err = count(v, p.target)
	}
	if err != nil {
		return wire.Summary{}, err
	}
	if snapshotDir || v.at != nil {
		return sum.summary(), nil
	}
	summary := v.weight(&p.target.inode).summary()
	summary.Quota, summary.Trash = v.guard(p.target.id).Quota, v.trashAccount(p.target.id).stored
	return summary, nil
}

// walk visits top and all below it, in no particular order. It stops if enter refuses a directory.
func (v *View) walk(top entry, enter func(dir *entry) error, visit func(*inode)) error {
	visit(&top.inode)
	if !top.isDir() {
		return nil
	}
	for pending, left := []entry{top}, v.directories.Len()+v.past.Len(); len(pending) > 0; left-- {
		if left < 0 {
			return wire.Corrupt.Errorf("the metadata is damaged: a directory is inside itself")
		}
		dir := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if err := enter(&dir); err != nil {
			return err
		}
		for name, child := range v.children(dir.id, "") {
			visit(child)
			if child.isDir() {
				pending = append(pending, entry{dir.id, string(name), *child})
			}
		}
	}
	return nil
}

// pageFull reports whether a reply with so many items and bytes of paths is as large as one should be.
func pageFull(items, pathBytes int) bool {
	return items == wire.MaxPage || pathBytes > wire.MaxHeaderBytes/4
}

package namespace

import (
	"reflect"

	"dfsctl/wire"
)

// Symlink makes a symbolic link.
var Symlink = define("symlink", (*txn).symlink).since(wire.Level2)

// linkMode is only shown. What a link leads to decides who may use it.
const linkMode wire.Mode = 0o777

func (n *inode) isLink() bool { return n.kind == wire.KindSymlink }

func (t *txn) symlink(r *wire.SymlinkRequest) error {
	if err := wire.CheckTarget(r.Target); err != nil {
		return wire.AsError(err).At(r.Path)
	}
	p, err := t.resolve(t.user, r.Path)
	if err := p.meets(r.If, r.Path, err); err != nil {
		return err
	}
	if p.found {
		err = t.requireReplace(&p, r.Path, false, r.Overwrite)
	} else {
		err = t.requireLink(&p, r.Path, r.Parents)
	}
	attributes := tail("").with(tagTarget, r.Target)
	if isAdmin(t.user) {
		attributes = attributes.with(tagAdministrator, t.user.Name)
	}
	if err := firstError(err, checkLinkAttributes(r.Attributes, r.Path), t.checkBirth(&birth{Attributes: r.Attributes, umask: r.Umask}, wire.KindSymlink, p.dir.group, r.Path),
		t.requireRoom(r.Path, t.arriving(&p, t.weight(&inode{kind: wire.KindSymlink, tail: attributes})))); err != nil {
		return err
	}
	link := t.newInode(wire.KindSymlink, linkMode)
	t.clear(&p, link.id, r.SkipTrash, r.Umask)
	link.group, link.tail = p.dir.group, attributes
	t.assign(&link, &r.Attributes)
	t.link(&p.dir, p.rest, link)
	return nil
}

func checkLinkAttributes(a wire.Attributes, path string) error {
	if a.Owner, a.Group, a.ModTime, a.AccessTime = "", "", nil, nil; !reflect.ValueOf(a).IsZero() {
		return wire.Invalid.Errorf("of a symbolic link itself, only the owner, the group and the times can be set").At(path)
	}
	return nil
}

// requireLinkChange returns err, which came of looking for p. It refuses to set the attributes of a link
// that was found there unless the request means the link, and comes from its owner.
func (t *txn) requireLinkChange(p *place, r *wire.SetAttributesRequest, err error) error {
	e := &p.target
	switch {
	case err != nil || !e.isLink():
		return err
	case !r.NoFollow:
		return notFollowed(e, r.Path)
	case !t.owns(t.user, &e.inode):
		return t.notOwner(&e.inode, r.Path)
	}
	return checkLinkAttributes(r.Attributes, r.Path)
}

// notFollowed is the answer to a request that would have to follow a link.
func notFollowed(link *entry, path string) error {
	return wire.IsLink.Errorf("%q is a symbolic link, and was not followed", link.name).At(path)
}

// unlessLink returns err, which came of looking for p, or refuses a link that was found there.
func (p *place) unlessLink(path string, err error) error {
	if err == nil && p.target.isLink() {
		return notFollowed(&p.target, path)
	}
	return err
}

// SummarizeEntry is Summarize, but counts a link at the end of the path as itself.
func (v *View) SummarizeEntry(user *wire.Identity, path string) (wire.Summary, error) {
	if _, p, _, err := v.openEntry(user, path); err == nil && p.target.isLink() {
		return v.weight(&p.target.inode).summary(), nil
	}
	return v.Summarize(user, path)
}

package namespace

import (
	"errors"
	"path"
	"slices"
	"strings"

	"dfsctl/wire"
)

// maxResolvedNames bounds the names in a path and in the targets of its links together, and so the time under the lock.
const maxResolvedNames = 4 * wire.MaxPathDepth

// ResolveLinks returns a path without links that leads where the request's does. The user must be able to
// search every directory on the way. It grants nothing: the call that uses the path is checked like any other.
func (v *View) ResolveLinks(user *wire.Identity, r *wire.ResolveLinksRequest) (wire.ResolveLinksReply, error) {
	_, p, _, err := v.openEntry(user, r.Path)
	if !r.KeepLast {
		err = p.unlessLink(r.Path, err)
	}
	switch {
	case err == nil || errors.Is(err, wire.NotFound):
		return wire.ResolveLinksReply{Path: r.Path}, nil
	case !errors.Is(err, wire.IsLink):
		return wire.ResolveLinksReply{}, err
	}
	w := linkWalk{live: v, user: user, request: r}
	w.start()
	reply, err := w.run()
	if err == nil && wire.CheckReadPath(reply.Path) != nil {
		err = wire.NotFound.At(r.Path)
	}
	if err == nil && r.Change && isAdmin(user) {
		err = w.requireNotMisled(reply.Path)
	}
	return reply, err
}

// linkWalk follows a path and its links, one name at a time.
type linkWalk struct {
	live    *View
	user    *wire.Identity
	request *wire.ResolveLinksRequest

	// trail leads from the root, or from a stage, to where the walk is.
	trail []step
	// anchor is the step at whose ID the result starts, so that a caller who gave an ID learns no names above it.
	anchor int
	// rest is what is left to follow. Its last asked bytes are the caller's, and those before them come from links.
	rest  string
	asked int
	// followed are the links so far.
	followed []entry
}

// step is an entry, and the view that it is seen through.
type step struct {
	entry
	view *View
}

func (w *linkWalk) here() *step { return &w.trail[len(w.trail)-1] }

func (w *linkWalk) start() {
	id, rest, fromID := wire.CutDirectory(w.request.Path)
	if !fromID {
		id = rootID
	}
	for dir := range w.live.lineage(id) {
		if dir == stagesID {
			break
		}
		w.trail = append(w.trail, step{w.live.directoryEntry(dir), w.live})
	}
	slices.Reverse(w.trail)
	w.anchor, w.rest = len(w.trail)-1, strings.TrimPrefix(rest, "/")
	w.asked = len(w.rest)
}

// jump puts a path before the rest.
func (w *linkWalk) jump(to string) {
	if strings.HasPrefix(to, "/") {
		w.trail, w.anchor = append(w.trail[:0], step{w.live.root(), w.live}), 0
	}
	if w.rest != "" {
		to += "/" + w.rest
	} else if strings.HasSuffix(to, "/") {
		to += "." // it must be a directory
	}
	w.rest = to
}

func (w *linkWalk) run() (reply wire.ResolveLinksReply, err error) {
	for names := 0; w.rest != ""; names++ {
		if names == maxResolvedNames || len(w.followed) > wire.MaxLinks {
			return reply, wire.LinkLoop.At(w.request.Path)
		}
		fromLink := len(w.rest) > w.asked
		var name string
		name, w.rest, _ = strings.Cut(w.rest, "/")
		w.asked = min(w.asked, len(w.rest))
		switch found, err := w.take(name); {
		case err != nil:
			return reply, err
		case found:
		case fromLink && w.rest != "": // a call may make missing parents, but never those that a link names
			return reply, wire.NotFound.At(w.request.Path)
		default:
			return wire.ResolveLinksReply{Path: strings.TrimSuffix(wire.JoinPath(w.path(), name)+"/"+w.rest, "/"), Dangling: fromLink}, nil
		}
	}
	return wire.ResolveLinksReply{Path: w.path()}, nil
}

// take goes one name further.
func (w *linkWalk) take(name string) (found bool, err error) {
	dir := *w.here()
	if !dir.isDir() {
		return false, notDirectory(&dir.entry, w.request.Path)
	}
	if name == "" || name == "." {
		return true, nil
	}
	if err := dir.view.require(w.user, &dir.entry, search, w.request.Path); err != nil {
		return false, err
	}
	if name == ".." {
		return true, w.climb()
	}
	next, found := dir.child(name)
	if found && next.isLink() && (w.rest != "" || !w.request.KeepLast) {
		return true, w.follow(&dir.entry, &next.entry)
	} else if found {
		w.trail = append(w.trail, next)
	}
	return found, nil
}

// child looks up a name, which may be that of a directory's snapshots or of one of them.
func (s step) child(name string) (next step, found bool) {
	switch {
	case s.name == wire.SnapshotDir:
		var snapshot snapshot
		if snapshot, found = s.view.snapshots.named(s.id, name); found {
			next.view, next.entry = s.view.in(snapshot)
		}
		return next, found
	case name == wire.SnapshotDir:
		s.name = name
		return s, s.view.at == nil && s.view.snapshots.count(s.id) > 0
	}
	next.view = s.view
	next.entry, found = s.view.child(s.id, name)
	return next, found
}

func (w *linkWalk) climb() error {
	if len(w.trail) == 1 {
		return nil
	}
	switch above := w.trail[len(w.trail)-2]; {
	case above.name == wire.SnapshotDir: // what is outside is live, and would pass for the snapshot's
		return wire.NotFound.Errorf("No such file or directory: a symbolic link leads out of the snapshot").At(w.request.Path)
	case above.parent == stagesID:
		w.jump(path.Dir(above.tail.get(tagGoal)))
	default:
		w.trail = w.trail[:len(w.trail)-1]
		w.anchor = min(w.anchor, len(w.trail)-1)
	}
	return nil
}

// follow has the rule of Linux's protected_symlinks for a directory such as /tmp.
func (w *linkWalk) follow(dir, link *entry) error {
	const shared = wire.Sticky | 0o002
	if dir.mode&shared == shared && link.owner != dir.owner && !w.trusts(link) {
		return wire.Denied.Errorf("Permission denied: the symbolic link %q belongs to %s, in a sticky directory that everyone may write to, so only they may follow it",
			link.name, w.live.principals[link.owner]).At(w.request.Path)
	}
	w.followed = append(w.followed, *link)
	w.jump(link.tail.get(tagTarget))
	return nil
}

// trusts reports whether a link belongs to the user, or to an administrator who made it.
func (w *linkWalk) trusts(link *entry) bool {
	owner := w.live.principals[link.owner]
	return owner == w.user.Name || owner == link.tail.get(tagAdministrator)
}

// requireNotMisled keeps a user's link from turning an administrator's change on what is not that user's.
func (w *linkWalk) requireNotMisled(result string) error {
	for _, link := range w.followed {
		if !w.trusts(&link) && !slices.ContainsFunc(w.trail, func(s step) bool { return s.owner == link.owner }) {
			owner := w.live.principals[link.owner]
			return wire.Denied.Errorf("Permission denied: the symbolic link %q belongs to %s and leads to %q, which %s does not own; if you mean to change that, give that path",
				link.name, owner, result, owner).At(w.request.Path)
		}
	}
	return nil
}

// path is that of the trail's end.
func (w *linkWalk) path() string {
	var names []string
	for _, s := range w.trail[w.anchor+1:] {
		names = append(names, s.name)
	}
	if top := w.trail[w.anchor].id; top != rootID {
		return wire.PathIn(top, strings.Join(names, "/"))
	}
	return "/" + strings.Join(names, "/")
}

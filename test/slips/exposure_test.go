package slips

import (
	"slices"

	"dfsctl/wire"
)

// sight is one user's being able to read one record.
type sight struct {
	user   string
	record record
}

func (w *world) checkNothingExposed(c *command, before, after *view) {
	seen := map[sight]bool{}
	for _, file := range before.named() {
		for _, s := range file.sights() {
			seen[s] = true
		}
	}
	for _, file := range after.named() {
		for _, s := range file.sights() {
			if !seen[s] && !c.opened(s.user, file, before) && !w.carried(c, s, file, before) && !w.returned(c, s, file, before) {
				w.failf("%s can now read record %q in %v\nIt was in %v", s.user, s.record, file, c.origins(s.record, before))
			}
		}
	}
}

// checkSnapshotsClosed makes sure that a user who is shut out of a file is shut out of it in the snapshots too.
func (w *world) checkSnapshotsClosed(before, after *view) {
	for _, frozen := range after.frozen {
		old, file := before.byPath[frozen.livePath()], after.byPath[frozen.livePath()]
		if old == nil || file == nil || !slices.Equal(file.way(), frozen.way()) {
			continue
		}
		for _, user := range frozen.readers {
			if slices.Contains(old.readers, user) && !slices.Contains(file.readers, user) {
				w.failf("%s was shut out of %v, and can still read %v", user, file, frozen)
			}
		}
	}
}

// way returns the IDs of e and of the directories above it.
func (e *entry) way() (ids []wire.FileID) {
	for at := range e.upwards() {
		ids = append(ids, at.ID)
	}
	return slices.Compact(ids)
}

func (e *entry) sights() (all []sight) {
	for _, user := range e.readers {
		for _, r := range e.records {
			all = append(all, sight{user, r})
		}
	}
	return all
}

// origins returns the files that held a record before the command.
func (c *command) origins(r record, before *view) []*entry {
	all := slices.Concat(before.named(), c.local)
	for _, e := range before.trash {
		if c.restores && e.was != nil {
			all = append(all, e.was)
		}
	}
	return slices.DeleteFunc(all, func(e *entry) bool { return !e.holds(r) })
}

// opened reports whether the command was to change a user's rights to a file, or to a directory above it.
func (c *command) opened(user string, file *entry, before *view) bool {
	if c.opens == "" || c.opensOnlyTo != nil && !isAbout(*c.opensOnlyTo, user) {
		return false
	}
	for _, named := range before.live {
		if top := named.under(c.opens); top == nil || top != named && !c.recursive {
			continue
		}
		for e := range file.upwards() {
			if e.ID == named.ID || e.parent != nil && named.parent != nil && e.parent.ID == named.parent.ID && e.Name == named.Name {
				return true
			}
		}
	}
	return false
}

// carried reports whether the command was to move, copy or append a record to where the user sees it.
func (w *world) carried(c *command, s sight, file *entry, before *view) bool {
	if c.to == "" || file.under(c.to) == nil {
		return false
	}
	old := before.byPath[file.path]
	replaces := old != nil && !old.Dir
	for _, source := range c.origins(s.record, before) {
		top := source.under(c.from)
		switch {
		case top == nil:
		case s.user == c.user && slices.Contains(c.local, source):
			return true
		case replaces && c.appends:
			return slices.Contains(old.readers, s.user)
		case replaces && s.user == old.Owner && s.user == file.Owner:
			return true
		case replaces && !c.keepsModes && !slices.Contains(old.readers, s.user):
		case c.hdfsModes || w.cameOpen(c, s.user, source, top, file, before):
			return true
		}
	}
	return false
}

// cameOpen reports whether source, and each directory up to top that came with it, let the user in.
// A directory that was already at the destination did not come, but was copied into.
func (w *world) cameOpen(c *command, user string, source, top, arrived *entry, before *view) bool {
	if c.has("put") && c.has("-p") {
		return w.admits(&entry{FileStatus: wire.FileStatus{Owner: source.Owner, Group: arrived.Group, Mode: source.Mode}}, user)
	}
	for w.admits(source, user) || source.Mode&0o044 != 0 && arrived.inheritsFor(user, before) {
		if source == top {
			return true
		}
		source, arrived = source.parent, arrived.parent
		if there := before.byPath[arrived.path]; there != nil && there.ID == arrived.ID {
			return true
		}
	}
	return false
}

// returned reports whether a file came back from the trash, and shows what it showed before.
func (w *world) returned(c *command, s sight, file *entry, before *view) bool {
	deleted := withID(before.trash, file.ID)
	if !c.restores || deleted == nil || !deleted.holds(s.record) {
		return false
	}
	if rest := withID(before.live, deleted.was.ID); rest != nil && rest.holds(s.record) && !w.admits(rest, s.user) {
		return false // a truncate left the record in place, and it has been closed since
	}
	above := slices.Collect(file.parent.upwards())
	for e := deleted.was; e != nil; e = e.parent {
		if withID(above, e.ID) != nil {
			back := withID(before.trash, e.ID)
			if back == nil || back.was == nil {
				return true
			}
			e = back.was // it has come back too, as it was when its own turn came
		}
		if !w.admits(e, s.user) {
			return false
		}
		if c.restoresElsewhere != "" && e.path == c.restoresElsewhere {
			return true
		}
	}
	return false
}

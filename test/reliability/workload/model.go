package workload

import (
	"fmt"

	"dfsctl/wire"
)

// entry is what the model holds under a name.
type entry struct {
	exists, dir bool
	replication int
	// A file is a prefix of content, at least sure bytes long. The rest is what a writer may yet commit.
	content content
	sure    int64
	// revocable says that the file may yet go back to the size before.
	revocable bool
	before    int64
}

func fileOf(c content, replication int) entry {
	return entry{exists: true, replication: replication, content: c, sure: c.size()}
}

func (e entry) String() string {
	if size := e.content.size(); size != e.sure {
		return fmt.Sprintf("%d..%dx%d", e.sure, size, e.replication)
	}
	return sight{exists: e.exists, dir: e.dir, size: e.sure, replication: e.replication}.String()
}

func (e *entry) mayHave(size int64) bool {
	return e.sure <= size && size <= e.content.size() || e.revocable && size == e.before
}

func (e *entry) leastSize() int64 {
	if e.revocable {
		return e.before
	}
	return e.sure
}

// observe reports whether s can be true, and remembers it: a file shrinks only by truncation or the end of a whole
// append, and does not grow once it is closed or in a snapshot.
func (e *entry) observe(s sight, v view) bool {
	if s.exists != e.exists || s.dir != e.dir || s.replication != e.replication || !e.mayHave(s.size) {
		return false
	}
	if e.sure = s.size; !s.open || v != live {
		e.content, e.revocable = e.content.slice(0, s.size), false
	}
	return true
}

// state is the model of one arena.
type state struct {
	entries [views][names]entry
	taken   [views]bool
	// barred says that the guest is kept out.
	barred [views]bool
	// quota counts the arena itself too.
	quota wire.Quota
	// trashed is what a restore brings back.
	trashed entry
}

const (
	succeeds wire.Kind = ""
	// impossible is the outcome of a call that saw what cannot be.
	impossible wire.Kind = "impossible"
)

// step reports whether c can have happened in s, and returns the state after it.
func (s state) step(c *call, bytes pool) (bool, state) {
	var want wire.Kind
	switch c.verb {
	case stat, peek, list, listed, read:
		want = s.look(c, bytes)
	case summarize:
		want = s.summarize(c.sum)
	case bar, admit:
		s.barred[live] = c.verb == bar
	case setStorage:
	case limit:
		s.quota = c.quota
	case snapshot, dropSnapshot:
		want = s.freeze(c)
	default:
		before := s
		if want = s.change(c); s.exceedsQuota(&before) || want == succeeds && s.mayLackSpace(c) && wire.KindOf(c.err) == wire.OverQuota {
			want, s = wire.OverQuota, before
		}
	}
	return c.fate() == inDoubt || want == wire.KindOf(c.err), s
}

func (s *state) exceedsQuota(before *state) bool {
	return s.quota.Names > 0 && s.names() > max(s.quota.Names, before.names()) ||
		s.quota.Space > 0 && s.stored() > max(s.quota.Space, before.stored())
}

// mayLackSpace allows for what snapshots and the trash take of a quota, which the model does not count.
func (s *state) mayLackSpace(c *call) bool {
	return s.quota.Space > 0 && c.verb == put && c.piece.length > 0
}

// stored is the least that counts against the quota of space.
func (s *state) stored() (bytes int64) {
	for _, e := range s.entries[live] {
		bytes += e.sure * int64(e.replication)
	}
	return bytes
}

// names is what counts against the quota.
func (s *state) names() int64 {
	count := int64(1)
	for _, e := range s.entries[live] {
		if e.exists {
			count++
		}
	}
	return count
}

func (s *state) summarize(sum wire.Summary) wire.Kind {
	var files, least, most int64
	for _, e := range s.entries[live] {
		if e.exists && !e.dir {
			files, least, most = files+1, least+e.leastSize(), most+e.content.size()
		}
	}
	if sum.Files != files || sum.Directories != s.names()-files || sum.Bytes < least || sum.Bytes > most || sum.Quota != s.quota {
		return impossible
	}
	return succeeds
}

func (s *state) look(c *call, bytes pool) wire.Kind {
	entries := &s.entries[c.view]
	e := &entries[c.name]
	switch {
	case c.guest && (s.barred[live] || s.barred[c.view]):
		return wire.Denied
	case c.view != live && !s.taken[c.view], c.verb != list && c.verb != listed && !e.exists, c.through != "" && e.dir:
		return wire.NotFound
	case c.verb == read && e.dir:
		return wire.IsDirectory
	}
	for n, seen := range c.seen {
		if c.through != "" {
			seen.replication = e.replication
		}
		if (c.verb == list || name(n) == c.name) && !entries[n].observe(seen, c.view) {
			return impossible
		}
	}
	if end := c.got.offset + c.got.length; end > e.sure || bytes.sum(e.content.slice(c.got.offset, end)) != c.got.sum {
		return impossible
	}
	return succeeds
}

func (s *state) freeze(c *call) wire.Kind {
	switch taking := c.verb == snapshot; {
	case taking && s.taken[c.view]:
		return wire.Exists
	case taking:
		s.entries[c.view], s.taken[c.view], s.barred[c.view] = s.entries[live], true, s.barred[live]
	case !s.taken[c.view]:
		return wire.NotFound
	default:
		s.entries[c.view], s.taken[c.view], s.barred[c.view] = [names]entry{}, false, false
	}
	return succeeds
}

func (s *state) change(c *call) wire.Kind {
	e, other := &s.entries[live][c.name], &s.entries[live][c.other]
	switch c.verb {
	case mkdir:
		if e.exists {
			return wire.Exists
		}
		*e = entry{exists: true, dir: true}
		return succeeds
	case put, create:
		file := fileOf(content("").plus(c.piece), c.replication)
		if c.verb == create {
			file.sure = 0
		}
		return e.replace(file, c.overwrite)
	case restore:
		if !s.trashed.exists {
			return wire.NotFound
		} else if e.exists {
			return wire.Exists
		}
		*e, s.trashed = s.trashed, entry{}
		return succeeds
	}
	if !e.exists || c.verb == concat && !other.exists {
		return wire.NotFound
	}
	if c.kept {
		s.trashed = *e
	}
	switch c.verb {
	case rename:
		if refusal := other.replace(*e, c.overwrite); refusal != succeeds {
			return refusal
		}
		*e = entry{}
	case remove:
		*e = entry{}
	case setReplication:
		e.replication = c.replication
	case concat:
		*e, *other = fileOf(e.content+other.content, e.replication), entry{}
	case truncate:
		if c.size > e.sure {
			return wire.Invalid
		}
		*e = fileOf(e.content.slice(0, c.size), e.replication)
	case reopen:
		if !e.mayHave(c.size) {
			return impossible
		}
		e.content, e.sure = e.content.slice(0, c.size).plus(c.piece), c.size
		e.revocable, e.before = c.whole, c.size
	case rewrite:
		if c.size > e.sure {
			return impossible
		}
		*e = fileOf(e.content.slice(0, c.size).plus(c.piece)+e.content.slice(c.size+int64(c.piece.length), e.sure), e.replication)
	case synced:
		if c.size > e.content.size() {
			return impossible
		}
		e.sure, e.revocable = max(e.sure, c.size), false
	}
	return succeeds
}

func (e *entry) replace(with entry, overwrite bool) wire.Kind {
	switch {
	case e.dir && !with.dir:
		return wire.IsDirectory
	case e.exists && !overwrite:
		return wire.Exists
	case e.exists && with.dir && !e.dir:
		return wire.NotDirectory
	}
	*e = with
	return succeeds
}

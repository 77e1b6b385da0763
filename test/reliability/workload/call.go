package workload

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"dfsctl/wire"
)

type verb string

const (
	mkdir          verb = "mkdir"
	put            verb = "put"
	create         verb = "create"  // opens a new file, to which a writer may add its piece
	reopen         verb = "append"  // the same for a file that has size bytes
	synced         verb = "sync"    // a Sync or Close, which acknowledges size bytes
	rewrite        verb = "rewrite" // lays its piece over the file, from the offset size
	truncate       verb = "truncate"
	concat         verb = "concat"
	rename         verb = "rename"
	remove         verb = "delete"
	setReplication verb = "setrep"
	snapshot       verb = "snapshot"
	dropSnapshot   verb = "delete-snapshot"
	restore        verb = "restore" // brings back what the last delete or truncate that was kept put in the trash
	bar            verb = "bar"     // gives the arena an ACL that keeps the guest out
	admit          verb = "admit"   // removes that ACL
	limit          verb = "limit"   // sets the arena's quota
	setStorage     verb = "storage" // sets the fields that its rule has, and without any clears them all
	stat           verb = "stat"
	peek           verb = "peek" // a stat at one NameNode, which is most often a standby
	summarize      verb = "du"
	list           verb = "list"
	listed         verb = "listed" // what a listing of several pages showed under one name
	read           verb = "read"
)

var verbs = []verb{
	mkdir, put, create, reopen, synced, rewrite, truncate, concat, rename, remove, setReplication, snapshot, dropSnapshot,
	restore, bar, admit, limit, setStorage, stat, peek, summarize, list, listed, read,
}

func (v verb) looks() bool {
	return slices.Contains([]verb{stat, peek, summarize, list, listed, read}, v)
}

// named reports whether the verb is about an entry, and not about the whole arena.
func (v verb) named() bool {
	return !slices.Contains([]verb{list, summarize, snapshot, dropSnapshot, bar, admit, limit, setStorage}, v)
}

// name is one of the few entries of an arena.
type name int

const names = 3

func (n name) String() string { return string(rune('a' + n)) }

// view is an arena as it is now, or one of its snapshots.
type view int

const live view = 0

const views = 3

func (v view) String() string { return fmt.Sprintf("s%d", int(v)) }

// sight is what a call saw of an entry.
type sight struct {
	exists, dir, open bool
	size              int64
	replication       int
}

func sightOf(s wire.FileStatus) sight { return sight{true, s.Dir, s.Open, s.Size, s.Replication} }

func (s sight) String() string {
	switch {
	case !s.exists:
		return "none"
	case s.dir:
		return "directory"
	case s.open:
		return fmt.Sprintf("open %dx%d", s.size, s.replication)
	}
	return fmt.Sprintf("%dx%d", s.size, s.replication)
}

// call is one call in an arena, and what came of it.
type call struct {
	verb        verb
	view        view
	name, other name // other is where rename moves name, and the source that concat adds to it
	overwrite   bool
	piece       piece
	size        int64
	replication int
	rule        wire.StorageRule
	quota       wire.Quota
	// whole says that an append is taken back unless it is closed.
	whole bool
	// kept has a delete or truncate use the trash, for a restore to come.
	kept bool
	// guest says that the caller is no administrator.
	guest bool
	// through names the call's protocol, if that is not the library's. A read then sees only a size.
	through string

	err  error
	item wire.TrashID
	sum  wire.Summary
	seen [names]sight
	got  excerpt
	// cutShort is why a read that opened its file returned too few bytes.
	cutShort error

	client     int
	start, end int64         // by the workload's clock
	from, to   time.Duration // for people
}

// fate is what an outcome says about a call's effect.
type fate int

const (
	answered fate = iota // the outcome must be the model's
	refused              // the call did nothing, and tells nothing
	inDoubt              // the call may take effect, at any later time
)

func (c *call) fate() fate {
	if c.err != nil && c.verb == synced {
		return refused // the model lets bytes that were not acknowledged appear anyway
	}
	switch wire.KindOf(c.err) {
	case wire.NoAnswer, wire.Failed:
		if c.verb.looks() || c.verb == reopen && c.through == "" || c.verb == setStorage {
			return refused
		}
		return inDoubt
	case wire.Changed: // a change that was in doubt may have come between
		return refused
	case wire.Incompatible: // the upgrade is not finalized yet
		return refused
	case wire.Unavailable, wire.SafeMode, wire.Overloaded, wire.NoSpace, wire.Busy, wire.LeaseLost,
		wire.SessionExpired, wire.BadToken, wire.Stale, wire.Corrupt:
		return refused
	}
	return answered
}

// kind names the call among those that a run should prove.
func (c *call) kind() string {
	if c.through != "" {
		return fmt.Sprint(c.verb, " through ", c.through)
	}
	return string(c.verb)
}

func (c *call) String() string {
	return fmt.Sprintf("%9.3fs to %9.3fs  client %d  %s: %s", c.from.Seconds(), c.to.Seconds(), c.client, c.request(), c.outcome())
}

func (c *call) request() string {
	words := []string{string(c.verb)}
	add := func(format string, args ...any) { words = append(words, fmt.Sprintf(format, args...)) }
	if c.view != live {
		add("%v", c.view)
	}
	if c.verb.named() {
		add("%v", c.name)
	}
	switch c.verb {
	case rename, concat:
		add("%v", c.other)
	case put, create:
		add("%d bytes", c.piece.length)
	case reopen, rewrite:
		add("%d bytes at %d", c.piece.length, c.size)
	case synced, truncate:
		add("to %d", c.size)
	case limit:
		add("to %+v", c.quota)
	case setStorage:
		add("[%s]", c.rule.Summary())
	case setReplication:
		add("to %d", c.replication)
	}
	if c.overwrite {
		add("overwriting")
	}
	if c.kept {
		add("into the trash")
	}
	if c.through != "" {
		add("through %s", c.through)
	}
	if c.guest {
		add("as the guest")
	}
	return strings.Join(words, " ")
}

func (c *call) outcome() string {
	switch {
	case c.err != nil:
		return fmt.Sprintf("%s (%.300v)", string(wire.KindOf(c.err)), c.err)
	case c.verb == list:
		return fmt.Sprint(c.seen)
	case c.verb == summarize:
		return fmt.Sprintf("%+v", c.sum)
	case c.verb == stat, c.verb == peek, c.verb == listed:
		return c.seen[c.name].String()
	case c.verb != read:
		return "ok"
	}
	text := fmt.Sprintf("%v, %d bytes at %d with sum %08x", c.seen[c.name], c.got.length, c.got.offset, c.got.sum)
	if c.cutShort != nil {
		text += fmt.Sprintf(", then %.300v", c.cutShort)
	}
	return text
}

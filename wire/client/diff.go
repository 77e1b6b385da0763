package client

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"path"
	"slices"

	"dfsctl/wire"
)

// DiffKind is how an entry differs between two states of a tree.
type DiffKind string

// The kinds of difference.
const (
	Created  DiffKind = "created"
	Deleted  DiffKind = "deleted"
	Modified DiffKind = "modified"
	Renamed  DiffKind = "renamed"
)

// Difference is one changed entry. Paths are relative to the tree's top, which is ".".
type Difference struct {
	Kind DiffKind
	// Path is where a created entry is, and where any other was. To is where a renamed one is.
	Path, To  string
	Dir, Link bool
}

// Diff compares two states of one directory: two of its snapshots, or one and the directory itself.
// A created or deleted tree is one difference. It takes as long as the changes are many. Below a snapshot's
// directory, and at format level 1, it lists both trees instead.
// What RestoreSnapshot has brought back is no difference, though it has a new ID.
func (c *Client) Diff(ctx context.Context, from, to string) ([]Difference, error) {
	d := &differ{ctx: ctx, client: c, tops: [2]string{from, to}, unpaired: [2]map[wire.FileID]placed{{}, {}}}
	var tops [2]placed
	for side, top := range d.tops {
		status, err := c.Stat(ctx, top)
		if err != nil {
			return nil, err
		}
		tops[side] = placed{FileStatus: status, path: "."}
	}
	level, err := c.Level(ctx)
	if request, possible := changesRequest(d.tops); err == nil && possible && level >= wire.Level2 {
		err = d.compareChanges(request, tops)
	} else if err == nil {
		err = d.compare(tops[before], tops[after])
	}
	if err != nil {
		return nil, err
	}
	if err := d.recognizeRestored(); err != nil {
		return nil, err
	}
	d.pairUp()
	if err := d.settleDoubts(); err != nil {
		return nil, err
	}
	slices.SortFunc(d.found, func(a, b Difference) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(b.Kind, a.Kind)) })
	return d.found, nil
}

// The sides of a comparison.
const (
	before = iota
	after
)

type placed struct {
	wire.FileStatus
	parent wire.FileID
	path   string
}

func (p placed) child(status wire.FileStatus) placed {
	return placed{status, p.ID, path.Join(p.path, status.Name)}
}

type differ struct {
	ctx    context.Context
	client *Client
	tops   [2]string
	// unpaired are the entries, with all below them, that the other side lacks at the same path.
	// After compareChanges they are the entries that may have changed.
	unpaired [2]map[wire.FileID]placed
	// doubtful are entries whose two states look alike, but may not have the same blocks or extended attributes.
	doubtful [][2]placed
	found    []Difference
}

func (d *differ) list(side int, dir placed) iter.Seq2[wire.FileStatus, error] {
	return d.client.List(d.ctx, path.Join(d.tops[side], dir.path))
}

func (d *differ) noteIfModified(was, is placed) {
	_, known := sameContentByStatus(was.FileStatus, is.FileStatus)
	pair := [2]placed{was, is}
	is.ID, is.Name, is.AccessTime, is.Open = was.ID, was.Name, was.AccessTime, was.Open
	is.ChangeTime, is.Version = was.ChangeTime, was.Version // a move changes them too
	if is.WithoutCoding() != was.WithoutCoding() {
		d.found = append(d.found, Difference{Kind: Modified, Path: was.path, Dir: was.Dir, Link: was.IsLink()})
	} else if !known || mayDifferInXattrs(pair[before].FileStatus, pair[after].FileStatus) {
		d.doubtful = append(d.doubtful, pair)
	}
}

func (d *differ) compareBlocks(pairs [][2]placed) ([]blockLikeness, error) {
	return overlapAll(d.ctx, pairs, func(ctx context.Context, pair [2]placed) (blockLikeness, error) {
		if pair[before].Target != pair[after].Target {
			return otherBlocks, nil
		} else if pair[before].Size == 0 || pair[before].IsLink() {
			return sameFirstBlock, nil
		}
		return d.client.compareBlocks(ctx, path.Join(d.tops[before], pair[before].path), path.Join(d.tops[after], pair[after].path))
	})
}

func (d *differ) settleDoubts() error {
	modified, err := overlapAll(d.ctx, d.doubtful, d.differsUnseen)
	for i, is := range modified {
		if was := d.doubtful[i][before]; is {
			d.found = append(d.found, Difference{Kind: Modified, Path: was.path, Dir: was.Dir, Link: was.IsLink()})
		}
	}
	return err
}

// differsUnseen compares what no status shows, as far as the caller may read it.
func (d *differ) differsUnseen(ctx context.Context, pair [2]placed) (bool, error) {
	was, is := pair[before].FileStatus, pair[after].FileStatus
	from, to := path.Join(d.tops[before], pair[before].path), path.Join(d.tops[after], pair[after].path)
	if mayDifferInXattrs(was, is) {
		if differ, err := d.client.xattrsDiffer(ctx, from, to, ""); differ || err != nil && !errors.Is(err, wire.Denied) && !errors.Is(err, wire.NotFound) {
			return differ, err
		}
	}
	if _, known := sameContentByStatus(was, is); known {
		return false, nil
	}
	like, err := d.client.compareBlocks(ctx, from, to)
	return like != sameBlocks && like != unknownBlocks, err
}

// recognizeRestored files each entry that a restore of a snapshot has made anew under the ID that it had.
// Such an entry has its old path and access time and, if it is a file, begins with its old block.
func (d *differ) recognizeRestored() error {
	gone := map[string]placed{}
	for id, was := range d.unpaired[before] {
		if d.unpaired[after][id].ID == 0 {
			gone[was.path] = was
		}
	}
	var pairs [][2]placed
	for id, is := range d.unpaired[after] {
		if was := gone[is.path]; was.ID != 0 && d.unpaired[before][id].ID == 0 && was.Dir == is.Dir && was.AccessTime == is.AccessTime {
			pairs = append(pairs, [2]placed{was, is})
		}
	}
	likeness, err := d.compareBlocks(pairs)
	oldID := map[wire.FileID]wire.FileID{}
	for i, like := range likeness {
		if like >= sameFirstBlock {
			oldID[pairs[i][after].ID] = pairs[i][before].ID
		}
	}
	refiled := make(map[wire.FileID]placed, len(d.unpaired[after]))
	for id, is := range d.unpaired[after] {
		is.parent = cmp.Or(oldID[is.parent], is.parent)
		refiled[cmp.Or(oldID[id], id)] = is
	}
	d.unpaired[after] = refiled
	return err
}

// compare takes the two states of an entry that has kept its path.
func (d *differ) compare(was, is placed) error {
	if d.noteIfModified(was, is); !was.Dir {
		return nil
	}
	nextNew, stop := iter.Pull2(d.list(after, is))
	defer stop()
	newer, newErr, more := nextNew()
	// skipUntil sets aside the new entries that sort before name, or all that are left for "".
	skipUntil := func(name string) error {
		for ; more && newErr == nil && (name == "" || newer.Name < name); newer, newErr, more = nextNew() {
			if err := d.setAside(after, is.child(newer)); err != nil {
				return err
			}
		}
		return newErr
	}
	for older, err := range d.list(before, was) {
		if err == nil {
			err = skipUntil(older.Name)
		}
		switch {
		case err != nil:
		case more && newer.Name == older.Name && newer.ID == older.ID:
			err = d.compare(was.child(older), is.child(newer))
			newer, newErr, more = nextNew()
		default:
			err = d.setAside(before, was.child(older))
		}
		if err != nil {
			return err
		}
	}
	return skipUntil("")
}

func (d *differ) setAside(side int, top placed) error {
	if d.unpaired[side][top.ID] = top; top.Children == 0 {
		return nil
	}
	for status, err := range d.list(side, top) {
		if err == nil {
			err = d.setAside(side, top.child(status))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// pairUp finds the renames among what was set aside. The rest was created or deleted.
func (d *differ) pairUp() {
	for side, kind := range [...]DiffKind{before: Deleted, after: Created} {
		mine, theirs := d.unpaired[side], d.unpaired[1-side]
		lone := func(id wire.FileID) bool { return mine[id].ID != 0 && theirs[id].ID == 0 }
		for id, entry := range mine {
			switch other := theirs[id]; {
			case lone(id) && !lone(entry.parent):
				d.found = append(d.found, Difference{Kind: kind, Path: entry.path, Dir: entry.Dir, Link: entry.IsLink()})
			case !lone(id) && side == before:
				if d.noteIfModified(entry, other); other.parent != entry.parent || other.Name != entry.Name {
					d.found = append(d.found, Difference{Kind: Renamed, Path: entry.path, To: other.path, Dir: entry.Dir, Link: entry.IsLink()})
				}
			}
		}
	}
}

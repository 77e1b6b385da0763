package namespace

import (
	"encoding/binary"
	"iter"
	"slices"
	"strings"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// Scan is one page of a walk over a tree in name order. The cursor is the place of the next entry,
// so a later page may run on a later namespace.
type Scan struct {
	// Directories counts those entered, and Skipped those that the user may not list.
	Directories, Skipped int64
	// Cursor is where the next page starts, or empty at the end.
	Cursor []byte

	view  *View
	user  *wire.Identity
	top   string   // the path of the tree; empty for the trash
	names []string // from the top to the directory being scanned
	// resumeOffset is where the first file goes on, if the previous page ended inside it.
	resumeOffset int64
	resumeDepth  int // the number of directories above the cursor's entry
	budget       int
	kept         *keptScan // set if only a snapshot's own blocks are wanted
	visit        func(*ScannedFile) bool
	file         ScannedFile
}

// ScannedFile is a file that a scan has reached. It is valid during the visit.
type ScannedFile struct {
	// Offset is where to start on the file's blocks: above 0 if an earlier page began them.
	// A visit that returns false sets it to where the next page must go on.
	Offset int64
	scan   *Scan
	entry  *entry
}

// Size returns the file's committed length.
func (f *ScannedFile) Size() int64 { return f.entry.size }

// IsLink reports whether the entry is a symbolic link, which counts as a file and has nothing to check.
func (f *ScannedFile) IsLink() bool { return f.entry.isLink() }

// Open reports whether the file has a writer.
func (f *ScannedFile) Open() bool { return f.entry.open }

// Misweighed reports whether the file's record of its coded blocks is yet to be brought up to date.
func (f *ScannedFile) Misweighed() bool {
	return f.scan.view.weigh(&f.entry.inode).coded != f.entry.coded
}

// Blocks yields the offsets and IDs of the file's blocks from Offset on.
func (f *ScannedFile) Blocks() iter.Seq2[int64, wire.BlockID] {
	return func(yield func(int64, wire.BlockID) bool) {
		for offset, x := range f.scan.view.extentsFrom(&f.entry.inode, f.Offset) {
			if !yield(offset, x.block) {
				return
			}
		}
	}
}

// Describe returns the file without its blocks.
func (f *ScannedFile) Describe() (file wire.CheckedFile) {
	s, name := f.scan, f.entry.name
	top, names := s.top, s.names
	if top == "" {
		item := name
		if len(names) > 0 {
			item, names = names[0], names[1:]
		}
		file.Trash, _ = table.CutNumber[wire.TrashID]([]byte(item))
		d, _ := s.view.deletion(file.Trash)
		top = d.path
	}
	if file.Path = top; name != "" && f.entry.parent != trashID {
		file.Path = joinBelow(top, names, name)
	}
	file.Status.Name = file.Path[strings.LastIndexByte(file.Path, '/')+1:]
	s.view.describe(&f.entry.inode, &file.Status)
	return file
}

// Scan visits up to limit entries of the requested tree, or until visit returns false.
func (v *View) Scan(user *wire.Identity, r *wire.CheckTreeRequest, limit int, visit func(*ScannedFile) bool) (*Scan, error) {
	s := &Scan{view: v, user: user, budget: limit, visit: visit}
	if r.Trash {
		v.traverse(trashID, s.resume(trashID, r.Cursor), s.entry)
		return s, nil
	}
	v, p, snapshotDir, err := v.open(user, r.Path)
	if err != nil {
		return nil, err
	}
	if snapshotDir {
		return nil, wire.Invalid.Errorf("name one of its snapshots").At(r.Path)
	}
	s.view, s.top = v, r.Path
	from := s.resume(p.target.id, r.Cursor)
	if !p.target.isDir() {
		p.target.name = ""
		s.entry(nil, &p.target, len(r.Cursor) > 0)
		return s, nil
	}
	if err := v.require(user, &p.target, read|search, r.Path); err != nil {
		return nil, err
	}
	if len(from) == 0 {
		s.Directories++
	}
	children := v.childrenFrom
	if r.OnlyKept && v.at != nil {
		s.kept = v.newKeptScan(p.target.id, r.Since)
		children = s.kept.childrenFrom
	}
	v.traverseSome(children, p.target.id, from, s.entry)
	return s, nil
}

func (s *Scan) entry(names []string, e *entry, resumed bool) (enter, more bool) {
	s.names = names
	if e.parent == trashID {
		id, _ := table.CutNumber[wire.TrashID]([]byte(e.name))
		if d, _ := s.view.deletion(id); !s.view.shownTo(s.user, &d) {
			return false, true
		}
	}
	if !resumed {
		if s.budget--; s.budget < 0 {
			return false, s.stopAt(e, 0)
		}
	}
	if checked := s.kept.meet(s.user, e); !e.isDir() {
		s.file = ScannedFile{Offset: checked, scan: s, entry: e}
		if resumed {
			s.file.Offset = max(checked, s.resumeOffset)
		}
		return false, s.visit(&s.file) || s.stopAt(e, s.file.Offset)
	}
	if !s.view.permits(s.user, e, read|search) {
		s.Skipped++
		return false, true
	}
	if !resumed || len(names) == s.resumeDepth { // those above the cursor's entry were counted on an earlier page
		s.Directories++
	}
	return true, true
}

// A cursor is an offset in a file and the names that lead to the next entry. Where those would be too
// many, an empty name and the ID of the entry's directory stand for all but the last.
func (s *Scan) stopAt(e *entry, offset int64) bool {
	s.Cursor = binary.AppendUvarint(nil, uint64(offset))
	names := s.names
	if len(names) > wire.MaxPathDepth && s.view.at == nil {
		names = []string{"", numberName(e.parent)}
	}
	for _, dir := range names {
		s.Cursor = wire.AppendBytes(s.Cursor, dir)
	}
	s.Cursor = wire.AppendBytes(s.Cursor, e.name)
	return false
}

// resume reads what stopAt wrote, and returns the names.
func (s *Scan) resume(top wire.FileID, cursor []byte) (from []string) {
	u := wire.Unpacker{Rest: cursor}
	s.resumeOffset = max(int64(u.Uint()), 0)
	for len(u.Rest) > 0 {
		from = append(from, string(u.Bytes()))
	}
	if len(from) == 3 && from[0] == "" {
		dir, _ := table.CutNumber[wire.FileID]([]byte(from[1]))
		for from = from[2:]; dir != top && dir != 0; {
			d, _ := s.view.directory(dir)
			from, dir = append(from, string(d.name)), d.parent
		}
		slices.Reverse(from)
	}
	if s.resumeDepth = len(from) - 1; s.resumeDepth > wire.MaxPathDepth {
		s.budget += s.resumeDepth // a page does as much as it took to get there, or the whole would take the depth squared
	}
	return from
}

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
	budget       int
	visit        func(*ScannedFile) bool
	file         ScannedFile
}

// ScannedFile is a file that a scan has reached. It is valid during the visit.
type ScannedFile struct {
	// Offset is where to start on the file's blocks: above 0 if an earlier page began them.
	// A visit that returns false sets it to where the next page must go on.
	Offset int64
	scan   *Scan
	name   []byte
	inode  *inode
}

// Size returns the file's committed length.
func (f *ScannedFile) Size() int64 { return f.inode.size }

// Open reports whether the file has a writer.
func (f *ScannedFile) Open() bool { return f.inode.open }

// Blocks yields the offsets and IDs of the file's blocks from Offset on.
func (f *ScannedFile) Blocks() iter.Seq2[int64, wire.BlockID] {
	return func(yield func(int64, wire.BlockID) bool) {
		for offset, x := range f.scan.view.extentsFrom(f.inode, f.Offset) {
			if !yield(offset, x.block) {
				return
			}
		}
	}
}

// Describe returns the file without its blocks.
func (f *ScannedFile) Describe() (file wire.CheckedFile) {
	s := f.scan
	names := append(slices.Clone(s.names), string(f.name))
	top := s.top
	if top == "" {
		file.Trash, _ = table.CutNumber[wire.TrashID]([]byte(names[0]))
		row, _ := s.view.trash.Get([]byte(names[0]))
		top, names = decodeDeletion(row).path, names[1:]
	}
	if file.Path = top; len(names) > 0 && names[0] != "" {
		file.Path = wire.JoinPath(top, strings.Join(names, "/"))
	}
	file.Status.Name = file.Path[strings.LastIndexByte(file.Path, '/')+1:]
	s.view.describe(f.inode, &file.Status)
	return file
}

// Scan visits up to limit entries of the requested tree, or until visit returns false.
func (v *View) Scan(user *wire.Identity, r *wire.CheckTreeRequest, limit int, visit func(*ScannedFile) bool) (*Scan, error) {
	s := &Scan{view: v, user: user, budget: limit, visit: visit}
	u := wire.Unpacker{Rest: r.Cursor}
	var from []string
	if len(r.Cursor) > 0 {
		s.resumeOffset = max(int64(u.Uint()), 0)
		for len(u.Rest) > 0 {
			from = append(from, string(u.Bytes()))
		}
	}
	if r.Trash {
		s.directory(trashID, from)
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
	if p.target.isDir() {
		if err := v.require(user, &p.target, read|search, r.Path); err != nil {
			return nil, err
		}
	}
	s.entry(nil, &p.target.inode, from, len(r.Cursor) > 0)
	return s, nil
}

// directory scans dir from the entry that from leads to, and reports whether the page goes on.
func (s *Scan) directory(dir wire.FileID, from []string) bool {
	var first string
	if len(from) > 0 {
		first = from[0]
	}
	for name, child := range s.view.childrenFrom(dir, first) {
		var below []string
		resumed := len(from) > 0 && string(name) == first
		if resumed {
			below = from[1:]
		}
		if dir == trashID {
			if row, _ := s.view.trash.Get(name); !decodeDeletion(row).visibleTo(s.user) {
				continue
			}
		}
		if !s.entry(name, child, below, resumed) {
			return false
		}
	}
	return true
}

func (s *Scan) entry(name []byte, n *inode, below []string, resumed bool) bool {
	if !resumed {
		if s.budget--; s.budget < 0 {
			return s.stopAt(name, 0)
		}
	}
	if !n.isDir() {
		s.file = ScannedFile{scan: s, name: name, inode: n}
		if resumed {
			s.file.Offset = s.resumeOffset
		}
		return s.visit(&s.file) || s.stopAt(name, s.file.Offset)
	}
	if !s.view.permits(s.user, n, read|search) {
		s.Skipped++
		return true
	}
	if len(below) == 0 {
		s.Directories++
	}
	if name != nil {
		s.names = append(s.names, string(name))
		defer func() { s.names = s.names[:len(s.names)-1] }()
	}
	return s.directory(n.id, below)
}

func (s *Scan) stopAt(name []byte, offset int64) bool {
	s.Cursor = binary.AppendUvarint(nil, uint64(offset))
	for _, dir := range s.names {
		s.Cursor = wire.AppendBytes(s.Cursor, dir)
	}
	s.Cursor = wire.AppendBytes(s.Cursor, name)
	return false
}

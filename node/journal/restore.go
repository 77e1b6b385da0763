package journal

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	pb "go.etcd.io/raft/v3/raftpb"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

// Restoration is a state machine that has been brought as far as a source goes.
type Restoration[R any] struct {
	// Info has the last transaction applied, and the time of the image that the source began with.
	Info wire.ImageInfo
	// Damage, if set, is why the source's later edits could not be read.
	Damage error

	machine StateMachine[R]
	term    wire.Term
	nextID  wire.MemberID
}

// Install makes dir the storage of a new group whose one member is self. Its state is the one loaded,
// after one more entry: last. It fails with wire.Exists if dir was formatted before.
func (r *Restoration[R]) Install(fsys disk.FS, dir string, self wire.Member, last []byte) error {
	if err := requireAbsent(fsys, filepath.Join(dir, currentDir)); err != nil {
		return wire.KindOf(err).Errorf("cannot restore into %s, which holds a member's files; move it away, or choose another directory", dir)
	}
	header := imageHeader{TxID: r.Info.TxID + 1, Term: r.term}
	if err := r.machine.Apply([]Entry{{TxID: header.TxID, Term: r.term, Data: last}}, make([]R, 1)); err != nil {
		return err
	}
	return bootstrap(fsys, dir, r.Info.Cluster, self, header, r.nextID, r.machine.Freeze())
}

// memoryFile can only be read.
type memoryFile struct {
	disk.File
	content *bytes.Reader
}

func (f memoryFile) ReadAt(p []byte, offset int64) (int, error) { return f.content.ReadAt(p, offset) }
func (f memoryFile) Size() (int64, error)                       { return f.content.Size(), nil }
func (f memoryFile) Close() error                               { return nil }

// LoadCopy loads the bytes of an image's file, and then the entries that edits gives.
func LoadCopy[R any](image []byte, edits func(visit func(Entry) error) error, machine StateMachine[R]) (*Restoration[R], error) {
	r := &Restoration[R]{machine: machine}
	sound, err := directory{}.checkImage(memoryFile{content: bytes.NewReader(image)}, "the copy's image")
	if err == nil {
		err = r.loadImage(sound)
	}
	if err != nil {
		return nil, err
	}
	return r, edits(func(entry Entry) error { return r.apply(entry, entry.Data == nil) })
}

// Load reads a backup, or a stopped member's directory, and changes nothing in it. It takes every edit
// that a directory has, since one that is not known to be committed may have been.
func Load[R any](fsys disk.FS, source string, machine StateMachine[R]) (*Restoration[R], error) {
	r := &Restoration[R]{machine: machine}
	d, name, err := locate(fsys, source)
	if err != nil {
		return nil, err
	}
	id, err := disk.ReadVersion[identity](fsys, d.dir, layout)
	imageOnly := name != ""
	if !imageOnly && errors.Is(err, fs.ErrNotExist) { // edits count, even where VERSION is lost
		var listed listing
		listed, err = d.list()
		imageOnly = len(listed.segments) == 0
	}
	if imageOnly {
		image, err := openAnyImage(fsys, source)
		if err != nil {
			return nil, err
		}
		return r, r.loadImage(image)
	}
	if err != nil {
		return nil, err
	}
	// Any other failure is that of a read-only copy, which nobody can be using.
	if lock, err := lockDirectory(fsys, filepath.Dir(d.dir)); errors.Is(err, wire.Busy) {
		return nil, err
	} else if err == nil {
		defer lock.Close()
	}
	d.cluster = id.Cluster
	found, err := d.examine()
	if errors.Is(err, wire.Corrupt) {
		r.Damage = err
		found, err = d.examineUpToDamage()
	}
	if err != nil {
		return nil, fmt.Errorf("%w; restore from another member, or with --from-datanodes", err)
	}
	if err := r.loadImage(found.image); err != nil {
		return nil, err
	}
	for _, s := range found.segments {
		err := d.eachEntry(s, uint64(r.Info.TxID)+1, func(entry *pb.Entry) error {
			return visitEntry(entry, func(entry Entry, roster *wire.Roster) error { return r.apply(entry, roster != nil) })
		})
		if err != nil {
			return nil, err
		}
	}
	return r, nil
}

// examineUpToDamage finds the newest sound image, and the edits that follow it without a gap.
func (d directory) examineUpToDamage() (found recovery, err error) {
	if found.files, err = d.list(); err != nil {
		return found, err
	}
	if err := found.chooseImage(d); err != nil {
		return found, err
	}
	last, term := uint64(found.image.header.TxID), uint64(found.image.header.Term)
	named := found.files.segments
	for len(named) > 1 && named[1].first <= last+1 {
		named = named[1:]
	}
	for i, name := range named {
		s, _ := d.scanSegment(name) // the damage is known
		if s == nil || !s.holds(last, term) {
			break
		}
		if s.otherName = name.name(); i+1 < len(named) {
			s.last = min(s.last, named[i+1].first-1)
		}
		found.segments, last, term = append(found.segments, s), s.last, s.term(s.last)
	}
	return found, nil
}

func (r *Restoration[R]) apply(entry Entry, mayAddMember bool) error {
	if mayAddMember {
		r.nextID++ // no change adds more than one
	}
	r.Info.TxID, r.term = entry.TxID, entry.Term
	return r.machine.Apply([]Entry{entry}, make([]R, 1))
}

func (r *Restoration[R]) loadImage(image soundImage) error {
	defer image.file.Close()
	h := image.header
	if h.Members.NextID == 0 || max(uint64(h.TxID), uint64(h.Term), uint64(h.Members.NextID)) > 1<<62 {
		return wire.Corrupt.Errorf("the image is damaged: no cluster could have its transaction, term and members")
	}
	r.Info, r.term, r.nextID = wire.ImageInfo{Cluster: image.cluster, TxID: h.TxID, Time: h.Time, Size: image.size}, h.Term, h.Members.NextID
	return image.read(func(state io.Reader) error { return r.machine.Restore(h.TxID, state) })
}

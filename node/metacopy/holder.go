package metacopy

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"dfsctl/node/disk"
	"dfsctl/wire"
	"dfsctl/wire/gate"
)

// Volume is a DataNode's disk, whose format level allows a copy. Values must be comparable.
type Volume interface {
	Dir() string
	FS() disk.FS
	// Run waits for work, but no longer than the volume lasts.
	Run(work func() error) error
	Available() int64
	// Draining means that the volume takes no new copy, if another can.
	Draining() bool
	// Count says how many of the volume's bytes the copies take.
	Count(bytes int64)
}

// stored is a copy on a volume, as far as the piece last.
type stored struct {
	volume Volume
	last   *signed
}

func (s stored) folder() folder { return folderOf(s.volume.FS(), s.volume.Dir()) }

// Holder keeps a DataNode's copy: at most one that is whole, and one that is on its way to replace it.
// It also keeps those that a restore superseded. It is safe for concurrent use.
type Holder struct {
	volumes func() []Volume

	mu      gate.Mutex
	whole   stored
	damaged bool
	// batch is the unfinished batch of whole, and next the unfinished first batch of another copy.
	batch, next stored
	earlier     []earlier
	// epoch is the latest that a whole copy has had.
	epoch uint64
	// unread are the volumes whose earlier copies could not be recorded or listed. Nothing is removed from them.
	unread []Volume
	// revoked is what DropRetired was last told, for the volumes that come into use later.
	revoked wire.Revocations
}

// OpenHolder finds the newest copy on the volumes, which are those in use at each moment. It removes nothing.
func OpenHolder(volumes func() []Volume) *Holder {
	h := &Holder{volumes: volumes}
	h.Rescan()
	return h
}

// Rescan takes up the copies on volumes that have come into use.
func (h *Holder) Rescan() {
	defer h.lock()()
	for _, volume := range h.volumes() {
		found := stored{volume: volume}
		// A copy whose head is unreadable counts as none, so the NameNode sends another.
		if volume.Run(func() (err error) { found.last, err = found.folder().head(); return err }) != nil || found.last == nil {
			continue
		}
		if h.whole.last == nil || found.last.Whole.Compare(*h.whole.last.Whole) > 0 {
			h.whole, h.batch, h.damaged = found, stored{}, false
		}
	}
	_ = cmp.Or(h.findEarlier(), h.dropRetired()) // a failed volume says so itself
	h.count()
}

// lock also forgets what was on volumes that have failed.
func (h *Holder) lock() (unlock func()) {
	h.mu.Lock()
	volumes := h.volumes()
	for _, s := range []*stored{&h.whole, &h.batch, &h.next} {
		if !slices.Contains(volumes, s.volume) {
			*s = stored{}
		}
	}
	h.earlier = slices.DeleteFunc(h.earlier, func(e earlier) bool { return !slices.Contains(volumes, e.volume) })
	h.damaged = h.damaged && h.whole.last != nil
	return h.mu.Unlock
}

// withEarlier adds the earlier copies to those given.
func (h *Holder) withEarlier(copies ...stored) []stored {
	for _, e := range h.earlier {
		copies = append(copies, e.stored)
	}
	return copies
}

func (h *Holder) count() {
	for _, volume := range h.volumes() {
		var size int64
		for _, s := range h.withEarlier(cmp.Or(h.batch, h.whole), h.next) {
			if s.volume == volume {
				size += s.last.end()
			}
		}
		volume.Count(size)
	}
}

// State describes the whole copy and the earlier ones.
func (h *Holder) State() (state wire.MetadataCopyState) {
	defer h.lock()()
	if h.whole.last != nil {
		state.Head, state.Damaged = h.whole.last.raw, h.damaged
	}
	for _, e := range h.earlier {
		state.Earlier = append(state.Earlier, e.last.raw)
	}
	return state
}

// Mark is how far the copy goes. It is zero without one.
func (h *Holder) Mark() wire.Mark {
	defer h.lock()()
	if h.whole.last == nil {
		return wire.Mark{}
	}
	return h.whole.last.Whole.Mark
}

// Put syncs a piece. It refuses one that would put an older copy in place of a newer.
func (h *Holder) Put(piece []byte) error {
	s, _, err := readPiece(bytes.NewReader(piece))
	if err != nil {
		return err
	}
	if s.end()-s.Offset != int64(len(piece)) {
		return wire.Invalid.Errorf("bytes follow the piece")
	}
	defer h.lock()()
	defer h.count()
	head := h.whole.last
	if s.Whole != nil && head != nil && s.Whole.Compare(*head.Whole) < 0 {
		return wire.Stale.Errorf("it holds a newer copy, of epoch %d and transaction %d", head.Whole.Epoch, head.Whole.Mark.TxID)
	}
	unfinished, volume, err := h.place(s)
	if err != nil {
		return err
	}
	if room, err := h.makeRoom(volume, int64(len(piece))); err != nil {
		return err
	} else if !room {
		return wire.NoSpace.Errorf("%s has no room for the copy", volume.Dir())
	}
	if s.Whole != nil {
		if err := h.whole.keepIfBefore(s.Whole.Epoch); err != nil {
			return err
		}
	}
	written := stored{volume, s}
	piece = bytes.Clone(piece) // a hung write outlasts this call
	if err := volume.Run(func() error { return written.folder().write(s, piece) }); err != nil {
		return err
	}
	if *unfinished = written; s.Whole == nil {
		return nil
	}
	h.whole, h.batch = written, stored{}
	if unfinished != &h.next {
		return nil
	}
	h.damaged = false
	return h.tidy()
}

// place says which unfinished batch a piece belongs to, and on which volume it goes.
func (h *Holder) place(s *signed) (*stored, Volume, error) {
	continues := func(copy stored) bool { return copy.last != nil && s.follows(copy.last) }
	switch {
	case continues(h.next):
		return &h.next, h.next.volume, nil
	case continues(h.batch), continues(h.whole):
		return &h.batch, h.whole.volume, nil
	case !s.follows(nil):
		return nil, nil, wire.Stale.Errorf("the piece does not follow what this node has")
	}
	volume := h.roomiest()
	if volume == nil {
		return nil, nil, wire.Unavailable.Errorf("it has no volume at format level 2 yet")
	}
	return &h.next, volume, h.tidy()
}

// roomiest is the volume for a new copy, or nil if there is none.
func (h *Holder) roomiest() Volume {
	volumes := h.volumes()
	if staying := slices.DeleteFunc(slices.Clone(volumes), Volume.Draining); len(staying) > 0 {
		volumes = staying
	}
	if len(volumes) == 0 {
		return nil
	}
	return slices.MaxFunc(volumes, func(a, b Volume) int { return cmp.Compare(a.Available(), b.Available()) })
}

// tidy gives up the copy that is on its way, and the earlier ones that are not worth keeping.
func (h *Holder) tidy() error {
	h.next = stored{}
	return h.expire()
}

func (h *Holder) expire() error {
	return cmp.Or(h.findEarlier(), h.dropRetired(), h.sweep())
}

// sweep removes the files that belong to none of the holder's copies.
func (h *Holder) sweep() (err error) {
	for _, volume := range h.volumes() {
		if slices.Contains(h.unread, volume) {
			continue
		}
		var names []string
		if h.whole.volume == volume {
			names = append(names, headName)
		}
		for _, e := range h.earlier {
			if e.volume == volume {
				names = append(names, earlierPrefix+e.last.Copy)
			}
		}
		for _, s := range h.withEarlier(h.whole, h.next) {
			if s.volume == volume {
				names = append(names, copyPrefix+s.last.Copy)
			}
		}
		err = cmp.Or(err, volume.Run(func() error { return folderOf(volume.FS(), volume.Dir()).keepOnly(names) }))
	}
	return err
}

// Tidy removes what a crash left unfinished, and the earlier copies whose time is up.
func (h *Holder) Tidy() error {
	defer h.lock()()
	defer h.count()
	return h.expire()
}

// Drop gives up the copy for a NameNode of this epoch, unless its head is another than the one given.
func (h *Holder) Drop(head []byte, epoch uint64) error {
	defer h.lock()()
	defer h.count()
	if h.whole.last != nil && !bytes.Equal(h.whole.last.raw, head) {
		return wire.Stale.Errorf("the copy has changed")
	}
	if err := h.whole.keepIfBefore(epoch); err != nil {
		return err
	}
	h.whole, h.batch = stored{}, stored{}
	return h.tidy()
}

func (h *Holder) current() stored {
	defer h.lock()()
	return h.whole
}

// find returns the whole or earlier copy with this ID, if there is one.
func (h *Holder) find(id string) stored {
	defer h.lock()()
	for _, s := range h.withEarlier(h.whole) {
		if s.last != nil && s.last.Copy == id {
			return s
		}
	}
	return stored{}
}

// Read returns some of the bytes of the copy with this ID, and none at its end.
func (h *Holder) Read(id string, offset int64) ([]byte, error) {
	whole := h.find(id)
	if whole.last == nil || offset < 0 {
		return nil, wire.NotFound.Errorf("this node has no such copy of the metadata")
	}
	var data []byte
	if err := whole.volume.Run(func() (err error) { data, err = whole.folder().read(whole.last, offset); return err }); err != nil {
		return nil, err
	}
	return data, nil
}

// Verify reads the copy. If that fails, State says so until the copy is replaced.
func (h *Holder) Verify(ctx context.Context) error {
	whole := h.current()
	if whole.last == nil {
		return nil
	}
	err := whole.volume.Run(func() error { return whole.folder().verify(whole.last, ctx.Err) })
	defer h.lock()()
	if err == nil || ctx.Err() != nil || h.whole.last == nil || h.whole.last.Copy != whole.last.Copy {
		return nil
	}
	h.damaged = true
	return err
}

package metacopy

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

// Vacate moves the copies that lie on a draining volume to another. Each is synced and verified there before its
// record is written, and the old files go last. A batch that is under way is given up, and the NameNode sends it again.
func (h *Holder) Vacate(from Volume) error {
	defer h.lock()()
	defer h.count()
	if !from.Draining() {
		return nil
	}
	if slices.Contains(h.unread, from) {
		if err := h.expire(); err != nil {
			return fmt.Errorf("the earlier copies of the metadata cannot be recorded or listed: %w", err)
		}
	}
	for _, unfinished := range []*stored{&h.batch, &h.next} {
		if unfinished.volume == from {
			*unfinished = stored{}
		}
	}
	moved := false
	for i, e := range h.earlier {
		if e.volume != from {
			continue
		}
		if err := h.move(&h.earlier[i].stored, func(to folder) error { return to.keep(e.last, e.since) }); err != nil {
			return fmt.Errorf("an earlier copy of the metadata cannot be moved: %w", err)
		}
		moved = true
	}
	if whole := h.whole; whole.volume == from {
		if err := h.move(&h.whole, func(to folder) error { return to.writeChecked(headName, whole.last.raw) }); err != nil {
			h.damaged = h.damaged || errors.Is(err, errUnreadable) // so the NameNode sends another
			return fmt.Errorf("the copy of the metadata cannot be moved: %w", err)
		}
		moved = true
	}
	if !moved {
		return nil
	}
	return h.sweep()
}

var errUnreadable = errors.New("it is damaged")

// move copies s to the volume with the most room, and has record name it there.
func (h *Holder) move(s *stored, record func(to folder) error) error {
	defer h.count()
	from, to := *s, stored{h.roomiest(), s.last}
	if to.volume == nil || to.volume == from.volume || to.volume.Draining() || to.volume.Available() < s.last.end() {
		return wire.NoSpace.Errorf("no other volume has room for it")
	}
	if err := from.verify(); err != nil {
		return fmt.Errorf("%w: %w", errUnreadable, err)
	}
	err := to.volume.Run(func() error {
		return from.volume.Run(func() error { return to.folder().copyFrom(from.folder(), from.last) })
	})
	if err == nil {
		err = to.verify()
	}
	if err == nil {
		err = to.volume.Run(func() error { return record(to.folder()) })
	}
	if err == nil {
		*s = to
	}
	return err
}

func (s stored) verify() error {
	return s.volume.Run(func() error { return s.folder().verify(s.last, func() error { return nil }) })
}

// copyFrom syncs a copy's pieces as far as head. The file may be there already, as a whole copy that is also an earlier one.
func (f folder) copyFrom(other folder, head *signed) error {
	name := copyPrefix + head.Copy
	source, err := other.fs.OpenFile(other.path(name), os.O_RDONLY)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := disk.MkdirAll(f.fs, f.dir); err != nil {
		return err
	}
	target, err := f.fs.OpenFile(f.path(name), os.O_RDWR|os.O_CREATE)
	if err != nil {
		return err
	}
	if _, err = io.CopyBuffer(io.NewOffsetWriter(target, 0), io.NewSectionReader(source, 0, head.end()), make([]byte, pieceBytes)); err == nil {
		err = target.Sync()
	}
	if err = errors.Join(err, target.Close()); err != nil {
		return err
	}
	return f.fs.SyncDir(f.dir)
}

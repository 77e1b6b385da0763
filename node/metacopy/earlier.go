package metacopy

import (
	"bytes"
	"cmp"
	"slices"
	"time"
)

// A restore may be a mistake, and the copy that it supersedes may be the only current metadata.
// So a DataNode keeps up to maxEarlier such copies, each for keepEarlierFor.
const (
	maxEarlier     = 3
	keepEarlierFor = 7 * 24 * time.Hour
)

// earlier is a copy that a later epoch superseded.
type earlier struct {
	stored
	since time.Time
}

// worthKeeping ranks the copies that stay: first the one with the most transactions, then the most recently superseded.
func worthKeeping(copies []earlier, now time.Time) []earlier {
	copies = slices.DeleteFunc(copies, func(e earlier) bool { return now.Sub(e.since) > keepEarlierFor })
	if len(copies) == 0 {
		return nil
	}
	slices.SortFunc(copies, func(a, b earlier) int { return b.last.Whole.Compare(*a.last.Whole) })
	longest := slices.MaxFunc(copies, func(a, b earlier) int { return cmp.Compare(a.last.Whole.Mark.TxID, b.last.Whole.Mark.TxID) })
	copies = slices.Insert(slices.DeleteFunc(copies, func(e earlier) bool { return e.last == longest.last }), 0, longest)
	return copies[:min(len(copies), maxEarlier)]
}

// keepIfBefore makes a whole copy outlast its replacement or removal by a NameNode of a later epoch.
func (s stored) keepIfBefore(epoch uint64) error {
	if s.last == nil || s.last.Whole.Epoch >= epoch {
		return nil
	}
	return s.volume.Run(func() error { return s.folder().keep(s.last, time.Now()) })
}

// keepMissed keeps the copy on a volume that was out of use during a restore. An unreadable head counts as none.
func (h *Holder) keepMissed(volume Volume) error {
	found := stored{volume: volume}
	if volume != h.whole.volume && volume.Run(func() (err error) { found.last, err = found.folder().head(); return err }) == nil {
		return found.keepIfBefore(h.epoch)
	}
	return nil
}

// findEarlier reads from the volumes which earlier copies are worth keeping.
func (h *Holder) findEarlier() (err error) {
	var all []earlier
	if h.unread = nil; h.whole.last != nil {
		h.epoch = max(h.epoch, h.whole.last.Whole.Epoch)
	}
	for _, volume := range h.volumes() {
		var found []earlier
		failed := h.keepMissed(volume)
		if failed == nil {
			failed = volume.Run(func() (err error) { found, err = folderOf(volume.FS(), volume.Dir()).earlier(); return err })
		}
		if failed != nil {
			h.unread, err = append(h.unread, volume), failed
			continue
		}
		for _, e := range found {
			// A crash while a volume was vacated leaves a copy on two.
			if e.volume = volume; !slices.ContainsFunc(all, func(other earlier) bool { return bytes.Equal(other.last.raw, e.last.raw) }) {
				all = append(all, e)
			}
		}
	}
	h.earlier = worthKeeping(all, time.Now())
	return err
}

// makeRoom reports whether a volume has room for size bytes. It gives up earlier copies, but only if that is enough.
func (h *Holder) makeRoom(volume Volume, size int64) (bool, error) {
	lacking := size - volume.Available()
	if lacking <= 0 {
		return true, nil
	}
	for i, e := range slices.Backward(h.earlier) {
		if e.volume != volume {
			continue
		}
		if lacking -= e.last.end(); lacking <= 0 {
			h.earlier = append(h.earlier[:i], slices.DeleteFunc(h.earlier[i:], func(e earlier) bool { return e.volume == volume })...)
			return true, h.sweep()
		}
	}
	return false, nil
}

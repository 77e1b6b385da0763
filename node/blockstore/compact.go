package blockstore

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"dfsctl/wire"
)

// minDeadBytes keeps a small active pack from being rewritten for every deletion.
const minDeadBytes = 64 << 10

// tidy returns the space of deleted records, and indexes sealed packs. What fails is tried again at the next tick.
func (s *Store) tidy(v *volume) {
	ps := v.packs
	var errs []error
	for _, p := range ps.sealWasteful() {
		errs = append(errs, s.compact(v, p), ps.removeIfEmpty(p))
	}
	for _, p := range ps.unindexed() {
		errs = append(errs, ps.writeIndex(p))
	}
	errs = append(errs, ps.ballast.fit(ps.largest), v.measure())
	for _, err := range errs {
		if err != nil && v.usable() && !errors.Is(err, wire.NoSpace) {
			v.log.Warn("cannot tidy the packs", "error", err)
		}
	}
}

// sealWasteful returns the packs that are worth compacting, the cheapest first. That is when they
// are half dead, or a sixteenth on a disk that is running out.
func (ps *packs) sealWasteful() []*pack {
	share := int64(2)
	if ps.volume.spare() < ps.volume.config.PackBytes {
		share = 16
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	var wasteful []*pack
	for _, p := range ps.all {
		dead := p.end - p.liveBytes
		if dead*share < p.end || p.liveBytes > 0 && p.liveBytes == p.stuckAt {
			continue
		}
		if p == ps.active {
			if dead == 0 || p.liveBytes > 0 && dead < minDeadBytes {
				continue
			}
			ps.active = nil
		}
		wasteful = append(wasteful, p)
	}
	slices.SortFunc(wasteful, func(a, b *pack) int {
		return cmp.Or(cmp.Compare(a.liveBytes, b.liveBytes), cmp.Compare(a.number, b.number))
	})
	return wasteful
}

func (ps *packs) unindexed() (sealed []*pack) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for _, p := range ps.all {
		if !p.indexed && p != ps.active {
			sealed = append(sealed, p)
		}
	}
	return sealed
}

func (ps *packs) largest() (bytes int64) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for _, p := range ps.all {
		bytes = max(bytes, p.end)
	}
	return bytes
}

// compact moves the replicas of the sealed pack p to the active one, a batch at a time.
func (s *Store) compact(v *volume, p *pack) error {
	v.packs.mu.Lock()
	ids := p.ids
	v.packs.mu.Unlock()
	var batch []wire.BlockID
	var size int64
	var unreadable error
	for i, id := range ids {
		if e := s.index.get(id); e.volume == v && e.pack == p.number {
			batch, size = append(batch, id), size+recordBytes(e.Length)
		}
		if size < maxBatchBytes && i < len(ids)-1 {
			continue
		}
		err := s.locks.withAll(batch, func(ids []wire.BlockID) error { return s.move(v, p, ids) })
		if isDamage(err) {
			unreadable = err
		} else if err != nil {
			return err
		}
		batch, size = batch[:0], 0
	}
	if unreadable != nil {
		v.packs.mu.Lock()
		defer v.packs.mu.Unlock()
		p.stuckAt = p.liveBytes
	}
	return unreadable
}

// move copies records as they are, so that a damaged one stays damaged and is not lost. One that
// cannot be read stays behind. The tombstones keep a crash from bringing back a replica that is
// deleted from its new pack before the old one is removed.
func (s *Store) move(v *volume, p *pack, ids []wire.BlockID) (unreadable error) {
	if len(ids) == 0 {
		return nil
	}
	file, err := v.fs.OpenFile(v.packs.path(p.number), readOnly)
	if err != nil {
		return asDamage(err)
	}
	defer file.Close()
	var old []entry
	var items []item
	for _, id := range ids {
		e := s.index.get(id)
		if e.volume != v || e.pack != p.number {
			continue
		}
		body := make([]byte, bodyBytes(e.Length))
		if _, err := file.ReadAt(body, int64(e.offset)+recordHeaderBytes); err != nil && !errors.Is(err, io.EOF) {
			unreadable = asDamage(err)
			_ = s.recordDamage(e, unreadable) // the verdict is in the index
			continue
		}
		old, items = append(old, e), append(items, item{e.record(), body})
	}
	if len(items) == 0 {
		return unreadable
	}
	moved, err := v.packs.commit(items, true)
	if err != nil {
		return err
	}
	for _, e := range moved {
		if err := s.index.set(e); err != nil {
			return err
		}
	}
	v.discardReplaced(old...)
	return unreadable
}

package blockstore

import (
	"errors"
	"io/fs"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

const (
	revocationsName  = "REVOCATIONS"
	revocationsMagic = "drv\x01"
	markBytes        = 16
)

// revocations is a record that a NameNode signed. The store does not read it.
type revocations struct {
	mark   wire.Mark
	signed []byte
}

// Revocations returns the newest record that was kept, across restarts, or nil. It never waits on a disk.
func (s *Store) Revocations() []byte {
	if kept := s.revocations.Load(); kept != nil {
		return kept.signed
	}
	return nil
}

func (s *Store) raiseRevocations(r *revocations) {
	for {
		old := s.revocations.Load()
		if old != nil && (Seen{Mark: old.mark}).after(Seen{Mark: r.mark}) || s.revocations.CompareAndSwap(old, r) {
			return
		}
	}
}

// KeepRevocations stores a record, unless it has a newer one, and succeeds once a volume has synced it.
// It takes over signed. Only a cluster at level 2 has such records, so it raises the volumes to that first.
func (s *Store) KeepRevocations(mark wire.Mark, signed []byte) error {
	s.raiseRevocations(&revocations{mark, signed})
	return s.onSomeVolume(s.storeRevocations)
}

func (s *Store) storeRevocations(v *volume) error {
	if err := v.raiseLevel(wire.Level2); err != nil {
		return err
	}
	return v.fs.withGate(v.rewrites, func() error {
		newest := s.revocations.Load()
		data := order.AppendUint64(order.AppendUint64([]byte(revocationsMagic), uint64(newest.mark.Floor)), uint64(newest.mark.TxID))
		return disk.WriteFile(v.fs, v.path(currentDir, revocationsName), seal(append(data, newest.signed...), 0))
	})
}

// loadRevocations passes over a damaged file, which the active NameNode will replace.
func (s *Store) loadRevocations(v *volume) error {
	data, err := disk.ReadFile(v.fs, v.path(currentDir, revocationsName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if body, ok := unseal(data, revocationsMagic, len(data)-sealBytes, 0); ok && len(body) > markBytes {
		s.raiseRevocations(&revocations{wire.Mark{Floor: wire.BlockID(order.Uint64(body)), TxID: wire.TxID(order.Uint64(body[8:]))}, body[markBytes:]})
	} else {
		v.log.Warn("cannot read the record of revocations", "error", err)
	}
	return nil
}

package blockstore

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"dfsctl/wire"
)

// Delete durably deletes each replica that is still exactly as given and has no writer, and skips the others.
func (s *Store) Delete(replicas []wire.Replica) error {
	ordered := map[wire.Replica]bool{}
	ids := map[*volume][]wire.BlockID{}
	for _, r := range replicas {
		if e := s.index.get(r.ID); e.exists() && e.Replica == r {
			ordered[r] = true
			ids[e.volume] = append(ids[e.volume], r.ID)
		}
	}
	return onEach(slices.Collect(maps.Keys(ids)), func(v *volume) error {
		return s.locks.withAll(ids[v], func(ids []wire.BlockID) error {
			var toDelete []entry
			for _, id := range ids {
				if e := s.index.get(id); e.volume == v && ordered[e.Replica] && s.writerOf(e) == nil {
					toDelete = append(toDelete, e)
				}
			}
			kept, err := v.discard(toDelete)
			for _, e := range toDelete {
				if !kept[e.ID] {
					s.unpublish(e)
					v.packs.forget(e)
				}
			}
			return errors.Join(err, v.measure())
		})
	})
}

// discard durably takes replicas off the disk, and says which ones it could not.
func (v *volume) discard(entries []entry) (kept map[wire.BlockID]bool, err error) {
	var data, sidecars []string
	byPack := map[packNumber][]entry{}
	for _, e := range entries {
		if e.packed() {
			byPack[e.pack] = append(byPack[e.pack], e)
			continue
		}
		v.handles.drop(e.handleKey())
		data, sidecars = append(data, v.pathsOf(e.ID, dataName(e.ID))...), append(sidecars, v.sidecarsOf(e)...)
	}
	// The data goes first: a start removes a lone meta file, but keeps a lone data file as corrupt.
	if err = v.remove(data...); err == nil {
		err = v.remove(sidecars...)
	}
	if err != nil {
		return nil, v.fs.fatal(err)
	}
	kept = map[wire.BlockID]bool{}
	var mu sync.Mutex
	var notes errgroup.Group
	notes.SetLimit(syncsAtOnce)
	for _, entries := range byPack {
		notes.Go(func() error {
			err := v.packs.note(wire.ReplicaGone, entries...)
			if err != nil {
				mu.Lock()
				defer mu.Unlock()
				for _, e := range entries {
					kept[e.ID] = true
				}
			}
			return err
		})
	}
	return kept, notes.Wait()
}

// discardReplaced discards replicas that the index no longer points to. One that cannot be
// discarded loses to its successor at the next start.
func (v *volume) discardReplaced(entries ...entry) {
	if _, err := v.discard(entries); err != nil {
		v.log.Warn("cannot discard a replaced replica", "error", err)
	}
	for _, e := range entries {
		v.packs.forget(e)
	}
}

// replace publishes a durable replica in place of old, which may be gone.
func (s *Store) replace(old, next entry) error {
	if err := s.publish(next); err != nil {
		return err
	}
	if old.exists() {
		old.volume.discardReplaced(old)
	}
	return nil
}

package blockstore

import (
	"cmp"
	"errors"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"dfsctl/wire"
)

// loadsAtOnce is how many files of one volume are read together at a start.
const loadsAtOnce = 8

// inParallel collects the entries that load returns for each item.
func inParallel[T any](items iter.Seq[T], load func(T) ([]entry, error)) ([]entry, error) {
	var mu sync.Mutex
	var parts [][]entry
	var group errgroup.Group
	group.SetLimit(loadsAtOnce)
	for item := range items {
		group.Go(func() error {
			part, err := load(item)
			mu.Lock()
			defer mu.Unlock()
			parts = append(parts, part)
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(parts...), err
}

// loadFiles returns the replicas that have files of their own.
func (v *volume) loadFiles() ([]entry, error) {
	found := map[wire.BlockID][]blockFile{}
	if err := v.list(v.path(writingDir), 0, found); err != nil {
		return nil, err
	}
	if err := v.list(v.path(currentDir), 2, found); err != nil {
		return nil, err
	}
	logged, err := v.readLog()
	if err != nil {
		return nil, err
	}
	entries, err := inParallel(maps.Values(found), func(files []blockFile) ([]entry, error) { return v.loadBlock(files, logged[files[0].id]) })
	if err != nil {
		return nil, err
	}
	leftovers, err := v.fs.ReadDir(v.path(copyingDir))
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, e := range leftovers {
		if strings.HasPrefix(e.Name(), "blk_") && !e.IsDir() {
			paths = append(paths, v.path(copyingDir, e.Name()))
		}
	}
	return entries, v.remove(paths...)
}

// list adds the block files that lie depth levels below dir. It syncs dir, since a process that
// was killed may have made names in it that are not yet durable.
func (v *volume) list(dir string, depth int, found map[wire.BlockID][]blockFile) error {
	entries, err := v.fs.ReadDir(dir)
	if err != nil {
		return err
	}
	writing := dir == v.path(writingDir)
	for _, e := range entries {
		if depth > 0 && e.IsDir() && strings.HasPrefix(e.Name(), "subdir") {
			if err := v.list(filepath.Join(dir, e.Name()), depth-1, found); err != nil {
				return err
			}
		} else if f, ok := parseName(dir, e.Name()); ok && (writing || dir == v.home(f.id)) {
			found[f.id] = append(found[f.id], f)
		}
	}
	if depth == 0 && !writing {
		return nil // either name of a replica will do
	}
	return v.fs.SyncDir(dir)
}

// loadBlock returns the replica, if any, that one block's files make.
func (v *volume) loadBlock(found []blockFile, logged []addition) ([]entry, error) {
	if i := slices.IndexFunc(found, func(f blockFile) bool { return f.kind == copiedMetaFile }); i >= 0 {
		return v.resumeCopy(found[i], slices.Delete(slices.Clone(found), i, i+1))
	}
	var data, meta *blockFile
	var paths []string
	marked := false
	for i, f := range found {
		paths = append(paths, f.path)
		switch {
		case f.kind == dataFile && data == nil:
			data = &found[i]
		case f.kind == metaFile && (meta == nil || f.stamp > meta.stamp):
			meta = &found[i]
		case f.kind == markFile:
			marked = true
		}
	}
	if data == nil {
		return nil, v.remove(paths...)
	}
	e := gone(data.id).in(wire.ReplicaFinished)
	e.volume = v
	info, err := v.fs.Stat(data.path)
	if err == nil {
		e.Length = info.Size()
	}
	switch home := v.home(e.ID); {
	case meta == nil && filepath.Dir(data.path) != home:
		// Before the first sync, a power cut may keep one name and not the other.
		v.log.Warn("an unfinished replica has no meta file, and is not used", "block", e.ID)
		marked, err = true, nil
	case meta == nil:
		err = damagef("it has no meta file")
	case filepath.Dir(data.path) != home || filepath.Dir(meta.path) != home:
		e.Stamp = meta.stamp
		err = v.recoverWriting(&e, logged)
	default:
		e.Stamp = meta.stamp
		err = v.loadFinished(&e, meta.path)
	}
	if isDamage(err) {
		v.log.Error("replica is corrupt", "block", e.ID, "reason", err)
		marked, err = true, nil
	}
	if marked {
		e.State = wire.ReplicaCorrupt
	}
	return []entry{e}, err
}

// resumeCopy completes a copy whose meta file had moved home.
func (v *volume) resumeCopy(meta blockFile, others []blockFile) ([]entry, error) {
	home := v.home(meta.id)
	data := blockFile{path: filepath.Join(home, dataName(meta.id)), kind: dataFile, id: meta.id}
	if err := v.fs.SyncDir(home); err != nil {
		return nil, err
	}
	if err := v.fs.Rename(v.path(copyingDir, copyName(dataName(meta.id), meta.copyNumber)), data.path); ignoreMissing(err) != nil {
		return nil, err
	}
	var obsolete []string
	for _, f := range others {
		if f.path != data.path {
			obsolete = append(obsolete, f.path)
		}
	}
	if err := v.completeCopy(meta, obsolete); err != nil {
		return nil, err
	}
	meta.kind, meta.path = metaFile, filepath.Join(home, metaName(meta.id, meta.stamp))
	return v.loadBlock([]blockFile{data, meta}, nil)
}

// loadFinished checks e, which has its file's length, against its meta file. For a block of whole
// chunks the two sizes say enough, which spares a disk full of large blocks a seek for each.
func (v *volume) loadFinished(e *entry, metaPath string) error {
	if e.Length%wire.ChunkSize == 0 {
		if info, err := v.fs.Stat(metaPath); err == nil && info.Size() == metaSize(e.Length) {
			return nil
		}
	}
	f, err := v.openFiles(e.ID, e.Stamp, readOnly)
	if err != nil {
		return err
	}
	defer f.close()
	if f.length >= e.Length {
		e.Length, e.tail = f.length, f.tail
	}
	return f.checkSizes(*e)
}

// recoverWriting finishes a replica whose writer died. The header says how much was synced: a
// mismatch there is damage, and only what follows may be cut.
func (v *volume) recoverWriting(e *entry, logged []addition) error {
	f, err := v.openFiles(e.ID, e.Stamp, readWrite)
	if err != nil {
		return err
	}
	defer f.close()
	written := e.Length
	*e = f.entry(e.Stamp, e.State)
	if _, err := f.content().verify(0, nil); isDamage(err) && len(logged) > 0 {
		// The log is about to be used again, and without its bytes the replica would be of no use to repair or salvage.
		v.log.Error("replica is corrupt", "block", e.ID, "reason", err)
		e.State = wire.ReplicaCorrupt
		v.storeState(*e)
	} else if err != nil {
		return err
	}
	if f.extent, err = f.proven(written); err != nil {
		return err
	}
	promised, err := f.replay(logged)
	if f.ragged = true; err == nil {
		err = f.finish(e.Stamp)
	}
	switch {
	case !errors.Is(err, wire.NoSpace):
	case promised <= f.synced.length:
		f.revertToSynced()
		err = nil
	default: // the rest of the volume must still serve. Nothing is trimmed, because a longer slot may have been stored
		f.extent = f.synced.extent
		v.syncLog.postpone(f.entry(e.Stamp, e.State).Block)
		err = damagef("there is no room to write back its last bytes from the sync log; free some space, and restart the node")
	}
	*e = f.entry(e.Stamp, e.State)
	return err
}

// proven returns how far beyond the synced bytes the stored checksums match a file of size bytes.
func (f *files) proven(size int64) (extent, error) {
	proven := f.extent
	chunk, sum := make([]byte, wire.ChunkSize), make(wire.Checksums, wire.ChecksumSize)
	for proven.length < size {
		start := proven.length / wire.ChunkSize * wire.ChunkSize
		part := chunk[:min(size-start, wire.ChunkSize)]
		err := cmp.Or(readAt(f.data, part, start), readAt(f.meta, sum, sumOffset(start)))
		if err != nil && !isDamage(err) {
			return extent{}, err
		}
		if err != nil || wire.CRCOf(part) != sum.At(0) {
			break
		}
		if proven = (extent{length: start + int64(len(part))}); len(part) < wire.ChunkSize {
			proven.tail = sum.At(0)
		}
	}
	return proven, nil
}

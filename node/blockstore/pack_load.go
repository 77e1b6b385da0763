package blockstore

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

// load returns the replicas in the volume's packs.
func (ps *packs) load() ([]entry, error) {
	v := ps.volume
	names, err := v.fs.ReadDir(v.path(packsDir))
	if err != nil {
		return nil, err
	}
	var stray []string
	for _, name := range names { // sorted, so that a pack comes before its index
		digits, _, _ := strings.Cut(strings.TrimPrefix(name.Name(), packPrefix), ".")
		n, _ := strconv.ParseUint(digits, 10, 32) // a bad number fails the comparisons below
		number := packNumber(n)
		switch path, packPath := v.path(packsDir, name.Name()), ps.path(number); {
		case path == packPath && number > 0:
			ps.all[number], ps.last = ps.newPack(number), max(ps.last, number)
		case path == packPath+indexSuffix && ps.all[number] == nil, path == packPath+indexSuffix+disk.AsideSuffix:
			stray = append(stray, path)
		}
	}
	// The sync keeps a pack that a killed process had removed from returning with a power cut.
	if err := cmp.Or(v.remove(stray...), v.fs.SyncDir(v.path(packsDir)), ps.ballast.load()); err != nil {
		return nil, err
	}
	entries, err := inParallel(maps.Values(ps.all), ps.loadPack)
	if p := ps.all[ps.last]; p != nil && !p.indexed {
		ps.active = p
	}
	return entries, err
}

// loadPack reads a pack's index, and what was appended since that was written.
func (ps *packs) loadPack(p *pack) ([]entry, error) {
	v, path := ps.volume, ps.path(p.number)
	var records []record
	if data, err := disk.ReadFile(v.fs, path+indexSuffix); err == nil {
		records, p.end, p.indexed = p.salt.parseIndex(data)
	}
	file, err := v.fs.OpenFile(path, readWrite)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if p.size, err = file.Size(); err != nil {
		return nil, err
	}
	if p.size > p.end {
		rest := wire.NewBuffer(int(p.size - p.end))
		defer rest.Release()
		// A killed process may have left records that are not durable yet.
		if err := cmp.Or(file.Sync(), readAt(file, rest.B, p.end)); err != nil {
			return nil, err
		}
		found, end, skipped := p.salt.scan(rest.B, p.end)
		if skipped > 0 {
			v.log.Warn("skipped torn or damaged records", "pack", path, "bytes", skipped)
		}
		records, p.end = append(records, found...), end
	}
	if !p.indexed {
		p.records = records
	}
	live := applyNotes(records)
	entries := make([]entry, len(live))
	p.ids = make([]wire.BlockID, len(live))
	for i, r := range live {
		if int64(r.offset)+r.size() > p.size {
			r.State = wire.ReplicaCorrupt
		}
		entries[i], p.ids[i] = ps.entry(p, r), r.ID
		p.liveBytes += r.size()
	}
	return entries, nil
}

// writeIndex spares the next start from reading the sealed pack p.
func (ps *packs) writeIndex(p *pack) error {
	var index []byte
	err := ps.volume.fs.withGate(p.gate, func() error {
		index = p.salt.encodeIndex(p.records, p.end)
		return nil
	})
	if err == nil {
		err = disk.WriteFile(ps.volume.fs, ps.path(p.number)+indexSuffix, index)
	}
	if err != nil {
		return err
	}
	return ps.volume.fs.withGate(p.gate, func() error {
		ps.mu.Lock()
		defer ps.mu.Unlock()
		p.indexed, p.records, p.ids = true, nil, slices.Clone(p.ids)
		return nil
	})
}

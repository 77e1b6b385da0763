package blockstore

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

// restartWith changes files while the store is closed. It must then start, and serve no wrong byte of the blocks.
func (r *rig) restartWith(files map[string][]byte, longest int64, blocks ...wire.BlockID) {
	for path, content := range files {
		must(r.t, disk.WriteFile(r.fake, path, content))
	}
	r.open()
	for _, replica := range r.List(0, 100) {
		block := replica.Block
		if block.Length < 0 || block.Length > longest || replica.State > wire.ReplicaCorrupt {
			r.t.Fatalf("it would report %+v", replica)
		}
		_, _ = r.Checksums(block)
		data, err := get(r.Store, block, 0, min(block.Length, large))
		if err == nil && slices.Contains(blocks, block.ID) && !bytes.Equal(data, bytesOf(block.ID, len(data))) {
			r.t.Fatalf("%v has the wrong bytes", block)
		}
		_, _ = r.Verify(block, nil)
	}
}

func (r *rig) closeAndRead(path string) []byte {
	must(r.t, r.Close())
	content, err := disk.ReadFile(r.fake, path)
	must(r.t, err)
	return content
}

// FuzzMeta gives a replica a header with a right checksum around any values, and then any checksums.
func FuzzMeta(f *testing.F) {
	f.Add(false, int64(large), uint32(0), uint16(0), []byte{1})
	f.Add(true, int64(-1), uint32(0), uint16(0), []byte{})
	f.Add(false, int64(1<<62), uint32(0), uint16(0), []byte{})
	f.Add(true, int64(wire.ChunkSize), uint32(0), uint16(metaHeaderBytes), []byte{1, 2, 3, 4})
	f.Fuzz(func(t *testing.T, unfinished bool, length int64, tail uint32, at uint16, patch []byte) {
		r := newRig(t, 1)
		w := r.begin(1, large)
		if must(t, w.Sync()); !unfinished {
			must(t, w.Finish())
		}
		path := r.metaOf(1)
		if unfinished {
			r.cutPower()
		} else {
			must(t, r.Close())
		}
		meta, err := disk.ReadFile(r.fake, path)
		must(t, err)
		copy(meta, slot{extent{length, wire.CRC(tail)}, 100}.encode(1))
		copy(meta[int(at)%len(meta):], patch)
		r.restartWith(map[string][]byte{path: meta}, wire.MaxBlockSize, 1)
	})
}

// FuzzPack patches a pack, adds a header with a right checksum around any fields, and gives it any index.
func FuzzPack(f *testing.F) {
	fields := record{Replica: wire.Replica{Block: blockOf(9, 1, 5), State: wire.ReplicaFinished}}.appendFields(nil)
	f.Add(uint16(0), []byte{}, fields, []byte{})
	f.Add(uint16(40), []byte("x"), fields, slices.Concat([]byte{0, 0, 0, 0, 0, 0, 0, 0}, fields))
	f.Fuzz(func(t *testing.T, at uint16, patch, fields, index []byte) {
		r := newRig(t, 1)
		r.store(1, 100)
		r.store(2, 5000)
		e := r.index.get(2)
		path, _ := r.where(2)
		salt, end := e.volume.packs.all[e.pack].salt, int64(e.offset)+recordBytes(e.Length)
		pack := r.closeAndRead(path)[:end]
		copy(pack[int(at)%len(pack):], patch)
		files := map[string][]byte{path: slices.Concat(pack, seal(append([]byte(recordMagic), fields...), salt.at(end)), patch)}
		if len(index) > 0 {
			files[path+indexSuffix] = seal(append([]byte(packIndexMagic), index...), wire.CRC(salt))
		}
		r.restartWith(files, wire.MaxPackedBlock, 1, 2)
	})
}

// FuzzSyncLog leaves a crashed writer a record with a right checksum around any fields, amid any bytes. The record
// must be found, and the replica must have just what was synced or logged. The same bytes serve as a list of volumes and a file's name.
func FuzzSyncLog(f *testing.F) {
	f.Add([]byte(logMagic), false, int64(large), uint16(10))
	f.Add([]byte("blk_1_2.meta.copy3"), true, int64(large), uint16(7))
	f.Add([]byte("\x01v\x02/d"), false, int64(large-1), uint16(maxLoggedBytes))
	f.Add([]byte{}, false, int64(math.MinInt64), uint16(1))
	f.Fuzz(func(t *testing.T, junk []byte, stale bool, offset int64, length uint16) {
		if file, ok := parseName("", string(junk)); ok && !bytes.HasPrefix(junk, []byte(dataName(file.id))) {
			t.Fatalf("%q passes for a file of %v", junk, file.id)
		}
		r := newRig(t, 1)
		w := r.begin(1, large)
		must(t, w.Sync())
		v := r.usableVolumes()[0]
		logged := addition{id: 1, slot: w.files.synced.seq, offset: offset, data: make([]byte, min(length, maxLoggedBytes))}
		if offset >= 0 && offset <= large { // a writer logs only the block's own bytes
			logged.data = bytesOf(1, int(offset)+len(logged.data))[offset:]
		}
		want := int64(large)
		if stale {
			logged.slot--
		} else if offset >= 0 && offset <= large {
			want = max(want, offset+int64(len(logged.data)))
		}
		salt := v.logSalt(0)
		log := append(logged.appendRecord(slices.Clone(junk), salt.at(int64(len(junk)))), junk...)
		if !slices.ContainsFunc(parseLog(log, salt), func(a addition) bool { return a.offset == offset && bytes.Equal(a.data, logged.data) }) {
			t.Fatal("the record is not found")
		}
		files := map[string][]byte{v.logPath(0): log, v.path(currentDir, knownName): seal(append([]byte(knownMagic), junk...), 0)}
		r.cutPower()
		r.restartWith(files, large+maxLoggedBytes, 1)
		if kept := r.Lookup(1); kept.State != wire.ReplicaFinished || kept.Length != want {
			t.Fatalf("the replica is now %+v", kept)
		}
	})
}

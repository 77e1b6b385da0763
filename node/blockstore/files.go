package blockstore

import (
	"errors"
	"io"
	"math/rand/v2"
	"path/filepath"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

const (
	metaMagic       = "dmt\x01"
	slotBodyBytes   = 24
	slotBytes       = slotBodyBytes + sealBytes
	metaHeaderBytes = 2 * slotBytes
	// writeBackBytes is how much is written before the disk is told to begin storing it.
	writeBackBytes = 1 << 20
)

// extent is a replica's length, with the checksum of its last partial chunk, or 0 if it has none.
type extent struct {
	length int64
	tail   wire.CRC
}

// slot is one half of a meta file's header. It is written only when all that it describes is
// durable, and never over the newer of the two, so a power cut always leaves one that is true.
type slot struct {
	extent
	seq uint64
}

func (s slot) encode(id wire.BlockID) []byte {
	data := order.AppendUint64([]byte(metaMagic), s.seq)
	data = order.AppendUint64(data, uint64(s.length))
	data = order.AppendUint32(data, uint32(s.tail))
	return seal(order.AppendUint32(data, wire.ChunkSize), fold(uint64(id)))
}

func (s slot) offset() int64 { return int64(s.seq%2) * slotBytes }

// readSlot returns the newer of a meta file's whole slots.
func readSlot(meta io.ReaderAt, id wire.BlockID) (newest slot, found bool, err error) {
	var header [metaHeaderBytes]byte
	if _, err := meta.ReadAt(header[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return slot{}, false, err
	}
	for i := range 2 {
		if body, ok := unseal(header[i*slotBytes:], metaMagic, slotBodyBytes, fold(uint64(id))); ok {
			s := slot{extent{int64(order.Uint64(body[8:])), wire.CRC(order.Uint32(body[16:]))}, order.Uint64(body)}
			if s.length >= 0 && s.length <= wire.MaxBlockSize && (!found || s.seq > newest.seq) {
				newest, found = s, true
			}
		}
	}
	return newest, found, nil
}

// sumOffset is where a meta file has the checksum of the chunk that holds a block's byte at offset.
func sumOffset(offset int64) int64 { return metaHeaderBytes + offset/wire.ChunkSize*wire.ChecksumSize }

func metaSize(length int64) int64 { return sumOffset(length + wire.ChunkSize - 1) }

// files is an open blk_ file and its meta file.
type files struct {
	volume             *volume
	id                 wire.BlockID
	data, meta         disk.File
	dataPath, metaPath string
	atHome             bool

	extent
	synced slot
	// unnamed means that the files' directory has yet to be synced.
	unnamed bool
	// ragged means that the files may hold more than length, and trimmed that they were cut since the last sync.
	ragged, trimmed bool
	writtenBack     int64
	joined          wire.Checksums
}

// createFiles makes an empty replica. The meta file comes first, as data without one counts as damage.
func (v *volume) createFiles(id wire.BlockID, dataPath, metaPath string) (*files, error) {
	f := &files{volume: v, id: id, dataPath: dataPath, metaPath: metaPath, unnamed: true}
	f.synced.seq = 2 * rand.Uint64N(1<<62) // so that no record in the sync log names a slot of this replica by chance
	var err error
	if f.meta, err = v.fs.OpenFile(metaPath, createNew); err == nil {
		_, err = f.meta.WriteAt(append(f.synced.encode(id), make([]byte, slotBytes)...), 0)
	}
	if err == nil {
		f.data, err = v.fs.OpenFile(dataPath, createNew)
	}
	if err != nil {
		f.destroy()
		return nil, err
	}
	return f, nil
}

func (v *volume) createWriting(id wire.BlockID, stamp wire.Stamp) (*files, error) {
	return v.createFiles(id, v.path(writingDir, dataName(id)), v.path(writingDir, metaName(id, stamp)))
}

// openFiles opens a replica by name, at the length that its header gives.
func (v *volume) openFiles(id wire.BlockID, stamp wire.Stamp, flag int) (*files, error) {
	f := &files{volume: v, id: id}
	var err error
	if f.dataPath, err = v.find(id, dataName(id)); err == nil {
		f.metaPath, err = v.find(id, metaName(id, stamp))
	}
	if err != nil {
		return nil, asDamage(err)
	}
	home := v.home(id)
	f.atHome = filepath.Dir(f.dataPath) == home && filepath.Dir(f.metaPath) == home
	if f.data, err = v.fs.OpenFile(f.dataPath, flag); err != nil {
		return nil, asVanished(err)
	}
	if f.meta, err = v.fs.OpenFile(f.metaPath, flag); err == nil {
		f.synced, _, err = readSlot(f.meta, id)
	}
	if err != nil {
		f.close()
		return nil, asDamage(err)
	}
	f.extent, f.writtenBack = f.synced.extent, f.synced.length
	return f, nil
}

func (f *files) close() {
	for _, file := range []disk.File{f.data, f.meta} {
		if file != nil {
			_ = file.Close() // what matters was synced
		}
	}
}

// destroy removes files that never became a replica.
func (f *files) destroy() {
	f.close()
	if f.volume.remove(f.dataPath) == nil {
		_ = f.volume.remove(f.metaPath) // if it stays, the next start removes it
	}
}

func (f *files) entry(stamp wire.Stamp, state wire.ReplicaState) entry {
	block := wire.Block{ID: f.id, Stamp: stamp, Length: f.length}
	return entry{Replica: wire.Replica{Block: block, State: state}, volume: f.volume, tail: f.tail}
}

func (f *files) content() content {
	return content{data: f.data, sums: f.meta, sumsAt: metaHeaderBytes, extent: f.extent}
}

// checkNext refuses bytes that are not the next of a replica which may hold size.
func checkNext(id wire.BlockID, length, size, offset int64, data []byte, sums wire.Checksums) error {
	switch n := int64(len(data)); {
	case offset != length:
		return wire.Invalid.Errorf("%v holds %d bytes, so the next cannot be at %d", id, length, offset)
	case offset+n > size:
		return wire.Invalid.Errorf("%v may hold %d bytes, not %d", id, size, offset+n)
	case int64(len(sums)) != wire.ChunksIn(offset, n)*wire.ChecksumSize:
		return wire.Invalid.Errorf("%d bytes of checksums came for %d bytes of %v", len(sums), n, id)
	}
	return nil
}

// joinSums appends to dst the checksums of n bytes that follow a partial chunk, with the first
// extended over that chunk's start. It reads no bytes, so it cannot bless damaged ones.
func joinSums(dst wire.Checksums, before extent, n int, sums wire.Checksums) wire.Checksums {
	first := before.tail.Concat(sums.At(0), min(int64(n), wire.ChunkSize-before.length%wire.ChunkSize))
	return append(dst.Add(first), sums[wire.ChecksumSize:]...)
}

// write appends data. After an error the replica is as long as it was.
func (f *files) write(data []byte, sums wire.Checksums) error {
	if len(data) == 0 {
		return nil
	}
	if f.length%wire.ChunkSize > 0 {
		f.joined = joinSums(f.joined[:0], f.extent, len(data), sums)
		sums = f.joined
	}
	_, err := f.data.WriteAt(data, f.length)
	if err == nil {
		_, err = f.meta.WriteAt(sums, sumOffset(f.length))
	}
	if err != nil {
		f.ragged = true
		return err
	}
	f.extent = extent{length: f.length + int64(len(data))}
	if f.length%wire.ChunkSize > 0 {
		f.tail = sums.At(sums.Len() - 1)
	}
	// A page that is being stored cannot be written, so the one that may still grow is left out.
	if end := f.length / writeBackBytes * writeBackBytes; end > f.writtenBack {
		f.data.StartSync(f.writtenBack, end-f.writtenBack)
		f.writtenBack = end
	}
	return nil
}

// trim cuts both files to the replica's length.
func (f *files) trim() error {
	f.trimmed = true
	if err := f.data.Truncate(f.length); err != nil {
		return err
	}
	if err := f.meta.Truncate(metaSize(f.length)); err != nil {
		return err
	}
	if f.length%wire.ChunkSize > 0 {
		if _, err := f.meta.WriteAt(wire.Checksums{}.Add(f.tail), sumOffset(f.length)); err != nil {
			return err
		}
	}
	f.ragged = false
	return nil
}

// sync makes the bytes, their checksums and the names durable, and then a header that says so.
func (f *files) sync() error {
	if f.ragged {
		if err := f.trim(); err != nil {
			return err
		}
	}
	var first []func() error
	if f.trimmed || f.unnamed || f.extent != f.synced.extent {
		first = append(first, f.data.Sync)
	}
	if f.trimmed || f.unnamed || sumOffset(f.length) != sumOffset(f.synced.length) {
		first = append(first, f.meta.Sync)
	}
	if f.unnamed {
		first = append(first, f.volume.syncer(filepath.Dir(f.dataPath)))
	}
	if err := concurrently(first...); err != nil {
		return err
	}
	f.trimmed, f.unnamed = false, false
	return f.writeSlot(f.extent)
}

func (f *files) writeSlot(to extent) error {
	if to == f.synced.extent {
		return nil
	}
	next := slot{to, f.synced.seq + 1}
	if _, err := f.meta.WriteAt(next.encode(f.id), next.offset()); err != nil {
		return err
	}
	if err := f.meta.Sync(); err != nil {
		return err
	}
	f.synced = next
	return nil
}

// cut durably shortens a synced replica. The header goes first, so that it never claims bytes that are gone.
func (f *files) cut(to extent) error {
	if err := f.writeSlot(to); err != nil {
		return err
	}
	f.extent, f.writtenBack, f.ragged = to, to.length, true
	return f.sync()
}

// moveTo renames the files, the meta file last. Nothing is synced.
func (f *files) moveTo(dir string, stamp wire.Stamp) error {
	f.atHome = false
	if err := f.rename(&f.dataPath, filepath.Join(dir, dataName(f.id))); err != nil {
		return err
	}
	return f.rename(&f.metaPath, filepath.Join(dir, metaName(f.id, stamp)))
}

func (f *files) rename(path *string, to string) error {
	if *path == to {
		return nil
	}
	err := f.volume.fs.Rename(*path, to)
	if err == nil {
		*path = to
	}
	return err
}

// finish syncs the replica and moves it home. The move needs no sync and may fail for want of
// space: a start finds the files in either place.
func (f *files) finish(stamp wire.Stamp) error {
	if err := f.sync(); err != nil {
		return err
	}
	return f.goHome(stamp)
}

func (f *files) goHome(stamp wire.Stamp) error {
	err := f.volume.makeHome(f.id)
	if err == nil {
		err = f.moveTo(f.volume.home(f.id), stamp)
	}
	if errors.Is(err, wire.NoSpace) {
		return nil
	}
	return err
}

// revertToSynced falls back to what was synced, when there is no room to finish. The files stay where
// they are, because they may not be exact.
func (f *files) revertToSynced() {
	f.extent = f.synced.extent
	_ = f.trim() // only to free the space
}

// checkSizes returns damage unless a finished replica's files are what e says.
func (f *files) checkSizes(e entry) error {
	dataSize, err := f.data.Size()
	if err != nil {
		return asDamage(err)
	}
	if dataSize < e.Length {
		return damagef("%s has %d bytes, not %d", f.dataPath, dataSize, e.Length)
	}
	if e.writing() || !f.atHome && f.synced.extent == e.extent() {
		return nil
	}
	size, err := f.meta.Size()
	if err != nil {
		return asDamage(err)
	}
	if dataSize != e.Length || size != metaSize(e.Length) || f.synced.extent != e.extent() {
		return damagef("%s does not describe the %d bytes of its block file", f.metaPath, dataSize)
	}
	if e.Length%wire.ChunkSize == 0 {
		return nil
	}
	last := make(wire.Checksums, wire.ChecksumSize)
	if err := readAt(f.meta, last, sumOffset(e.Length)); err != nil || last.At(0) == e.tail {
		return err
	}
	return damagef("the last checksum in %s is damaged", f.metaPath)
}

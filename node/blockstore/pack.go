package blockstore

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"dfsctl/wire"
)

const (
	defaultPackBytes = 16 << 20
	// maxPackReplicas bounds the room that a pack's tombstones can need.
	maxPackReplicas = 8192
	// maxZeroFill is how far a pack is filled with zeros ahead of its records. A sync that changes
	// no length spares the file system's journal, and takes about half as long.
	maxZeroFill = 1 << 20

	packPrefix  = "pack_"
	indexSuffix = ".index"
)

// packNumber names a pack within its volume. The first is 1.
type packNumber uint32

// pack is one append-only file of small replicas, with the notes about them.
type pack struct {
	number packNumber
	salt   salt
	// gate is held to append, and guards size, which is the file's length.
	gate gate
	size int64

	// The rest changes under packs.mu. end is where the next record goes.
	end int64
	// liveBytes is the size of the records that the index points to, or is about to.
	liveBytes int64
	// ids has the block of each replica that was live at the start or came since.
	ids []wire.BlockID
	// indexed means that the pack has an index file. Until then, records has all that it will list.
	indexed bool
	records []record
	// stuckAt is what liveBytes was when compaction last met a record that it could not read.
	stuckAt int64
}

// packs is a volume's packs.
type packs struct {
	volume   *volume
	requests chan *request
	ballast  ballast

	mu     sync.Mutex
	all    map[packNumber]*pack
	active *pack // takes new replicas; may be nil
	last   packNumber
}

func newPacks(v *volume) *packs {
	return &packs{
		volume: v, requests: make(chan *request, wire.MaxCallsInFlight),
		ballast: ballast{volume: v, gate: newGate()}, all: map[packNumber]*pack{},
	}
}

func (ps *packs) path(number packNumber) string {
	return ps.volume.path(packsDir, fmt.Sprintf("%s%08d", packPrefix, number))
}

func (ps *packs) newPack(number packNumber) *pack {
	return &pack{number: number, salt: saltOf(ps.volume.identity.Volume, number), gate: newGate()}
}

func (ps *packs) get(number packNumber) *pack {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return ps.all[number]
}

func (ps *packs) entry(p *pack, r record) entry {
	return entry{Replica: r.Replica, volume: ps.volume, pack: p.number, offset: r.offset}
}

// forget notes that the index no longer points to e, if e is packed.
func (ps *packs) forget(e entry) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if p := ps.all[e.pack]; p != nil {
		p.liveBytes -= recordBytes(e.Length)
	}
}

// seal ends the taking of new replicas by p.
func (ps *packs) seal(p *pack) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.active == p {
		ps.active = nil
	}
}

// item is a record to append, with the body of a replica.
type item struct {
	record
	body []byte
}

// errSealed means that a pack stopped taking replicas while they waited for it.
var errSealed = errors.New("the pack is sealed")

// append adds items to p with one write and one sync, and sets the offsets of its replicas.
func (ps *packs) append(p *pack, items []item, zeroFill bool) error {
	return ps.volume.fs.withGate(p.gate, func() error {
		ps.mu.Lock()
		sealed := ps.active != p
		ps.mu.Unlock()
		if sealed && !items[0].isNote {
			return errSealed
		}
		end := p.end
		for _, it := range items {
			end += it.size()
		}
		size := end
		if zeroFill && end > p.size {
			size = max(end, min(end+min(end, maxZeroFill), ps.volume.config.PackBytes))
		}
		buffer := wire.NewBuffer(int(size - p.end))
		defer buffer.Release()
		data := buffer.B[:0]
		for i := range items {
			it, at := &items[i], p.end+int64(len(data))
			if !it.isNote {
				it.offset = uint32(at)
			}
			data = append(p.salt.appendHeader(data, it.record, at), it.body...)
		}
		clear(buffer.B[len(data):])
		if err := ps.write(p, buffer.B); err != nil {
			return err
		}
		p.size = max(p.size, size)
		ps.account(p, items, end)
		return nil
	})
}

// write opens the pack by name each time, which notices one that has vanished and costs little beside the sync.
func (ps *packs) write(p *pack, data []byte) error {
	v := ps.volume
	file, err := v.fs.OpenFile(ps.path(p.number), readWrite)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err = file.WriteAt(data, p.end); err == nil {
		return file.Sync()
	}
	// Some of the records may be whole, and must not come to life at the next start.
	if undoErr := v.fs.fatal(cmp.Or(file.Truncate(p.end), file.Sync())); undoErr != nil {
		return undoErr
	}
	p.size = p.end
	return err
}

// account notes that items were appended up to end.
func (ps *packs) account(p *pack, items []item, end int64) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p.end = end
	for _, it := range items {
		if !p.indexed {
			p.records = append(p.records, it.record)
		}
		if !it.isNote {
			p.ids, p.liveBytes = append(p.ids, it.ID), p.liveBytes+it.size()
		}
	}
}

// note durably sets the state of replicas in one pack. It works on a full disk.
func (ps *packs) note(state wire.ReplicaState, entries ...entry) error {
	items := make([]item, len(entries))
	for i, e := range entries {
		items[i].record = e.in(state).record()
		items[i].isNote = true
	}
	p := ps.get(entries[0].pack)
	return ignoreMissing(ps.ballast.spendOn(func() error { return ps.append(p, items, false) }))
}

// readRecord opens e's pack by name, checks its header and returns its body.
func (ps *packs) readRecord(e entry) ([]byte, error) {
	file, err := ps.volume.fs.OpenFile(ps.path(e.pack), readOnly)
	if err != nil {
		return nil, asVanished(err)
	}
	defer file.Close()
	data := make([]byte, recordBytes(e.Length))
	file.Evict(int64(e.offset), int64(len(data)))
	if err := readAt(file, data, int64(e.offset)); err != nil {
		return nil, err
	}
	if r, ok := saltOf(ps.volume.identity.Volume, e.pack).parseHeader(data, int64(e.offset)); !ok || r.Block != e.Block {
		return nil, damagef("its header at offset %d of %s is damaged", e.offset, ps.path(e.pack))
	}
	return data[recordHeaderBytes:], nil
}

// removeIfEmpty removes a sealed pack that holds no replica.
func (ps *packs) removeIfEmpty(p *pack) error {
	v := ps.volume
	return v.fs.withGate(p.gate, func() error {
		ps.mu.Lock()
		empty := p.liveBytes == 0
		ps.mu.Unlock()
		if !empty {
			return nil
		}
		v.handles.drop(handleKey{pack: p.number})
		if err := v.remove(ps.path(p.number), ps.path(p.number)+indexSuffix); err != nil {
			return err
		}
		ps.mu.Lock()
		defer ps.mu.Unlock()
		delete(ps.all, p.number)
		return nil
	})
}

// appendReplicas adds replicas to the active pack, or to a new one, which it returns.
func (ps *packs) appendReplicas(items []item, zeroFill bool) (*pack, error) {
	for {
		p, err := ps.activePack()
		if err != nil {
			return nil, err
		}
		if err = ps.append(p, items, zeroFill); !errors.Is(err, errSealed) && !errors.Is(err, fs.ErrNotExist) {
			return p, err
		}
		ps.seal(p)
	}
}

func (ps *packs) activePack() (*pack, error) {
	v := ps.volume
	ps.mu.Lock()
	p := ps.active
	if p != nil && p.end < v.config.PackBytes && len(p.ids) < maxPackReplicas {
		ps.mu.Unlock()
		return p, nil
	}
	ps.active = nil
	ps.last++
	p = ps.newPack(ps.last)
	ps.mu.Unlock()
	file, err := v.fs.OpenFile(ps.path(p.number), os.O_RDWR|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(file.Close(), v.fs.SyncDir(v.path(packsDir))); err != nil {
		return nil, err
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.all[p.number], ps.active = p, p
	return p, nil
}

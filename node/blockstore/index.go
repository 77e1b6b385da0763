package blockstore

import (
	"encoding/binary"
	"sync"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// entry is a replica and where it lies. One that is gone has no volume.
type entry struct {
	wire.Replica
	volume *volume
	// pack and offset locate a packed replica's record. Pack 0 means a blk_ file.
	pack   packNumber
	offset uint32
	// tail is the checksum of a blk_ file's last partial chunk.
	tail wire.CRC
}

func gone(id wire.BlockID) entry { return entry{Replica: wire.Replica{Block: wire.Block{ID: id}}} }

func (e entry) exists() bool  { return e.State != wire.ReplicaGone }
func (e entry) packed() bool  { return e.pack != 0 }
func (e entry) writing() bool { return e.State == wire.ReplicaWriting }
func (e entry) corrupt() bool { return e.State == wire.ReplicaCorrupt }

func (e entry) extent() extent { return extent{e.Length, e.tail} }

func (e entry) in(state wire.ReplicaState) entry {
	e.State = state
	return e
}

// index holds every replica of the node, without a pointer for any. Those on a volume that is
// out of use count as gone at once.
type index struct {
	mu      sync.RWMutex
	rows    table.Table
	volumes []*volume // by number
}

const rowBytes = 31

var order = binary.BigEndian

func keyOf(id wire.BlockID) (key [8]byte) {
	order.PutUint64(key[:], uint64(id))
	return key
}

func encodeRow(e entry) (row [rowBytes]byte) {
	order.PutUint64(row[0:], uint64(e.Stamp))
	order.PutUint64(row[8:], uint64(e.Length))
	order.PutUint32(row[16:], uint32(e.pack))
	order.PutUint32(row[20:], e.offset)
	order.PutUint32(row[24:], uint32(e.tail))
	order.PutUint16(row[28:], e.volume.number)
	row[30] = byte(e.State)
	return row
}

func (x *index) decodeRow(key, row []byte) entry {
	block := wire.Block{
		ID: wire.BlockID(order.Uint64(key)), Stamp: wire.Stamp(order.Uint64(row)), Length: int64(order.Uint64(row[8:])),
	}
	return entry{
		Replica: wire.Replica{Block: block, State: wire.ReplicaState(row[30])},
		pack:    packNumber(order.Uint32(row[16:])), offset: order.Uint32(row[20:]),
		tail: wire.CRC(order.Uint32(row[24:])), volume: x.volumes[order.Uint16(row[28:])],
	}
}

// addVolume gives a new volume its number.
func (x *index) addVolume(create func(number uint16) *volume) *volume {
	x.mu.Lock()
	defer x.mu.Unlock()
	v := create(uint16(len(x.volumes)))
	x.volumes = append(x.volumes, v)
	return v
}

func (x *index) row(id wire.BlockID) entry {
	key := keyOf(id)
	if row, found := x.rows.Get(key[:]); found {
		return x.decodeRow(key[:], row)
	}
	return gone(id)
}

func (x *index) get(id wire.BlockID) entry {
	x.mu.RLock()
	defer x.mu.RUnlock()
	if e := x.row(id); e.exists() && e.volume.usable() {
		return e
	}
	return gone(id)
}

// set fails if e's volume is out of use.
func (x *index) set(e entry) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if err := e.volume.fs.down(); err != nil {
		return err
	}
	if old := x.row(e.ID); old.exists() {
		old.volume.used.Add(-old.Length)
		old.volume.replicas.Add(-1)
	}
	e.volume.used.Add(e.Length)
	e.volume.replicas.Add(1)
	key, row := keyOf(e.ID), encodeRow(e)
	x.rows.Put(key[:], row[:])
	return nil
}

// remove forgets the replica of id, if it is on v.
func (x *index) remove(v *volume, id wire.BlockID) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if old := x.row(id); old.volume == v {
		v.used.Add(-old.Length)
		v.replicas.Add(-1)
		key := keyOf(id)
		x.rows.Delete(key[:])
	}
}

// stopIfEmpty stops a volume that has no replica, in one step, so that set refuses any that is on its way.
func (x *index) stopIfEmpty(v *volume, reason error) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	empty := v.replicas.Load() == 0
	if empty {
		v.stop(reason)
	}
	return empty
}

// all yields the entries from an ID on, those of failed volumes too. It holds no lock while it yields.
func (x *index) all(from wire.BlockID) func(yield func(entry) bool) {
	const pageRows = 512
	return func(yield func(entry) bool) {
		page := make([]entry, 0, pageRows)
		for next := from; ; {
			page = x.fill(page[:0], next)
			for _, e := range page {
				if !yield(e) {
					return
				}
				next = e.ID + 1
			}
			if len(page) < cap(page) || next == 0 {
				return
			}
		}
	}
}

func (x *index) fill(page []entry, from wire.BlockID) []entry {
	x.mu.RLock()
	defer x.mu.RUnlock()
	start := keyOf(from)
	for key, row := range x.rows.From(start[:]) {
		if page = append(page, x.decodeRow(key, row)); len(page) == cap(page) {
			break
		}
	}
	return page
}

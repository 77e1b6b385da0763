package blockstore

import "dfsctl/wire"

const maxDefaultReserve = 10 << 30

func (v *volume) measure() error {
	usage, err := v.fs.Usage(v.dir)
	if err == nil {
		v.total.Store(usage.Total)
		v.free.Store(usage.Free)
		v.inodes.Store(usage.Inodes)
		v.inodesUsed.Store(usage.InodesUsed)
	}
	return err
}

func (v *volume) outOfInodes() bool { return wire.OutOfInodes(v.inodes.Load(), v.inodesUsed.Load()) }

// noteFull takes the volume to have no room until it is next measured, unless it is inodes that it lacks.
func (v *volume) noteFull() {
	if !v.outOfInodes() {
		v.free.Store(0)
	}
}

func (v *volume) capacity() int64 {
	if v.config.Capacity > 0 {
		return min(v.config.Capacity, v.total.Load())
	}
	return v.total.Load()
}

// spare is the disk's free space above the reserve.
func (v *volume) spare() int64 {
	reserve := v.config.Reserve
	if reserve == 0 {
		reserve = min(v.total.Load()/100, maxDefaultReserve)
	}
	return v.free.Load() - reserve
}

// available is the room for new replicas. It is negative if too much was reserved.
func (v *volume) available() int64 {
	return min(v.capacity()-v.used.Load()-v.metadata.Load(), v.spare()) - v.reserved.Load()
}

// room is what v has for replicas from other volumes.
func (v *volume) room() int64 {
	if v.outOfInodes() {
		return 0
	}
	return max(v.available(), 0)
}

// reservation is space on a volume that is reserved for one writer.
type reservation struct {
	volume *volume
	bytes  int64
}

// reserve sets bytes aside, if the volume has them.
func (v *volume) reserve(bytes int64) (*reservation, bool) {
	v.reserved.Add(bytes)
	r := &reservation{v, bytes}
	if v.available() < 0 {
		r.release()
		return nil, false
	}
	return r, true
}

// cover enlarges the reservation to at least bytes, if the volume has them.
func (r *reservation) cover(bytes int64) bool {
	if bytes <= r.bytes {
		return true
	}
	more, fits := r.volume.reserve(bytes - r.bytes)
	if fits {
		r.bytes += more.bytes
	}
	return fits
}

// fill notes that bytes of the room were written.
func (r *reservation) fill(bytes int64) {
	r.bytes -= bytes
	r.volume.free.Add(-bytes)
	r.volume.reserved.Add(-bytes)
}

func (r *reservation) release() {
	r.volume.reserved.Add(-r.bytes)
	r.bytes = 0
}

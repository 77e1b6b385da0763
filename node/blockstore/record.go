package blockstore

import (
	"bytes"
	"cmp"
	"slices"

	"dfsctl/wire"
)

const (
	recordMagic       = "dpk\x01"
	recordFieldBytes  = 24
	recordHeaderBytes = recordFieldBytes + sealBytes
	packIndexMagic    = "dpx\x01"
)

// record is the header of a replica in a pack, or of a note that changes the state of an earlier
// record in the same pack. A note that says ReplicaGone is a tombstone.
type record struct {
	wire.Replica
	isNote bool
	// offset is where the replica's record starts: this one, or the one that a note is about.
	offset uint32
}

func (e entry) record() record { return record{Replica: e.Replica, offset: e.offset} }

func sumsBytes(length int64) int { return int(wire.ChunksIn(0, length)) * wire.ChecksumSize }

// bodyBytes is the size of what follows a replica's header: its checksums, then its bytes.
func bodyBytes(length int64) int { return sumsBytes(length) + int(length) }

func recordBytes(length int64) int64 { return recordHeaderBytes + int64(bodyBytes(length)) }

func (r record) size() int64 {
	if r.isNote {
		return recordHeaderBytes
	}
	return recordBytes(r.Length)
}

// packedContent reads from a body that holds at least all its checksums.
func packedContent(body []byte, length int64) content {
	reader, sums := bytes.NewReader(body), wire.Checksums(body[:sumsBytes(length)])
	c := content{data: reader, dataAt: int64(len(sums)), sums: reader, extent: extent{length: length}}
	if length%wire.ChunkSize > 0 {
		c.tail = sums.At(sums.Len() - 1)
	}
	return c
}

// appendFields leaves out a replica's offset, which its place gives, and a note's stamp and length.
func (r record) appendFields(dst []byte) []byte {
	dst = order.AppendUint64(dst, uint64(r.ID))
	if r.isNote {
		return append(order.AppendUint32(order.AppendUint64(dst, 0), r.offset), byte(r.State), 1, 0, 0)
	}
	return append(order.AppendUint32(order.AppendUint64(dst, uint64(r.Stamp)), uint32(r.Length)), byte(r.State), 0, 0, 0)
}

func parseFields(fields []byte, at uint32) record {
	r := record{offset: at, isNote: fields[21] != 0}
	r.ID, r.Stamp, r.State = wire.BlockID(order.Uint64(fields)), wire.Stamp(order.Uint64(fields[8:])), wire.ReplicaState(fields[20])
	if r.isNote {
		r.offset = order.Uint32(fields[16:])
	} else {
		r.Length = int64(order.Uint32(fields[16:]))
	}
	return r
}

// salt seeds the checksums of one pack's headers. With the offset it makes a header valid only in
// the place it was written for, so a user's copy of a pack cannot pass for records.
type salt wire.CRC

func saltOf(volume wire.VolumeID, pack packNumber) salt {
	return salt(wire.CRCOf(order.AppendUint32([]byte(volume), uint32(pack))))
}

func (s salt) at(offset int64) wire.CRC { return wire.CRC(s) ^ wire.CRC(offset) }

func (s salt) appendHeader(dst []byte, r record, at int64) []byte {
	start := len(dst)
	dst = r.appendFields(append(dst, recordMagic...))
	return append(dst[:start], seal(dst[start:], s.at(at))...)
}

func (s salt) parseHeader(data []byte, at int64) (record, bool) {
	fields, ok := unseal(data, recordMagic, recordFieldBytes, s.at(at))
	if !ok {
		return record{}, false
	}
	r := parseFields(fields, uint32(at))
	return r, r.possible()
}

func (r record) possible() bool {
	return r.Length <= wire.MaxPackedBlock && r.State <= wire.ReplicaCorrupt
}

// scan finds the records in data, which starts at offset start of its pack. It steps over what is
// damaged, and returns where new records may go and how many bytes made no sense.
func (s salt) scan(data []byte, start int64) (records []record, end, skipped int64) {
	at := int64(0)
	for written := int64(len(bytes.TrimRight(data, "\x00"))); at < written; {
		r, ok := s.parseHeader(data[at:], start+at)
		if !ok {
			step := written - at
			if next := bytes.Index(data[at+1:], []byte(recordMagic)); next >= 0 {
				step = int64(next) + 1
			}
			at, skipped = at+step, skipped+step
			continue
		}
		if !r.isNote && !soundBody(data[at+recordHeaderBytes:], r.Length) {
			r.State = wire.ReplicaCorrupt
		}
		records = append(records, r)
		at += r.size()
	}
	return records, start + at, skipped
}

func soundBody(body []byte, length int64) bool {
	n := sumsBytes(length)
	return len(body) >= bodyBytes(length) && wire.Checksums(body[:n]).Verify(0, body[n:][:length]) == nil
}

const indexRowBytes = 4 + recordFieldBytes

// encodeIndex lists the records in the first end bytes of a pack.
func (s salt) encodeIndex(records []record, end int64) []byte {
	data := order.AppendUint32([]byte(packIndexMagic), uint32(end))
	for _, r := range records {
		data = r.appendFields(order.AppendUint32(data, r.offset))
	}
	return seal(data, wire.CRC(s))
}

func (s salt) parseIndex(data []byte) (records []record, end int64, ok bool) {
	body, ok := unseal(data, packIndexMagic, len(data)-sealBytes, wire.CRC(s))
	if !ok || len(body)%indexRowBytes != 4 {
		return nil, 0, false
	}
	records = make([]record, 0, len(body)/indexRowBytes)
	for rows := body[4:]; len(rows) > 0; rows = rows[indexRowBytes:] {
		r := parseFields(rows[4:], order.Uint32(rows))
		if !r.possible() {
			return nil, 0, false
		}
		records = append(records, r)
	}
	return records, int64(order.Uint32(body)), true
}

// applyNotes returns the replicas that are left of a pack's records, which are in order.
func applyNotes(records []record) []record {
	var replicas []record
	for _, r := range records {
		if !r.isNote {
			replicas = append(replicas, r)
			continue
		}
		i, found := slices.BinarySearchFunc(replicas, r.offset, func(other record, offset uint32) int {
			return cmp.Compare(other.offset, offset)
		})
		if found && replicas[i].ID == r.ID {
			replicas[i].State = r.State
		}
	}
	return slices.DeleteFunc(replicas, func(r record) bool { return r.State == wire.ReplicaGone })
}

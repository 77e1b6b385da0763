package journal

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	pb "go.etcd.io/raft/v3/raftpb"
)

// hardState is what Raft must remember besides its entries.
type hardState struct {
	term, vote, commit uint64
}

// record is one write to a segment: the log from first on is now entries.
//
//	marker (8) | length of the record (4) | term, vote, commit, first (8 each) | entries | CRC (4)
//	entry: term, type, length of the data (a varint each) | data
//
// A record is written only after the one before it is synced, so its marker proves that sync.
type record struct {
	state   hardState
	first   uint64
	entries []*pb.Entry
}

const (
	markerBytes    = 8
	recordPrefix   = markerBytes + 4
	minRecordBytes = recordPrefix + 4*8 + crcBytes
)

// errNoRecord means that what comes next is not a whole and sound record.
var errNoRecord = errors.New("no sound record")

// end is the index after the record's last entry.
func (r record) end() uint64 { return r.first + uint64(len(r.entries)) }

func (r record) appendTo(buffer []byte, marker uint64) []byte {
	start := len(buffer)
	buffer = append(binary.BigEndian.AppendUint64(buffer, marker), 0, 0, 0, 0)
	for _, number := range [...]uint64{r.state.term, r.state.vote, r.state.commit, r.first} {
		buffer = binary.BigEndian.AppendUint64(buffer, number)
	}
	for _, entry := range r.entries {
		for _, number := range [...]uint64{entry.GetTerm(), uint64(entry.GetType()), uint64(len(entry.Data))} {
			buffer = binary.AppendUvarint(buffer, number)
		}
		buffer = append(buffer, entry.Data...)
	}
	binary.BigEndian.PutUint32(buffer[start+markerBytes:], uint32(len(buffer)-start+crcBytes))
	return appendCRC(buffer, start)
}

// decodeRecord returns entries that point into data.
func decodeRecord(data []byte) (record, error) {
	if !endsInCRC(data) {
		return record{}, errNoRecord
	}
	data = data[recordPrefix : len(data)-crcBytes]
	var r record
	for _, number := range [...]*uint64{&r.state.term, &r.state.vote, &r.state.commit, &r.first} {
		*number, data = binary.BigEndian.Uint64(data), data[8:]
	}
	for len(data) > 0 {
		var numbers [3]uint64
		for i := range numbers {
			number, width := binary.Uvarint(data)
			if width <= 0 {
				return record{}, errNoRecord
			}
			numbers[i], data = number, data[width:]
		}
		term, kind, length := numbers[0], pb.EntryType(numbers[1]), numbers[2]
		if length > uint64(len(data)) {
			return record{}, errNoRecord
		}
		entry := &pb.Entry{Index: new(r.end()), Term: &term}
		if kind != pb.EntryNormal {
			entry.Type = kind.Enum()
		}
		if length > 0 {
			entry.Data, data = data[:length:length], data[length:]
		}
		r.entries = append(r.entries, entry)
	}
	return r, nil
}

// recordReader reads the records of a file between offset and size.
type recordReader struct {
	in           *bufio.Reader
	marker       uint64
	offset, size int64 // offset moves only past sound records
}

func newRecordReader(file io.ReaderAt, marker uint64, offset, size int64) *recordReader {
	return &recordReader{bufio.NewReaderSize(io.NewSectionReader(file, offset, size-offset), spanBytes), marker, offset, size}
}

func (r *recordReader) next() (record, error) {
	if r.size-r.offset < minRecordBytes {
		return record{}, errNoRecord
	}
	prefix, err := r.in.Peek(recordPrefix)
	if err != nil {
		return record{}, err
	}
	length := int64(binary.BigEndian.Uint32(prefix[markerBytes:]))
	if binary.BigEndian.Uint64(prefix) != r.marker || length < minRecordBytes || length > r.size-r.offset {
		return record{}, errNoRecord
	}
	data := make([]byte, length)
	if _, err := io.ReadFull(r.in, data); err != nil {
		return record{}, err
	}
	next, err := decodeRecord(data)
	if err == nil {
		r.offset += length
	}
	return next, err
}

// splice appends newer to entries, in place of any at or after its first index.
func splice(entries, newer []*pb.Entry) []*pb.Entry {
	if len(entries) > 0 && len(newer) > 0 {
		entries = entries[:max(newer[0].GetIndex(), entries[0].GetIndex())-entries[0].GetIndex()]
	}
	return append(entries, newer...)
}

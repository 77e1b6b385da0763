package wire

import (
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/s2"
)

// Listings and block reports hold thousands of like rows, so they travel as payloads of
// varints, which cost a tenth of what msgpack maps do.

// Unpacker reads varints and strings. After bad input it returns zeros, and Failed is true.
type Unpacker struct {
	Rest   []byte
	Failed bool
}

// Uint reads an unsigned varint.
func (u *Unpacker) Uint() uint64 {
	if len(u.Rest) > 0 && u.Rest[0] < 0x80 {
		v := u.Rest[0]
		u.Rest = u.Rest[1:]
		return uint64(v)
	}
	v, n := binary.Uvarint(u.Rest)
	if n <= 0 {
		u.Rest, u.Failed = nil, true
		return 0
	}
	u.Rest = u.Rest[n:]
	return v
}

// Int reads a zigzag varint.
func (u *Unpacker) Int() int64 {
	v := u.Uint()
	return int64(v>>1) ^ -int64(v&1)
}

// Bytes reads a length and that many bytes, without copying them.
func (u *Unpacker) Bytes() []byte {
	n := u.Uint()
	if n > uint64(len(u.Rest)) {
		u.Rest, u.Failed = nil, true
		return nil
	}
	b := u.Rest[:n]
	u.Rest = u.Rest[n:]
	return b
}

// AppendBytes appends what Unpacker.Bytes reads.
func AppendBytes[T ~string | ~[]byte](dst []byte, b T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

const (
	listedDir = 1 << iota
	listedOpen
	listedOwners // the owner and group follow, because they differ from the previous entry's
	listedMore   // the row ends in a string of further fields, so that a reader can skip those it does not know
	listedAlike  // the replication, block size and mode are the previous entry's, and the mtime counts from its
	listedACL
	listedXattrs
)

// Listing builds the payload of a ListReply.
type Listing struct {
	Payload []byte
	// Level is the highest that the reader knows.
	Level        Level
	owner, group string
	previous     listedLayout
	modTime      Time
}

type listedLayout struct {
	replication int
	blockSize   int64
	mode        Mode
}

// Add appends an entry called name. It ignores status.Name, to spare callers a string for each entry.
func (l *Listing) Add(name []byte, status *FileStatus) {
	var flags byte
	size := status.Size
	if status.Dir {
		flags, size = listedDir, status.Children
	}
	if status.Open {
		flags |= listedOpen
	}
	if status.Owner != l.owner || status.Group != l.group {
		flags |= listedOwners
	}
	if l.Level >= Level2 && (status.ChangeTime != 0 || status.CodedBytes != 0) {
		flags |= listedMore
	}
	if l.Level >= Level2 && status.HasACL {
		flags |= listedACL
	}
	if l.Level >= Level2 && status.HasXattrs {
		flags |= listedXattrs
	}
	layout := listedLayout{status.Replication, status.BlockSize, status.Mode}
	if l.Level >= Level2 && layout == l.previous {
		flags |= listedAlike
	}
	b := AppendBytes(append(l.Payload, flags), name)
	if flags&listedOwners != 0 {
		l.owner, l.group = status.Owner, status.Group
		b = AppendBytes(AppendBytes(b, l.owner), l.group)
	}
	b = binary.AppendUvarint(b, uint64(status.ID))
	b = binary.AppendUvarint(b, uint64(size))
	if flags&listedAlike == 0 {
		b = binary.AppendUvarint(b, uint64(status.Replication))
		b = binary.AppendUvarint(b, uint64(status.BlockSize))
		b = binary.AppendUvarint(b, uint64(status.Mode))
		l.previous, l.modTime = layout, 0
	}
	b, l.modTime = binary.AppendVarint(b, int64(status.ModTime-l.modTime)), status.ModTime
	b = binary.AppendVarint(b, int64(status.AccessTime-status.ModTime))
	if flags&listedMore != 0 {
		b = appendMore(b, status)
	}
	l.Payload = b
}

func appendMore(b []byte, status *FileStatus) []byte {
	start := len(b)
	b = binary.AppendVarint(append(b, 0), int64(status.ChangeTime-status.ModTime))
	b = binary.AppendUvarint(b, uint64(status.Version))
	if status.HasACL {
		b = binary.AppendUvarint(b, uint64(status.ACLID))
	}
	if status.Target != "" {
		return AppendBytes(b[:start], AppendBytes(slices.Clone(b[start+1:]), status.Target))
	}
	if status.CodedBytes != 0 {
		b = binary.AppendUvarint(binary.AppendUvarint(AppendBytes(b, ""), uint64(status.CodedBytes)), uint64(status.FragmentBytes))
	}
	b[start] = byte(len(b) - start - 1) // these varints are short enough for a length of one byte
	return b
}

// ParseListing calls yield for each entry in the payload of a ListReply, until it returns false.
// The status is reused between calls and must not be changed; its strings may be kept.
func ParseListing(payload []byte, yield func(*FileStatus) bool) error {
	text := string(payload) // one allocation backs every name
	u := Unpacker{Rest: payload}
	nextString := func() string {
		n := len(u.Bytes())
		end := len(text) - len(u.Rest)
		return text[end-n : end]
	}
	var s FileStatus
	for len(u.Rest) > 0 {
		flags := u.Uint()
		s.Dir, s.Open, s.Name = flags&listedDir != 0, flags&listedOpen != 0, nextString()
		s.HasACL, s.HasXattrs = flags&listedACL != 0, flags&listedXattrs != 0
		if flags&listedOwners != 0 {
			s.Owner, s.Group = nextString(), nextString()
		}
		s.ID, s.Size, s.Children = FileID(u.Uint()), int64(u.Uint()), 0
		if s.Dir {
			s.Size, s.Children = 0, s.Size
		}
		if flags&listedAlike == 0 {
			s.Replication, s.BlockSize, s.Mode, s.ModTime = int(u.Uint()), int64(u.Uint()), Mode(u.Uint()), 0
		}
		s.ModTime += Time(u.Int())
		s.AccessTime = s.ModTime + Time(u.Int())
		s.ChangeTime, s.Version, s.ACLID, s.Target, s.CodedBytes, s.FragmentBytes = 0, 0, 0, "", 0, 0
		if flags&listedMore != 0 {
			more := Unpacker{Rest: u.Bytes()} // what it lacks reads as zeros
			s.ChangeTime, s.Version = s.ModTime+Time(more.Int()), FileVersion(more.Uint())
			if s.HasACL {
				s.ACLID = ACLID(more.Uint())
			}
			if len(more.Rest) > 0 {
				s.Target, s.CodedBytes, s.FragmentBytes = string(more.Bytes()), int64(more.Uint()), int64(more.Uint())
			}
		}
		if u.Failed {
			return Invalid.Errorf("malformed listing")
		}
		if !yield(&s) {
			break
		}
	}
	return nil
}

// EncodeReport returns the payload of a heartbeat for at most MaxReportPage replicas.
// It is smallest, and quickest to take in, when they are sorted by ID.
func EncodeReport(replicas []Replica) []byte {
	if len(replicas) == 0 {
		return nil
	}
	rows := make([]byte, 0, 8*len(replicas))
	var previous BlockID
	for _, r := range replicas {
		rows = binary.AppendVarint(rows, int64(r.ID-previous))
		rows = binary.AppendUvarint(rows, uint64(r.Stamp))
		rows = binary.AppendUvarint(rows, uint64(r.Length))
		rows = append(rows, byte(r.State))
		previous = r.ID
	}
	return s2.EncodeSnappy(nil, rows)
}

// ParseReport reads what EncodeReport wrote.
func ParseReport(payload []byte) ([]Replica, error) {
	if len(payload) == 0 {
		return nil, nil
	}
	const shortestRow, longestRow = 4, 3*binary.MaxVarintLen64 + 1
	malformed := Invalid.Errorf("malformed block report")
	if n, err := s2.DecodedLen(payload); err != nil || n > MaxReportPage*longestRow {
		return nil, malformed
	}
	rows, err := s2.Decode(nil, payload)
	if err != nil {
		return nil, malformed
	}
	replicas := make([]Replica, 0, min(len(rows)/shortestRow, MaxReportPage))
	var id BlockID
	for u := (Unpacker{Rest: rows}); len(u.Rest) > 0; {
		id += BlockID(u.Int())
		block := Block{ID: id, Stamp: Stamp(u.Uint()), Length: int64(u.Uint())}
		state := u.Uint()
		if u.Failed || block.Length < 0 || state > uint64(ReplicaCorrupt) || len(replicas) == MaxReportPage {
			return nil, malformed
		}
		replicas = append(replicas, Replica{block, ReplicaState(state)})
	}
	return replicas, nil
}

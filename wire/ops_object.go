package wire

import (
	"crypto/md5"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strconv"
)

// Calls that show the tree as an object store. An object is a file, whose key is its path below some directory.
// A directory is an object too, with a key that ends in a slash, while it is empty or has been marked as one.
var (
	StatObject  = Op[PathRequest, Object]{Name: "stat_object", Callers: Users, Delegable: true, ReadsFiles: true, Standbys: true, Level: Level2}
	ListObjects = Op[ListObjectsRequest, ListObjectsReply]{Name: "list_objects", Callers: Users, Delegable: true, ReadsFiles: true, Standbys: true, Level: Level2}
	CopyObject  = Op[CopyObjectRequest, CopyObjectReply]{Name: "copy_object", Callers: Users, Delegable: true, Grows: true, Level: Level2}
)

// ETag changes when a file's content does, and only then. It is the MD5 in hex if the writer told it, and has a dash otherwise.
type ETag string

const (
	// AnyETag, as a condition, asks only that the file exists.
	AnyETag ETag = "*"
	// EmptyETag is the MD5 of no bytes.
	EmptyETag ETag = "d41d8cd98f00b204e9800998ecf8427e"
)

// ChecksumKind is the algorithm of a checksum that a writer has chosen.
type ChecksumKind uint8

// The kinds of checksum.
const (
	NoChecksum ChecksumKind = iota
	ChecksumCRC32
	ChecksumCRC32C
	ChecksumCRC64NVME
	ChecksumSHA1
	ChecksumSHA256
)

// Digests are what a writer has computed of a file's content. The cluster takes its word, and tells them while the content is the same.
type Digests struct {
	// MD5 is that of the content or, if it came in Parts, that of the parts' MD5s.
	MD5   []byte `msgpack:"md5,omitempty"`
	Parts int    `msgpack:"parts,omitempty"`
	// Checksum is that of the content or, if it is Composite, that of the parts' checksums.
	Kind      ChecksumKind `msgpack:"checksum_kind,omitempty"`
	Checksum  []byte       `msgpack:"checksum,omitempty"`
	Composite bool         `msgpack:"composite,omitempty"`
}

// Check returns an Invalid error unless a file can have d, which may be nil.
func (d *Digests) Check() error {
	if d != nil && (len(d.MD5) != md5.Size || d.Parts < 0 || d.Parts > MaxParts || len(d.Checksum) > sha256.Size) {
		return Invalid.Errorf("a digest has the wrong length, or counts over %d parts", MaxParts)
	}
	return nil
}

// AppendETag appends the ETag of a file that has d.
func (d *Digests) AppendETag(b []byte) []byte {
	if b = hex.AppendEncode(b, d.MD5); d.Parts > 0 {
		b = strconv.AppendInt(append(b, '-'), int64(d.Parts), 10)
	}
	return b
}

// ETag is that of a file that has d.
func (d *Digests) ETag() ETag { return ETag(d.AppendETag(nil)) }

// Object describes a file that the caller may read, or a directory that is an object.
type Object struct {
	Status     FileStatus `msgpack:"status"`
	ObjectInfo `msgpack:",inline"`
}

// ObjectInfo is what an object has beyond its status.
type ObjectInfo struct {
	ETag ETag `msgpack:"etag"`
	// Digests is nil unless the writer of the present content gave them.
	Digests *Digests `msgpack:"digests,omitempty"`
	Xattrs  Xattrs   `msgpack:"xattrs,omitempty"`
}

// ObjectKind says which of a path's two keys is meant.
type ObjectKind uint8

// The kinds of object.
const (
	FileObject ObjectKind = 1 + iota
	DirectoryObject
	// BucketObject is a directory with all the empty ones below it.
	BucketObject
)

// ListObjectsRequest asks for the objects below Path in the bytewise order of their keys, which start there.
// The directory itself has the empty key. Links are left out.
type ListObjectsRequest struct {
	Path string `msgpack:"path"`
	// Prefix, which has no slash, is how the keys start.
	Prefix string `msgpack:"prefix,omitempty"`
	// Start is the least key that may be listed.
	Start string `msgpack:"start,omitempty"`
	// Keys that have the Delimiter after the prefix come as one group, whose key ends with it.
	Delimiter string `msgpack:"delimiter,omitempty"`
	Limit     int    `msgpack:"limit,omitempty"` // 0 for MaxPage
}

// ListObjectsReply comes with a payload of objects: see ParseObjects. A page may be short although More is set.
type ListObjectsReply struct {
	More bool `msgpack:"more,omitempty"`
	// Next is the Start of the next page.
	Next string `msgpack:"next,omitempty"`
}

// KeyAbove returns the least string that sorts after all those with a prefix. It reports whether there is one.
func KeyAbove(prefix string) (above string, found bool) {
	for end := len(prefix) - 1; end >= 0; end-- {
		if prefix[end] != 0xff {
			return prefix[:end] + string([]byte{prefix[end] + 1}), true
		}
	}
	return "", false
}

// ListedObject is a row of a listing of objects. A group has only a key.
type ListedObject struct {
	Key         []byte
	Group       bool
	Size        int64
	ModTime     Time
	ETag, Owner []byte
}

// AppendTo appends the row to a payload.
func (o *ListedObject) AppendTo(b []byte) []byte {
	if b = AppendBytes(b, o.Key); o.Group {
		return append(b, 0)
	}
	b = binary.AppendUvarint(AppendBytes(b, o.ETag), uint64(o.Size))
	return AppendBytes(binary.AppendVarint(b, int64(o.ModTime)), o.Owner)
}

// ParseObjects calls visit for each row of a payload. The row is reused, and its bytes are the payload's.
func ParseObjects(payload []byte, visit func(*ListedObject)) error {
	var o ListedObject
	for u := (Unpacker{Rest: payload}); len(u.Rest) > 0; visit(&o) {
		o = ListedObject{Key: u.Bytes(), ETag: u.Bytes()}
		if o.Group = len(o.ETag) == 0; !o.Group {
			o.Size, o.ModTime, o.Owner = int64(u.Uint()), Time(u.Int()), u.Bytes()
		}
		if u.Failed {
			return Invalid.Errorf("malformed listing")
		}
	}
	return nil
}

// CopyObjectRequest makes a file that shares the blocks of another, and that nobody can read who cannot read that.
// It does nothing, and the caller must move the bytes, unless From meets If, the caller may also write it, and
// one placement rule holds for both. The other fields are as in a CreateRequest for an object.
type CopyObjectRequest struct {
	CallID    `msgpack:",inline"`
	From      string     `msgpack:"from"`
	To        string     `msgpack:"to"`
	If        *Condition `msgpack:"if,omitempty"`
	Xattrs    Xattrs     `msgpack:"xattrs,omitempty"`
	Overwrite bool       `msgpack:"overwrite,omitempty"`
	IfETag    ETag       `msgpack:"if_etag,omitempty"`
}

// CopyObjectReply says whether the copy was made.
type CopyObjectReply struct {
	Copied bool `msgpack:"copied,omitempty"`
}

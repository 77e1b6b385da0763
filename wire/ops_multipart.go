package wire

import "time"

// Calls for multipart uploads, which belong to a user and outlive every session. A CreateRequest adds a part.
var (
	BeginMultipart    = Op[BeginMultipartRequest, Multipart]{Name: "begin_multipart", Callers: Users, Delegable: true, Grows: true, Level: Level2}
	CompleteMultipart = Op[CompleteMultipartRequest, Empty]{Name: "complete_multipart", Callers: Users, Delegable: true, Level: Level2}
	AbortMultipart    = Op[AbortMultipartRequest, Empty]{Name: "abort_multipart", Callers: Users, Delegable: true, Level: Level2}
	ListMultiparts    = Op[ListMultipartsRequest, ListMultipartsReply]{Name: "list_multiparts", Callers: Users, Delegable: true, ReadsFiles: true, Level: Level2}
	ListParts         = Op[ListPartsRequest, ListPartsReply]{Name: "list_parts", Callers: Users, Delegable: true, ReadsFiles: true, Level: Level2}
)

// Limits of multipart uploads.
const (
	MaxParts = 10_000
	// MaxMultipartPath bounds the bytes of the path, which the NameNode keeps.
	MaxMultipartPath = 4096
	// MultipartLife is how long an upload lasts after it began, or last got a part.
	MultipartLife = 7 * 24 * time.Hour
)

// Multipart describes an upload.
type Multipart struct {
	ID FileID `msgpack:"id"`
	// Key is set in a listing, and is the path below the directory that was listed.
	Key   string `msgpack:"key,omitempty"`
	Owner string `msgpack:"owner,omitempty"`
	Began Time   `msgpack:"began,omitempty"`
	// Kind and Composite are those of the checksum that the file is to have.
	Kind      ChecksumKind `msgpack:"checksum_kind,omitempty"`
	Composite bool         `msgpack:"composite,omitempty"`
}

// BeginMultipartRequest starts an upload of the object at Path. The reply has only the ID.
type BeginMultipartRequest struct {
	CallID    `msgpack:",inline"`
	Path      string       `msgpack:"path"`
	Xattrs    Xattrs       `msgpack:"xattrs,omitempty"`
	Kind      ChecksumKind `msgpack:"checksum_kind,omitempty"`
	Composite bool         `msgpack:"composite,omitempty"`
}

// PartID names one sending of a part.
type PartID struct {
	Number int    `msgpack:"number"`
	ID     FileID `msgpack:"id"`
}

// CompleteMultipartRequest joins Parts, in rising order, into the object, and drops the others. It fails as Stale if
// one has been sent again. The other fields are as in a CreateRequest for an object.
type CompleteMultipartRequest struct {
	CallID    `msgpack:",inline"`
	Path      string   `msgpack:"path"`
	Multipart FileID   `msgpack:"multipart"`
	Parts     []PartID `msgpack:"parts"`
	Digests   *Digests `msgpack:"digests,omitempty"`
	Overwrite bool     `msgpack:"overwrite,omitempty"`
	IfETag    ETag     `msgpack:"if_etag,omitempty"`
}

// AbortMultipartRequest destroys an upload and its parts.
type AbortMultipartRequest struct {
	CallID    `msgpack:",inline"`
	Path      string `msgpack:"path"`
	Multipart FileID `msgpack:"multipart"`
}

// ListMultipartsRequest asks for the caller's uploads below a directory, or for an administrator all, in the order
// of their keys and IDs. The first is the one after the key Start and the ID After.
type ListMultipartsRequest struct {
	Path   string `msgpack:"path"`
	Prefix string `msgpack:"prefix,omitempty"`
	Start  string `msgpack:"start,omitempty"`
	After  FileID `msgpack:"after,omitempty"`
}

// ListMultipartsReply is a page of uploads.
type ListMultipartsReply struct {
	Multiparts []Multipart `msgpack:"multiparts"`
	More       bool        `msgpack:"more,omitempty"`
}

// ListPartsRequest asks for up to Limit parts whose numbers are above After.
type ListPartsRequest struct {
	Path      string `msgpack:"path"`
	Multipart FileID `msgpack:"multipart"`
	After     int    `msgpack:"after,omitempty"`
	Limit     int    `msgpack:"limit,omitempty"`
}

// ListPartsReply describes an upload, and a page of its parts.
type ListPartsReply struct {
	Multipart Multipart `msgpack:"multipart"`
	Parts     []Part    `msgpack:"parts"`
	More      bool      `msgpack:"more,omitempty"`
}

// Part is a stored part of an upload.
type Part struct {
	PartID  `msgpack:",inline"`
	Size    int64   `msgpack:"size,omitempty"`
	ModTime Time    `msgpack:"mtime"`
	Digests Digests `msgpack:"digests"`
}

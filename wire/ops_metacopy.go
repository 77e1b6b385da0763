package wire

import "time"

// Calls to a DataNode about its copy of the metadata. Package metacopy defines the pieces and heads that they carry.
var (
	GetMetadataCopy  = Op[GetMetadataCopyRequest, MetadataCopyState]{Name: "get_metadata_copy", Callers: NameNodes | Admins, Level: Level2}
	ReadMetadataCopy = Op[ReadMetadataCopyRequest, Empty]{Name: "read_metadata_copy", Callers: NameNodes | Admins, Level: Level2}
	PutMetadataCopy  = Op[PutMetadataCopyRequest, Empty]{Name: "put_metadata_copy", Callers: NameNodes, Level: Level2}
	DropMetadataCopy = Op[DropMetadataCopyRequest, Empty]{Name: "drop_metadata_copy", Callers: NameNodes, Level: Level2}
)

// GetMetadataCopyRequest asks what copy a DataNode has.
type GetMetadataCopyRequest struct {
	// Revocations asks for the node's signed RevocationRecord, as the reply's payload.
	Revocations bool `msgpack:"revocations,omitempty"`
}

// MetadataCopyState describes a DataNode's copy.
type MetadataCopyState struct {
	// Head is the signed header of the copy's last piece. It is empty if the node has no whole copy.
	Head []byte `msgpack:"head,omitempty"`
	// Damaged means that the copy failed the node's own verification.
	Damaged bool `msgpack:"damaged,omitempty"`
	// Earlier are the heads of the copies that a restore superseded, and that the node still keeps.
	Earlier [][]byte `msgpack:"earlier,omitempty"`
}

// ReadMetadataCopyRequest asks for some of a copy's bytes, which are the reply's payload. That is empty at the end.
type ReadMetadataCopyRequest struct {
	Copy   string `msgpack:"copy"`
	Offset int64  `msgpack:"offset"`
}

// PutMetadataCopyRequest has one piece as its payload.
type PutMetadataCopyRequest struct {
	Order Order `msgpack:"order"`
}

// DropMetadataCopyRequest deletes a node's copy, if that still has this head.
type DropMetadataCopyRequest struct {
	Order Order  `msgpack:"order"`
	Head  []byte `msgpack:"head,omitempty"`
}

// MetadataCopyStatus is what the active NameNode knows of the copies.
type MetadataCopyStatus struct {
	// Holders have a whole copy. There are none until the first is made.
	Holders []NodeName `msgpack:"holders,omitempty"`
	// Age is how long ago the newest copy was last known to lack nothing.
	Age time.Duration `msgpack:"age"`
}

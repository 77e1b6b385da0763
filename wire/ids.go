// Package wire is the vocabulary that clients and nodes share: calls, messages, error kinds and
// credentials. Package rpc carries the calls, and docs/internals/protocol.md is their specification.
package wire

import (
	"strconv"
	"time"
)

type (
	// ClusterID is drawn at random when a cluster is formatted.
	ClusterID string
	// VolumeID is drawn at random when a DataNode's volume is formatted.
	VolumeID string
	// NodeName is the name in a node's certificate.
	NodeName string
	// FileID names a file or directory for life, across renames.
	FileID uint64
	// SessionID names a client's session, which owns its leases and block ranges.
	SessionID uint64
	// TrashID names one deletion in the trash.
	TrashID uint64
	// TxID is an edit's position in the log.
	TxID uint64
	// Term rises whenever a NameNode becomes active.
	Term uint64
	// BlockID names a block. None is ever used twice.
	BlockID uint64
	// Stamp is a block's generation. It rises each time the block is reopened for writing.
	Stamp uint64
	// Mode holds permission bits, and the setuid, setgid and sticky bits, as in chmod.
	Mode uint16
	// Time is milliseconds since the Unix epoch.
	Time int64
)

// FirstStamp is the stamp of a block that was never reopened.
const FirstStamp Stamp = 1

func (id BlockID) String() string { return "blk_" + strconv.FormatUint(uint64(id), 10) }

// TimeOf converts t, dropping what is finer than a millisecond.
func TimeOf(t time.Time) Time { return Time(t.UnixMilli()) }

// Std converts t to the standard library's type.
func (t Time) Std() time.Time { return time.UnixMilli(int64(t)) }

// Block is a block as a file holds it, or as a DataNode stores it.
type Block struct {
	ID     BlockID `msgpack:"id"`
	Stamp  Stamp   `msgpack:"stamp"`
	Length int64   `msgpack:"length"`
}

// Covers reports whether the replica b holds every byte of want. A newer or longer replica
// does, because reopening a block never changes its committed bytes.
func (b Block) Covers(want Block) bool {
	return b.ID == want.ID && b.Stamp >= want.Stamp && b.Length >= want.Length
}

// BlockRange is Count consecutive block IDs.
type BlockRange struct {
	First BlockID `msgpack:"first"`
	Count int     `msgpack:"count"`
}

// Contains reports whether id is in the range.
func (r BlockRange) Contains(id BlockID) bool { return id >= r.First && id < r.End() }

// End is the first ID after the range.
func (r BlockRange) End() BlockID { return r.First + BlockID(max(r.Count, 0)) }

// Node says where a DataNode is.
type Node struct {
	Name    NodeName `msgpack:"name"`
	Address string   `msgpack:"address"`
	Rack    string   `msgpack:"rack"`
}

// Endpoint is how to reach the DataNode and what it must prove.
func (n Node) Endpoint() Endpoint {
	return Endpoint{Address: n.Address, Role: RoleDataNode, Name: n.Name}
}

// Names lists the names of nodes, in order.
func Names(nodes []Node) []NodeName {
	names := make([]NodeName, len(nodes))
	for i, node := range nodes {
		names[i] = node.Name
	}
	return names
}

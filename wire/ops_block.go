package wire

import "time"

// Calls to a DataNode that need a block token.
var (
	PutReplica    = Op[PutReplicaRequest, Empty]{Name: "put_replica", Callers: Users | Gateways}
	ReadBlock     = Op[ReadBlockRequest, ReadBlockReply]{Name: "read_block", Callers: Users | DataNodes | Gateways}
	BlockChecksum = Op[BlockRequest, BlockChecksumReply]{Name: "block_checksum", Callers: Users | Gateways}
	OpenDirect    = Op[BlockRequest, OpenDirectReply]{Name: "open_direct", Callers: Users | Gateways}
	CopyReplica   = Op[CopyReplicaRequest, Empty]{Name: "copy_replica", Callers: Users | NameNodes | Gateways}
)

// PipelineState is asked of each member by a writer whose Ack is overdue.
var PipelineState = Op[PipelineStateRequest, PipelineStateReply]{Name: "pipeline_state", Callers: Users | Gateways, Level: Level2}

// PipelineStateRequest names the block that is being written.
type PipelineStateRequest struct {
	Block BlockID `msgpack:"block"`
}

// PipelineStateReply says whether the node is waiting for its own disk on that block's account.
type PipelineStateReply struct {
	OnDisk bool `msgpack:"on_disk,omitempty"`
}

// PutReplicaRequest stores and syncs a whole small block, given as the payload, at FirstStamp.
// Sending the same bytes again succeeds.
type PutReplicaRequest struct {
	Block     BlockID   `msgpack:"block"`
	Token     Token     `msgpack:"token"`
	Checksums Checksums `msgpack:"checksums"`
	// Copies is how many DataNodes get the block, so that its bytes count once. A node of release 0.1 may ignore it.
	Copies int `msgpack:"copies,omitempty"`
}

// BlockRequest names the first Block.Length bytes of a block. Any replica that covers them will do.
type BlockRequest struct {
	Block Block `msgpack:"block"`
	Token Token `msgpack:"token"`
}

// ReadBlockRequest asks for exactly Length bytes at Offset, which is a multiple of ChunkSize.
type ReadBlockRequest struct {
	BlockRequest `msgpack:",inline"`
	Offset       int64 `msgpack:"offset"`
	Length       int   `msgpack:"length"`
}

// ReadBlockReply has the checksums of its payload. The reader must verify them.
type ReadBlockReply struct {
	Checksums Checksums `msgpack:"checksums"`
}

// BlockChecksumReply is the CRC32C of the bytes asked for, worked out from their stored checksums.
type BlockChecksumReply struct {
	CRC CRC `msgpack:"crc32c"`
}

// OpenDirectReply offers the block's file to a reader on the same host: write Ticket to the Unix
// socket, and one byte comes back with a read-only descriptor. The payload is the block's checksums.
// An empty Socket means that this replica must be read with ReadBlock.
type OpenDirectReply struct {
	Socket string `msgpack:"socket,omitempty"`
	Ticket []byte `msgpack:"ticket,omitempty"`
}

// CopyReplicaRequest has a DataNode fetch Block from any of Sources, verify it and sync it, in place
// of a stale or damaged replica if it has one. A writer gives its write token; a NameNode gives a
// read token and an order.
type CopyReplicaRequest struct {
	BlockRequest `msgpack:",inline"`
	Sources      []Node `msgpack:"sources"`
	Order        *Order `msgpack:"order,omitempty"`
	// Balancing paces an ordered copy by the balancer's bandwidth instead of repair's.
	Balancing bool `msgpack:"balancing,omitempty"`
}

// PipelineRequest opens a pipeline on a stream connection. The DataNode passes it on to Downstream
// and answers with an Ack. Packets follow, each answered by an Ack, in order.
type PipelineRequest struct {
	Block BlockID `msgpack:"block"`
	Stamp Stamp   `msgpack:"stamp"`
	Token Token   `msgpack:"token"`
	// Reopen, if set, continues a replica that covers it. The DataNode stops any earlier writer, cuts
	// the replica to Reopen.Length and syncs Stamp, which must be above the replica's own.
	Reopen *Block `msgpack:"reopen,omitempty"`
	// Size is the most that the block will hold.
	Size       int64  `msgpack:"size"`
	Downstream []Node `msgpack:"downstream,omitempty"`
}

// Packet carries, as its payload, the next bytes of a block. One without bytes keeps the pipeline alive.
type Packet struct {
	Offset    int64     `msgpack:"offset"`
	Checksums Checksums `msgpack:"checksums,omitempty"`
	// Sync delays the Ack until all bytes so far are durable.
	Sync bool `msgpack:"sync,omitempty"`
	// Last syncs, finishes the replica and frees the connection for another pipeline.
	Last bool `msgpack:"last,omitempty"`
}

// Ack says that the sender and all nodes after it hold Length bytes, or else ends the pipeline.
type Ack struct {
	Length int64  `msgpack:"length"`
	Error  *Error `msgpack:"error,omitempty"`
	// Failed is the node that reported Error or did not answer. It is empty if the writer fell silent.
	Failed NodeName `msgpack:"failed,omitempty"`
	// Suspect, if set, was sending to Failed over a link that broke or spoiled bytes.
	Suspect NodeName `msgpack:"suspect,omitempty"`
	// Busy marks an Ack that answers nothing, and only shows that its sender is at work.
	Busy bool `msgpack:"busy,omitempty"`
	// Draining asks the writer to end the block, because some node of the pipeline is leaving service or nearly full.
	Draining bool `msgpack:"draining,omitempty"`
	// Held, in an Ack to a DataNode, is how long the sender took since it had both the packet and sent the Ack before.
	Held time.Duration `msgpack:"held,omitempty"`
}

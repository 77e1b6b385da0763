package wire

// Calls by which a NameNode has DataNodes work on fragments.
var (
	EncodeBlock       = Op[EncodeBlockRequest, EncodeBlockReply]{Name: "encode_block", Callers: NameNodes, Level: Level2}
	Reconstruct       = Op[ReconstructRequest, Empty]{Name: "reconstruct", Callers: NameNodes, Level: Level2}
	DescribeFragments = Op[DescribeFragmentsRequest, DescribeFragmentsReply]{Name: "describe_fragments", Callers: NameNodes, Level: Level2}
)

// ReadCut serves a data shard of a cut block, with zeros in place of what the reader may not see.
var ReadCut = Op[ReadCutRequest, ReadBlockReply]{Name: "read_cut", Callers: Users | Gateways, Level: Level2}

// ReadCutRequest has the block and its token, and asks for whole chunks at an offset in the shard at Index.
type ReadCutRequest struct {
	ReadBlockRequest `msgpack:",inline"`
	Index            int `msgpack:"index"`
	// Fragment is one of the block's on the node that is asked. If it has another index, the node rebuilds the range from Fragments.
	Fragment  BlockID           `msgpack:"fragment"`
	Fragments []LocatedFragment `msgpack:"fragments,omitempty"`
}

// CodedBlock is what it takes to read a block from its fragments.
type CodedBlock struct {
	Coding Coding `msgpack:"coding"`
	// Fragments are best first. An index may be absent, or be on several nodes.
	Fragments []LocatedFragment `msgpack:"fragments"`
	// Token allows reading every fragment, whole.
	Token Token `msgpack:"token"`
}

// Cut reports whether the fragments hold more than the reader may see. There are then no CRCs and no token, and ReadCut gives the bytes.
func (b *CodedBlock) Cut() bool { return len(b.Token) == 0 }

// LocatedFragment is one fragment on one node.
type LocatedFragment struct {
	Index int  `msgpack:"index"`
	Node  Node `msgpack:"node"`
	// Avoid means that the node is late or slow, or that the fragment fails a checksum somewhere.
	Avoid bool `msgpack:"avoid,omitempty"`
}

// EncodeBlockRequest has a DataNode read Coding.Block, from its own replica or from Sources, and store fragment i
// on Targets[i]. It answers when all are synced.
type EncodeBlockRequest struct {
	Order Order `msgpack:"order"`
	// Coding has no CRCs yet.
	Coding  Coding `msgpack:"coding"`
	Sources []Node `msgpack:"sources"`
	Targets []Node `msgpack:"targets"`
	// ReadToken is for the block, and WriteToken for the fragments.
	ReadToken  Token `msgpack:"read_token"`
	WriteToken Token `msgpack:"write_token"`
}

// EncodeBlockReply has the CRCs of the shards, by index.
type EncodeBlockReply struct {
	CRCs []CRC `msgpack:"crcs"`
}

// ReconstructRequest has a DataNode make Block out of fragments, check it against the coding's CRCs, and sync it, in place of
// a damaged replica if it has one. Block is one of the fragments, or the coded block at up to its coded length.
type ReconstructRequest struct {
	Order Order      `msgpack:"order"`
	Block Block      `msgpack:"block"`
	From  CodedBlock `msgpack:"from"`
}

// DescribeFragmentsRequest asks what some of a DataNode's fragments say of themselves.
type DescribeFragmentsRequest struct {
	Order Order     `msgpack:"order"`
	IDs   []BlockID `msgpack:"ids"`
}

// DescribeFragmentsReply has the coding of each of them whose descriptor is sound. The others are left out.
type DescribeFragmentsReply struct {
	Codings []Coding `msgpack:"codings"`
}

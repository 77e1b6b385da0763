package wire

import "time"

// Calls that tell who is using the cluster.
var (
	// SampleLoad is answered by every NameNode and DataNode, once its window has passed.
	SampleLoad = Op[SampleLoadRequest, SampleLoadReply]{Name: "sample_load", Callers: Users}
	// NameBlocks is how a sample's blocks get their paths, which DataNodes are never told.
	NameBlocks = Op[NameBlocksRequest, NameBlocksReply]{Name: "name_blocks", Callers: Users, Uncapped: true}
	// ReportReads tells a DataNode what was read through the descriptors that it has handed out.
	ReportReads = Op[ReportReadsRequest, ReportReadsReply]{Name: "report_reads", Callers: Users | Gateways}
)

// The bounds of a sample's window.
const (
	MinLoadWindow = 100 * time.Millisecond
	MaxLoadWindow = time.Minute
)

// SampleLoadRequest has a node count the work that it does from now on: everyone's for an administrator, and else the caller's.
type SampleLoadRequest struct {
	Window time.Duration `msgpack:"window"`
}

// SampleLoadReply has the same work twice: by user and host, and in detail. Each list is bounded, as a tally.Table is.
type SampleLoadReply struct {
	// Window is how long the node really counted.
	Window  time.Duration `msgpack:"window"`
	Callers []Load        `msgpack:"callers"`
	Details []Load        `msgpack:"details"`
}

// Load is the work of one source.
type Load struct {
	Source `msgpack:",inline"`
	Work   `msgpack:",inline"`
}

// Source says whose work it is and, in detail, on what. A NameNode knows the path, and a DataNode the block.
type Source struct {
	User  string  `msgpack:"user"`
	Host  string  `msgpack:"host,omitempty"`
	Path  string  `msgpack:"path,omitempty"`
	Block BlockID `msgpack:"block,omitempty"`
	// Batch means that Block stands for the small files that were allocated together with it.
	Batch bool `msgpack:"batch,omitempty"`
}

// Work is running totals.
type Work struct {
	// Calls are those to a NameNode, and Transfers the reads, small blocks and packets that a DataNode served.
	Calls        int64         `msgpack:"calls,omitempty"`
	CallTime     time.Duration `msgpack:"call_time,omitempty"`
	Transfers    int64         `msgpack:"transfers,omitempty"`
	TransferTime time.Duration `msgpack:"transfer_time,omitempty"`
	Read         int64         `msgpack:"read,omitempty"`
	// Written counts each byte once in the whole cluster, and Stored once for each replica.
	Written int64 `msgpack:"written,omitempty"`
	Stored  int64 `msgpack:"stored,omitempty"`
}

// Add adds more to w.
func (w *Work) Add(more Work) {
	*w = Work{
		w.Calls + more.Calls, w.CallTime + more.CallTime, w.Transfers + more.Transfers, w.TransferTime + more.TransferTime,
		w.Read + more.Read, w.Written + more.Written, w.Stored + more.Stored,
	}
}

// Weight ranks work. A call costs a cluster about as much as moving 16 KiB does.
func (w Work) Weight() int64 {
	const callBytes = 16 << 10
	return (w.Calls+w.Transfers)*callBytes + w.Read + w.Written
}

// NameBlocksRequest asks for the files that have up to MaxPage blocks or, with Directories, for just their directories.
type NameBlocksRequest struct {
	Blocks      []BlockID `msgpack:"blocks"`
	Directories bool      `msgpack:"directories,omitempty"`
}

// NameBlocksReply has a path for each block, in order. It is the directory's if the file was not found
// quickly, and empty if that is gone or the caller may not see it.
type NameBlocksReply struct {
	Paths []string `msgpack:"paths"`
}

// ReportReadsRequest has up to MaxPage reads since the last report.
type ReportReadsRequest struct {
	Reads []DirectRead `msgpack:"reads"`
}

// DirectRead is how many bytes of a block were read through its descriptor.
type DirectRead struct {
	Block BlockID `msgpack:"block"`
	Bytes int64   `msgpack:"bytes"`
}

// ReportReadsReply says whether the reader's bandwidth is capped. It must then close the descriptors, and use ReadBlock.
type ReportReadsReply struct {
	Capped bool `msgpack:"capped,omitempty"`
}

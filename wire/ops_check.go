package wire

import (
	"math/bits"
	"slices"
)

// Calls on which fsck is built.
var (
	CheckTree = Op[CheckTreeRequest, CheckTreeReply]{Name: "check_tree", Callers: Users}
	// VerifyBlocks has the DataNodes reread every replica and fragment of the blocks, and compares them.
	VerifyBlocks = Op[BlocksRequest, VerifyBlocksReply]{Name: "verify_blocks", Callers: Admins}
	ListSetAside = Op[ListSetAsideRequest, ListSetAsideReply]{Name: "list_set_aside", Callers: Admins}
	// PurgeSetAside deletes the reachable replicas of those of the blocks that are set aside.
	// Of a block that a file holds it deletes nothing, and gives up the tails of all blocks up to that one.
	PurgeSetAside = Op[BlocksRequest, PurgeSetAsideReply]{Name: "purge_set_aside", Callers: Admins, Audit: AuditAll}
)

// CheckTreeRequest asks for a page of the files under Path, in name order, as the NameNode's records
// show them. Directories that the caller may not list are skipped.
type CheckTreeRequest struct {
	Path string `msgpack:"path"`
	// Trash checks what the caller may see of the trash instead.
	Trash bool `msgpack:"trash,omitempty"`
	// OnlyKept, for a path in a snapshot, passes over the blocks that a live file has too.
	OnlyKept bool `msgpack:"only_kept,omitempty"`
	// Since, with OnlyKept, is an older snapshot of the same directory that the caller has checked. What that has too may be passed over.
	Since TxID `msgpack:"since,omitempty" level:"2"`
	// All lists every file and block. Otherwise only blocks with a fault and open files are listed.
	All bool `msgpack:"all,omitempty"`
	// Block, if set, lists only that block.
	Block BlockID `msgpack:"block,omitempty"`
	// Cursor is the previous page's, or empty.
	Cursor []byte `msgpack:"cursor,omitempty"`
}

// CheckTreeReply counts all that one page covered, listed or not. Cursor is empty on the last page.
type CheckTreeReply struct {
	Directories int64 `msgpack:"directories"`
	// Skipped counts the directories that the caller may not list.
	Skipped int64 `msgpack:"skipped,omitempty"`
	Files   int64 `msgpack:"files"`
	// Links counts the symbolic links among the files. They are never listed.
	Links  int64 `msgpack:"links,omitempty"`
	Bytes  int64 `msgpack:"bytes"`
	Blocks int64 `msgpack:"blocks"`
	// Copies counts the good replicas, on nodes that are not dead, of the blocks that are not coded.
	Copies int64 `msgpack:"copies"`
	// CodedBlocks and CodedBytes are the part of Blocks and Bytes that is coded.
	CodedBlocks int64         `msgpack:"coded_blocks,omitempty"`
	CodedBytes  int64         `msgpack:"coded_bytes,omitempty"`
	Listed      []CheckedFile `msgpack:"listed"`
	Cursor      []byte        `msgpack:"cursor,omitempty"`
}

// CheckedFile is a file and some of its blocks. One with many blocks may go on in the next page.
type CheckedFile struct {
	Path string `msgpack:"path"`
	// Trash is the deletion that holds the file, if any; Path is then where it was.
	Trash  TrashID        `msgpack:"trash,omitempty"`
	Status FileStatus     `msgpack:"status"`
	Blocks []CheckedBlock `msgpack:"blocks"`
}

// Fault is the worst thing wrong with a block.
type Fault string

// The faults, worst first.
const (
	FaultMissing     Fault = "missing"     // no usable replica on a node that is not dead
	FaultCorrupt     Fault = "corrupt"     // only damaged replicas
	FaultDivergent   Fault = "divergent"   // replicas pass their checksums but differ; only VerifyBlocks finds this
	FaultUnreachable Fault = "unreachable" // good replicas only on late nodes
	FaultUnder       Fault = "under_replicated"
	FaultMisplaced   Fault = "mis_replicated"
	FaultOver        Fault = "over_replicated"
	FaultBadReplica  Fault = "bad_replica" // enough good replicas, and a stale or damaged one
)

// CheckedBlock is a block and all that is known of its replicas.
type CheckedBlock struct {
	Block    Block           `msgpack:"block"`
	Offset   int64           `msgpack:"offset,omitempty"` // in the file
	Fault    Fault           `msgpack:"fault,omitempty"`
	Replicas []ReplicaStatus `msgpack:"replicas"`
	// Obstacle says why repair cannot mend the fault now. Without one, it is under way or queued.
	Obstacle string `msgpack:"obstacle,omitempty"`
	// Untried means that a corrupt block has enough damaged parts to make a good one from, and that repair is not known to have failed at that.
	Untried bool `msgpack:"untried,omitempty"`
	// Coding is set if the block has fragments. Replicas then lists only the whole copies that it also has.
	Coding    *Coding          `msgpack:"coding,omitempty"`
	Fragments []FragmentStatus `msgpack:"fragments,omitempty"`
}

// GoodFragments counts the indexes that have a good fragment on a node that is not dead.
func (b *CheckedBlock) GoodFragments() int {
	return b.GoodFragmentsOn(func(state NodeState) bool { return state != NodeDead })
}

// GoodFragmentsOn counts the indexes that have a good fragment on some kind of node.
func (b *CheckedBlock) GoodFragmentsOn(kind func(NodeState) bool) int {
	var indexes uint
	for _, f := range b.Fragments {
		if f.Verdict == VerdictGood && kind(f.State) {
			indexes |= 1 << f.Index
		}
	}
	return bits.OnesCount(indexes)
}

// Holders lists the block's replicas and then its fragments.
func (b *CheckedBlock) Holders() []ReplicaStatus {
	all := slices.Clone(b.Replicas)
	for _, f := range b.Fragments {
		all = append(all, f.ReplicaStatus)
	}
	return all
}

// FragmentStatus is one fragment on one node.
type FragmentStatus struct {
	ReplicaStatus `msgpack:",inline"`
	Index         int `msgpack:"index"`
}

// Verdict is what the NameNode makes of one replica.
type Verdict string

// The verdicts.
const (
	VerdictGood    Verdict = "good"
	VerdictStale   Verdict = "stale" // too old or too short
	VerdictCorrupt Verdict = "corrupt"
	VerdictLeaving Verdict = "leaving" // its deletion has been ordered
)

// ReplicaStatus is one replica and the state of its node. Dead nodes' replicas are remembered until the node is forgotten.
type ReplicaStatus struct {
	Node    `msgpack:",inline"`
	State   NodeState `msgpack:"state"`
	Verdict Verdict   `msgpack:"verdict"`
}

// Counts reports whether the replica is good, and on a node that is not dead.
func (r ReplicaStatus) Counts() bool { return r.Verdict == VerdictGood && r.State != NodeDead }

// BlocksRequest names up to MaxPage blocks.
type BlocksRequest struct {
	Blocks []BlockID `msgpack:"blocks"`
}

// VerifyBlocksReply describes, as they are after the reread, those of the blocks that are still held.
type VerifyBlocksReply struct {
	Blocks []CheckedBlock `msgpack:"blocks"`
	// Silent are the nodes that hold some of the replicas and did not check them.
	Silent []NodeName `msgpack:"silent,omitempty"`
	// Coded are those of the blocks that have fragments, ready to be read for a check of their parity.
	Coded []LocatedBlock `msgpack:"coded,omitempty"`
}

// ListSetAsideRequest asks for the set-aside blocks after After.
type ListSetAsideRequest struct {
	After BlockID `msgpack:"after,omitempty"`
}

// ListSetAsideReply is a page, empty at the end. Each block is its newest and longest replica or set of fragments, ready to be read.
type ListSetAsideReply struct {
	Blocks []LocatedBlock `msgpack:"blocks"`
}

// PurgeSetAsideReply counts the blocks of which replicas were deleted.
type PurgeSetAsideReply struct {
	Purged int `msgpack:"purged"`
}

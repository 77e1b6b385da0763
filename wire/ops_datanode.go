package wire

// Calls from a DataNode to each NameNode.
var (
	Introduce = Op[Empty, IntroduceReply]{Name: "introduce", Callers: DataNodes}
	Register  = Op[RegisterRequest, RegisterReply]{Name: "register", Callers: DataNodes}
	Heartbeat = Op[HeartbeatRequest, HeartbeatReply]{Name: "heartbeat", Callers: DataNodes}
)

// Orders from the active NameNode to a DataNode.
var (
	CheckReplicas  = Op[CheckReplicasRequest, CheckReplicasReply]{Name: "check_replicas", Callers: NameNodes}
	DeleteReplicas = Op[DeleteReplicasRequest, Empty]{Name: "delete_replicas", Callers: NameNodes}
)

// IntroduceReply tells a DataNode what it needs before it opens or makes volumes.
type IntroduceReply struct {
	Cluster ClusterID `msgpack:"cluster"`
	// Known means that the node has registered before, so that a blank folder is an unmounted disk.
	Known bool `msgpack:"known,omitempty"`
}

// Mark is a point in a cluster's history. A NameNode whose own history lacks a mark that a
// DataNode has seen was rolled back.
type Mark struct {
	// Floor is the first block ID of the active NameNode's time in office.
	Floor BlockID `msgpack:"floor"`
	TxID  TxID    `msgpack:"txid"`
}

// RegisterRequest starts a registration, which replaces the node's earlier one. A full report follows.
// Its payload is the signed RevocationRecord that the node has kept, if any.
type RegisterRequest struct {
	Cluster ClusterID `msgpack:"cluster"`
	Address string    `msgpack:"address"`
	Rack    string    `msgpack:"rack"`
	Seen    Mark      `msgpack:"seen"`
	// VolumeLevel is the highest format level on the node's disks, which the cluster must once have had.
	VolumeLevel Level `msgpack:"volume_level,omitempty"`
	Tier        Tier  `msgpack:"tier,omitempty"`
}

// Registration identifies one registration of a DataNode with one NameNode.
type Registration uint64

// RegisterReply accepts a DataNode.
type RegisterReply struct {
	Registration Registration `msgpack:"registration"`
	Settings     NodeSettings `msgpack:"settings"`
}

// NodeSettings is what a DataNode learns from the log.
type NodeSettings struct {
	Version TxID        `msgpack:"version"`
	Policy  Policy      `msgpack:"policy"`
	Keys    TokenKeys   `msgpack:"keys"`
	Revoked Revocations `msgpack:"revoked,omitempty"`
	// Level is the cluster's. It is 0 at level 1.
	Level Level `msgpack:"level,omitempty" level:"2"`
	Caps  Caps  `msgpack:"caps,omitempty" level:"2"`
}

// HeartbeatRequest shows that a DataNode is alive. Its payload, if any, is a report: see EncodeReport.
// After registering, a node reports every replica, in pages, and sets Complete from the last page
// on. From then it reports the replicas that changed.
type HeartbeatRequest struct {
	Registration Registration `msgpack:"registration"`
	// Seq rises with each heartbeat sent, so that a delayed one is refused.
	Seq      uint64         `msgpack:"seq"`
	Complete bool           `msgpack:"complete,omitempty"`
	Volumes  []VolumeStatus `msgpack:"volumes"`
	// Load is the number of pipelines and copies under way.
	Load     int  `msgpack:"load,omitempty"`
	Settings TxID `msgpack:"settings"` // the version that the node has
	// Traffic counts from the node's start.
	Traffic Traffic `msgpack:"traffic"`
	// Draining confirms the last HeartbeatReply.Draining.
	Draining bool `msgpack:"draining,omitempty"`
	// Seen is the node's mark by now, which another NameNode may have moved on.
	Seen        *Mark        `msgpack:"seen,omitempty" level:"2"`
	VolumeMoves *VolumeMoves `msgpack:"volume_moves,omitempty" level:"2"`
	Hops        []Hop        `msgpack:"hops,omitempty"`
}

// Hop is how long a packet and its ack have taken of late between a DataNode and the next in its pipelines,
// without the time that the next has held them.
type Hop struct {
	To      NodeName `msgpack:"to"`
	Latency Latency  `msgpack:"latency_ms"`
}

// HeartbeatReply carries what the DataNode should remember.
type HeartbeatReply struct {
	// Order and Mark come only from an active NameNode whose history is confirmed to be the newest.
	Order    *Order        `msgpack:"order,omitempty"`
	Mark     *Mark         `msgpack:"mark,omitempty"`
	Settings *NodeSettings `msgpack:"settings,omitempty"`
	// Draining, beside an Order, says that the node is out of service. It then refuses new blocks from
	// writers, and asks those that it has to end theirs.
	Draining bool `msgpack:"draining,omitempty"`
	// EvenVolumes, beside an Order, is set for as long as the node is to even out its volumes.
	EvenVolumes *VolumeGoal `msgpack:"even_volumes,omitempty" level:"2"`
	// SlowVolumes, beside an Order, are the folders that new replicas should avoid.
	SlowVolumes []string `msgpack:"slow_volumes,omitempty"`
	// Roster tells the DataNode of NameNodes that were added or removed.
	Roster Roster `msgpack:"roster"`
}

// VolumeState says whether a volume is in use.
type VolumeState string

// The states of a volume.
const (
	VolumeOK     VolumeState = "ok"
	VolumeFailed VolumeState = "failed"
	// VolumeBlank is a folder without a volume in it, on a node that the cluster knows.
	VolumeBlank VolumeState = "blank"
	// VolumeMissing is a volume that the node once had, and that is in none of its folders.
	VolumeMissing VolumeState = "missing"
	// VolumeDrained is a volume that was emptied and closed, so that its disk can be removed.
	VolumeDrained VolumeState = "drained"
)

// VolumeStatus describes one of a DataNode's disks. Only one that is VolumeOK has capacity.
type VolumeStatus struct {
	Dir       string      `msgpack:"dir" json:"dir"`
	State     VolumeState `msgpack:"state" json:"state"`
	Reason    string      `msgpack:"reason,omitempty" json:"reason,omitempty"`
	Capacity  int64       `msgpack:"capacity" json:"capacity"`
	Used      int64       `msgpack:"used" json:"used"`           // by replicas
	Available int64       `msgpack:"available" json:"available"` // for new replicas
	// Metadata is the size of the node's copy of the metadata, if this volume has it.
	Metadata int64 `msgpack:"metadata,omitempty" json:"metadata,omitempty"`
	// Inodes is how many files the file system can hold, or 0 if it has no such limit.
	Inodes     int64 `msgpack:"inodes,omitempty" json:"inodes,omitempty" level:"2"`
	InodesUsed int64 `msgpack:"inodes_used,omitempty" json:"inodes_used,omitempty" level:"2"`
	// Latency is how long the disk's operations have taken of late, or how long one has been hanging.
	Latency Latency `msgpack:"latency_ms,omitempty" json:"latency_ms"`
	// Syncing means that the volume has been syncing of late, so that Latency includes the time of that.
	Syncing bool `msgpack:"syncing,omitempty" json:"-"`
	// Slow is the NameNode's verdict. A heartbeat does not have it.
	Slow bool `msgpack:"slow,omitempty" json:"slow"`
	// Unlisted means that the volume is in use, but has been taken out of the settings file.
	Unlisted bool `msgpack:"unlisted,omitempty" json:"unlisted,omitempty"`
	// Drain is set while the volume is being emptied. It then has nothing available.
	Drain *Drain `msgpack:"drain,omitempty" json:"drain,omitempty" level:"2"`
}

// Faulty reports whether the volume is out of use, and may have replicas that the node cannot reach.
func (v VolumeStatus) Faulty() bool { return v.State != VolumeOK && v.State != VolumeDrained }

// InodeReserve is how many of a file system's inodes a node leaves free, for work that has begun and for its own records.
const InodeReserve = 16

// OutOfInodes reports whether a file system has no inodes to spare.
func OutOfInodes(total, used int64) bool { return total > 0 && total-used < InodeReserve }

// RoomIn returns the bytes that new replicas can really take of the volumes.
func RoomIn(volumes []VolumeStatus) (room int64) {
	for _, v := range volumes {
		if v.State == VolumeOK && !OutOfInodes(v.Inodes, v.InodesUsed) {
			room += v.Available
		}
	}
	return room
}

// ReplicaState is what a DataNode says of a replica.
type ReplicaState uint8

// The states of a replica.
const (
	// ReplicaGone is a replica that the node does not have.
	ReplicaGone ReplicaState = iota
	ReplicaFinished
	// ReplicaWriting has a writer, so that it may be longer than reported.
	ReplicaWriting
	// ReplicaCorrupt failed its DataNode's own verification. Its sound chunks can still be read.
	ReplicaCorrupt
)

// Replica is one DataNode's copy of a block.
type Replica struct {
	Block `msgpack:",inline"`
	State ReplicaState `msgpack:"state"`
}

// Order proves that a command comes from the newest active NameNode. A DataNode refuses one
// from another cluster, or older than one that it has seen.
type Order struct {
	Cluster ClusterID `msgpack:"cluster"`
	// Epoch rises when an operator accepts metadata that was rolled back.
	Epoch uint64 `msgpack:"epoch"`
	Term  Term   `msgpack:"term"`
}

// Before reports whether o is older than other.
func (o Order) Before(other Order) bool {
	return o.Epoch < other.Epoch || o.Epoch == other.Epoch && o.Term < other.Term
}

// CheckReplicasRequest has a DataNode read the replicas of Blocks from disk and verify every byte.
type CheckReplicasRequest struct {
	Order  Order   `msgpack:"order"`
	Blocks []Block `msgpack:"blocks"`
}

// CheckReplicasReply has one result for each block, in order.
type CheckReplicasReply struct {
	Results []CheckedReplica `msgpack:"results"`
}

// CheckedReplica is a replica as just found on disk.
type CheckedReplica struct {
	Replica `msgpack:",inline"`
	// CRC is that of the bytes asked about, if the replica is sound and covers them.
	CRC CRC `msgpack:"crc32c,omitempty"`
}

// DeleteReplicasRequest deletes each replica that is still exactly as the NameNode last heard of it.
type DeleteReplicasRequest struct {
	Order    Order     `msgpack:"order"`
	Replicas []Replica `msgpack:"replicas"`
}

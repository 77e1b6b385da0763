package wire

// Calls with which a newly active NameNode finds out whether its metadata is the newest. A DataNode
// answers them even if it has never reached a NameNode.
var (
	// GetMark has the node's signed RevocationRecord, if any, as its reply's payload.
	GetMark = Op[Empty, GetMarkReply]{Name: "get_mark", Callers: NameNodes, Level: Level2}
	// KeepMark returns once the node has synced the mark, or a later one.
	KeepMark = Op[KeepMarkRequest, Empty]{Name: "keep_mark", Callers: NameNodes, Level: Level2}
)

// GetMarkReply is what a DataNode remembers of the cluster, as it would say when it registers.
type GetMarkReply struct {
	Cluster     ClusterID `msgpack:"cluster"`
	Seen        Mark      `msgpack:"seen"`
	VolumeLevel Level     `msgpack:"volume_level,omitempty"`
}

// KeepMarkRequest gives a DataNode the present point in the active's history.
type KeepMarkRequest struct {
	Order Order `msgpack:"order"`
	Mark  Mark  `msgpack:"mark"`
}

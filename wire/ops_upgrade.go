package wire

// Calls with which an operator follows and finishes an upgrade.
var (
	// ListBuilds is answered by every NameNode, active or not, from the connections that nodes have made to it.
	ListBuilds = Op[Empty, ListBuildsReply]{Name: "list_builds", Callers: Users | Monitors}
	// FinalizeUpgrade raises the cluster to the active NameNode's level. It fails as Busy, and names
	// them, while some member, DataNode that is not dead, or gateway may not know that level.
	FinalizeUpgrade = Op[Empty, FinalizeUpgradeReply]{Name: "finalize_upgrade", Callers: Admins, Audit: AuditAll}
)

// NodeBuild is what a node runs. Its Build is zero if that is not known.
type NodeBuild struct {
	Name  NodeName `msgpack:"name" json:"name"`
	Role  Role     `msgpack:"role" json:"role"`
	Build `msgpack:",inline"`
}

// Gone reports whether an upgrade need not wait for the DataNode: it is dead, or was decommissioned and has stopped.
func (n NodeStatus) Gone() bool {
	return n.State == NodeDead || n.State != NodeLive && n.Service == Decommissioned
}

// ListBuildsReply has the nodes that are connected to the NameNode, or lately were.
type ListBuildsReply struct {
	Nodes []NodeBuild `msgpack:"nodes"`
}

// FinalizeUpgradeReply gives the cluster's level before and after. They are equal if there was nothing to do.
type FinalizeUpgradeReply struct {
	From Level `msgpack:"from" json:"from"`
	To   Level `msgpack:"to" json:"level"`
}

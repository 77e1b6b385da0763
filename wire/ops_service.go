package wire

// Calls that take DataNodes in and out of service, and that say where a directory's blocks go.
var (
	SetService   = Op[SetServiceRequest, Empty]{Name: "set_service", Callers: Admins}
	CheckStop    = Op[CheckStopRequest, CheckStopReply]{Name: "check_stop", Callers: Admins}
	SetPlacement = Op[SetPlacementRequest, Empty]{Name: "set_placement", Callers: Admins}
	GetPlacement = Op[PathRequest, PlacementReply]{Name: "get_placement", Callers: Users, ReadsFiles: true}
)

// Service is what an operator has ordered for a DataNode, whatever its liveness.
type Service string

// The orders. A node that is not in service takes no new replicas, and keeps those that it has.
const (
	InService Service = ""
	// Maintenance counts the node's replicas as present until a set time, even while it is down.
	Maintenance Service = "maintenance"
	// Decommissioning becomes Decommissioned by itself, once every block is fully replicated without the node.
	Decommissioning Service = "decommissioning"
	Decommissioned  Service = "decommissioned"
)

// Retiring reports whether the node is leaving for good.
func (s Service) Retiring() bool { return s == Decommissioning || s == Decommissioned }

// ServiceOrder is a DataNode's Service and what came with it.
type ServiceOrder struct {
	Service Service `msgpack:"service,omitempty"`
	// Until is when maintenance ends by itself.
	Until Time `msgpack:"until,omitempty"`
	// ByFile means that an exclude file gave the order, so that a later file may undo it.
	ByFile bool `msgpack:"by_file,omitempty"`
}

// SetServiceRequest gives all of Nodes one order, or none of them. Decommissioning is refused if
// the other nodes cannot hold the data. With ByFile, nodes under an order given by hand are left alone.
type SetServiceRequest struct {
	CallID  `msgpack:",inline"`
	Nodes   []NodeName `msgpack:"nodes"`
	Service Service    `msgpack:"service,omitempty"`
	// ForMillis is how long maintenance lasts.
	ForMillis int64 `msgpack:"for_ms,omitempty"`
	ByFile    bool  `msgpack:"by_file,omitempty"`
}

// Drain is how far a node that is out of service is from being safe to stop.
type Drain struct {
	Safe bool `msgpack:"safe,omitempty" json:"safe"`
	// Blocks and Bytes are what still depends on the node.
	Blocks int64 `msgpack:"blocks" json:"blocks"`
	Bytes  int64 `msgpack:"bytes" json:"bytes"`
	// Obstacle says why some of it cannot be copied now.
	Obstacle string `msgpack:"obstacle,omitempty" json:"obstacle,omitempty"`
	Pace     `msgpack:",inline"`
}

// CheckStopRequest asks whether every block stays readable, and writes keep working, with these DataNodes stopped.
type CheckStopRequest struct {
	Nodes []NodeName `msgpack:"nodes"`
}

// CheckStopReply has no reasons if the answer is yes.
type CheckStopReply struct {
	Reasons []string `msgpack:"reasons"`
}

// SetPlacementRequest sets the rule for all files under a directory, old and new, but for those under
// a deeper rule. No Policy means the cluster's. With neither Policy nor Together, the rule is removed.
type SetPlacementRequest struct {
	CallID `msgpack:",inline"`
	Path   string    `msgpack:"path"`
	Policy Placement `msgpack:"policy,omitempty"`
	// Together keeps the files on the same DataNodes.
	Together bool `msgpack:"together,omitempty"`
}

// PlacementReply is the rule in force at a path.
type PlacementReply struct {
	// From is the directory that has the rule, or empty if it is the cluster's.
	From     string     `msgpack:"from,omitempty" json:"from,omitempty"`
	Policy   Placement  `msgpack:"policy" json:"policy"`
	Together bool       `msgpack:"together,omitempty" json:"together"`
	Nodes    []NodeName `msgpack:"nodes,omitempty" json:"nodes,omitempty"` // on which the files are kept together
}

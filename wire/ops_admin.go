package wire

import (
	"cmp"
	"slices"
	"time"
)

// Calls with which people watch and run a cluster.
var (
	Status    = Op[Empty, ClusterStatus]{Name: "status", Callers: Users | Monitors, Delegable: true}
	ListNodes = Op[ListNodesRequest, ListNodesReply]{Name: "list_nodes", Callers: Users | Monitors}
	GetPolicy = Op[Empty, PolicyReply]{Name: "get_policy", Callers: Users, Delegable: true}
	SetPolicy = Op[SetPolicyRequest, Empty]{Name: "set_policy", Callers: Admins}
)

// Severity ranks a problem, and a cluster by its worst problem.
type Severity string

// The severities, as monitoring plugins name them.
const (
	SeverityOK   Severity = "OK"
	SeverityWarn Severity = "WARN"
	SeverityCrit Severity = "CRIT"
	// SeverityUnknown is a client's verdict on a cluster that it cannot ask.
	SeverityUnknown Severity = "UNKNOWN"
)

// Problem is something that an operator should know. Code is stable; the texts are for people.
type Problem struct {
	Code     Code     `msgpack:"code" json:"code"`
	Severity Severity `msgpack:"severity" json:"severity"`
	Message  string   `msgpack:"message" json:"message"`
	Next     string   `msgpack:"next" json:"next"`
}

// SafeModeReason is one of the independent reasons for which the namespace is read-only.
type SafeModeReason struct {
	Code    string `msgpack:"code" json:"code"`
	Message string `msgpack:"message" json:"message"`
	Next    string `msgpack:"next" json:"next"`
	// Nodes and Paths are some of what start-up waits for.
	Nodes []NodeName `msgpack:"nodes,omitempty" json:"nodes,omitempty"`
	Paths []string   `msgpack:"paths,omitempty" json:"paths,omitempty"`
}

// The codes of the reasons for safe mode.
const (
	SafeModeStartup  = "startup"
	SafeModeLowDisk  = "low_disk"
	SafeModeError    = "error"
	SafeModeRollback = "rollback"
	SafeModeOperator = "operator"
	// SafeModeUnconfirmed lasts until enough DataNodes have said that they know of no later metadata.
	SafeModeUnconfirmed = "unconfirmed"
)

// SafeModeCodes lists the codes of all reasons for safe mode.
func SafeModeCodes() []string {
	return []string{SafeModeStartup, SafeModeLowDisk, SafeModeError, SafeModeRollback, SafeModeOperator, SafeModeUnconfirmed}
}

// ClusterStatus is the active NameNode's view of the cluster.
type ClusterStatus struct {
	Cluster     ClusterID        `msgpack:"cluster"`
	Active      NodeName         `msgpack:"active"`
	Level       Level            `msgpack:"level,omitempty"` // the cluster's format level
	Health      Severity         `msgpack:"health"`
	Problems    []Problem        `msgpack:"problems"` // worst first
	SafeMode    []SafeModeReason `msgpack:"safe_mode"`
	Files       int64            `msgpack:"files"`
	Directories int64            `msgpack:"directories"`
	Nodes       NodeCounts       `msgpack:"datanodes"`
	Blocks      BlockCounts      `msgpack:"blocks"`
	Space       Space            `msgpack:"space"`
	// Recounting means that Blocks may not yet show all that has happened to the DataNodes.
	Recounting bool `msgpack:"recounting,omitempty"`
	// Traffic and Calls, which counts the calls served as the active, are running totals of this NameNode's.
	Traffic Traffic `msgpack:"traffic"`
	Calls   int64   `msgpack:"calls"`
	// LostInTrash counts those of the missing, corrupt and unreachable blocks that no live file or snapshot needs.
	LostInTrash  int64          `msgpack:"lost_in_trash,omitempty"`
	Repair       RepairProgress `msgpack:"repair"`
	VolumeDrains []VolumeDrain  `msgpack:"volume_drains,omitempty"`
	Storage      StorageCounts  `msgpack:"storage"`
	// FullIn is how long the free space lasts if it goes on shrinking as it has. It is 0 if it is not known to shrink.
	FullIn time.Duration `msgpack:"full_in,omitempty"`
}

// InSafeModeFor reports whether one of the reasons for safe mode has the code.
func (s *ClusterStatus) InSafeModeFor(code string) bool {
	return slices.ContainsFunc(s.SafeMode, func(reason SafeModeReason) bool { return reason.Code == code })
}

// HasProblem reports whether one of the problems has the code.
func (s *ClusterStatus) HasProblem(code Code) bool {
	return slices.ContainsFunc(s.Problems, func(p Problem) bool { return p.Code == code })
}

// Pace is how fast blocks have been copied of late, and how long the rest will take. Both are 0 while nothing moves.
type Pace struct {
	Rate        int64 `msgpack:"rate,omitempty" json:"rate"` // bytes a second
	SecondsLeft int64 `msgpack:"seconds_left,omitempty" json:"seconds_left"`
}

// RepairProgress describes the copying that repair and drains have yet to do.
type RepairProgress struct {
	Blocks int64 `msgpack:"blocks,omitempty" json:"blocks"`
	Pace   `msgpack:",inline"`
	// Obstacle says why it does not get on.
	Obstacle string `msgpack:"obstacle,omitempty" json:"obstacle,omitempty"`
}

// MaxClockSkew is far below what block tokens tolerate, and far above what a time service leaves.
const MaxClockSkew = time.Minute

// Traffic is running totals of the bytes that DataNodes have moved for clients.
type Traffic struct {
	// Read counts a whole block each time that a client of release 0.1, which reports no direct reads, opens it.
	Read int64 `msgpack:"read"`
	// Written counts every replica.
	Written int64 `msgpack:"written"`
}

// NodeCounts counts DataNodes by state.
type NodeCounts struct {
	Live int `msgpack:"live" json:"live"`
	Late int `msgpack:"late" json:"late"`
	Dead int `msgpack:"dead" json:"dead"`
	// Nodes in these two states may be down, and are not counted by their liveness.
	Maintenance    int `msgpack:"maintenance" json:"maintenance"`
	Decommissioned int `msgpack:"decommissioned" json:"decommissioned"`
}

// BlockCounts counts blocks by what is wrong with them.
type BlockCounts struct {
	Total int64 `msgpack:"total" json:"total"`
	// Missing blocks have no usable replica; Corrupt ones have only damaged replicas.
	Missing         int64 `msgpack:"missing" json:"missing"`
	Corrupt         int64 `msgpack:"corrupt" json:"corrupt"`
	UnderReplicated int64 `msgpack:"under_replicated" json:"under_replicated"`
	// Unreachable blocks have good replicas only on late DataNodes.
	Unreachable int64 `msgpack:"unreachable" json:"unreachable"`
	Misplaced   int64 `msgpack:"mis_replicated" json:"mis_replicated"`
	// Excess blocks have surplus, stale or damaged replicas besides enough good ones.
	Excess int64 `msgpack:"excess" json:"excess"`
	// Garbage blocks wait for live DataNodes to delete them.
	Garbage int64 `msgpack:"garbage" json:"garbage"`
	// SetAside blocks are on DataNodes, but this cluster's history cannot account for them.
	SetAside int64 `msgpack:"set_aside" json:"set_aside"`
}

// Space is bytes on DataNodes, every replica counted.
type Space struct {
	Capacity  int64 `msgpack:"capacity" json:"capacity"`
	Used      int64 `msgpack:"used" json:"used"`
	Available int64 `msgpack:"available" json:"available"`
}

// Plus adds two spaces.
func (s Space) Plus(other Space) Space {
	return Space{s.Capacity + other.Capacity, s.Used + other.Used, s.Available + other.Available}
}

// The shares of used space at which status warns, and is critical.
const (
	WarnFull = 0.8
	CritFull = 0.9
)

// Full returns the share that is used of the space that replicas can have, from 0 to 1.
func (s Space) Full() float64 { return float64(s.Used) / float64(max(s.Used+s.Available, 1)) }

// NodeState is a DataNode's liveness.
type NodeState string

// The states of a DataNode.
const (
	NodeLive NodeState = "live"
	NodeLate NodeState = "late"
	NodeDead NodeState = "dead"
)

// ListNodesRequest asks for the DataNodes whose names sort after After.
type ListNodesRequest struct {
	After NodeName `msgpack:"after,omitempty"`
}

// ListNodesReply is a page of DataNodes.
type ListNodesReply struct {
	Nodes []NodeStatus `msgpack:"nodes"`
	More  bool         `msgpack:"more,omitempty"`
}

// NodeStatus describes a DataNode.
type NodeStatus struct {
	Node         `msgpack:",inline"`
	State        NodeState `msgpack:"state"`
	ServiceOrder `msgpack:",inline"`
	// Tier is empty if the NameNode has not heard from the node since it started.
	Tier Tier `msgpack:"tier,omitempty"`
	// Release is empty if the NameNode has not heard from the node since it started, or is 0.1.
	Release string `msgpack:"release,omitempty"`
	// Drain is set for a node that is out of service, once the NameNode has looked at its blocks.
	Drain *Drain `msgpack:"drain,omitempty"`
	// Reported means that the node's current registration has delivered its full report.
	Reported bool `msgpack:"reported,omitempty"`
	// Silent is the time since the last heartbeat or, without one, since the NameNode started.
	Silent  time.Duration  `msgpack:"silent"`
	Space   Space          `msgpack:"space"`
	Blocks  int64          `msgpack:"blocks"`
	Load    int            `msgpack:"load"`
	Volumes []VolumeStatus `msgpack:"volumes"`
	// Heartbeats says whether the node was heard in each of the last HeartbeatsKept intervals, oldest first.
	Heartbeats []bool `msgpack:"heartbeats,omitempty"`
	// Throughput is in bytes a second, over the last few seconds.
	Throughput Traffic `msgpack:"throughput"`
	// Latency is how long the node has taken of late to answer the NameNode, or its neighbours in pipelines if that is longer.
	Latency Latency `msgpack:"latency_ms,omitempty"`
	// Slow means that the node is far slower than its peers, so that readers and writers avoid it.
	Slow bool `msgpack:"slow,omitempty"`
	// Unreachable means that the node sends heartbeats, but the NameNode cannot connect to its address.
	Unreachable bool `msgpack:"unreachable,omitempty"`
}

// HeartbeatsKept is the most intervals in NodeStatus.Heartbeats.
const HeartbeatsKept = 16

// Condition is the node's state as people are shown it: the operator's order if there is one, else its liveness.
func (n *NodeStatus) Condition() string { return cmp.Or(string(n.Service), string(n.State)) }

// PolicyReply is the cluster's policy and its version.
type PolicyReply struct {
	Policy  Policy `msgpack:"policy"`
	Version TxID   `msgpack:"version"`
	Level   Level  `msgpack:"level,omitempty"` // the cluster's format level
}

// SetPolicyRequest changes the settings that Keys names, or without Keys those that level 1 has, so that
// no client resets a setting that it does not know. It fails as Stale unless Version is still the current one.
type SetPolicyRequest struct {
	CallID  `msgpack:",inline"`
	Policy  Policy   `msgpack:"policy"`
	Version TxID     `msgpack:"version"`
	Keys    []string `msgpack:"keys,omitempty" level:"2"`
}

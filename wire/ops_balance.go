package wire

import "slices"

// Calls that run the balancer. Its bandwidth is in the Policy.
var (
	// PlanBalancer works out what a run would do, and moves nothing.
	PlanBalancer = Op[BalancerGoal, BalancerPlan]{Name: "plan_balancer", Callers: Admins}
	// StartBalancer starts a run, unless one is running or paused, and describes whichever there is.
	StartBalancer = Op[StartBalancerRequest, BalancerStatus]{Name: "start_balancer", Callers: Admins}
	SteerBalancer = Op[SteerBalancerRequest, BalancerStatus]{Name: "steer_balancer", Callers: Admins}
	GetBalancer   = Op[Empty, BalancerStatus]{Name: "get_balancer", Callers: Users | Monitors}
)

// DefaultThreshold is the usual BalancerGoal.Threshold.
const DefaultThreshold = 10

// BalancerGoal says what balanced means, and which DataNodes take part.
type BalancerGoal struct {
	// Threshold is how many percentage points a node's used share of its capacity may be from the mean,
	// and a volume's from its node's.
	Threshold float64 `msgpack:"threshold" json:"threshold"`
	// Include, if not empty, are the only nodes that take part. Exclude take no part.
	Include []NodeName `msgpack:"include,omitempty" json:"include,omitempty"`
	Exclude []NodeName `msgpack:"exclude,omitempty" json:"exclude,omitempty"`
	// Source, if not empty, are the only nodes that give up replicas.
	Source []NodeName `msgpack:"source,omitempty" json:"source,omitempty"`
	// VolumesOnly evens out the volumes inside each node, and moves nothing between nodes.
	VolumesOnly bool `msgpack:"volumes_only,omitempty" json:"volumes_only,omitempty" level:"2"`
	// VolumeBandwidth, unless it is 0, takes the place of Policy.BalancerBandwidth for this run's moves inside a node.
	VolumeBandwidth int64 `msgpack:"volume_bandwidth,omitempty" json:"volume_bandwidth,omitempty" level:"2"`
}

// Nodes lists all that the goal names.
func (g *BalancerGoal) Nodes() []NodeName { return slices.Concat(g.Include, g.Exclude, g.Source) }

// Check returns an Invalid error if the threshold is out of range.
func (g *BalancerGoal) Check() error {
	if !(g.Threshold > 0 && g.Threshold <= 100) {
		return Invalid.Errorf("the threshold must be above 0 and at most 100 percentage points, not %v", g.Threshold)
	}
	return nil
}

// BalancerPlan is a dry run.
type BalancerPlan struct {
	// Mean is the percentage of their capacity that the nodes use together.
	Mean  float64       `msgpack:"mean" json:"mean"`
	Nodes []PlannedNode `msgpack:"nodes" json:"nodes"`
	Moves int64         `msgpack:"moves" json:"moves"`
	Bytes int64         `msgpack:"bytes" json:"bytes"`
	// Obstacle says why some node would still be outside the threshold.
	Obstacle string `msgpack:"obstacle,omitempty" json:"obstacle,omitempty"`
	// Uneven are the nodes that would move replicas between their own volumes.
	Uneven []UnevenNode `msgpack:"uneven,omitempty" json:"uneven,omitempty"`
}

// UnevenNode is a node whose volumes are not within the threshold, and the fewest bytes that it must move between them.
type UnevenNode struct {
	Name  NodeName `msgpack:"name" json:"name"`
	Bytes int64    `msgpack:"bytes" json:"bytes"`
}

// PlannedNode is a node's used bytes before and after a run.
type PlannedNode struct {
	Name     NodeName `msgpack:"name" json:"name"`
	Rack     string   `msgpack:"rack" json:"rack"`
	Capacity int64    `msgpack:"capacity" json:"capacity"`
	Before   int64    `msgpack:"before" json:"before"`
	After    int64    `msgpack:"after" json:"after"`
}

// BalancerState is where a run is.
type BalancerState string

// The states of a run. Before the first there is none.
const (
	BalancerIdle    BalancerState = ""
	BalancerRunning BalancerState = "running"
	BalancerPaused  BalancerState = "paused"
	// BalancerDone has every node within the threshold, and BalancerStuck cannot get there.
	BalancerDone    BalancerState = "balanced"
	BalancerStuck   BalancerState = "stuck"
	BalancerStopped BalancerState = "stopped"
)

// Active reports whether the run has yet to end.
func (s BalancerState) Active() bool { return s == BalancerRunning || s == BalancerPaused }

// StartBalancerRequest gives a new run its goal.
type StartBalancerRequest struct {
	CallID `msgpack:",inline"`
	Goal   BalancerGoal `msgpack:"goal"`
}

// SteerBalancerRequest makes an active run running, paused or stopped. Moves under way are finished.
type SteerBalancerRequest struct {
	CallID `msgpack:",inline"`
	State  BalancerState `msgpack:"state"`
}

// BalancerRun is the latest run, as the log has it.
type BalancerRun struct {
	ID      TxID          `msgpack:"id"`
	State   BalancerState `msgpack:"state"`
	Goal    BalancerGoal  `msgpack:"goal"`
	User    string        `msgpack:"user"`
	Started Time          `msgpack:"started"`
	Ended   Time          `msgpack:"ended,omitempty"`
	Moved   int64         `msgpack:"moved"` // bytes
	// Reason says why the run is stuck, or what it waits for.
	Reason string `msgpack:"reason,omitempty"`
}

// BalancerStatus is the latest run and how the cluster stands against its goal.
type BalancerStatus struct {
	BalancerRun `msgpack:",inline"`
	Mean        float64 `msgpack:"mean"`
	// Left is the fewest bytes that must still move.
	Left int64 `msgpack:"left"`
	// Bandwidth is Policy.BalancerBandwidth.
	Bandwidth int64 `msgpack:"bandwidth"`
}

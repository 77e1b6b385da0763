package namespace

import "dfsctl/wire"

// Edits of the balancer's run. It is logged so that it outlives its terminal and its NameNode.
var (
	StartBalancer = define("start_balancer", (*txn).startBalancer)
	SteerBalancer = define("steer_balancer", (*txn).steerBalancer)
	// NoteBalancing records a run's progress and, with a state, its end.
	NoteBalancing = define("note_balancing", (*txn).noteBalancing)
)

// BalancingNote is what the active NameNode has to say of a run.
type BalancingNote struct {
	Run    wire.TxID          `msgpack:"run"`
	Moved  int64              `msgpack:"moved"` // since the last note
	End    wire.BalancerState `msgpack:"end,omitempty"`
	Reason string             `msgpack:"reason,omitempty"`
}

// CheckGoal refuses a bad threshold and a node that is not enrolled.
func (ns *Namespace) CheckGoal(goal *wire.BalancerGoal) error {
	for _, name := range goal.Nodes() {
		if _, ok := ns.nodes[name]; !ok {
			return wire.NoSuchNode(name)
		}
	}
	return goal.Check()
}

func (t *txn) startBalancer(r *wire.StartBalancerRequest) error {
	if err := t.CheckGoal(&r.Goal); err != nil || t.Balancer.State.Active() {
		return err
	}
	t.Balancer = wire.BalancerRun{ID: t.LastEdit, State: wire.BalancerRunning, Goal: r.Goal, User: t.user.Name, Started: t.now}
	return nil
}

func (t *txn) steerBalancer(r *wire.SteerBalancerRequest) error {
	switch {
	case !r.State.Active() && r.State != wire.BalancerStopped:
		return wire.Invalid.Errorf("a run cannot be ordered to be %.40q", r.State)
	case !t.Balancer.State.Active() && r.State.Active():
		return wire.NotFound.Errorf("the balancer is not running; start it with `dfsctl balancer`")
	case t.Balancer.State.Active():
		t.setBalancerState(r.State)
	}
	return nil
}

func (t *txn) setBalancerState(state wire.BalancerState) {
	if t.Balancer.State = state; !state.Active() {
		t.Balancer.Ended = t.now
	}
}

func (t *txn) noteBalancing(r *BalancingNote) error {
	if r.Run != t.Balancer.ID {
		return nil
	}
	t.Balancer.Moved += r.Moved
	if r.End != wire.BalancerIdle && t.Balancer.State.Active() {
		t.Balancer.Reason = r.Reason
		t.setBalancerState(r.End)
	}
	return nil
}

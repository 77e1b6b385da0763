package faults

import (
	"errors"
	"fmt"
	"time"

	"dfsctl/test/reliability/workload"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// An operator's calls may fail while faults last. Those that put things back must work in the end.

func (f *fault) failOver() {
	from, to, err := f.operator.Failover(f.ctx, wire.FailoverRequest{})
	f.note("a failover from %s to %s: %v", from, to, err)
}

func (f *fault) checkpoint() {
	if f.oneIn(3) {
		_, err := client.Query(f.ctx, f.operator.Client, wire.RollEdits, &wire.Empty{})
		f.note("the edits are rolled: %v", err)
		return
	}
	_, err := client.Query(f.ctx, f.operator.Client, wire.Checkpoint, &wire.Empty{})
	f.note("a checkpoint: %v", err)
}

// finalize raises a cluster that began at the first format level.
func (f *fault) finalize() {
	f.insist("finalize the upgrade", func() error {
		if _, err := f.operator.FinalizeUpgrade(f.ctx); err != nil {
			return err
		}
		return f.operator.UpdatePolicy(f.ctx, func(p *wire.Policy) error {
			p.CodeMinSize = workload.LeastCoded
			return nil
		})
	})
	f.note("the upgrade is finalized")
}

func (f *fault) drain() {
	name := pick(f.dice, f.dataNodes).Name
	if f.oneIn(2) {
		f.endure("%s is decommissioned: %v", name, f.operator.Decommission(f.ctx, name))
	} else {
		f.endure("%s is in maintenance: %v", name, f.operator.StartMaintenance(f.ctx, time.Hour, name))
	}
	f.insist("recommission a DataNode", func() error { return f.operator.Recommission(f.ctx, name) })
}

func (f *fault) balance() {
	const fewKilobytes = 100 * 20_000.0 / roomy
	_, _, err := f.operator.StartBalancer(f.ctx, wire.BalancerGoal{Threshold: fewKilobytes})
	f.endure("the balancer runs: %v", err)
	f.insist("stop the balancer", func() error {
		_, err := f.operator.SteerBalancer(f.ctx, wire.BalancerStopped)
		return err
	})
}

// changeMembers lets the spare join and leave, or has a member of three leave or lose its directory, and come back.
func (f *fault) changeMembers() {
	f.changing.Lock()
	defer f.changing.Unlock()
	spare := f.members[len(f.members)-1]
	h := f.member()
	if h == spare || f.plan.Cluster.Standbys == 0 || f.oneIn(3) {
		defer spare.pardon()()
		f.join(spare, spare.resume)
		time.Sleep(f.lasts)
		f.remove(spare)
		return
	}
	defer h.pardon()()
	if f.oneIn(2) {
		f.join(h, f.remove(h))
		return
	}
	// Damage in the last record passes for a torn write, unless a clean stop has vouched for that record.
	f.note("%s is stopped, and its directory rots", h.Name)
	resume := f.halt(stopCleanly, h)
	h.with(func() { f.flipBit(h) })
	resume()
	time.Sleep(f.lasts)
	f.note("%s loses its directory", h.Name)
	resume = f.halt(wipe, h)
	f.order(wire.ReplaceMember, h)
	f.join(h, resume)
}

func (f *fault) order(op wire.Op[wire.MemberRequest, wire.Empty], h *host) {
	what := fmt.Sprint(op.Name, " ", h.Name)
	f.insist(what, func() error {
		_, err := client.QueryPatiently(f.ctx, f.operator.Client, op, &wire.MemberRequest{Name: h.Name})
		if op == wire.RemoveMember && errors.Is(err, wire.NotFound) { // an earlier attempt has worked
			return nil
		}
		return err
	})
	f.note("%s is done", what)
}

// remove leaves the node stopped, with a blank directory.
func (f *fault) remove(h *host) (resume func()) {
	f.order(wire.RemoveMember, h)
	return f.halt(wipe, h)
}

// join returns when the node is a full member.
func (f *fault) join(h *host, start func()) {
	f.order(wire.AddMember, h)
	start()
	f.insist("have "+string(h.Name)+" join", func() error {
		f.revive(h)
		group, err := f.operator.Members(f.ctx)
		active, _ := group.Active()
		listed, _ := active.Roster.Named(h.Name)
		if own, _ := group.Named(h.Name); !own.Answers() || !listed.Joined() || listed.Voter != (h.Role() != wire.RoleCheckpointNode) {
			return fmt.Errorf("the members are %+v: %w", group, err)
		}
		return nil
	})
	f.note("%s has joined", h.Name)
}

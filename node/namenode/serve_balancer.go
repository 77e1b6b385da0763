package namenode

import (
	"cmp"
	"slices"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
)

// balancerService answers the calls that plan and steer the balancer.
type balancerService struct {
	namespace *namespaceStore
	replicas  *replicaManager
}

func (s *balancerService) serve(rt *router) {
	handleRead(rt, wire.PlanBalancer, s.plan)
	handleReplicaLookup(rt, wire.GetBalancer, func(q request, ns *namespace.Namespace, blocks *replicas.Map, _ *wire.Empty) (wire.BalancerStatus, error) {
		return q.active.balancer.status(ns, blocks), nil
	})
	handle(rt, wire.StartBalancer, func(q request, r *wire.StartBalancerRequest) (wire.BalancerStatus, error) {
		return steerBalancer(s, q, adding, namespace.StartBalancer, r)
	})
	handle(rt, wire.SteerBalancer, func(q request, r *wire.SteerBalancerRequest) (wire.BalancerStatus, error) {
		return steerBalancer(s, q, steering, namespace.SteerBalancer, r)
	})
}

func steerBalancer[Request any](s *balancerService, q request, purpose purpose, edit namespace.Edit[Request], r *Request) (status wire.BalancerStatus, err error) {
	before := readNamespace(s.namespace, func(ns *namespace.Namespace) wire.BalancerState { return ns.Balancer.State })
	if _, err := change(q, purpose, edit, r); err != nil {
		return status, err
	}
	s.replicas.read(func(ns *namespace.Namespace, blocks *replicas.Map) { status = q.active.balancer.status(ns, blocks) })
	if status.State != before {
		q.note(wire.CodeBalancer, "the balancer is %s, with a threshold of %g points", status.State, status.Goal.Threshold)
	}
	return status, nil
}

func (s *balancerService) plan(q request, goal *wire.BalancerGoal) (plan wire.BalancerPlan, err error) {
	var draft *replicas.BalancePlan
	pinned := s.replicas.pin()
	pinned.read(func(ns *namespace.Namespace, blocks *replicas.Map) {
		draft, err = blocks.NewBalancePlan(goal), ns.CheckGoal(goal)
		plan.Uneven = volumeBalance(ns, blocks, goal).Uneven
	})
	if err != nil {
		return plan, err
	}
	for _, node := range draft.Nodes {
		plan.Nodes = append(plan.Nodes, wire.PlannedNode{Name: node.Name, Rack: node.Rack, Capacity: node.Capacity, Before: node.Used})
	}
	for !draft.Complete && q.ctx.Err() == nil {
		pinned.read(func(_ *namespace.Namespace, blocks *replicas.Map) { blocks.ExtendPlan(draft) })
	}
	for i, node := range draft.Nodes {
		plan.Nodes[i].After = node.Used
	}
	slices.SortFunc(plan.Nodes, func(a, b wire.PlannedNode) int { return cmp.Compare(a.Name, b.Name) })
	plan.Mean, plan.Moves, plan.Bytes, plan.Obstacle = draft.Mean, draft.Moves, draft.Bytes, draft.Obstacle()
	return plan, q.ctx.Err()
}

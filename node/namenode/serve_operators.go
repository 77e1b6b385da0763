package namenode

import (
	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
)

// operatorService answers the calls about the policy, safe mode, space and events.
type operatorService struct {
	namespace *namespaceStore
	replicas  *replicaManager
	events    *eventLog
	builds    *buildRegistry
	clock     *clock
}

func (s *operatorService) serve(rt *router) {
	handleLookup(rt, wire.GetPolicy, func(_ request, ns *namespace.Namespace, _ *wire.Empty) (wire.PolicyReply, error) {
		return wire.PolicyReply{Policy: *ns.Policy(), Version: ns.Settings.Version, Level: ns.Level()}, nil
	})
	handle(rt, wire.SetPolicy, s.setPolicy)
	handleRead(rt, wire.SetSafeMode, s.setSafeMode)
	handleRead(rt, wire.ForgetNode, s.forgetNode)
	handleWalk(rt, wire.GetSpaceUse, func(request, *wire.Empty) (wire.SpaceUse, error) { return spaceUse(s.replicas, s.clock.now()), nil })
	handle(rt, wire.ListEvents, func(_ request, r *wire.ListEventsRequest) (wire.ListEventsReply, error) {
		return wire.ListEventsReply{Events: s.events.after(r.After)}, nil
	})
}

func (s *operatorService) setPolicy(q request, r *wire.SetPolicyRequest) (wire.Empty, error) {
	before := s.namespace.policy()
	if _, err := change(q, steering, namespace.SetPolicy, r); err != nil {
		return wire.Empty{}, err
	}
	for _, changed := range s.namespace.policy().ChangesFrom(before) {
		q.note(wire.CodePolicyChanged, "%s", changed)
	}
	return wire.Empty{}, nil
}

func (s *operatorService) forgetNode(q request, r *wire.NodeRequest) (_ wire.Empty, err error) {
	hungUp := s.builds.disconnected(r.Node) // nothing depends on a decommissioned node, so it need not turn late first
	s.replicas.read(func(_ *namespace.Namespace, blocks *replicas.Map) {
		if node, known := blocks.Node(r.Node, s.clock.now()); known && node.State == wire.NodeLive && (node.Service != wire.Decommissioned || !hungUp) {
			err = wire.Busy.Errorf("%s is live; stop it first, and wait until `dfsctl node ls` shows it as late or dead", r.Node)
		}
	})
	if err == nil {
		_, err = change(q, steering, namespace.ForgetNode, r)
	}
	if err == nil {
		q.note(wire.CodeNodeForgotten, "%s was forgotten, with its replicas", r.Node)
	}
	return wire.Empty{}, err
}

func (s *operatorService) setSafeMode(q request, r *wire.SetSafeModeRequest) (wire.Empty, error) {
	if _, err := change(q, steering, namespace.SetSafeMode, r); err != nil {
		return wire.Empty{}, err
	}
	switch {
	case r.On:
		q.note(wire.CodeSafeModeOn, "safe mode was turned on")
	case r.Force:
		s.replicas.update(func(_ *namespace.Namespace, blocks *replicas.Map) { blocks.EndStartup() })
		q.active.history.confirm()
		q.note(wire.CodeSafeModeForcedOff, "safe mode was forced off")
	default:
		q.note(wire.CodeSafeModeOff, "the order for safe mode was lifted")
	}
	return wire.Empty{}, nil
}

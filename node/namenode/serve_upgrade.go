package namenode

import (
	"context"
	"fmt"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// upgradeService tells which releases the nodes run, and raises the cluster's level once all know a newer one.
type upgradeService struct {
	journal   *editLog
	namespace *namespaceStore
	replicas  *replicaManager
	builds    *buildRegistry
	clock     *clock
}

func (s *upgradeService) serve(rt *router) {
	rpc.Handle(rt.server, wire.ListBuilds, func(context.Context, *rpc.Call, *wire.Empty) (wire.ListBuildsReply, error) {
		return wire.ListBuildsReply{Nodes: s.builds.recent(s.namespace.policy().LateAfter)}, nil
	})
	handleRead(rt, wire.FinalizeUpgrade, s.finalize)
}

func (s *upgradeService) finalize(q request, _ *wire.Empty) (wire.FinalizeUpgradeReply, error) {
	reply := wire.FinalizeUpgradeReply{From: s.namespace.level(), To: wire.NewestLevel}
	if reply.From == reply.To {
		return reply, nil
	}
	members := s.journal.Members()
	for i, m := range members { // what it said a moment ago will not do
		status, _ := s.journal.Ask(q.ctx, m.ID)
		members[i].Build = status.Build
	}
	var nodes []wire.NodeStatus
	s.replicas.read(func(_ *namespace.Namespace, blocks *replicas.Map) { nodes = blocks.Nodes(s.clock.now()) })
	if behind := nodesBehind(members, nodes, s.builds, s.builds.recent(s.namespace.policy().LateAfter)); len(behind) > 0 {
		return reply, wire.Busy.Errorf("the upgrade cannot be finalized yet: %s. Upgrade and start each; see `dfsctl upgrade status`", some(behind))
	}
	_, err := change(q, steering, namespace.RaiseLevel, &namespace.RaiseLevelRequest{Level: reply.To})
	if err == nil {
		q.note(wire.CodeLevelRaised, "the upgrade was finalized, and the cluster is at format level %d", reply.To)
	}
	return reply, err
}

// nodesBehind describes the members, DataNodes and gateways that stand in the way of the newest level.
// A dead DataNode does not: it is refused if it returns with an old release.
func nodesBehind(members []wire.MemberStatus, dataNodes []wire.NodeStatus, builds *buildRegistry, recent []wire.NodeBuild) (behind []string) {
	check := func(name wire.NodeName, build wire.Build) {
		switch {
		case build.Level == 0:
			behind = append(behind, fmt.Sprintf("%s does not answer", name))
		case build.Level < wire.NewestLevel:
			behind = append(behind, fmt.Sprintf("%s runs %s", name, build.Release))
		}
	}
	for _, m := range members {
		if m.Joined() {
			check(m.Name, m.Build)
		}
	}
	for _, node := range dataNodes {
		if !node.Gone() {
			check(node.Name, builds.of(node.Name))
		}
	}
	for _, node := range recent {
		if node.Role == wire.RoleGateway {
			check(node.Name, node.Build)
		}
	}
	return behind
}

func (e *examination) checkLevel(builds *buildRegistry) {
	level := e.status.Level
	if level < wire.NewestLevel && len(nodesBehind(e.members, e.nodes, builds, builds.recent(e.policy.LateAfter))) == 0 {
		e.report(wire.SeverityWarn, wire.CodeUpgradePending, "Run `dfsctl upgrade finalize` once you are sure that you will not go back.",
			"Every node is upgraded, but the cluster is still at format level %d, so the features that need level %d are off.", level, wire.NewestLevel)
	}
	var old []string
	for _, node := range builds.recent(e.policy.DeadAfter) {
		if node.Level < level {
			old = append(old, fmt.Sprintf("%s (%s)", node.Name, node.Release))
		}
	}
	if len(old) > 0 {
		e.report(wire.SeverityWarn, wire.CodeNodeTooOld, "Install dfsctl "+wire.Release+" or later on each, and restart it. Its storage is untouched.",
			"Nodes are refused, because their release does not know format level %d: %s.", level, some(old))
	}
}

package namespace_test

import (
	"bytes"
	"reflect"
	"testing"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

func (h *harness) wantOrder(name wire.NodeName, want wire.ServiceOrder) {
	h.t.Helper()
	if node, _ := h.ns.Node(name); node.ServiceOrder != want {
		h.t.Fatalf("%s has the order %+v, want %+v", name, node.ServiceOrder, want)
	}
}

func (h *harness) wantRule(path string, want wire.PlacementReply) {
	h.t.Helper()
	got, err := h.ns.Placement(admin, path)
	if h.expect(err, nil); !reflect.DeepEqual(got, want) {
		h.t.Fatalf("%s has the rule %+v, want %+v", path, got, want)
	}
}

// restarts checks a state as it is, loaded from an image, and replayed from the start.
func (h *harness) restarts(check func(*harness)) {
	replayed := newHarness(h.t)
	for _, edit := range h.log[len(replayed.log):] {
		replayed.replay(edit)
	}
	for _, other := range []*harness{h, h.restore(h.ns.Image(), len(h.log)), replayed} {
		if check(other); !bytes.Equal(h.bytesOf(other.ns.Image()), h.bytesOf(h.ns.Image())) {
			h.t.Fatalf("the images differ")
		}
	}
}

func TestServiceOrders(t *testing.T) {
	c := newHarness(t).connect(admin)
	order := func(r wire.SetServiceRequest, kind error, names ...wire.NodeName) {
		t.Helper()
		r.Nodes = names
		try(c, namespace.SetService, &r, kind)
	}
	order(wire.SetServiceRequest{Service: wire.Decommissioning}, wire.NotFound, "dn1", "dn9")
	order(wire.SetServiceRequest{Service: wire.Decommissioned}, wire.Invalid, "dn1")
	order(wire.SetServiceRequest{Service: wire.Maintenance}, wire.Invalid, "dn1")
	c.wantOrder("dn1", wire.ServiceOrder{})

	order(wire.SetServiceRequest{Service: wire.Maintenance, ForMillis: 1000}, nil, "dn1")
	first := wire.ServiceOrder{Service: wire.Maintenance, Until: c.now + 1000}
	order(wire.SetServiceRequest{Service: wire.Maintenance, ForMillis: 5000}, nil, "dn1")
	extended := wire.ServiceOrder{Service: wire.Maintenance, Until: c.now + 5000}
	_, err := apply(c.harness, namespace.AdvanceService, nameNode, &namespace.AdvanceServiceRequest{Node: "dn1", From: first})
	c.expect(err, wire.Stale)

	order(wire.SetServiceRequest{Service: wire.Decommissioning, ByFile: true}, nil, "dn1", "dn2")
	order(wire.SetServiceRequest{Service: wire.Maintenance, ForMillis: 1}, wire.Invalid, "dn2")
	mustApply(c.harness, namespace.AdvanceService, nameNode,
		&namespace.AdvanceServiceRequest{Node: "dn2", From: wire.ServiceOrder{Service: wire.Decommissioning, ByFile: true}})
	mustApply(c.harness, namespace.Enroll, nameNode, &wire.Node{Name: "dn2", Address: "moved:1"})
	c.restarts(func(h *harness) {
		h.wantOrder("dn1", extended)
		h.wantOrder("dn2", wire.ServiceOrder{Service: wire.Decommissioned, ByFile: true})
	})

	order(wire.SetServiceRequest{ByFile: true}, nil, "dn1", "dn2")
	c.wantOrder("dn1", extended)
	c.wantOrder("dn2", wire.ServiceOrder{})
}

func TestADecommissionedNodesCopyDoesNotCountInACommit(t *testing.T) {
	c := newHarness(t).connect(admin)
	block := c.store(10)
	try(c, namespace.SetService, &wire.SetServiceRequest{Nodes: holders[:1], Service: wire.Decommissioning}, nil)
	try(c, namespace.Create, &wire.CreateRequest{Path: "/during", Block: c.store(10)}, nil)
	mustApply(c.harness, namespace.AdvanceService, nameNode, &namespace.AdvanceServiceRequest{Node: holders[0], From: wire.ServiceOrder{Service: wire.Decommissioning}})
	try(c, namespace.Create, &wire.CreateRequest{Path: "/after", Block: block}, wire.Unavailable)
}

func TestTheNearestRuleCountsAndFollowsItsDirectory(t *testing.T) {
	c := newHarness(t).connect(admin)
	try(c, namespace.Create, &wire.CreateRequest{Path: "/a/b/c/f"}, nil)
	try(c, namespace.SetPlacement, &wire.SetPlacementRequest{Path: "/a/b/c/f", Together: true}, wire.NotDirectory)
	try(c, namespace.SetPlacement, &wire.SetPlacementRequest{Path: "/a", Policy: "nearest"}, wire.Invalid)
	try(c, namespace.SetPlacement, &wire.SetPlacementRequest{Path: "/a", Policy: wire.PlacementSpread}, nil)
	try(c, namespace.SetPlacement, &wire.SetPlacementRequest{Path: "/a/b", Together: true}, nil)
	mustApply(c.harness, namespace.Colocate, nameNode, &namespace.Rule{Dir: c.ns.DirFor(admin, "/a/b/new"), Nodes: holders})
	try(c, namespace.Rename, &wire.RenameRequest{From: "/a", To: "/z"}, nil)
	c.restarts(func(h *harness) {
		h.wantRule("/", wire.PlacementReply{Policy: wire.PlacementDefault})
		h.wantRule("/z", wire.PlacementReply{From: "/z", Policy: wire.PlacementSpread})
		h.wantRule("/z/b/c/f", wire.PlacementReply{From: "/z/b", Policy: wire.PlacementDefault, Together: true, Nodes: holders})
		if rule := h.ns.RuleOf(h.ns.DirFor(admin, "/z/b/not/made/yet")); !rule.Together {
			t.Fatalf("a new file would come under %+v", rule)
		}
	})

	try(c, namespace.SetPlacement, &wire.SetPlacementRequest{Path: "/z/b"}, nil)
	c.wantRule("/z/b/c/f", wire.PlacementReply{From: "/z", Policy: wire.PlacementSpread})
	try(c, namespace.Delete, &wire.DeleteRequest{Path: "/z", Recursive: true, SkipTrash: true}, nil)
	if c.reclaim(); c.ns.HasRules() {
		t.Fatalf("%+v outlives its directory", c.ns.Rules())
	}
}

func TestOneBalancerRunAtATime(t *testing.T) {
	c := newHarness(t).connect(admin)
	start := func(goal wire.BalancerGoal, kind error) {
		t.Helper()
		try(c, namespace.StartBalancer, &wire.StartBalancerRequest{Goal: goal}, kind)
	}
	start(wire.BalancerGoal{}, wire.Invalid)
	start(wire.BalancerGoal{Threshold: 5, Source: []wire.NodeName{"dn9"}}, wire.NotFound)
	try(c, namespace.SteerBalancer, &wire.SteerBalancerRequest{State: wire.BalancerPaused}, wire.NotFound)

	goal := wire.BalancerGoal{Threshold: 5, Source: holders}
	start(goal, nil)
	want := wire.BalancerRun{ID: wire.TxID(len(c.log)), State: wire.BalancerPaused, Goal: goal, User: admin.Name, Started: c.now, Moved: 7}
	mustApply(c.harness, namespace.NoteBalancing, nameNode, &namespace.BalancingNote{Run: want.ID, Moved: 7})
	try(c, namespace.SteerBalancer, &wire.SteerBalancerRequest{State: wire.BalancerPaused}, nil)
	start(wire.BalancerGoal{Threshold: 20}, nil)
	c.restarts(func(h *harness) {
		if !reflect.DeepEqual(h.ns.Balancer, want) {
			t.Fatalf("the run is %+v, want %+v", h.ns.Balancer, want)
		}
	})

	try(c, namespace.SteerBalancer, &wire.SteerBalancerRequest{State: wire.BalancerStopped}, nil)
	start(wire.BalancerGoal{Threshold: 20}, nil)
	mustApply(c.harness, namespace.NoteBalancing, nameNode, &namespace.BalancingNote{Run: want.ID, Moved: 1, End: wire.BalancerDone})
	if run := c.ns.Balancer; run.State != wire.BalancerRunning || run.Moved != 0 || run.Goal.Threshold != 20 {
		t.Fatalf("a late note on the old run made the new one %+v", run)
	}
}

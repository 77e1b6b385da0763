package namespace

import (
	"iter"
	"maps"

	"dfsctl/wire"
)

// Edits of what the whole cluster shares.
var (
	SetPolicy = define("set_policy", (*txn).setPolicy)
	// Enroll records a DataNode, or its new address or rack.
	Enroll = define("enroll", (*txn).enroll)
	// NoteRollback records that a DataNode has seen edits that this history lacks.
	NoteRollback = define("note_rollback", (*txn).noteRollback)
	SetSafeMode  = define("set_safe_mode", (*txn).setSafeMode)
	ForgetNode   = define("forget_node", (*txn).forgetNode)
)

// NodeRecord is a DataNode that has registered at some time.
type NodeRecord struct {
	wire.Node         `msgpack:",inline"`
	wire.ServiceOrder `msgpack:",inline"`
}

// SafeMode is the reasons for safe mode that outlive a NameNode.
type SafeMode struct {
	// OrderedBy is the administrator who turned it on.
	OrderedBy string    `msgpack:"ordered_by,omitempty"`
	Rollback  *Rollback `msgpack:"rollback,omitempty"`
}

// Rollback is the evidence that the metadata is older than the DataNodes'.
type Rollback struct {
	Node wire.NodeName `msgpack:"node"`
	Seen wire.Mark     `msgpack:"seen"`
}

// Node returns the record of an enrolled DataNode.
func (ns *Namespace) Node(name wire.NodeName) (NodeRecord, bool) {
	record, ok := ns.nodes[name]
	return record, ok
}

// Nodes yields the enrolled DataNodes, in no particular order.
func (ns *Namespace) Nodes() iter.Seq[NodeRecord] { return maps.Values(ns.nodes) }

func (t *txn) enroll(node *wire.Node) error {
	record := t.nodes[node.Name]
	record.Node = *node
	t.nodes[node.Name] = record
	t.effects.Nodes = append(t.effects.Nodes, node.Name)
	return nil
}

func (t *txn) forgetNode(r *wire.NodeRequest) error {
	if _, ok := t.nodes[r.Node]; !ok {
		return wire.NoSuchNode(r.Node)
	}
	delete(t.nodes, r.Node)
	t.effects.Nodes = append(t.effects.Nodes, r.Node)
	return nil
}

func (t *txn) setPolicy(r *wire.SetPolicyRequest) error {
	if r.Version != t.Settings.Version {
		return wire.Stale.Errorf("someone else changed the policy meanwhile; try again")
	}
	keys := r.Keys
	if len(keys) == 0 {
		keys = wire.PolicyKeys(wire.Level1)
	}
	policy, err := t.Policy().With(r.Policy, keys)
	if err := firstError(err, policy.Check()); err != nil {
		return err
	}
	t.effects.Rules = t.effects.Rules || policy.Placement != t.Policy().Placement || policy.CodeMinSize != t.Policy().CodeMinSize
	t.Settings.Policy, t.Settings.Version = policy, t.LastEdit
	return nil
}

func (t *txn) noteRollback(r *Rollback) error {
	if t.SafeMode.Rollback == nil && !t.Knows(r.Seen) {
		t.SafeMode.Rollback = r
	}
	return nil
}

func (t *txn) setSafeMode(r *wire.SetSafeModeRequest) error {
	if r.On {
		t.SafeMode.OrderedBy = t.user.Name
		return nil
	}
	t.SafeMode.OrderedBy = ""
	if r.Force && t.SafeMode.Rollback != nil {
		t.SafeMode.Rollback = nil
		t.startEpoch()
	}
	return nil
}

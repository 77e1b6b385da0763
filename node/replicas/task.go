package replicas

import (
	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// Kind is what a task does.
type Kind uint8

// The kinds of task.
const (
	// Copying has Target pull Block, which may be a fragment, from Sources.
	Copying Kind = iota
	// Removing has the survivors verify what they have, and then asks Approve for the deletions.
	// The survivors are Fragments if there are any, and else Sources.
	Removing
	// Rebuilding has Target make Block, which is a fragment or a whole copy, out of Fragments.
	Rebuilding
	// Encoding has the first of Sources cut Block into Fragments. Once those are verified the caller tells Encoded,
	// logs the coding, and asks Approve for the deletions of the copies.
	Encoding
	// Decoding has Sources verify their copies, and then logs that Coding is given up.
	Decoding
	// Adopting has Fragments, which lost edits made, verified, and then logs Coding.
	Adopting
)

// Task is one step for one block.
type Task struct {
	Kind  Kind
	Block wire.Block
	// Sources have whole replicas of Block, and are in the order to try them.
	Sources []wire.Node
	Target  *wire.Node
	// Coding is that of Fragments. An encoding's has no IDs or CRCs yet.
	Coding    wire.Coding
	Fragments []wire.LocatedFragment
	// InPlace means that Target has a damaged fragment where it is to make a sound one.
	InPlace bool

	planned  namespace.BlockInfo
	toDelete []nodeReplica
	// working are the nodes whose budgets the task uses. A target, or the node that encodes, comes first.
	working []*node
	// background is set for a conversion that no repair waits for.
	background bool
	// rationed is set for a step back to copies that can wait its turn.
	rationed bool
	// A balancer's copy has the round that it is part of, and the node that it relieves.
	round    *round
	relieves *node
}

// Balancing reports whether the task is a copy for the balancer.
func (t *Task) Balancing() bool { return t.round != nil }

// weightOn is how much of a node's budget the task takes.
func (t *Task) weightOn(n *node) int64 {
	bytes := t.Block.Length
	switch {
	case len(t.Fragments) == 0:
	case (t.Kind == Rebuilding || t.Kind == Encoding) && n == t.working[0]:
		bytes = t.Coding.Block.Length
	default:
		bytes = t.Coding.ShardLength()
	}
	return min(max(bytes, lightestTask), heaviestTask)
}

// account is the load of a node that the task adds to.
func (t *Task) account(n *node) *int64 {
	switch {
	case t.Balancing():
		return &n.balancing
	case t.background:
		return &n.converting
	}
	return &n.repairing
}

// yields reports whether repair goes before the task.
func (t *Task) yields() bool { return t.Balancing() || t.background }

// overloads reports whether a node is too busy for the task. Repair waits for nothing but other repair.
func (t *Task) overloads(n *node) bool {
	return t.yields() && n.repairing > 0 || *t.account(n)+t.weightOn(n) > nodeBudget
}

// charge adds a task to its nodes' loads, or with a sign of -1 takes it off.
func (t *Task) charge(sign int64) {
	for _, n := range t.working {
		*t.account(n) += sign * t.weightOn(n)
	}
}

package replicas_test

import (
	"slices"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
)

// codes is the part of a world that knows of fragments.
type codes struct {
	// goal is that of every block, and takes effect at due.
	goal   namespace.Goal
	due    wire.Time
	shared bool
	// codings are by block. made has every coding that a node has stored, by each fragment's ID.
	codings, made map[wire.BlockID]wire.Coding
	rebuilds      int
}

const firstFragment wire.BlockID = 1 << 20

func (w *world) GoalOf(_ namespace.BlockInfo, date wire.Time) (goal namespace.Goal) {
	if date >= w.due {
		return w.goal
	}
	goal.Due, goal.Later.Code = w.due, w.goal.Code
	return goal
}

func (w *world) Shared(namespace.BlockInfo) bool   { return w.shared }
func (w *world) CheckCodable(wire.Block) error     { return nil }
func (w *world) CheckAdoptable(*wire.Coding) error { return nil }

func (w *world) Coding(id wire.BlockID) (wire.Coding, bool) {
	coding, coded := w.codings[id]
	return coding, coded
}

func (w *world) FragmentOf(id wire.BlockID) (wire.BlockID, int, bool) {
	c, made := w.made[id]
	return c.Block.ID, int(id - c.First), made && w.codings[c.Block.ID].First == c.First
}

func (w *world) setCode(data, parity int) {
	w.goal.Code = wire.ErasureCode{Data: data, Parity: parity}
	w.picture.ApplyEffects(namespace.Effects{Rules: true}, w.now)
}

func idsOf(c wire.Coding) (ids []wire.BlockID) {
	for id := c.First; id < c.IDs().End(); id++ {
		ids = append(ids, id)
	}
	return ids
}

func (w *world) putCoding(c wire.Coding) {
	w.dropCoding(c.Block.ID, namespace.Foreign)
	info := w.held[c.Block.ID]
	info.Code, info.CodedLength = c.Code, c.Block.Length
	w.held[info.ID], w.codings[info.ID] = info, c
	w.picture.ApplyEffects(namespace.Effects{Blocks: append(idsOf(c), info.ID)}, w.now)
}

func (w *world) dropCoding(id wire.BlockID, fate namespace.Fate) {
	c, coded := w.codings[id]
	if !coded {
		return
	}
	info := w.held[id]
	info.Code, info.CodedLength = wire.ErasureCode{}, 0
	w.held[id] = info
	delete(w.codings, id)
	w.decide(c, fate)
}

func (w *world) decide(c wire.Coding, fate namespace.Fate) {
	for _, id := range idsOf(c) {
		w.fates[id] = fate
	}
	w.picture.ApplyEffects(namespace.Effects{Blocks: append(idsOf(c), c.Block.ID)}, w.now)
}

// sound returns the indexes of those of a task's fragments that their nodes can show.
func (w *world) sound(task *replicas.Task) (indexes []int) {
	for _, f := range task.Fragments {
		want := wire.Replica{Block: task.Coding.Fragment(f.Index), State: wire.ReplicaFinished}
		if w.answers(f.Node.Name) && w.nodes[f.Node.Name].disk[want.ID] == want {
			indexes = append(indexes, f.Index)
		}
	}
	slices.Sort(indexes)
	return slices.Compact(indexes)
}

func (w *world) performCoded(task *replicas.Task) error {
	lacks := func(n wire.Node) bool { return !w.answers(n.Name) || !slices.Contains(w.good(task.Block.ID), n.Name) }
	switch {
	case task.Kind == replicas.Encoding && !lacks(task.Sources[0]):
		return w.encode(task)
	case task.Kind == replicas.Rebuilding && w.answers(task.Target.Name) && len(w.sound(task)) >= task.Coding.Code.Data:
		w.nodes[task.Target.Name].set(wire.Replica{Block: task.Block, State: wire.ReplicaFinished})
		w.rebuilds++
	case task.Kind == replicas.Decoding && !slices.ContainsFunc(task.Sources, lacks):
		if good := w.good(task.Block.ID); len(good) < w.held[task.Block.ID].Replication {
			w.t.Fatalf("%v gives up its fragments with copies on %v", task.Block.ID, good)
		}
		w.dropCoding(task.Block.ID, namespace.Garbage)
	case task.Kind == replicas.Removing && len(w.sound(task)) == len(task.Fragments):
		return w.removeSurplus(task)
	case task.Kind == replicas.Adopting && len(w.sound(task)) >= task.Coding.Code.Data:
		w.putCoding(task.Coding)
	default:
		return errFailed
	}
	return nil
}

func (w *world) encode(task *replicas.Task) error {
	c := task.Coding
	c.First, c.CRCs = firstFragment+wire.BlockID(len(w.made)), make([]wire.CRC, c.Code.Fragments())
	for _, f := range task.Fragments {
		w.made[c.First+wire.BlockID(f.Index)] = c
		if w.nodes[f.Node.Name].up {
			w.nodes[f.Node.Name].set(wire.Replica{Block: c.Fragment(f.Index), State: wire.ReplicaFinished})
		}
	}
	if len(w.sound(&replicas.Task{Coding: c, Fragments: task.Fragments})) < c.Code.Fragments() {
		w.decide(c, namespace.Garbage)
		return errFailed
	}
	w.picture.Encoded(task, c, w.now)
	w.putCoding(c)
	if w.rng.IntN(100) < w.failPercent {
		return errFailed
	}
	return w.removeSurplus(task)
}

func (w *world) answerQuestions() {
	for _, q := range w.picture.Questions() {
		var codings []wire.Coding
		for _, id := range q.IDs {
			codings = append(codings, w.made[id])
		}
		w.picture.Answered(q, codings, nil)
	}
}

// holders lists the nodes, up or not, that truly have each of a block's fragments.
func (w *world) holders(id wire.BlockID) (byIndex [][]wire.NodeName) {
	for _, fragment := range idsOf(w.codings[id]) {
		byIndex = append(byIndex, w.good(fragment))
	}
	return byIndex
}

// expectSpread fails the test unless each fragment of a block is somewhere, and they are on as many nodes.
func (w *world) expectSpread(id wire.BlockID) {
	w.t.Helper()
	byIndex := w.holders(id)
	nodes := slices.Compact(slices.Sorted(slices.Values(slices.Concat(byIndex...))))
	if len(byIndex) == 0 || len(nodes) < len(byIndex) || slices.ContainsFunc(byIndex, func(names []wire.NodeName) bool { return len(names) == 0 }) {
		w.t.Fatalf("the fragments of %v are on %v", id, byIndex)
	}
}

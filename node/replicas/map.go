// Package replicas knows where blocks are and which DataNodes are alive, and decides what to copy
// or delete. All of it is derived from reports and from the namespace: nothing here is logged.
//
// It does no I/O, is told the time, and does not lock. Methods that only read say so.
package replicas

import (
	"iter"
	"maps"
	"math/rand/v2"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/node/placement"
	"dfsctl/node/table"
	"dfsctl/wire"
)

// Catalog is what the namespace says should exist.
type Catalog interface {
	Fate(wire.BlockID) (namespace.Fate, namespace.BlockInfo)
	Blocks(from wire.BlockID) iter.Seq[namespace.BlockInfo]
	BlockCount() int64
	MayHaveTail(wire.BlockID) bool
	Node(wire.NodeName) (namespace.NodeRecord, bool)
	Policy() *wire.Policy
	RuleOf(dir wire.FileID) namespace.Rule
	GoalOf(block namespace.BlockInfo, date wire.Time) namespace.Goal
	Shared(namespace.BlockInfo) bool
	Coding(wire.BlockID) (wire.Coding, bool)
	FragmentOf(wire.BlockID) (block wire.BlockID, index int, ok bool)
	CheckCodable(wire.Block) error
	CheckAdoptable(*wire.Coding) error
}

// Notify receives what an operator would want to know.
type Notify func(severity wire.Severity, code wire.Code, message string)

// Map is one NameNode's picture of the DataNodes.
type Map struct {
	catalog Catalog
	notify  Notify
	rng     *rand.Rand
	started time.Time

	nodes  []*node // by index, which rows refer to; never shrinks
	sorted []*node // by name
	byName map[wire.NodeName]*node
	// topology holds the enrolled nodes that are not dead or retiring. Tick rebuilds it when it is outdated.
	topology *placement.Topology
	outdated bool
	// severalRacks counts dead nodes too: fragments would not spread to a rack that returns as copies do.
	severalRacks bool

	// records maps a block to its class and its replicas, as they were reported. Replicas are judged
	// when they are used, so that it does not matter whether a report or its edit comes first.
	records table.Table
	pending map[wire.BlockID]pendingReplicas
	// queues holds the IDs of the blocks in each class but healthy and present.
	queues [classCount]queue
	// tails holds the IDs of the held blocks that have a tail. Those below tailsFrom were given up.
	tails     table.Table
	tailsFrom wire.BlockID
	sweep     sweep
	ages      ages
	strays    strays
	// usesCodes is set once a block is coded or should be. Every node that joins or leaves then matters to some block.
	usesCodes bool
	// starting is set until enough blocks have been reported, and present counts those that have.
	starting bool
	present  int64
	// dispensable are the blocks that start-up does not wait for, and does not count.
	dispensable map[wire.BlockID]bool
	mover       mover
	round       *round
	// movedInNodes is the bytes that DataNodes have moved between their own volumes for the balancer.
	movedInNodes int64

	traffic   wire.Traffic
	pingRound int
}

// New returns the picture of a NameNode that has just started and heard from no DataNode.
func New(catalog Catalog, notify Notify, rng *rand.Rand, now time.Time) *Map {
	m := &Map{
		catalog: catalog, notify: notify, rng: rng, started: now,
		byName: map[wire.NodeName]*node{}, topology: placement.NewTopology(nil),
		pending: map[wire.BlockID]pendingReplicas{}, starting: true,
		strays: strays{codings: map[wire.BlockID]*wire.Coding{}, byBlock: map[wire.BlockID][]*wire.Coding{}},
		mover:  mover{tasks: map[wire.BlockID]*Task{}, retries: map[wire.BlockID]retryState{}, departures: map[wire.BlockID]departure{}},
	}
	return m
}

// ApplyEffects takes in the effects of edits.
func (m *Map) ApplyEffects(effects namespace.Effects, now time.Time) {
	for _, name := range effects.Nodes {
		m.enrolmentChanged(name)
	}
	for _, stored := range effects.Stored {
		m.addPending(stored.Block, stored.Nodes, now)
	}
	if effects.Epoch {
		m.tailsFrom = 0
	}
	if effects.Rules || effects.Epoch {
		m.sweep.request()
	}
	for _, id := range effects.Blocks {
		m.reclassify(id)
	}
	for _, closed := range effects.Closed {
		for _, id := range firstIDs(&m.records, closed.First, closed.End(), closed.Count) {
			m.reclassify(id)
		}
	}
}

// Tick notices what time has done to nodes and pending replicas.
func (m *Map) Tick(now time.Time) {
	m.checkLiveness(now)
	m.expirePending(now)
	for id, s := range m.mover.retries {
		if now.Sub(s.retryAt) > maxRetryDelay {
			delete(m.mover.retries, id)
		}
	}
	maps.DeleteFunc(m.mover.departures, func(id wire.BlockID, d departure) bool { return now.After(d.until) && m.mover.tasks[id] == nil })
}

// Counts says how many blocks are in trouble. It only reads.
func (m *Map) Counts() wire.BlockCounts {
	count := func(c class) int64 { return int64(m.queues[c].ids.Len()) }
	counts := wire.BlockCounts{
		Total: m.catalog.BlockCount(), Missing: count(missing), Corrupt: count(corrupt), Unreachable: count(unreachable),
		UnderReplicated: count(lastCopy) + count(under), Misplaced: count(misplaced), Excess: count(excess),
		Garbage: count(garbage), SetAside: count(setAside) + int64(m.tails.Len()),
	}
	if m.starting {
		counts.Missing = m.awaited() - m.present
	}
	counts.Missing = max(counts.Missing, m.sweep.unreported)
	return counts
}

func idKey(id wire.BlockID) []byte {
	return table.AppendNumber(make([]byte, 0, table.MaxNumberBytes), id)
}

// noEnd is above every block ID.
const noEnd = ^wire.BlockID(0)

// firstIDs returns up to limit of a table's keys from from up to end, so that the caller may change it.
func firstIDs(t *table.Table, from, end wire.BlockID, limit int) (ids []wire.BlockID) {
	for key := range t.From(idKey(from)) {
		id, _ := table.CutNumber[wire.BlockID](key)
		if id >= end || len(ids) == limit {
			break
		}
		ids = append(ids, id)
	}
	return ids
}

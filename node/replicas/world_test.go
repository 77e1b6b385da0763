package replicas_test

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
)

// world is a namespace and DataNodes of the simplest kind, around a real Map.
type world struct {
	t      *testing.T
	rng    *rand.Rand
	now    time.Time
	policy wire.Policy
	held   map[wire.BlockID]namespace.BlockInfo
	// fates are those of blocks that are not held. Any other is foreign.
	fates   map[wire.BlockID]namespace.Fate
	nodes   map[wire.NodeName]*dataNode
	picture *replicas.Map
	// together are the nodes that all blocks should be kept on.
	together []wire.NodeName
	// failPercent is the share of orders that fail.
	failPercent int
	// restored means that all blocks are from before a restore.
	restored bool
	// capacity is that of each node.
	capacity int64
	codes
}

type dataNode struct {
	wire.Node
	up      bool
	service wire.Service
	disk    map[wire.BlockID]wire.Replica
	changed map[wire.BlockID]bool
	beat    wire.HeartbeatRequest
}

func (w *world) Fate(id wire.BlockID) (namespace.Fate, namespace.BlockInfo) {
	if info, ok := w.held[id]; ok {
		return namespace.Held, info
	}
	if owner, index, ok := w.FragmentOf(id); ok {
		return namespace.Held, namespace.BlockInfo{Block: w.codings[owner].Fragment(index), Replication: 1}
	}
	if fate, ok := w.fates[id]; ok {
		return fate, namespace.BlockInfo{}
	}
	return namespace.Foreign, namespace.BlockInfo{}
}

func (w *world) Blocks(from wire.BlockID) iter.Seq[namespace.BlockInfo] {
	return func(yield func(namespace.BlockInfo) bool) {
		for _, id := range slices.Sorted(maps.Keys(w.held)) {
			if id >= from && !yield(w.held[id]) {
				return
			}
		}
	}
}

func (w *world) MayHaveTail(wire.BlockID) bool { return w.restored }

func (w *world) BlockCount() int64    { return int64(len(w.held)) }
func (w *world) Policy() *wire.Policy { return &w.policy }

func (w *world) RuleOf(wire.FileID) namespace.Rule {
	return namespace.Rule{Policy: w.policy.Placement, Nodes: w.together}
}

func (w *world) Node(name wire.NodeName) (namespace.NodeRecord, bool) {
	if n := w.nodes[name]; n != nil {
		return namespace.NodeRecord{Node: n.Node, ServiceOrder: wire.ServiceOrder{Service: n.service}}, true
	}
	return namespace.NodeRecord{}, false
}

// newWorld starts dn1, dn2 and so on, which take the racks in turn.
func newWorld(t *testing.T, seed uint64, nodes, racks int) *world {
	w := &world{
		t: t, rng: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(1e9, 0), policy: wire.DefaultPolicy(), capacity: capacity,
		held: map[wire.BlockID]namespace.BlockInfo{}, fates: map[wire.BlockID]namespace.Fate{}, nodes: map[wire.NodeName]*dataNode{},
		codes: codes{codings: map[wire.BlockID]wire.Coding{}, made: map[wire.BlockID]wire.Coding{}},
	}
	for i := range nodes {
		name := wire.NodeName(fmt.Sprint("dn", i+1))
		w.nodes[name] = &dataNode{
			Node: wire.Node{Name: name, Rack: fmt.Sprint("/rack", i%racks+1)}, up: true,
			disk: map[wire.BlockID]wire.Replica{}, changed: map[wire.BlockID]bool{},
		}
	}
	w.restartNameNode()
	w.run(time.Second)
	return w
}

func (w *world) names() []wire.NodeName { return slices.Sorted(maps.Keys(w.nodes)) }

func (w *world) restartNameNode() {
	w.picture = replicas.New(w, func(wire.Severity, wire.Code, string) {}, w.rng, w.now)
	w.picture.ApplyEffects(namespace.Effects{Nodes: w.names()}, w.now)
}

func (n *dataNode) set(replica wire.Replica) {
	n.changed[replica.ID] = true
	if n.disk[replica.ID] = replica; replica.State == wire.ReplicaGone {
		delete(n.disk, replica.ID)
	}
}

// write stores a block on the nodes and commits it, before any of them has reported it.
func (w *world) write(block wire.Block, replication int, names ...wire.NodeName) {
	for _, name := range names {
		w.nodes[name].set(wire.Replica{Block: block, State: wire.ReplicaFinished})
	}
	w.held[block.ID] = namespace.BlockInfo{Block: block, Replication: replication}
	w.picture.ApplyEffects(namespace.Effects{Blocks: []wire.BlockID{block.ID}, Stored: []wire.StoredBlock{{Block: block, Nodes: names}}}, w.now)
}

func (w *world) release(id wire.BlockID) {
	w.dropCoding(id, namespace.Garbage)
	delete(w.held, id)
	w.fates[id] = namespace.Garbage
	w.picture.ApplyEffects(namespace.Effects{Blocks: []wire.BlockID{id}}, w.now)
}

func (w *world) damage(name wire.NodeName, id wire.BlockID) {
	w.nodes[name].set(wire.Replica{Block: w.nodes[name].disk[id].Block, State: wire.ReplicaCorrupt})
}

const capacity = 100_000

func (n *dataNode) used() (used int64) {
	for _, replica := range n.disk {
		used += replica.Length
	}
	return used
}

func (w *world) order(service wire.Service, names ...wire.NodeName) {
	for _, name := range names {
		w.nodes[name].service = service
	}
	w.picture.ApplyEffects(namespace.Effects{Nodes: names}, w.now)
}

func (w *world) heartbeat(n *dataNode) {
	n.beat.Seq++
	n.beat.Complete, n.beat.Volumes = true, []wire.VolumeStatus{{State: wire.VolumeOK, Capacity: w.capacity, Used: n.used(), Available: w.capacity - n.used()}}
	n.beat.Draining = n.service != wire.InService
	if err := w.picture.Heartbeat(n.Name, &n.beat, w.now); errors.Is(err, wire.Unregistered) {
		n.beat.Registration = w.picture.Register(n.Node, netip.Addr{}, wire.Mark{}, w.now)
		for id := range n.disk {
			n.changed[id] = true
		}
		w.heartbeat(n)
		return
	}
	var report []wire.Replica
	for _, id := range slices.Sorted(maps.Keys(n.changed)) {
		replica := n.disk[id]
		replica.ID = id
		report = append(report, replica)
	}
	clear(n.changed)
	if err := w.picture.Report(n.Name, &n.beat, report); err != nil {
		w.t.Fatal(err)
	}
	w.picture.EndHeartbeat(n.Name, &n.beat)
}

// good lists the nodes, up or not, that truly have a good replica.
func (w *world) good(id wire.BlockID) (names []wire.NodeName) {
	for _, name := range w.names() {
		_, want := w.Fate(id)
		if r := w.nodes[name].disk[id]; r.State == wire.ReplicaFinished && r.Covers(want.Block) {
			names = append(names, name)
		}
	}
	return names
}

func (w *world) answers(name wire.NodeName) bool {
	return w.nodes[name].up && w.rng.IntN(100) >= w.failPercent
}

var errFailed = errors.New("the order failed")

func (w *world) perform(task *replicas.Task) error {
	if task.Kind > replicas.Removing || len(task.Fragments) > 0 {
		return w.performCoded(task)
	}
	id := task.Block.ID
	serves := func(n wire.Node) bool { return w.answers(n.Name) && slices.Contains(w.good(id), n.Name) }
	if task.Target != nil {
		if !w.answers(task.Target.Name) || !slices.ContainsFunc(task.Sources, serves) {
			return errFailed
		}
		w.nodes[task.Target.Name].set(wire.Replica{Block: task.Block, State: wire.ReplicaFinished})
		return nil
	}
	if slices.ContainsFunc(task.Sources, func(n wire.Node) bool { return !serves(n) }) {
		return errFailed
	}
	return w.removeSurplus(task)
}

func (w *world) removeSurplus(task *replicas.Task) (err error) {
	for _, batch := range w.picture.Approve(task) {
		if !w.delete(batch) {
			w.picture.ForceReregister(batch.Node.Name)
			err = errFailed
		}
	}
	return err
}

// delete fails the test if a deletion harms a block.
func (w *world) delete(batch *replicas.Batch) bool {
	n := w.nodes[batch.Node.Name]
	if !w.answers(n.Name) {
		return false
	}
	for _, replica := range batch.Replicas {
		if n.disk[replica.ID] != replica {
			continue
		}
		n.set(wire.Replica{Block: wire.Block{ID: replica.ID}})
		if fate, block := w.Fate(replica.ID); block.Coded() {
			w.expectSpread(block.ID)
		} else if fate != namespace.Garbage && (fate != namespace.Held || len(w.good(replica.ID)) < block.Replication) {
			w.t.Fatalf("%s deleted %v of fate %d, which leaves %v", n.Name, replica.ID, fate, w.good(replica.ID))
		}
	}
	return true
}

// run lets time pass as the NameNode's loops would.
func (w *world) run(d time.Duration) {
	for end := w.now.Add(d); w.now.Before(end); w.now = w.now.Add(time.Second) {
		for _, name := range w.names() {
			if w.nodes[name].up {
				w.heartbeat(w.nodes[name])
			}
		}
		w.picture.Tick(w.now)
		w.picture.SetDate(wire.TimeOf(w.now))
		w.answerQuestions()
		for more := true; more; {
			if more = w.picture.Sweep(); w.picture.StartupDone(w.now) {
				w.picture.EndStartup()
				more = true
			}
		}
		for _, task := range slices.Concat(w.picture.PlanAdoptions(w.now), w.picture.Plan(w.now), w.picture.PlanBalancing(w.now)) {
			w.picture.Finish(task, w.perform(task), w.now)
		}
		for _, batch := range w.picture.Garbage() {
			w.delete(batch)
			w.picture.GarbageSent(batch)
		}
	}
}

// block is the one that most tests follow.
var block = wire.Block{ID: 1, Stamp: wire.FirstStamp, Length: 100}

func (w *world) expectGood(want ...wire.NodeName) {
	w.t.Helper()
	if got := w.good(block.ID); !slices.Equal(got, want) {
		w.t.Fatalf("the block is good on %v, want %v", got, want)
	}
}

func (w *world) expectCounts(want wire.BlockCounts) {
	w.t.Helper()
	if want.Total = w.BlockCount(); w.picture.Counts() != want {
		w.t.Fatalf("the counts are %+v, want %+v", w.picture.Counts(), want)
	}
}

func (w *world) locate() []wire.NodeName {
	located := wire.LocatedBlock{Block: w.held[block.ID].Block}
	w.picture.Locate(&located, netip.Addr{})
	return wire.Names(located.Replicas)
}

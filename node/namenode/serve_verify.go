package namenode

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
)

// rereading is one replica or fragment that a node is to reread.
type rereading struct {
	of *wire.CheckedBlock
	// index is a fragment's, or wholeCopy.
	index int
}

const wholeCopy = -1

// asked is the bytes whose CRC is wanted.
func (r rereading) asked() wire.Block {
	if r.index == wholeCopy {
		return r.of.Block
	}
	return shardOf(*r.of.Coding, r.index)
}

// damage is a replica or fragment that has failed its rereading.
type damage struct {
	node  wire.Node
	index int
}

// verification is what the nodes have found so far. It is safe for concurrent use.
type verification struct {
	commander *commander

	mu        sync.Mutex
	silent    map[wire.NodeName]bool
	sums      map[wire.BlockID]wire.CRC
	divergent map[wire.BlockID]bool
	damaged   map[wire.BlockID][]damage
}

func (s *checkService) verifyBlocks(q request, r *wire.BlocksRequest) (reply wire.VerifyBlocksReply, err error) {
	if err := checkBatch(r); err != nil {
		return reply, err
	}
	// A node that hangs must leave time for the reply that names it.
	patience := checkTimeout
	if deadline, ok := q.ctx.Deadline(); ok {
		patience = time.Until(deadline) * 9 / 10
	}
	ctx, cancel := context.WithTimeout(q.ctx, patience)
	defer cancel()
	v := &verification{
		commander: q.active.commander, silent: map[wire.NodeName]bool{}, sums: map[wire.BlockID]wire.CRC{},
		divergent: map[wire.BlockID]bool{}, damaged: map[wire.BlockID][]damage{},
	}
	var checks sync.WaitGroup
	for node, held := range v.plan(s.inspectAll(r.Blocks)) {
		for some := range slices.Chunk(held, wire.MaxPage) {
			checks.Go(func() { v.reread(ctx, node, some) })
		}
	}
	checks.Wait()
	reply = wire.VerifyBlocksReply{Blocks: s.inspectAll(r.Blocks), Silent: slices.Sorted(maps.Keys(v.silent))}
	for i := range reply.Blocks {
		v.show(&reply.Blocks[i])
	}
	s.replicas.read(func(ns *namespace.Namespace, blocks *replicas.Map) {
		for _, checked := range reply.Blocks {
			if checked.Coding == nil {
				continue
			}
			located := wire.LocatedBlock{Block: checked.Block}
			if blocks.Locate(&located, netip.Addr{}); located.Coded != nil {
				s.signer.grantRead(ns, q.user(), &located)
				reply.Coded = append(reply.Coded, located)
			}
		}
	})
	return reply, nil
}

// plan gives each live node what it has that is taken for good, and notes the late ones as silent.
func (v *verification) plan(blocks []wire.CheckedBlock) map[wire.Node][]rereading {
	held := map[wire.Node][]rereading{}
	add := func(replica wire.ReplicaStatus, r rereading) {
		switch {
		case !replica.Counts():
		case replica.State == wire.NodeLive:
			held[replica.Node] = append(held[replica.Node], r)
		default:
			v.silent[replica.Name] = true
		}
	}
	for i := range blocks {
		for _, replica := range blocks[i].Replicas {
			add(replica, rereading{&blocks[i], wholeCopy})
		}
		for _, f := range blocks[i].Fragments {
			add(f.ReplicaStatus, rereading{&blocks[i], f.Index})
		}
	}
	return held
}

func (v *verification) reread(ctx context.Context, node wire.Node, held []rereading) {
	asked := make([]wire.Block, len(held))
	for i, r := range held {
		asked[i] = r.asked()
	}
	results, err := v.commander.checkReplicas(ctx, node, asked)
	v.mu.Lock()
	defer v.mu.Unlock()
	if err != nil {
		v.silent[node.Name] = true
	}
	for i, found := range results {
		block, index := held[i].of, held[i].index
		id := block.Block.ID
		switch sum, seen := v.sums[id]; {
		case found.State == wire.ReplicaCorrupt:
			v.damaged[id] = append(v.damaged[id], damage{node, index})
		case !sound(found, asked[i]):
		case index != wholeCopy:
			if v.commander.judgeFragment(*block.Coding, wire.LocatedFragment{Index: index, Node: node}, found) != nil {
				v.damaged[id] = append(v.damaged[id], damage{node, index})
			}
		case seen && sum != found.CRC, block.Coding != nil && block.Block.Length == block.Coding.Block.Length && !holds(*block.Coding, found.CRC):
			v.divergent[id] = true
		default:
			v.sums[id] = found.CRC
		}
	}
}

// show keeps what the rereading found in its reply, whether the records are behind it or repair is ahead.
func (v *verification) show(block *wire.CheckedBlock) {
	damaged := v.damaged[block.Block.ID]
	for _, d := range damaged {
		found := wire.ReplicaStatus{Node: d.node, State: wire.NodeLive, Verdict: wire.VerdictCorrupt}
		if d.index == wholeCopy {
			block.Replicas = append(slices.DeleteFunc(block.Replicas, func(r wire.ReplicaStatus) bool { return r.Name == d.node.Name }), found)
		} else if block.Coding != nil {
			block.Fragments = slices.DeleteFunc(block.Fragments, func(f wire.FragmentStatus) bool { return f.Name == d.node.Name && f.Index == d.index })
			block.Fragments = append(block.Fragments, wire.FragmentStatus{ReplicaStatus: found, Index: d.index})
		}
	}
	switch {
	case v.divergent[block.Block.ID]:
		block.Fault, block.Obstacle = wire.FaultDivergent, "nothing shows which replica is right"
	case len(damaged) == 0:
	case slices.ContainsFunc(block.Replicas, wire.ReplicaStatus.Counts), block.Coding != nil && block.GoodFragments() >= block.Coding.Code.Data:
		block.Fault = cmp.Or(block.Fault, wire.FaultBadReplica)
	default:
		block.Fault = wire.FaultCorrupt
	}
}

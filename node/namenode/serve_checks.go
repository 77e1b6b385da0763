package namenode

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// A page of a check ends at whichever of these comes first, so that it holds the lock for a few milliseconds.
const (
	checkPageEntries = 8192
	checkPageBlocks  = 8192
	checkPageBytes   = 1 << 20
)

func (n *nameNode) serveChecks(server *rpc.Server) {
	handleLookup(n, server, wire.CheckTree, (*request).checkTree)
	handleRead(n, server, wire.VerifyBlocks, (*request).verifyBlocks)
	handleLookup(n, server, wire.ListSetAside, func(q *request, r *wire.ListSetAsideRequest) (reply wire.ListSetAsideReply, _ error) {
		reply.Blocks, _ = q.replicas.SetAside(r.After, locatePageBlocks)
		for i := range reply.Blocks {
			reply.Blocks[i].Token = q.readToken(q.user(), reply.Blocks[i].Block)
		}
		return reply, nil
	})
	handleRead(n, server, wire.PurgeSetAside, (*request).purgeSetAside)
}

// treeCheck is one page of a check under way.
type treeCheck struct {
	*request
	asked *wire.CheckTreeRequest
	reply wire.CheckTreeReply
	size  int // roughly, of what is listed
}

func (q *request) checkTree(r *wire.CheckTreeRequest) (wire.CheckTreeReply, error) {
	// While DataNodes are still reporting, every block would look lost.
	if q.replicas.AwaitingReports(q.clock.now()) {
		return wire.CheckTreeReply{}, wire.SafeMode.Errorf("the NameNode has just started, and DataNodes are still reporting")
	}
	c := &treeCheck{request: q, asked: r}
	scan, err := q.ns.Scan(q.user(), r, checkPageEntries, c.visit)
	if err != nil {
		return wire.CheckTreeReply{}, err
	}
	c.reply.Directories, c.reply.Skipped, c.reply.Cursor = scan.Directories, scan.Skipped, scan.Cursor
	return c.reply, nil
}

func (c *treeCheck) full() bool { return c.reply.Blocks >= checkPageBlocks || c.size >= checkPageBytes }

func (c *treeCheck) visit(file *namespace.ScannedFile) (whole bool) {
	const fileBytes, replicaBytes = 200, 150
	if c.full() {
		return false
	}
	if file.Offset == 0 && !c.asked.OnlyKept {
		c.reply.Files++
		c.reply.Bytes += file.Size()
	}
	var blocks []wire.CheckedBlock
	whole = true
	for offset, id := range file.Blocks() {
		if c.full() {
			file.Offset, whole = offset, false
			break
		}
		block, _ := c.ns.Block(id)
		if c.asked.OnlyKept && !block.OnlyKept {
			continue
		}
		fault, copies := c.replicas.Judge(block)
		c.reply.Blocks++
		c.reply.Copies += int64(copies)
		if id == c.asked.Block || c.asked.Block == 0 && (c.asked.All || fault != "") {
			checked := c.inspect(block)
			checked.Offset = offset
			blocks = append(blocks, checked)
			c.size += replicaBytes*(1+len(checked.Replicas)) + len(checked.Obstacle)
		}
	}
	if len(blocks) > 0 || c.asked.Block == 0 && !c.asked.OnlyKept && (c.asked.All || file.Open()) {
		listed := file.Describe()
		listed.Blocks = blocks
		c.reply.Listed = append(c.reply.Listed, listed)
		c.size += fileBytes + 2*len(listed.Path)
	}
	return whole
}

// inspect must run under the lock.
func (q *request) inspect(block namespace.BlockInfo) wire.CheckedBlock {
	checked := q.replicas.Inspect(block)
	if checked.Fault != "" && checked.Obstacle == "" && len(q.safeModeReasons()) > 0 {
		checked.Obstacle = "the NameNode is in safe mode"
	}
	return checked
}

func (q *request) inspectAll(ids []wire.BlockID) (blocks []wire.CheckedBlock) {
	q.mu.RLock()
	defer q.mu.RUnlock()
	for _, id := range ids {
		if block, held := q.ns.Block(id); held {
			blocks = append(blocks, q.inspect(block))
		}
	}
	return blocks
}

func checkBatch(r *wire.BlocksRequest) error {
	if len(r.Blocks) > wire.MaxPage {
		return wire.Invalid.Errorf("a call takes up to %d blocks", wire.MaxPage)
	}
	return nil
}

func (q *request) verifyBlocks(r *wire.BlocksRequest) (reply wire.VerifyBlocksReply, err error) {
	if err := checkBatch(r); err != nil {
		return reply, err
	}
	held, silent := map[wire.Node][]wire.Block{}, map[wire.NodeName]bool{}
	for _, checked := range q.inspectAll(r.Blocks) {
		for _, replica := range checked.Replicas {
			switch {
			case replica.Verdict != wire.VerdictGood || replica.State == wire.NodeDead:
			case replica.State == wire.NodeLive:
				held[replica.Node] = append(held[replica.Node], checked.Block)
			default:
				silent[replica.Name] = true
			}
		}
	}
	var (
		checks    sync.WaitGroup
		mu        sync.Mutex
		sums      = map[wire.Block]wire.CRC{}
		divergent = map[wire.BlockID]bool{}
		damaged   = map[wire.BlockID][]wire.Node{}
	)
	// A node that hangs must leave time for the reply that names it.
	patience := checkTimeout
	if deadline, ok := q.ctx.Deadline(); ok {
		patience = time.Until(deadline) * 9 / 10
	}
	ctx, cancel := context.WithTimeout(q.ctx, patience)
	defer cancel()
	for node, blocks := range held {
		checks.Go(func() {
			results, err := q.checkReplicas(ctx, node, blocks)
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				silent[node.Name] = true
			}
			for i, found := range results {
				if sum, seen := sums[blocks[i]]; sound(found, blocks[i]) && seen && sum != found.CRC {
					divergent[found.ID] = true
				} else if sound(found, blocks[i]) {
					sums[blocks[i]] = found.CRC
				} else if found.State == wire.ReplicaCorrupt {
					damaged[found.ID] = append(damaged[found.ID], node)
				}
			}
		})
	}
	checks.Wait()
	reply = wire.VerifyBlocksReply{Blocks: q.inspectAll(r.Blocks), Silent: slices.Sorted(maps.Keys(silent))}
	for i, checked := range reply.Blocks {
		for _, node := range damaged[checked.Block.ID] {
			showDamage(&reply.Blocks[i], node)
		}
		if divergent[checked.Block.ID] {
			reply.Blocks[i].Fault, reply.Blocks[i].Obstacle = wire.FaultDivergent, "nothing shows which replica is right"
		}
	}
	return reply, nil
}

// showDamage keeps what a reread found in its reply, whether the records are behind it or repair is ahead.
func showDamage(block *wire.CheckedBlock, node wire.Node) {
	found := wire.ReplicaStatus{Node: node, State: wire.NodeLive, Verdict: wire.VerdictCorrupt}
	if !slices.Contains(block.Replicas, found) {
		block.Replicas = append(slices.DeleteFunc(block.Replicas, func(r wire.ReplicaStatus) bool { return r.Name == node.Name }), found)
		block.Fault = cmp.Or(block.Fault, wire.FaultBadReplica)
	}
	if !slices.ContainsFunc(block.Replicas, func(r wire.ReplicaStatus) bool { return r.Verdict == wire.VerdictGood && r.State != wire.NodeDead }) {
		block.Fault = wire.FaultCorrupt
	}
}

func (q *request) purgeSetAside(r *wire.BlocksRequest) (reply wire.PurgeSetAsideReply, err error) {
	if err := checkBatch(r); err != nil {
		return reply, err
	}
	q.mu.RLock()
	batches, err := q.replicas.Purge(r.Blocks), q.permit(adding)
	q.mu.RUnlock()
	purged := map[wire.BlockID]bool{}
	for _, batch := range batches {
		if err == nil {
			err = q.deleteReplicas(q.ctx, batch)
		}
		if err != nil {
			break
		}
		for _, replica := range batch.Replicas {
			purged[replica.ID] = true
		}
	}
	if len(purged) > 0 {
		q.note("SET_ASIDE_PURGED", "%d set-aside blocks were purged", len(purged))
	}
	return wire.PurgeSetAsideReply{Purged: len(purged)}, err
}

package namenode

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
)

// A page of a check ends at whichever of these comes first.
const (
	checkPageEntries = 8192
	checkPageBlocks  = 8192
	checkPageBytes   = 1 << 20
)

// checkService answers the calls of fsck.
type checkService struct {
	namespace *namespaceStore
	replicas  *replicaManager
	safeMode  *safeMode
	signer    *tokenSigner
	clock     *clock
}

func (s *checkService) serve(rt *router) {
	handleWalk(rt, wire.CheckTree, s.checkTree)
	handleRead(rt, wire.VerifyBlocks, s.verifyBlocks)
	handleReplicaLookup(rt, wire.ListSetAside, func(q request, ns *namespace.Namespace, blocks *replicas.Map, r *wire.ListSetAsideRequest) (reply wire.ListSetAsideReply, _ error) {
		reply.Blocks, _ = blocks.SetAside(r.After, locatePageBlocks)
		for i := range reply.Blocks {
			s.signer.grantRead(ns, q.user(), &reply.Blocks[i])
		}
		return reply, nil
	})
	handleRead(rt, wire.PurgeSetAside, s.purgeSetAside)
}

// treeCheck is one page of a check under way. It walks a frozen view, and takes the lock only to judge a file's blocks.
type treeCheck struct {
	service *checkService
	asked   *wire.CheckTreeRequest
	reply   wire.CheckTreeReply
	met     int // blocks, judged or not
	size    int // roughly, of what is listed
}

func (s *checkService) checkTree(q request, r *wire.CheckTreeRequest) (wire.CheckTreeReply, error) {
	c, pinned, starting := &treeCheck{service: s, asked: r}, s.replicas.pin(), false
	pinned.read(func(_ *namespace.Namespace, blocks *replicas.Map) { starting = blocks.AwaitingReports(s.clock.now()) })
	if starting { // every block would look lost
		return wire.CheckTreeReply{}, wire.SafeMode.Errorf("the NameNode has just started, and DataNodes are still reporting")
	}
	scan, err := s.namespace.freeze().Scan(q.user(), r, checkPageEntries, func(file *namespace.ScannedFile) (whole bool) {
		pinned.read(func(ns *namespace.Namespace, blocks *replicas.Map) { whole = c.visit(ns, blocks, file) })
		return whole
	})
	if err != nil {
		return wire.CheckTreeReply{}, err
	}
	c.reply.Directories, c.reply.Skipped, c.reply.Cursor = scan.Directories, scan.Skipped, scan.Cursor
	return c.reply, nil
}

func (c *treeCheck) full() bool { return c.met >= checkPageBlocks || c.size >= checkPageBytes }

func (c *treeCheck) visit(ns *namespace.Namespace, located *replicas.Map, file *namespace.ScannedFile) (whole bool) {
	const fileBytes, replicaBytes = 200, 150
	if c.full() {
		return false
	}
	if file.Offset == 0 && !c.asked.OnlyKept {
		c.reply.Files++
		c.reply.Bytes += file.Size()
		if file.IsLink() {
			c.reply.Links++
		}
	}
	var blocks []wire.CheckedBlock
	whole = true
	for offset, id := range file.Blocks() {
		if c.full() {
			file.Offset, whole = offset, false
			break
		}
		c.met++
		block, held := ns.Block(id)
		if !held || c.asked.OnlyKept && !block.OnlyKept { // it may have been freed since the page began
			continue
		}
		fault, copies := located.Judge(block)
		c.reply.Blocks++
		c.reply.Copies += int64(copies)
		if id == c.asked.Block || c.asked.Block == 0 && (c.asked.All || fault != "") {
			checked := c.service.inspect(ns, located, block)
			checked.Offset = offset
			blocks = append(blocks, checked)
			c.size += replicaBytes*(1+len(checked.Replicas)) + len(checked.Obstacle)
		}
	}
	if len(blocks) > 0 || c.asked.Block == 0 && !c.asked.OnlyKept && (c.asked.All && !file.IsLink() || file.Open()) {
		listed := file.Describe()
		listed.Blocks = blocks
		c.reply.Listed = append(c.reply.Listed, listed)
		c.size += fileBytes + 2*len(listed.Path)
	}
	return whole
}

func (s *checkService) inspect(ns *namespace.Namespace, blocks *replicas.Map, block namespace.BlockInfo) wire.CheckedBlock {
	checked := blocks.Inspect(block)
	if checked.Fault != "" && checked.Obstacle == "" && len(s.safeMode.reasons(ns)) > 0 {
		checked.Obstacle = "the NameNode is in safe mode"
	}
	return checked
}

func (s *checkService) inspectAll(ids []wire.BlockID) (checked []wire.CheckedBlock) {
	s.replicas.read(func(ns *namespace.Namespace, blocks *replicas.Map) {
		for _, id := range ids {
			if block, held := ns.Block(id); held {
				checked = append(checked, s.inspect(ns, blocks, block))
			}
		}
	})
	return checked
}

func checkBatch(r *wire.BlocksRequest) error {
	if len(r.Blocks) > wire.MaxPage {
		return wire.Invalid.Errorf("a call takes up to %d blocks", wire.MaxPage)
	}
	return nil
}

func (s *checkService) verifyBlocks(q request, r *wire.BlocksRequest) (reply wire.VerifyBlocksReply, err error) {
	if err := checkBatch(r); err != nil {
		return reply, err
	}
	held, silent := map[wire.Node][]wire.Block{}, map[wire.NodeName]bool{}
	for _, checked := range s.inspectAll(r.Blocks) {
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
			results, err := q.active.commander.checkReplicas(ctx, node, blocks)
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
	reply = wire.VerifyBlocksReply{Blocks: s.inspectAll(r.Blocks), Silent: slices.Sorted(maps.Keys(silent))}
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

func (s *checkService) purgeSetAside(q request, r *wire.BlocksRequest) (reply wire.PurgeSetAsideReply, err error) {
	if err := checkBatch(r); err != nil {
		return reply, err
	}
	var batches []*replicas.Batch
	var tails []wire.BlockID
	listedAs := map[wire.BlockID]wire.BlockID{}
	s.replicas.update(func(ns *namespace.Namespace, blocks *replicas.Map) {
		if err = s.safeMode.permit(ns, adding); err == nil {
			batches, tails = blocks.Purge(r.Blocks), blocks.TailsAmong(r.Blocks)
		}
		for _, batch := range batches {
			for _, replica := range batch.Replicas {
				listedAs[replica.ID] = blocks.ListedAs(replica.ID)
			}
		}
	})
	purged := map[wire.BlockID]bool{}
	if err == nil && len(tails) > 0 {
		if err := s.dropTails(q, slices.Max(tails)); err != nil {
			return reply, err
		}
		for _, id := range tails {
			purged[id] = true
		}
	}
	for _, batch := range batches {
		if err == nil {
			err = q.active.commander.deleteReplicas(q.ctx, batch)
		}
		if err != nil {
			break
		}
		for _, replica := range batch.Replicas {
			purged[listedAs[replica.ID]] = true
		}
	}
	if len(purged) > 0 {
		q.note(wire.CodeSetAsidePurged, "%d set-aside blocks were purged", len(purged))
	}
	return wire.PurgeSetAsideReply{Purged: len(purged)}, err
}

// dropTails lasts at level 1, whose log cannot hold it, only until another NameNode is the active or this one restarts.
func (s *checkService) dropTails(q request, last wire.BlockID) error {
	if q.active.editor.namespace.level() >= wire.Level2 {
		if _, err := change(q, adding, namespace.DropTails, &namespace.DropTailsRequest{Last: last}); err != nil {
			return err
		}
	}
	s.replicas.update(func(_ *namespace.Namespace, blocks *replicas.Map) { blocks.DropTails(last) })
	return nil
}

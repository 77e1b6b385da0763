package namenode

import (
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
	handleReplicaLookup(rt, wire.ListSetAside, s.listSetAside)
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
	wanted := c.asked.Block
	if owner, _, isFragment := ns.FragmentOf(wanted); isFragment { // DataNodes know a fragment only by its own ID
		wanted = owner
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
		if c.reply.Blocks++; block.Coded() {
			c.reply.CodedBlocks++
			c.reply.CodedBytes += block.Length
		} else {
			c.reply.Copies += int64(copies)
		}
		if id == wanted || wanted == 0 && (c.asked.All || fault != "") {
			checked := c.service.inspect(ns, located, block)
			if checked.Offset = offset; checked.Coding != nil {
				checked.Coding.CRCs = nil // they cover any bytes that were cut off
			}
			blocks = append(blocks, checked)
			c.size += replicaBytes*(1+len(checked.Replicas)+len(checked.Fragments)) + len(checked.Obstacle)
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

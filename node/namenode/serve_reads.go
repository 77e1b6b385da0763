package namenode

import (
	"context"
	"errors"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
)

// A page of a file's locations ends at whichever of these comes first.
const (
	locatePageBlocks   = 1024
	locatePageReplicas = 16384
)

// readService answers the calls that read the tree and find its blocks.
type readService struct {
	namespace *namespaceStore
	replicas  *replicaManager
	signer    *tokenSigner
	clock     *clock
}

func (s *readService) serve(rt *router) {
	handleView(rt, wire.Stat, func(q request, tree *namespace.View, r *wire.PathRequest) (wire.FileStatus, error) {
		if r.NoFollow {
			return tree.Lstat(q.user(), r.Path)
		}
		return tree.Stat(q.user(), r.Path)
	})
	handleView(rt, wire.ResolveLinks, func(q request, tree *namespace.View, r *wire.ResolveLinksRequest) (wire.ResolveLinksReply, error) {
		return tree.ResolveLinks(q.user(), r)
	})
	handleView(rt, wire.CheckAccess, func(q request, tree *namespace.View, r *wire.CheckAccessRequest) (wire.Empty, error) {
		return wire.Empty{}, tree.CheckAccess(q.user(), r)
	})
	handleView(rt, wire.List, list)
	handleView(rt, wire.GetACL, func(q request, tree *namespace.View, r *wire.InspectRequest) (wire.ACLReply, error) {
		return tree.ACL(q.user(), r)
	})
	handleView(rt, wire.GetXattrs, func(q request, tree *namespace.View, r *wire.InspectRequest) (wire.XattrsReply, error) {
		return tree.Xattrs(q.user(), r)
	})
	handleLookup(rt, wire.GetPlacement, func(q request, ns *namespace.Namespace, r *wire.PathRequest) (wire.PlacementReply, error) {
		return ns.Placement(q.user(), r.Path)
	})
	handleReplicaLookup(rt, wire.Locate, s.locate)
	handleReplicaLookup(rt, wire.Relocate, s.relocate)
	handle(rt, wire.ReportBad, s.reportBad)
	handleWalk(rt, wire.Summarize, func(q request, r *wire.PathRequest) (wire.Summary, error) {
		if r.NoFollow {
			return s.namespace.freeze().SummarizeEntry(q.user(), r.Path)
		}
		return s.namespace.freeze().Summarize(q.user(), r.Path)
	})
	handleWalk(rt, wire.ListTrash, func(q request, r *wire.ListTrashRequest) (wire.ListTrashReply, error) {
		reply, err := s.namespace.freeze().ListTrash(q.user(), r, s.namespace.policy().TrashPeriod)
		heldUntil := readNamespace(s.namespace, (*namespace.Namespace).TrashHeldUntil)
		for i := range reply.Items {
			reply.Items[i].Expires = max(reply.Items[i].Expires, heldUntil)
		}
		return reply, err
	})
	handleWalk(rt, wire.ListGuards, func(q request, r *wire.ListGuardsRequest) (wire.ListGuardsReply, error) {
		return s.namespace.freeze().Guards(q.user(), r.After), nil
	})
	serveSnapshots(rt)
	serveStorage(rt)
}

func list(q request, tree *namespace.View, r *wire.ListRequest) (wire.ListReply, error) {
	const usualPage = 64 << 10
	q.call.ReplyPayload = wire.NewBuffer(usualPage)
	listing := wire.Listing{Payload: q.call.ReplyPayload.B[:0], Level: q.call.Build.Level}
	reply, err := tree.List(q.user(), r, &listing)
	q.call.ReplyPayload.B = listing.Payload
	return reply, err
}

func (s *readService) locate(q request, ns *namespace.Namespace, blocks *replicas.Map, r *wire.LocateRequest) (wire.LocateReply, error) {
	reply, err := ns.Locate(q.user(), r, locatePageBlocks)
	listed := 0
	for i := range reply.Blocks {
		found := &reply.Blocks[i]
		if err := s.offer(q, ns, blocks, found); err != nil {
			return wire.LocateReply{}, err
		}
		// Where replicas lie is not in the log, so a standby trusts only a picture that is whole.
		if q.active == nil && !whole(found, reply.Status.Replication) {
			return wire.LocateReply{}, errAskActive
		}
		if found.Coded != nil {
			listed += len(found.Coded.Fragments)
		}
		if listed += len(found.Replicas); listed > locatePageReplicas {
			reply.Blocks = reply.Blocks[:i+1]
			break
		}
	}
	return reply, err
}

// whole reports whether a block was found with all its copies or, if it is coded, all its fragments.
func whole(found *wire.LocatedBlock, replication int) bool {
	if found.Coded == nil {
		return len(found.Replicas)-found.Damaged >= replication
	}
	var indexes uint
	for _, f := range found.Coded.Fragments {
		if !f.Avoid {
			indexes |= 1 << f.Index
		}
	}
	return indexes == 1<<found.Coded.Coding.Code.Fragments()-1
}

var errCodedForOldClient = wire.Incompatible.Errorf("the file is erasure-coded, and this program is too old to read that; upgrade it")

// offer gives the caller a block's replicas and fragments, and the right to read them.
func (s *readService) offer(q request, ns *namespace.Namespace, blocks *replicas.Map, located *wire.LocatedBlock) error {
	blocks.Locate(located, q.call.Host)
	s.signer.grantRead(ns, q.user(), located)
	if coded := located.Coded; coded != nil && located.Block.Length < coded.Coding.Block.Length { // parity and CRCs would tell what was cut off
		coded.Token, coded.Coding.CRCs = nil, nil
	}
	if located.Coded != nil && q.call.Build.Level < wire.Level2 {
		if located.Coded = nil; len(located.Replicas) == located.Damaged {
			return errCodedForOldClient
		}
	}
	return nil
}

// blockOf returns as much of a block as a read token covers.
func blockOf(ns *namespace.Namespace, blocks *replicas.Map, user *wire.Identity, token wire.Token) (wire.Block, error) {
	grant, err := ns.Settings.OpenToken(token, *user)
	if err != nil {
		return wire.Block{}, err
	}
	if grant.Write != 0 {
		return wire.Block{}, wire.BadToken.Errorf("a write token is not renewed")
	}
	if id, _, isFragment := ns.FragmentOf(grant.Blocks.First); isFragment { // the fragments' token covers all of their block
		grant.Blocks.First, grant.Length = id, wire.MaxBlockSize
	}
	info, held := ns.Block(grant.Blocks.First)
	if !held || info.Length < grant.Length { // it may be being salvaged
		if aside, _ := blocks.SetAside(grant.Blocks.First-1, 1); len(aside) > 0 && aside[0].Block.ID == grant.Blocks.First {
			info.Block = aside[0].Block
		} else if !held {
			return wire.Block{}, wire.NotFound.Errorf("the file was deleted or truncated while it was being read")
		}
	}
	info.Length = min(info.Length, grant.Length)
	return info.Block, nil
}

func (s *readService) relocate(q request, ns *namespace.Namespace, blocks *replicas.Map, r *wire.RelocateRequest) (located wire.LocatedBlock, err error) {
	if located.Block, err = blockOf(ns, blocks, q.user(), r.Token); err == nil {
		err = s.offer(q, ns, blocks, &located)
	}
	if err == nil && q.active == nil && located.Coded != nil && !whole(&located, 0) {
		return wire.LocatedBlock{}, errAskActive
	}
	return located, err
}

// reportBad does not take a reader's word, whose own memory or network may be at fault.
func (s *readService) reportBad(q request, r *wire.ReportBadRequest) (_ wire.Empty, err error) {
	var (
		located wire.LocatedBlock
		node    wire.NodeStatus
		known   bool
	)
	s.replicas.read(func(ns *namespace.Namespace, blocks *replicas.Map) {
		if located.Block, err = blockOf(ns, blocks, q.user(), r.Token); err == nil {
			blocks.Locate(&located, q.call.Host)
		}
		node, known = blocks.Node(r.Node, s.clock.now())
	})
	if err != nil || !known {
		return wire.Empty{}, err
	}
	// The reader may be about to exit; the check must still finish.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(q.ctx), checkTimeout)
	defer cancel()
	if _, err := q.active.commander.checkReplicas(ctx, node.Node, []wire.Block{located.Block}); err != nil || located.Coded == nil {
		return wire.Empty{}, err
	}
	for _, f := range located.Coded.Fragments {
		if f.Node.Name != r.Node {
			continue
		}
		if err := q.active.commander.checkFragment(ctx, located.Coded.Coding, f); err != nil && !errors.Is(err, wire.Corrupt) {
			return wire.Empty{}, err
		}
	}
	return wire.Empty{}, nil
}

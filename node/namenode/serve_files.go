package namenode

import (
	"context"

	"dfsctl/node/namespace"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// A page of a file's locations ends at whichever of these comes first.
const (
	locatePageBlocks   = 1024
	locatePageReplicas = 16384
)

func (n *nameNode) serveFiles(server *rpc.Server) {
	handleLookup(n, server, wire.Stat, func(q *request, r *wire.PathRequest) (wire.FileStatus, error) {
		return q.ns.Stat(q.user(), r.Path)
	})
	handleLookup(n, server, wire.CheckAccess, func(q *request, r *wire.CheckAccessRequest) (wire.Empty, error) {
		return wire.Empty{}, q.ns.CheckAccess(q.user(), r)
	})
	handleLookup(n, server, wire.List, (*request).list)
	handleLookup(n, server, wire.Locate, (*request).locate)
	handleLookup(n, server, wire.Relocate, (*request).relocate)
	handleWalk(n, server, wire.Summarize, func(q *request, r *wire.PathRequest) (wire.Summary, error) {
		return q.freeze().Summarize(q.user(), r.Path)
	})
	handle(n, server, wire.ReportBad, (*request).reportBad)

	handleChange(n, server, wire.Mkdir, namespace.Mkdir)
	handleChange(n, server, wire.Rename, namespace.Rename)
	handleChange(n, server, wire.Truncate, namespace.Truncate)
	handleChange(n, server, wire.Concat, namespace.Concat)
	handleChange(n, server, wire.SetAttributes, namespace.SetAttributes)
	handle(n, server, wire.Delete, (*request).delete)

	handleWalk(n, server, wire.ListTrash, func(q *request, r *wire.ListTrashRequest) (wire.ListTrashReply, error) {
		return q.freeze().ListTrash(q.user(), r.After, q.policy().TrashPeriod), nil
	})
	handleRead(n, server, wire.RestoreTrash, (*request).restoreTrash)
	handle(n, server, wire.EmptyTrash, (*request).emptyTrash)

	handleChange(n, server, wire.SetGuard, namespace.SetGuard)
	handleWalk(n, server, wire.ListGuards, func(q *request, r *wire.ListGuardsRequest) (wire.ListGuardsReply, error) {
		return q.freeze().Guards(q.user(), r.After), nil
	})
	handleChange(n, server, wire.CreateSnapshot, namespace.CreateSnapshot)
	handleChange(n, server, wire.RenameSnapshot, namespace.RenameSnapshot)
	handle(n, server, wire.DeleteSnapshot, func(q *request, r *wire.SnapshotRequest) (wire.Empty, error) {
		_, err := change(q, freeing, namespace.DeleteSnapshot, r)
		return wire.Empty{}, err
	})
	handleWalk(n, server, wire.ListSnapshots, func(q *request, r *wire.ListSnapshotsRequest) (wire.ListSnapshotsReply, error) {
		return q.freeze().Snapshots(q.user(), r)
	})
	n.serveTokens(server)
}

func (q *request) list(r *wire.ListRequest) (wire.ListReply, error) {
	const usualPage = 64 << 10
	q.ReplyPayload = wire.NewBuffer(usualPage)
	listing := wire.Listing{Payload: q.ReplyPayload.B[:0]}
	reply, err := q.ns.List(q.user(), r, &listing)
	q.ReplyPayload.B = listing.Payload
	return reply, err
}

func (q *request) locate(r *wire.LocateRequest) (wire.LocateReply, error) {
	reply, err := q.ns.Locate(q.user(), r, locatePageBlocks)
	listed := 0
	for i := range reply.Blocks {
		q.offer(&reply.Blocks[i])
		if listed += len(reply.Blocks[i].Replicas); listed > locatePageReplicas {
			reply.Blocks = reply.Blocks[:i+1]
			break
		}
	}
	return reply, err
}

// offer gives the caller a block's replicas and the right to read them. It must run under the lock.
func (q *request) offer(located *wire.LocatedBlock) {
	q.replicas.Locate(located, q.Host)
	located.Token = q.readToken(q.user(), located.Block)
}

func (n *nameNode) readToken(user *wire.Identity, block wire.Block) wire.Token {
	return n.sign(user, wire.Grant{Blocks: wire.BlockRange{First: block.ID, Count: 1}, Length: block.Length})
}

// blockOf returns as much of a block as a read token covers. It must run under the lock.
func (q *request) blockOf(token wire.Token) (wire.Block, error) {
	grant, err := q.ns.Settings.OpenToken(token, q.Identity)
	if err != nil {
		return wire.Block{}, err
	}
	if grant.Write != 0 {
		return wire.Block{}, wire.BadToken.Errorf("a write token is not renewed")
	}
	info, held := q.ns.Block(grant.Blocks.First)
	if !held {
		aside, _ := q.replicas.SetAside(grant.Blocks.First-1, 1) // it may be being salvaged
		if len(aside) == 0 || aside[0].Block.ID != grant.Blocks.First {
			return wire.Block{}, wire.NotFound.Errorf("the file was deleted or truncated while it was being read")
		}
		info.Block = aside[0].Block
	}
	info.Length = min(info.Length, grant.Length)
	return info.Block, nil
}

func (q *request) relocate(r *wire.RelocateRequest) (located wire.LocatedBlock, err error) {
	if located.Block, err = q.blockOf(r.Token); err == nil {
		q.offer(&located)
	}
	return located, err
}

// reportBad does not take a reader's word, whose own memory or network may be at fault.
func (q *request) reportBad(r *wire.ReportBadRequest) (wire.Empty, error) {
	q.mu.RLock()
	block, err := q.blockOf(r.Token)
	node, known := q.replicas.Node(r.Node, q.clock.now())
	q.mu.RUnlock()
	if err != nil || !known {
		return wire.Empty{}, err
	}
	// The reader may be about to exit; the check must still finish.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(q.ctx), checkTimeout)
	defer cancel()
	_, err = q.checkReplicas(ctx, node.Node, []wire.Block{block})
	return wire.Empty{}, err
}

func (q *request) delete(r *wire.DeleteRequest) (wire.DeleteReply, error) {
	if r.Recursive && q.Identity.Role != wire.RoleAdmin {
		if err := q.walk(func() error { return q.freeze().CheckTreeRemovable(q.user(), r.Path) }); err != nil {
			return wire.DeleteReply{}, err
		}
	}
	outcome, err := change(q, freeing, namespace.Delete, r)
	return wire.DeleteReply{Trash: outcome.Trash}, err
}

func (q *request) restoreTrash(r *wire.RestoreTrashRequest) (wire.Empty, error) {
	if r.ID == 0 {
		if err := q.walk(func() error { r.ID = q.freeze().FindInTrash(q.user(), r.Path); return nil }); err != nil {
			return wire.Empty{}, err
		}
	}
	_, err := change(q, adding, namespace.RestoreTrash, r)
	return wire.Empty{}, err
}

func (q *request) emptyTrash(r *wire.EmptyTrashRequest) (wire.EmptyTrashReply, error) {
	outcome, err := change(q, freeing, namespace.EmptyTrash, r)
	if outcome.Removed > 0 {
		q.note("TRASH_EMPTIED", "%d items were removed from the trash", outcome.Removed)
	}
	return wire.EmptyTrashReply{Removed: outcome.Removed, Next: outcome.Trash}, err
}

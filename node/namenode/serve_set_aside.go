package namenode

import (
	"slices"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
)

func (s *checkService) listSetAside(q request, ns *namespace.Namespace, blocks *replicas.Map, r *wire.ListSetAsideRequest) (reply wire.ListSetAsideReply, _ error) {
	reply.Blocks, _ = blocks.SetAside(r.After, locatePageBlocks)
	for i := range reply.Blocks {
		s.signer.grantRead(ns, q.user(), &reply.Blocks[i])
	}
	return reply, nil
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

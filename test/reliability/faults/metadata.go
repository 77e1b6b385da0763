package faults

import (
	"context"
	"fmt"

	"dfsctl/node/checkpoint"
	"dfsctl/node/metacopy"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// checkMetadataCopy waits until a restore from the DataNodes would have every edit that has been logged by now.
func (s *Scheduler) checkMetadataCopy(ctx context.Context) {
	credentials := s.cluster.Credentials(wire.Identity{Name: "admin", Role: wire.RoleAdmin})
	pool := rpc.NewPool(credentials, s.cluster.Dialer("operator"))
	defer pool.Close()
	var places []metacopy.Place
	for _, h := range s.dataNodes {
		places = append(places, metacopy.AtDataNode(pool, credentials, h.Address))
	}
	operator := s.cluster.Client()
	defer operator.Close()
	var next wire.TxID
	s.insist("roll the edits", func() (err error) {
		next, err = operator.RollEdits(ctx)
		return err
	})
	s.insist("read the DataNodes' copy of the metadata", func() error {
		newest, _, err := metacopy.Recover(ctx, s.cluster.Authority, places)
		if err != nil {
			return err
		}
		source, err := checkpoint.LoadCopy(newest)
		if err != nil {
			return err
		}
		if source.TxID+1 < next {
			return fmt.Errorf("it ends at transaction %d of %d", source.TxID, next-1)
		}
		return nil
	})
}

package datanode

import (
	"context"

	"dfsctl/wire"
)

// recallRetirements keeps a node whose folder still lists a retired authority from trusting it until a NameNode answers.
func (n *node) recallRetirements() {
	if record, _, err := n.config.Credentials.OpenRevocations(n.store.Revocations()); err == nil {
		n.config.Credentials.Revoke(record.Revoked.Retirements())
	}
}

// dropRetiredCopies deletes the copies of the metadata that a retired authority's key opens, as soon as the node hears of it.
func (n *node) dropRetiredCopies(ctx context.Context) {
	for ctx.Err() == nil {
		revoked, quiet := n.config.Credentials.RevokedSince(0)
		if err := n.metadata.Load().DropRetired(wire.Revocations{}.With(revoked...)); err != nil {
			n.log.Warn("cannot delete a copy of the metadata that is sealed to a retired authority", "error", err)
		}
		select {
		case <-quiet.Done():
		case <-ctx.Done():
		}
	}
}

package rpc

import (
	"context"

	"dfsctl/wire"
)

// actForUser makes a gateway's call that of the user for whom it acts. Any call that is not delegable
// stays the gateway's own.
func (s *Server) actForUser(ctx context.Context, call *Call, route *route) error {
	if call.Via == nil || s.Vouch == nil || !route.delegable {
		return nil
	}
	holder, err := s.Vouch(ctx, call.Via)
	if err != nil {
		s.audit(call, route.name, route.audit, nil, err)
		return err
	}
	user := *call.Caller
	user.Identity, user.Expires = holder.Identity, holder.Expires
	call.Caller = &user
	return nil
}

// proofFor keeps the proof from all but NameNodes. A DataNode goes by block tokens.
func (p *Pool) proofFor(endpoint wire.Endpoint) *wire.Proof {
	if endpoint.Role != wire.RoleNameNode {
		return nil
	}
	return p.For
}

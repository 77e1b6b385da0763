package rpc

import (
	"context"
	"slices"

	"dfsctl/wire"
)

// delegable are the calls that a gateway may make for someone: those that WebHDFS needs.
var delegable = []string{
	wire.Stat.Name, wire.List.Name, wire.Summarize.Name, wire.Locate.Name, wire.Relocate.Name, wire.ReportBad.Name, wire.CheckAccess.Name, wire.GetPolicy.Name,
	wire.Mkdir.Name, wire.Rename.Name, wire.Delete.Name, wire.Truncate.Name, wire.Concat.Name, wire.SetAttributes.Name, wire.CreateSnapshot.Name, wire.IssueToken.Name,
	wire.OpenSession.Name, wire.RenewSession.Name, wire.CloseSession.Name, wire.Reserve.Name, wire.Allocate.Name,
	wire.Create.Name, wire.Append.Name, wire.Restamp.Name, wire.Commit.Name, wire.Abandon.Name,
}

// actForUser makes a gateway's call that of the user for whom it acts. Any call that is not delegable
// stays the gateway's own.
func (s *Server) actForUser(ctx context.Context, call *Call, op string) error {
	if call.Via == nil || s.Vouch == nil || !slices.Contains(delegable, op) {
		return nil
	}
	holder, err := s.Vouch(ctx, call.Via)
	if err != nil {
		s.audit(call.Caller, op, nil, err)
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

package wire

import (
	"context"
	"slices"
)

// delegable are the calls that a gateway may make for someone: those that WebHDFS needs.
var delegable = []string{
	Stat.Name, List.Name, Summarize.Name, Locate.Name, Relocate.Name, ReportBad.Name, CheckAccess.Name, GetPolicy.Name,
	Mkdir.Name, Rename.Name, Delete.Name, Truncate.Name, Concat.Name, SetAttributes.Name, CreateSnapshot.Name, IssueToken.Name,
	OpenSession.Name, RenewSession.Name, CloseSession.Name, Reserve.Name, Allocate.Name,
	Create.Name, Append.Name, Restamp.Name, Commit.Name, Abandon.Name,
}

// standIn makes a gateway's call that of the user for whom it acts. Any call that is not delegable
// stays the gateway's own.
func (s *Server) standIn(ctx context.Context, call *Call, op string) error {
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
func (p *Pool) proofFor(endpoint Endpoint) *Proof {
	if endpoint.Role != RoleNameNode {
		return nil
	}
	return p.For
}

package namenode

import (
	"context"

	"dfsctl/wire"
)

// memberService answers the calls that steer the group. Of the reasons for safe mode, only a failed journal stops them.
type memberService struct {
	name     wire.NodeName
	journal  *editLog
	safeMode *safeMode
}

func (s *memberService) serve(rt *router) {
	s.journal.Serve(rt.server)
	handle(rt, wire.Failover, s.failover)
	s.handleMemberChange(rt, wire.AddMember, s.journal.Invite, wire.CodeMemberInvited, "%s was invited to join")
	s.handleMemberChange(rt, wire.RemoveMember, s.journal.Remove, wire.CodeMemberRemoved, "%s was removed from the members")
	s.handleMemberChange(rt, wire.ReplaceMember, s.journal.Replace, wire.CodeMemberReplaced, "%s was removed from the members, and invited to join anew")
	handle(rt, wire.Join, func(q request, r *wire.JoinRequest) (wire.JoinReply, error) {
		reply, err := s.journal.Admit(q.ctx, q.call.Identity, r)
		if err == nil {
			q.note(wire.CodeMemberJoined, "%s has joined as a %s, at %s", q.call.Identity.Name, q.call.Identity.Role, r.Address)
		}
		return reply, err
	})
	handleJournalCall(s, rt, wire.Checkpoint, s.journal.Checkpoint)
	handleJournalCall(s, rt, wire.CompareNamespaces, s.journal.Compare)
	handleJournalCall(s, rt, wire.RollEdits, func(ctx context.Context) (wire.RollEditsReply, error) {
		first, err := s.journal.Roll(ctx)
		return wire.RollEditsReply{First: first}, err
	})
}

// handleJournalCall serves a call that needs the journal, and nothing else.
func handleJournalCall[Reply any](s *memberService, rt *router, op wire.Op[wire.Empty, Reply], serve func(context.Context) (Reply, error)) {
	handleRead(rt, op, func(q request, _ *wire.Empty) (reply Reply, err error) {
		if err := s.safeMode.check(steering); err != nil {
			return reply, err
		}
		return serve(q.ctx)
	})
}

func (s *memberService) handleMemberChange(rt *router, op wire.Op[wire.MemberRequest, wire.Empty],
	change func(context.Context, wire.NodeName) error, code wire.Code, event string,
) {
	handle(rt, op, func(q request, r *wire.MemberRequest) (none wire.Empty, err error) {
		if err := s.safeMode.check(steering); err != nil {
			return none, err
		}
		before, _ := s.journal.Roster().Named(r.Name)
		err = change(q.ctx, r.Name)
		if after, _ := s.journal.Roster().Named(r.Name); err == nil && after.ID != before.ID {
			q.note(code, event, r.Name)
		}
		return none, err
	})
}

func (s *memberService) failover(q request, r *wire.FailoverRequest) (wire.FailoverReply, error) {
	if r.To == s.name || r.To == "" && r.From != "" && r.From != s.name {
		return wire.FailoverReply{Active: s.name}, q.active.editor.confirm(q.ctx)
	}
	if err := s.safeMode.check(steering); err != nil {
		return wire.FailoverReply{}, err
	}
	successor, err := s.journal.HandOver(q.ctx, r.To)
	if err == nil {
		q.note(wire.CodeHandedOver, "%s handed over to %s", s.name, successor)
	}
	return wire.FailoverReply{Active: successor}, err
}

package namenode

import (
	"context"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// serveMembers answers the calls that steer the group. Safe mode stops none of them.
func (n *nameNode) serveMembers(server *rpc.Server) {
	n.journal.Serve(server)
	handle(n, server, wire.Failover, (*request).failover)
	handleMemberChange(n, server, wire.AddMember, n.journal.Invite, "MEMBER_INVITED", "%s was invited to join")
	handleMemberChange(n, server, wire.RemoveMember, n.journal.Remove, "MEMBER_REMOVED", "%s was removed from the members")
	handleMemberChange(n, server, wire.ReplaceMember, n.journal.Replace, "MEMBER_REPLACED", "%s was removed from the members, and invited to join anew")
	handle(n, server, wire.Join, func(q *request, r *wire.JoinRequest) (wire.JoinReply, error) {
		reply, err := q.journal.Admit(q.ctx, q.Identity, r)
		if err == nil {
			q.note("MEMBER_JOINED", "%s has joined as a %s, at %s", q.Identity.Name, q.Identity.Role, r.Address)
		}
		return reply, err
	})
	handleUpkeep(n, server, wire.Checkpoint, n.journal.Checkpoint)
	handleUpkeep(n, server, wire.CompareNamespaces, n.journal.Compare)
	handleUpkeep(n, server, wire.RollEdits, func(ctx context.Context) (wire.RollEditsReply, error) {
		first, err := n.journal.Roll(ctx)
		return wire.RollEditsReply{First: first}, err
	})
}

// handleUpkeep serves a call that needs the journal, and nothing else.
func handleUpkeep[Reply any](n *nameNode, server *rpc.Server, op wire.Op[wire.Empty, Reply], serve func(context.Context) (Reply, error)) {
	handleRead(n, server, op, func(q *request, _ *wire.Empty) (reply Reply, err error) {
		if err := q.requireJournal(); err != nil {
			return reply, err
		}
		return serve(q.ctx)
	})
}

func handleMemberChange(n *nameNode, server *rpc.Server, op wire.Op[wire.MemberRequest, wire.Empty],
	change func(context.Context, wire.NodeName) error, code, event string,
) {
	handle(n, server, op, func(q *request, r *wire.MemberRequest) (none wire.Empty, err error) {
		if err := q.requireJournal(); err != nil {
			return none, err
		}
		before, _ := q.journal.Roster().Named(r.Name)
		err = change(q.ctx, r.Name)
		if after, _ := q.journal.Roster().Named(r.Name); err == nil && after.ID != before.ID {
			q.note(code, event, r.Name)
		}
		return none, err
	})
}

func (q *request) requireJournal() error {
	return reading(q.nameNode, func() error { return q.permit(steering) })
}

func (q *request) failover(r *wire.FailoverRequest) (wire.FailoverReply, error) {
	if r.To == q.name() || r.To == "" && r.From != "" && r.From != q.name() {
		return wire.FailoverReply{Active: q.name()}, q.confirm(q.ctx)
	}
	if err := q.requireJournal(); err != nil {
		return wire.FailoverReply{}, err
	}
	successor, err := q.journal.HandOver(q.ctx, r.To)
	if err == nil {
		q.note("HANDED_OVER", "%s handed over to %s", q.name(), successor)
	}
	return wire.FailoverReply{Active: successor}, err
}

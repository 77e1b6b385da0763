package journal

import (
	"context"
	"fmt"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
	"dfsctl/wire/wait"
)

// Serve has server answer the other members, and anyone who asks for this one's status.
// The server must outlast Run, so that a leader can hand over when it stops.
func (j *Journal[R]) Serve(server *rpc.Server) {
	server.Streams, server.Level = j.listen, j.Level
	rpc.Handle(server, wire.GetMemberStatus, func(context.Context, *rpc.Call, *wire.Empty) (wire.MemberStatus, error) {
		status := j.MemberStatus()
		if j.Describe != nil {
			j.Describe(&status)
		}
		return status, nil
	})
	rpc.Handle(server, wire.ReadImage, j.readImage)
	rpc.Handle(server, wire.InstallImage, j.installImage)
	rpc.Handle(server, wire.HashNamespace, func(ctx context.Context, _ *rpc.Call, r *wire.HashNamespaceRequest) (wire.NamespaceHash, error) {
		return j.hash(ctx, r.TxID)
	})
}

var errRemoved = wire.Incompatible.Errorf("the caller is no longer a member")

// recognize returns the peer that a greeting comes from, if the certificate bears it out.
func (j *Journal[R]) recognize(who wire.Identity, greeting wire.Greeting) (p *peer, refusal error) {
	sender := wire.Member{ID: greeting.From, Name: wire.NodeName(who.Name), Role: who.Role, Address: greeting.Address}
	err := j.withRaft(func() {
		switch known, present := j.configured.find(sender.ID); {
		case !wire.Members.Admits(who):
			refusal = wire.Denied.Errorf("Permission denied: the %s %s cannot be a member", who.Role, who.Name)
		case greeting.Cluster != j.dir.cluster:
			refusal = wire.Incompatible.Errorf("%s belongs to the cluster %s, not %.40q", j.self.Name, j.dir.cluster, greeting.Cluster)
		case greeting.Group != j.configured.Group:
			refusal = wire.Incompatible.Errorf("%s and %s do not belong together, because one is from before a restore and the other from after it; "+
				"stop the members from before it, and add them again with blank directories", j.self.Name, who.Name)
		case present && (known.Name != sender.Name || known.Joined() && known.Role != sender.Role), sender.ID == j.self.ID:
			refusal = wire.Denied.Errorf("Permission denied: member %d is not the %s %s", sender.ID, who.Role, who.Name)
		case j.configured.removed(sender.ID):
			refusal = errRemoved
		case greeting.To != j.self.ID:
			refusal = wire.Unavailable.Errorf("%s is now member %d, not %d", j.self.Name, j.self.ID, greeting.To)
		case !present && j.greeted[sender.ID].ID == 0 && len(j.greeted) >= 2*maxMembers:
			refusal = wire.Unavailable.Errorf("%s knows too many members already", j.self.Name)
		default:
			if refusal = checkAddress(sender.Address); refusal == nil {
				j.greeted[sender.ID] = sender
				j.connect()
				p = j.peer(sender.ID)
			}
		}
	})
	if err != nil {
		return nil, errStopped
	}
	return p, refusal
}

// listen gives Raft the messages of one stream. It waits for no disk write and no state machine.
func (j *Journal[R]) listen(_ context.Context, link *rpc.Link) {
	var greeting wire.Greeting
	link.SetReadDeadline(time.Now().Add(peerTimeout))
	if _, err := link.Receive(&greeting); err != nil {
		return
	}
	link.SetReadDeadline(time.Time{})
	p, refusal := j.recognize(link.Peer, greeting)
	reply := wire.GreetingReply{Error: wire.AsError(refusal)}
	reply.Removed = reply.Error == errRemoved
	if link.Send(&reply, nil) != nil || refusal != nil {
		return
	}
	defer context.AfterFunc(p.alive, link.Close)()
	wait.Signal(p.dialNow)
	wait.Signal(p.watchNow)
	for {
		var leader wire.LeaderLog
		payload, err := link.Receive(&leader)
		if err != nil {
			return
		}
		messages, sound := parseMessages(payload.Bytes(), greeting)
		payload.Release()
		if !sound {
			j.log.Warn("a member sent something that is not a Raft message from that member", "member", p.Name)
			return
		}
		if j.withRaft(func() { j.receive(messages, leader) }) != nil {
			return
		}
	}
}

func parseMessages(frame []byte, greeting wire.Greeting) (messages []*pb.Message, sound bool) {
	for u := (wire.Unpacker{Rest: frame}); len(u.Rest) > 0; {
		m := new(pb.Message)
		if proto.Unmarshal(u.Bytes(), m) != nil || u.Failed ||
			m.GetFrom() != uint64(greeting.From) || m.GetTo() != uint64(greeting.To) || m.GetTerm() == 0 {
			return nil, false
		}
		switch m.GetType() {
		case pb.MsgApp, pb.MsgAppResp, pb.MsgHeartbeat, pb.MsgHeartbeatResp,
			pb.MsgPreVote, pb.MsgPreVoteResp, pb.MsgVote, pb.MsgVoteResp, pb.MsgTimeoutNow:
			messages = append(messages, m)
		default:
			return nil, false
		}
	}
	return messages, true
}

// receive is given the outline that came with the messages, if any. It runs under mu.
func (j *Journal[R]) receive(messages []*pb.Message, leader wire.LeaderLog) {
	for _, m := range messages {
		current := wire.Term(m.GetTerm()) >= j.role.Load().term
		switch kind := m.GetType(); {
		case j.diverged.Load():
			return
		case kind == pb.MsgApp && !j.mayFollow(leader, wire.Term(m.GetTerm())):
			continue // Raft sends it again
		case kind == pb.MsgApp && current && j.contradicts(m):
			j.diverge()
			return
		case kind == pb.MsgHeartbeat && current && m.GetCommit() > j.lastIndex:
			// A leader states no more than we have acknowledged.
			j.failAsOldCopy(fmt.Sprintf("lacks transaction %d, which this member has acknowledged", m.GetCommit()))
			return
		case kind == pb.MsgApp && j.edits.stalled() > stallLimit:
			continue // it would only pile up in memory
		}
		_ = j.raft.Step(m) // what Raft refuses counts as lost on the way
		if current {
			j.election.hear(m)
		}
	}
}

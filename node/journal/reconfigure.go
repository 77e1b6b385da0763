package journal

import (
	"context"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"dfsctl/wire"
	"dfsctl/wire/wait"
)

// Roster lists the members, as far as this one has applied.
func (j *Journal[R]) Roster() wire.Roster { return j.members.Load().Roster }

// Alone reports whether this member is the only voter, so that nobody can take the lead from it.
func (j *Journal[R]) Alone() bool { return j.members.Load().onlyVoter(j.self.ID) }

// Invite lets a node of that name join.
func (j *Journal[R]) Invite(ctx context.Context, name wire.NodeName) error {
	return j.reconfigure(ctx, func(m *membership) (*membership, error) { return m.invite(name) })
}

// Replace removes a member that does not answer and invites its name again.
func (j *Journal[R]) Replace(ctx context.Context, name wire.NodeName) error {
	return j.reconfigure(ctx, func(m *membership) (*membership, error) { return m.replace(name, j.pollMembers(ctx)) })
}

// Remove takes a member out of the group. Asked to remove itself, the leader hands over and fails
// with wire.NotActive, so that the call is repeated at its successor.
func (j *Journal[R]) Remove(ctx context.Context, name wire.NodeName) error {
	return j.reconfigure(ctx, func(m *membership) (*membership, error) {
		next, err := m.remove(name, j.pollMembers(ctx))
		if err != nil || name != j.self.Name {
			return next, err
		}
		if _, err := j.HandOver(ctx, ""); err != nil {
			return nil, err
		}
		return nil, errNotActive
	})
}

// Admit lets a node claim its invitation, and writes an image that lists it.
func (j *Journal[R]) Admit(ctx context.Context, who wire.Identity, request *wire.JoinRequest) (reply wire.JoinReply, err error) {
	err = j.reconfigure(ctx, func(m *membership) (*membership, error) {
		member, _ := m.Named(wire.NodeName(who.Name))
		reply.ID = member.ID
		return m.claim(who, request)
	})
	if err == nil {
		reply.Image, err = j.Checkpoint(ctx)
	}
	return reply, err
}

// reconfigure logs the membership that decide makes of the present one.
func (j *Journal[R]) reconfigure(ctx context.Context, decide func(*membership) (*membership, error)) error {
	_, err := j.logNote(ctx, func() ([]byte, bool, error) {
		present := j.members.Load()
		next, err := decide(present)
		if err != nil || next == present {
			return nil, false, err
		}
		note, err := wire.Marshal(next)
		return note, true, err
	})
	return err
}

// logNote logs an entry that is for the journal itself: a membership or, if it is empty, the mark
// for a comparison. Raft drops one that follows another too closely, so compose may run again.
func (j *Journal[R]) logNote(ctx context.Context, compose func() (note []byte, needed bool, err error)) (wire.TxID, error) {
	if err := j.noting.Acquire(ctx, 1); err != nil {
		return 0, wire.Unavailable.Errorf("another change of members is under way; try again")
	}
	defer j.noting.Release(1)
	for term := j.role.Load().term; ; wait.Sleep(ctx, tickInterval/10) {
		if err := j.Barrier(ctx, term); err != nil {
			return 0, err
		}
		note, needed, err := compose()
		if err != nil || !needed {
			return 0, err
		}
		data, err := proto.Marshal(&pb.ConfChange{Type: pb.ConfChangeUpdateNode.Enum(), Context: note})
		if err != nil {
			return 0, err
		}
		p := &proposal[R]{entry: pb.Entry{Type: pb.EntryConfChange.Enum(), Data: data}, term: term}
		if _, err := j.propose(ctx, p); err != nil {
			return 0, err
		}
		if j.lastNote.Load() == p.index {
			return wire.TxID(p.index), nil
		}
	}
}

// readNote returns the membership in an entry that is not a normal one, or nil for a mark.
func readNote(entry *pb.Entry) (next *membership, err error) {
	var change pb.ConfChange
	if err = proto.Unmarshal(entry.Data, &change); err == nil && len(change.Context) > 0 {
		err = wire.UnmarshalStrict(change.Context, &next)
	}
	if err != nil || entry.GetType() != pb.EntryConfChange {
		return nil, wire.Incompatible.Errorf("transaction %d changes the group in a way that this dfsctl does not know; run a newer dfsctl", entry.GetIndex())
	}
	return next, nil
}

// applyNote runs under machineMu. A membership counts only if it was made from the present one.
func (j *Journal[R]) applyNote(entry *pb.Entry) error {
	next, err := readNote(entry)
	switch txid := wire.TxID(entry.GetIndex()); {
	case err != nil:
		return err
	case next == nil:
		j.holdForHashing(txid)
	case next.Version != j.members.Load().Version:
		return nil
	default:
		// A removed member stops on our word, so a restart must not forget that it was removed.
		if err := j.edits.commit(entry.GetIndex()); err != nil {
			return err
		}
		next.Version = txid
		j.members.Store(next)
	}
	j.lastNote.Store(entry.GetIndex())
	return nil
}

// configure brings Raft and the connections up to the applied membership. An image from the leader
// can have put them ahead of it. It runs under mu.
func (j *Journal[R]) configure() {
	if next := j.members.Load(); next.Version > j.configured.Version {
		for _, change := range next.changesFrom(j.configured) {
			j.raft.ApplyConfChange(change)
		}
		j.configured = next
		j.connect()
		if next.onlyVoter(j.self.ID) {
			j.reads.release(nil) // Raft would wait for an answer from the member that has left
		}
	}
}

// await polls until done or the end of ctx, and says which.
func await(ctx context.Context, done func() bool) bool {
	for delay := time.Millisecond; !done(); delay = min(delay+time.Millisecond, tickInterval) {
		if !wait.Sleep(ctx, delay) {
			return done()
		}
	}
	return true
}

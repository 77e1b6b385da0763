package journal

import (
	"log/slog"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"dfsctl/wire"
	"dfsctl/wire/wait"
)

const (
	// maxBatchBytes is where a batch of proposals or of entries to apply is cut, and maxMessageBytes one to send.
	maxBatchBytes   = 4 << 20
	maxMessageBytes = 1 << 20
	// maxUnappliedBytes is the backlog at which a leader refuses proposals.
	maxUnappliedBytes = 256 << 20
)

var (
	errStopped   = wire.NotActive.Errorf("the journal has stopped")
	errNotActive = wire.NotActive.Errorf("this NameNode is not the active one")
)

// role is this member's place in the group.
type role struct {
	term    wire.Term
	lead    wire.MemberID // 0 if there is no leader
	leading bool          // it is the leader, and has caught up
}

func (j *Journal[R]) leads(term wire.Term) bool {
	role := j.role.Load()
	return role.leading && role.term == term
}

// storage is what Raft reads: the edits, and the newest image for what came before them.
type storage struct {
	*editLog
	image func() imageHeader
}

func (s storage) InitialState() (*pb.HardState, *pb.ConfState, error) {
	state := s.state
	return &pb.HardState{Term: &state.term, Vote: &state.vote, Commit: &state.commit}, s.image().Members.confState(), nil
}

// Snapshot describes the image. Its bytes are too many for a Raft message.
func (s storage) Snapshot() (*pb.Snapshot, error) { return s.image().snapshot(), nil }

func (h imageHeader) snapshot() *pb.Snapshot {
	return &pb.Snapshot{Metadata: &pb.SnapshotMetadata{
		Index: new(uint64(h.TxID)), Term: new(uint64(h.Term)), ConfState: h.Members.confState(),
	}}
}

func (j *Journal[R]) startRaft() (err error) {
	j.raft, err = raft.NewRawNode(&raft.Config{
		ID:                        uint64(j.self.ID),
		Storage:                   storage{j.edits, func() imageHeader { return j.checkpoints.Load().image }},
		Applied:                   j.applied.Load(),
		ElectionTick:              electionTimeoutTicks,
		HeartbeatTick:             heartbeatTicks,
		AsyncStorageWrites:        true,
		PreVote:                   true,
		CheckQuorum:               true,
		StepDownOnRemoval:         true,
		DisableProposalForwarding: true,
		MaxSizePerMsg:             maxMessageBytes,
		MaxCommittedSizePerReady:  maxBatchBytes,
		MaxInflightBytes:          8 * maxBatchBytes,
		MaxInflightMsgs:           256,
		MaxUncommittedEntriesSize: maxUnappliedBytes,
		Logger:                    &raft.DefaultLogger{Logger: slog.NewLogLogger(j.log.Handler(), slog.LevelDebug)},
	})
	j.lastIndex, j.commitAtStart = j.edits.active.last, j.edits.state.commit
	j.role.Store(&role{term: wire.Term(j.edits.state.term)})
	return err
}

// withRaft runs change under the lock, and then hands out all the work that Raft has.
func (j *Journal[R]) withRaft(change func()) (err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.alive.Err() != nil {
		return errStopped
	}
	defer func() {
		// Raft panics with any error of its storage.
		switch failure := recover().(type) {
		case nil:
		case unreadableEdits:
			j.fail(failure)
			err = errStopped
		default:
			panic(failure)
		}
	}()
	change()
	for j.updateRole(); j.raft.HasReady(); j.updateRole() {
		ready := j.raft.Ready()
		if !raft.IsEmptySnap(ready.Snapshot) {
			j.lastIndex, j.configured = uint64(j.incoming.TxID), j.incoming.Members
			j.installing.Store(j.lastIndex)
			j.connect()
		}
		if count := len(ready.Entries); count > 0 {
			j.lastIndex = ready.Entries[count-1].GetIndex()
		}
		j.deliver(ready.Messages)
		j.reads.confirm(ready.ReadStates)
		j.reads.ask(j.raft)
	}
	return nil
}

// deliver passes each message to whom it is for.
func (j *Journal[R]) deliver(messages []*pb.Message) {
	for _, message := range messages {
		switch message.GetTo() {
		case raft.LocalAppendThread:
			j.appends.push(message)
		case raft.LocalApplyThread:
			j.applies.push(applyJob[R]{request: message, waiting: j.takeCommitted(message.Entries)})
		case uint64(j.self.ID):
			_ = j.raft.Step(message) // what Raft refuses counts as lost on the way
		default:
			j.send(message)
		}
	}
}

func (j *Journal[R]) updateRole() {
	status := j.raft.BasicStatus()
	if len(*j.peers.Load()) > 0 {
		j.shared.Store(status.GetCommit())
	}
	j.setRole(role{
		term: wire.Term(status.GetTerm()), lead: wire.MemberID(status.Lead),
		leading: status.RaftState == raft.StateLeader && j.appliedTerm == status.GetTerm(),
	})
}

func (j *Journal[R]) setRole(now role) {
	before := *j.role.Load()
	if now == before {
		return
	}
	j.role.Store(new(now))
	j.noteRole(before, now)
	if before.leading {
		answerAll(j.pending, errUndecided)
		j.pending = nil
		j.reads.release(errNotActive)
	}
	if now.leading != before.leading || now.term != before.term {
		wait.Signal(j.changed)
	}
}

// stepDown follows the end of alive, so that nothing more is served while the goroutines finish.
func (j *Journal[R]) stepDown() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.setRole(role{term: j.role.Load().term})
}

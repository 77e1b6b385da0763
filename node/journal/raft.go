package journal

import (
	"context"
	"log/slog"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"dfsctl/wire"
)

const (
	tickInterval  = 100 * time.Millisecond
	electionTicks = 10
	// maxBatchBytes is where a batch of proposals, of entries to send or of entries to apply is cut.
	maxBatchBytes = 4 << 20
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
	leader  bool
	leading bool // leader, and caught up
}

func (j *Journal[R]) leads(term wire.Term) bool {
	role := j.role.Load()
	return role.leading && role.term == term
}

func (j *Journal[R]) alone() bool { return len(j.members) == 1 }

// storage is what Raft reads: the edits, and the newest image for what came before them.
type storage struct {
	*editLog
	image func() imageHeader
}

func (s storage) InitialState() (*pb.HardState, *pb.ConfState, error) {
	state := s.state
	return &pb.HardState{Term: &state.term, Vote: &state.vote, Commit: &state.commit}, s.image().confState(), nil
}

// Snapshot describes the image. Its bytes are too many for a Raft message.
func (s storage) Snapshot() (*pb.Snapshot, error) {
	image := s.image()
	return &pb.Snapshot{Metadata: &pb.SnapshotMetadata{
		Index: new(uint64(image.TxID)), Term: new(uint64(image.Term)), ConfState: image.confState(),
	}}, nil
}

func (h imageHeader) confState() *pb.ConfState {
	state := &pb.ConfState{}
	for _, member := range h.Members {
		state.Voters = append(state.Voters, member.ID)
	}
	return pb.EnsureConfState(state)
}

func (j *Journal[R]) startRaft() (err error) {
	j.raft, err = raft.NewRawNode(&raft.Config{
		ID:                        j.self,
		Storage:                   storage{j.edits, func() imageHeader { return j.checkpoints.Load().image }},
		Applied:                   j.applied.Load(),
		ElectionTick:              electionTicks,
		HeartbeatTick:             1,
		AsyncStorageWrites:        true,
		PreVote:                   true,
		CheckQuorum:               true,
		StepDownOnRemoval:         true,
		DisableProposalForwarding: true,
		MaxSizePerMsg:             maxBatchBytes,
		MaxInflightMsgs:           64,
		MaxUncommittedEntriesSize: maxUnappliedBytes,
		Logger:                    &raft.DefaultLogger{Logger: slog.NewLogLogger(j.log.Handler(), slog.LevelDebug)},
	})
	j.role.Store(&role{term: wire.Term(j.edits.state.term)})
	return err
}

func (j *Journal[R]) runTicker(ctx context.Context) error {
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		if err := j.withRaft(j.tick); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
	return nil
}

// tick spares a lone member the election timer: it has nobody to wait for or to hear from.
func (j *Journal[R]) tick() {
	if j.alone() {
		j.leadIfAlone()
	} else {
		j.raft.Tick()
	}
}

// leadIfAlone waits for the end of replay, because Raft would read what is left of it twice.
func (j *Journal[R]) leadIfAlone() {
	if !j.alone() || j.role.Load().leader {
		return
	}
	if status := j.raft.BasicStatus(); status.RaftState == raft.StateFollower && status.Applied == status.GetCommit() {
		_ = j.raft.Campaign() // only proposals can be refused
	}
}

// withRaft runs change under the lock, and then hands out all the work that Raft has.
func (j *Journal[R]) withRaft(change func()) (err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.halted != nil {
		return j.halted
	}
	defer func() {
		// Raft panics with any error of its storage.
		switch failure := recover().(type) {
		case nil:
		case unreadableEdits:
			j.halted, err = failure, failure
		default:
			panic(failure)
		}
	}()
	change()
	for j.updateRole(); j.raft.HasReady(); j.updateRole() {
		ready := j.raft.Ready()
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
			j.applies.push(applyJob[R]{message, j.takeCommitted(message.Entries)})
		case j.self:
			_ = j.raft.Step(message) // what Raft refuses counts as lost on the way
		default:
			j.send(message)
		}
	}
}

func (j *Journal[R]) updateRole() {
	status := j.raft.BasicStatus()
	leader := status.RaftState == raft.StateLeader
	j.setRole(role{term: wire.Term(status.GetTerm()), leader: leader, leading: leader && j.appliedTerm == status.GetTerm()})
}

func (j *Journal[R]) setRole(now role) {
	before := *j.role.Load()
	if now == before {
		return
	}
	j.role.Store(new(now))
	if before.leading {
		answerAll(j.pending, errUndecided)
		j.pending = nil
		j.reads.abandon()
	}
	if now.leading != before.leading || now.term != before.term {
		signal(j.changed)
	}
}

// halt ends all use of Raft, so that nothing more is served while the goroutines finish.
func (j *Journal[R]) halt() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.halted == nil {
		j.halted = errStopped
	}
	j.setRole(role{term: j.role.Load().term})
}

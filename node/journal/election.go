package journal

import (
	"context"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"dfsctl/wire"
)

// Elections are timed here and not by Raft, whose followers are never ticked, so that the members
// campaign in order of fitness and need not wait for a leader that is known to be gone. Counting ticks
// leaves out the time for which this process did not run.
const (
	tickInterval   = 50 * time.Millisecond
	heartbeatTicks = 2
	// electionTimeoutTicks is the silence after which a follower gives up its leader, and a leader its followers.
	electionTimeoutTicks = 30
	// campaignTicks is how long an election that has begun is left to finish. Each that fails doubles
	// that, up to maxCampaignTicks, because a vote waits for a sync and a new election voids it.
	campaignTicks    = 10
	maxCampaignTicks = 32 * campaignTicks
	// staggerTicks separate the members' campaigns, and roundTicks each one's attempts.
	staggerTicks = 2
	roundTicks   = 7
)

// election is a follower's election timer.
type election struct {
	// overdue counts the ticks since the election timeout. It is negative until then.
	overdue int
	// campaign is the time that the election under way was given, or 0 if there has been a leader since.
	campaign int
	// leader is the last one known. predecessor is the last NameNode that led and did not hand over.
	leader, predecessor wire.MemberID
}

func (e *election) hear(m *pb.Message) {
	switch m.GetType() {
	case pb.MsgApp, pb.MsgHeartbeat:
		e.overdue = -electionTimeoutTicks
	case pb.MsgTimeoutNow:
		if e.predecessor == wire.MemberID(m.GetFrom()) {
			e.predecessor = 0
		}
	}
}

// noteRole runs under mu.
func (j *Journal[R]) noteRole(before, now role) {
	e := &j.election
	if before.lead == j.self.ID && now.lead != j.self.ID {
		e.predecessor = 0
	}
	switch {
	case now.lead != 0 && (now.lead != before.lead || now.term != before.term):
		e.overdue, e.campaign, e.leader = -electionTimeoutTicks, 0, now.lead
		if p := j.peer(now.lead); p != nil && p.Role == wire.RoleNameNode {
			e.predecessor = now.lead
		}
	case now.term != before.term:
		e.campaign = min(max(2*e.campaign, campaignTicks), maxCampaignTicks)
		e.overdue = -e.campaign
	}
}

// Predecessor returns the NameNode that led before this one, unless it handed over.
func (j *Journal[R]) Predecessor() (wire.Member, bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if p := j.peer(j.election.predecessor); p != nil {
		return p.Member, true
	}
	return wire.Member{}, false
}

// suspect ends the election timeout at once for a leader that cannot be dialled. If that is a mistake, the others
// still hear it and refuse to vote. It runs under mu.
func (j *Journal[R]) suspect(id wire.MemberID) {
	if j.role.Load().lead == id {
		j.election.overdue = 0
		_ = j.raft.ForgetLeader() // only proposals can be refused
	}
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

func (j *Journal[R]) tick() {
	j.checkLoneVoter()
	e := &j.election
	switch {
	case j.role.Load().lead == j.self.ID:
		j.raft.Tick()
	case j.Alone():
		j.leadIfAlone()
	case e.overdue < 0:
		e.overdue++
	default:
		e.overdue++
		_ = j.raft.ForgetLeader()
		if late := e.overdue - 1 - j.campaignRank()*staggerTicks; late >= 0 && late%roundTicks == 0 && j.mayCampaign() {
			_ = j.raft.Campaign()
		}
	}
}

// campaignRank is how many members should campaign before this one: fit NameNodes go first, and JournalNodes last.
func (j *Journal[R]) campaignRank() int {
	second := j.self.Role != wire.RoleNameNode || *j.unfit.Load() != ""
	turn := 0
	for _, m := range j.configured.Members {
		if !m.Voter || m.ID == j.election.leader {
			continue
		}
		if second && m.Role == wire.RoleNameNode {
			turn++
		}
		if m.ID < j.self.ID && (m.Role == wire.RoleNameNode || j.self.Role != wire.RoleNameNode) {
			turn++
		}
	}
	return turn
}

// mayCampaign keeps a member from winning with the votes of others while its own disk hangs.
func (j *Journal[R]) mayCampaign() bool {
	return !j.replaying() && j.edits.stalled() < campaignTicks*tickInterval && !j.stopping.Load()
}

func (j *Journal[R]) replaying() bool { return j.applied.Load() < j.edits.committedAtOpen }

// leadIfAlone spares a lone voter all timers. It waits for the end of replay, because Raft would
// read what is left of it twice.
func (j *Journal[R]) leadIfAlone() {
	if !j.Alone() || j.role.Load().lead == j.self.ID {
		return
	}
	if status := j.raft.BasicStatus(); status.RaftState == raft.StateFollower && status.Applied == status.GetCommit() {
		_ = j.raft.Campaign()
	}
}

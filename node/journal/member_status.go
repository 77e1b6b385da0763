package journal

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"dfsctl/wire"
)

const (
	// Each member asks each other one for its status this often. Checkpoints and handovers go by the answers.
	watchInterval = 200 * time.Millisecond
	// unfitWatchInterval is shorter, so that a warning about a standby ends when its cause does.
	unfitWatchInterval = 20 * time.Millisecond
	// silenceLimit is how old an answer may be.
	silenceLimit = 2 * time.Second
	// askTimeout is how long a decision waits for a fresh answer.
	askTimeout = time.Second
	// stallLimit is how long one write may take before the disk counts as stalled.
	stallLimit = 2 * time.Second
	// lagLimit is how many transactions a member may be behind and still take over quickly.
	lagLimit = 20_000
)

var errNotAsked = wire.Unavailable.Errorf("it has not answered yet")

// report is a peer's last answer, or why there was none.
type report struct {
	status wire.MemberStatus
	err    error
	at     time.Time
}

// recent returns the peer's status, unless it has stopped answering.
func (p *peer) recent() (wire.MemberStatus, error) {
	if p == nil {
		return wire.MemberStatus{}, errNotAsked
	}
	r := p.report.Load()
	if silence := time.Since(r.at); r.err == nil && silence > silenceLimit {
		return wire.MemberStatus{}, wire.Unavailable.Errorf("it has been silent for %v", silence.Round(time.Second))
	}
	return r.status, r.err
}

func (j *Journal[R]) watch(p *peer) error {
	for p.alive.Err() == nil {
		began, interval := time.Now(), watchInterval
		status, err := j.fetchStatus(p.alive, p)
		if link := p.link.Load(); err != nil && time.Since(began) >= peerTimeout && link != nil {
			link.Close() // TCP takes long to recover from a partition, and a new connection does not
		}
		if status.State == wire.MemberStandby && status.Unfit != "" {
			interval = unfitWatchInterval
		}
		select {
		case <-p.alive.Done():
		case <-p.watchNow:
		case <-time.After(interval):
		}
		if err == nil {
			j.followConfirmed(status) // after the pause, in which a busy follower gets as far as the leader was
		}
	}
	return nil
}

func (j *Journal[R]) fetchStatus(ctx context.Context, p *peer) (wire.MemberStatus, error) {
	status, err := call(ctx, j.pool, p.Endpoint(), wire.GetMemberStatus, peerTimeout, &wire.Empty{})
	if err == nil {
		j.checkRestored(status)
	}
	if err == nil && (status.ID != p.ID || status.Cluster != j.dir.cluster) {
		status, err = wire.MemberStatus{}, wire.Unavailable.Errorf("%v is running on a directory that is not this member's", p.Endpoint())
	}
	if err == nil {
		status.Build = status.OrFirst()
		j.RaiseLevel(status.ClusterLevel)
	}
	if ctx.Err() == nil {
		p.report.Store(&report{status, err, time.Now()})
	}
	return status, err
}

// Ask returns a member's status as it is now.
func (j *Journal[R]) Ask(ctx context.Context, id wire.MemberID) (wire.MemberStatus, error) {
	p := j.peer(id)
	switch {
	case id == j.self.ID:
		return j.MemberStatus(), nil
	case p == nil:
		return wire.MemberStatus{}, wire.Unavailable.Errorf("it has not joined yet")
	}
	// A deadline would end the connection, which may be carrying an image.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(askTimeout, cancel).Stop()
	status, err := j.fetchStatus(ctx, p)
	if err != nil && ctx.Err() != nil {
		err = wire.Unavailable.Errorf("there is no answer from %v", p.Endpoint())
	}
	return status, err
}

// pollMembers calls all members at once, and returns the test of whether one answered and takes part.
func (j *Journal[R]) pollMembers(ctx context.Context) func(wire.Member) bool {
	var answered sync.Map
	var asking sync.WaitGroup
	for _, member := range j.Roster().Members {
		asking.Go(func() {
			status, err := j.Ask(ctx, member.ID)
			answered.Store(member.ID, err == nil && !status.Diverged)
		})
	}
	asking.Wait()
	return func(member wire.Member) bool {
		answer, _ := answered.Load(member.ID)
		return answer == true
	}
}

// Members returns what each member last said of itself, without asking. For one that does not
// answer, Unfit has the cause.
func (j *Journal[R]) Members() (all []wire.MemberStatus) {
	for _, member := range j.Roster().Members {
		status, err := j.peer(member.ID).recent()
		switch {
		case member.ID == j.self.ID:
			status = j.MemberStatus()
		case !member.Joined():
			status = wire.MemberStatus{State: wire.MemberInvited, Unfit: "it has not joined yet"}
		case err != nil:
			status = wire.MemberStatus{State: wire.MemberUnreachable, Unfit: err.Error()}
		}
		status.Member = member
		all = append(all, status)
	}
	return all
}

// SetUnfit says why this NameNode should not be the active one, or with "" that nothing speaks against it.
func (j *Journal[R]) SetUnfit(reason string) { j.unfit.Store(&reason) }

// CaughtUp reports whether this member has applied all that the active had a moment ago.
func (j *Journal[R]) CaughtUp() bool {
	role := j.role.Load()
	leader, _ := j.peer(role.lead).recent()
	return role.leading || leader.State == wire.MemberActive && uint64(leader.Applied) <= j.applied.Load()
}

// MemberStatus is this member's account of itself. It waits for no write and no state machine.
func (j *Journal[R]) MemberStatus() wire.MemberStatus {
	role, members, checkpoints := j.role.Load(), j.members.Load(), j.checkpoints.Load()
	logged, _ := j.edits.LastIndex() // it never fails
	s := wire.MemberStatus{
		Member: j.self, Cluster: j.dir.cluster, State: wire.MemberStandby, Term: role.term, Roster: members.Roster, Group: members.Group,
		Applied: wire.TxID(j.applied.Load()), Logged: wire.TxID(logged),
		Checkpoint: checkpoints.image.TxID, CheckpointTime: checkpoints.image.Time,
		Build: wire.ThisBuild(), ClusterLevel: j.Level(), ConfirmedTerm: wire.Term(j.confirmedTerm.Load()),
	}
	listed, _ := members.find(j.self.ID)
	s.Voter = listed.Voter
	if checkpoints.err != nil {
		s.CheckpointError = checkpoints.err.Error()
	}
	var behind wire.TxID
	if p := j.peer(role.lead); p != nil {
		leader, _ := p.recent()
		s.Leader, behind = p.Name, max(leader.Applied, s.Applied)-s.Applied
	} else if role.lead == j.self.ID {
		s.Leader = j.self.Name
	}
	switch stalled := j.edits.stalled(); {
	case j.diverged.Load():
		s.Diverged, s.Lagging, s.Unfit = true, true, errDiverged.Message
	case stalled > stallLimit:
		s.Lagging, s.Unfit = true, fmt.Sprintf("its disk has not finished a write for %v", stalled.Round(time.Second))
	case behind > lagLimit:
		s.Lagging, s.Unfit = true, fmt.Sprintf("it is %d transactions behind", behind)
	case j.self.Role != wire.RoleNameNode:
		s.Unfit = "it is a " + string(j.self.Role)
	case j.stopping.Load():
		s.Unfit = "it is stopping"
	case !s.Voter:
		s.Unfit = "it does not vote yet"
	case s.Leader == "":
		s.Unfit = cmp.Or(*j.unfit.Load(), "it hears from no leader")
	default:
		s.Unfit = *j.unfit.Load()
	}
	if j.self.Role != wire.RoleNameNode {
		s.State = wire.MemberFollower
	} else if role.leading {
		s.State = wire.MemberActive
	}
	return s
}

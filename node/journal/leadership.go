package journal

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/tracker"

	"dfsctl/wire"
	"dfsctl/wire/wait"
)

const (
	// unfitTimeout is how long a leader stays unfit, beside a member that is fit, before it hands over.
	unfitTimeout = 3 * time.Second
	// transferTimeout is when Raft gives up a transfer of the lead.
	transferTimeout = electionTimeoutTicks * tickInterval
	// promotionLag is how close to the end of the log a new member must be to get its vote.
	promotionLag = 2000
)

// HandOver gives the lead to the NameNode named to or, without a name, to the fittest. It returns who leads.
func (j *Journal[R]) HandOver(ctx context.Context, to wire.NodeName) (wire.NodeName, error) {
	if j.role.Load().lead != j.self.ID {
		return "", errNotActive
	}
	candidates := j.transferTargets()
	if to != "" {
		member, present := j.Roster().Named(to)
		if !present {
			return "", noSuchMember(to)
		}
		candidates = []wire.MemberStatus{{Member: member}}
	}
	if len(candidates) == 0 {
		return "", wire.Busy.Errorf("there is no other NameNode to take over; add one with `dfsctl ha add`")
	}
	var reasons []string
	for _, candidate := range candidates {
		status, err := j.Ask(ctx, candidate.ID)
		if err == nil && status.Unfit == "" {
			return j.transfer(ctx, candidate.Member)
		}
		if err != nil {
			status.Unfit = err.Error()
		}
		reasons = append(reasons, fmt.Sprintf("%s cannot take over: %s", candidate.Name, status.Unfit))
	}
	return "", wire.Busy.Errorf("%s", strings.Join(reasons, "; "))
}

// transferTargets lists the other NameNodes that vote, the fittest first.
func (j *Journal[R]) transferTargets() []wire.MemberStatus {
	others := slices.DeleteFunc(j.Members(), func(s wire.MemberStatus) bool {
		return s.ID == j.self.ID || s.Role != wire.RoleNameNode || !s.Voter
	})
	slices.SortStableFunc(others, func(a, b wire.MemberStatus) int {
		return cmp.Or(cmp.Compare(min(len(a.Unfit), 1), min(len(b.Unfit), 1)), cmp.Compare(b.Applied, a.Applied))
	})
	return others
}

// transfer has Raft bring the target up to date and call an election that it wins.
func (j *Journal[R]) transfer(ctx context.Context, target wire.Member) (wire.NodeName, error) {
	err := j.withRaft(func() {
		if j.role.Load().lead == j.self.ID {
			j.raft.TransferLeader(uint64(target.ID))
		}
	})
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	if !await(ctx, func() bool { return j.role.Load().lead == target.ID }) {
		return "", wire.Busy.Errorf("%s did not take over within %v; see `dfsctl ha status`", target.Name, transferTimeout)
	}
	return target.Name, nil
}

// transferBeforeStop hands over before a stop, if anyone is fit.
func (j *Journal[R]) transferBeforeStop() {
	j.stopping.Store(true)
	if _, err := j.HandOver(j.alive, ""); err == nil {
		j.log.Info("handed over before stopping")
	}
}

// runLeadershipTransfer gives up a lead that this member should not have. It needs no disk for that.
func (j *Journal[R]) runLeadershipTransfer(ctx context.Context) error {
	for content := time.Now(); ctx.Err() == nil; wait.Sleep(ctx, tickInterval) {
		if j.role.Load().lead != j.self.ID || j.Alone() {
			content = time.Now()
			continue
		}
		unfit, others := j.MemberStatus().Unfit, j.transferTargets()
		switch {
		case unfit == "" || len(others) == 0:
			content = time.Now()
		case j.self.Role != wire.RoleNameNode:
			j.transferToAnyNameNode(ctx, others)
		case others[0].Unfit != "":
			content = time.Now()
		case time.Since(content) > unfitTimeout:
			if successor, err := j.HandOver(ctx, ""); err == nil {
				j.notify(wire.SeverityWarn, wire.CodeHandedOver, "%s handed over to %s, because %s", j.self.Name, successor, unfit)
			}
			content = time.Now()
		}
	}
	return nil
}

// transferToAnyNameNode is a JournalNode's handover. Any NameNode is better than none, fit or not.
func (j *Journal[R]) transferToAnyNameNode(ctx context.Context, others []wire.MemberStatus) {
	heard := map[wire.MemberID]bool{}
	j.eachProgress(func(id wire.MemberID, progress tracker.Progress) {
		heard[id] = progress.State == tracker.StateReplicate
	})
	for _, other := range others {
		if heard[other.ID] && other.State != wire.MemberUnreachable {
			if _, err := j.transfer(ctx, other.Member); err == nil {
				return
			}
		}
	}
}

func (j *Journal[R]) eachProgress(visit func(wire.MemberID, tracker.Progress)) {
	_ = j.withRaft(func() { // a journal that has halted has none
		j.raft.WithProgress(func(id uint64, _ raft.ProgressType, progress tracker.Progress) { visit(wire.MemberID(id), progress) })
	})
}

// runMemberUpdater has the leader log that a new member has caught up, or that one has moved.
func (j *Journal[R]) runMemberUpdater(ctx context.Context) error {
	for ; ctx.Err() == nil; wait.Sleep(ctx, tickInterval) {
		if !j.role.Load().leading {
			continue
		}
		for _, logged := range j.Roster().Members {
			found := j.updatedMember(logged)
			if found == logged {
				continue
			}
			err := j.reconfigure(ctx, func(m *membership) (*membership, error) {
				if still, _ := m.find(logged.ID); still != logged {
					return nil, noSuchMember(logged.Name)
				}
				return m.with(found), nil
			})
			switch {
			case err != nil:
			case found.Voter != logged.Voter:
				j.notify(wire.SeverityOK, wire.CodeMemberPromoted, "%s has caught up, and now votes", found.Name)
			default:
				j.notify(wire.SeverityOK, wire.CodeMemberMoved, "%s is now at %s", found.Name, found.Address)
			}
		}
	}
	return nil
}

// updatedMember returns the member as the log should have it.
func (j *Journal[R]) updatedMember(member wire.Member) wire.Member {
	p := j.peer(member.ID)
	if member.ID == j.self.ID {
		member.Address = j.self.Address
	}
	status, err := p.recent()
	if err != nil || !member.Joined() {
		return member
	}
	member.Address = p.Address
	if !member.Voter && member.Role != wire.RoleCheckpointNode && !status.Lagging {
		j.eachProgress(func(id wire.MemberID, progress tracker.Progress) {
			if id == member.ID {
				member.Voter = progress.State == tracker.StateReplicate && progress.Match+promotionLag >= j.applied.Load()
			}
		})
	}
	return member
}

func (j *Journal[R]) notify(severity wire.Severity, code wire.Code, format string, args ...any) {
	if j.config.Notify != nil {
		j.config.Notify(severity, code, fmt.Sprintf(format, args...))
	}
}

package namenode

import (
	"fmt"
	"time"

	"dfsctl/node/journal"
	"dfsctl/wire"
)

// overdueTimes is how many checkpoints a member may miss. A NameNode writes its own after two.
const overdueTimes = 3

func countVotes(members []wire.MemberStatus) (answering, voters int) {
	for _, m := range members {
		if m.Voter {
			if voters++; m.State != wire.MemberUnreachable && !m.Diverged {
				answering++
			}
		}
	}
	return answering, voters
}

func (e *examination) checkMembers() {
	var invited, unreachable, lagging, unfit []string
	for _, m := range e.members {
		explained := fmt.Sprintf("%s (%s)", m.Name, m.Unfit)
		switch {
		case m.State == wire.MemberInvited:
			invited = append(invited, string(m.Name))
		case m.State == wire.MemberUnreachable:
			unreachable = append(unreachable, explained)
		case m.Diverged:
			e.report(wire.SeverityCrit, wire.CodeMemberDiverged, "Keep its directory. To get those edits back, stop every member and run `dfsctl meta restore` from the directory. "+
				"To give them up, stop the member and run `dfsctl ha replace "+string(m.Name)+"`.",
				"%s has the newest copy of edits that the active lacks, up to transaction %d, because another member was started on an old copy of its directory. It does not vote.",
				m.Name, m.Applied)
			continue
		case m.Lagging:
			lagging = append(lagging, explained)
		case m.State == wire.MemberStandby && m.Unfit != "":
			unfit = append(unfit, explained)
		}
		e.checkCheckpoint(m)
	}
	if answering, voters := countVotes(e.members); voters > 1 && answering <= voters/2+1 {
		next := "Bring back the members that are down, and stop no other. See `dfsctl ha status`."
		if answering == voters {
			next = "Add a JournalNode or a NameNode with `dfsctl ha add NAME`: it takes three voters to survive the loss of one."
		}
		e.report(wire.SeverityWarn, wire.CodeQuorumAtRisk, next, "%d of %d voters answer, so the loss of one more would stop the cluster.", answering, voters)
	}
	for _, problem := range []struct {
		members    []string
		code       wire.Code
		text, next string
	}{
		{unreachable, wire.CodeMemberUnreachable, "Members do not answer: %s.", "Restart each member. If its directory is lost, run `dfsctl ha replace NAME`. If it is gone for good, run `dfsctl ha remove NAME`."},
		{lagging, wire.CodeMemberLagging, "Members are far behind the active NameNode: %s.", "A member catches up by itself. If it does not, check its disk, its network and its log."},
		{unfit, wire.CodeStandbyUnfit, "Standbys are not ready to take over: %s.", "Fix the cause that follows each name. `dfsctl ha status` shows when the standby is ready."},
		{invited, wire.CodeMemberNotJoined, "Nodes are invited and have not joined: %s.", "Start each node on a blank directory, or withdraw the invitation with `dfsctl ha remove NAME`."},
	} {
		if len(problem.members) > 0 {
			e.report(wire.SeverityWarn, problem.code, problem.next, problem.text, some(problem.members))
		}
	}
}

func (e *examination) checkCheckpoint(m wire.MemberStatus) {
	age := time.Since(m.CheckpointTime.Std())
	switch after := max(m.Applied, m.Checkpoint) - m.Checkpoint; {
	case m.CheckpointError != "":
		e.report(wire.SeverityWarn, wire.CodeCheckpointFailed, "Check the disk of "+string(m.Name)+". The checkpoint is retried.",
			"The last checkpoint failed on %s, so its edit log grows and a restart takes longer: %s", m.Name, m.CheckpointError)
	case journal.RetentionOf(e.policy).Exceeded(overdueTimes, after, age):
		e.report(wire.SeverityWarn, wire.CodeCheckpointOverdue, "Run `dfsctl meta checkpoint`, and read the log of "+string(m.Name)+" if that does not help.",
			"The newest image on %s is %v and %d transactions old, so its edit log grows and a restart takes longer.",
			m.Name, age.Round(time.Second), after)
	}
}

package metrics

import "dfsctl/wire"

// Journal is the part of a member's journal that is exported. Neither method may wait.
type Journal interface {
	MemberStatus() wire.MemberStatus
	Members() []wire.MemberStatus
}

// WatchMember exports the state of a NameNode, JournalNode or checkpoint node in its group.
func (s *Set) WatchMember(journal Journal) {
	s.watch(func(out scrape) {
		self := journal.MemberStatus()
		var voters, answering int
		newest := self.Applied
		for _, m := range journal.Members() {
			if m.State == wire.MemberActive && m.ID != self.ID {
				newest = max(newest, m.Applied)
			}
			if m.Voter {
				if voters++; m.State != wire.MemberUnreachable {
					answering++
				}
			}
		}
		for _, state := range []wire.MemberState{wire.MemberActive, wire.MemberStandby, wire.MemberFollower} {
			out.gauge("ha_state", "1 for the member's state", oneIf(self.State == state), "state", string(state))
		}
		out.gauge("ha_fit", "1 for a NameNode that is fit to be the active", oneIf(self.Unfit == ""))
		out.gauge("ha_term", "The Raft term, which rises with each election", float64(self.Term))
		out.gauge("ha_voters", "Members that vote", float64(voters))
		out.gauge("ha_voters_answering", "Voters that this member hears from, itself included", float64(answering))
		out.gauge("ha_lag_transactions", "How far the member is behind the active, if it hears from one", float64(newest-self.Applied))
		out.gauge("journal_applied_transaction", "The last transaction that the member has applied", float64(self.Applied))
		out.gauge("checkpoint_timestamp_seconds", "When the member's newest image was made", float64(self.CheckpointTime.Std().Unix()))
		out.gauge("checkpoint_lag_transactions", "Transactions since that image, which a restart replays", float64(max(self.Applied, self.Checkpoint)-self.Checkpoint))
	})
}

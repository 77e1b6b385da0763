package journal

import (
	"time"

	"go.etcd.io/raft/v3/tracker"

	"dfsctl/wire"
	"dfsctl/wire/wait"
)

// Raft assumes that no member forgets what it has stored, and a member on an old copy of its directory has.
// So a member counts as sound only once it has caught up, since it started, with a leader whose history was confirmed.

// Confirm records that this member led term with the newest history. The others learn that from its status.
func (j *Journal[R]) Confirm(term wire.Term) { j.confirmedTerm.Store(uint64(term)) }

// Confirmed reports whether this member is known not to run on an old copy of its directory.
func (j *Journal[R]) Confirmed() bool { return j.confirmedTerm.Load() != 0 }

// followConfirmed is given what a peer said a moment ago.
func (j *Journal[R]) followConfirmed(peer wire.MemberStatus) {
	role := j.role.Load()
	if peer.ID == role.lead && peer.ConfirmedTerm == role.term && uint64(peer.Applied) <= j.applied.Load() && !j.diverged.Load() {
		j.Confirm(role.term)
	}
}

// ConfirmedByMembers reports whether most voters are sound and have this leader's log up to txid, so that
// no committed edit can be lost. Only what they have said after since counts, and it has the others asked again.
func (j *Journal[R]) ConfirmedByMembers(txid wire.TxID, since time.Time) bool {
	if !j.Confirmed() {
		return false
	}
	var voters, sound int
	j.eachProgress(func(id wire.MemberID, progress tracker.Progress) {
		if progress.IsLearner {
			return
		}
		voters++
		switch p := j.peer(id); {
		case id == j.self.ID:
			sound++
		case p == nil:
		case p.report.Load().at.Before(since):
			wait.Signal(p.watchNow)
		case p.report.Load().status.ConfirmedTerm != 0 && progress.Match >= uint64(txid):
			sound++
		}
	})
	return sound > voters/2
}

package journal

import (
	"bytes"
	"errors"

	pb "go.etcd.io/raft/v3/raftpb"

	"dfsctl/wire"
)

// leftBehind is the failure of a member that finds that the group has gone on without its directory.
type leftBehind struct{ error }

func (e leftBehind) Unwrap() error { return e.error }

// LeftBehind reports whether Run failed because the group has gone on without this member, so
// that its state is out of date even if it takes itself for the only voter.
func LeftBehind(err error) bool {
	_, found := errors.AsType[leftBehind](err)
	return found
}

func (j *Journal[R]) removal() error {
	return leftBehind{wire.Incompatible.Errorf("%s was removed from the cluster; to bring it back, run `dfsctl ha add %[1]s` and start it on a blank directory", j.self.Name)}
}

func (j *Journal[R]) failAsOldCopy(evidence string) {
	j.fail(leftBehind{wire.Corrupt.Errorf("%s %s, so it is an old copy; move it away and run `dfsctl ha replace %s`", j.dir.dir, evidence, j.self.Name)})
}

// checkRestored stops a member that finds another group in charge at a peer's address. Otherwise it could
// help to elect a second active, at which clients would wait in vain.
func (j *Journal[R]) checkRestored(peer wire.MemberStatus) {
	if peer.Cluster == j.dir.cluster && peer.Group != j.members.Load().Group && peer.State == wire.MemberActive && peer.ConfirmedTerm == peer.Term {
		j.fail(leftBehind{wire.Incompatible.Errorf("%s is from before the restore of %s, which now serves the cluster; "+
			"move it away, run `dfsctl ha add %s` and start the node on a blank directory", j.dir.dir, peer.Name, j.self.Name)})
	}
}

// checkLoneVoter stops a lone voter that is greeted by a member it never invited: nobody joins
// without that voter, so its directory is from before the group grew. It runs under mu.
func (j *Journal[R]) checkLoneVoter() {
	if status := j.raft.BasicStatus(); !j.configured.onlyVoter(j.self.ID) || status.Applied < status.GetCommit() {
		return
	}
	for id, member := range j.greeted {
		// The applied membership can be a moment ahead of Raft's.
		if id >= max(j.configured.NextID, j.members.Load().NextID) {
			j.failAsOldCopy("is from before " + string(member.Name) + " joined")
		}
	}
}

var errDiverged = wire.Incompatible.Errorf("it has committed edits that the active lacks, so it takes no part")

func (j *Journal[R]) diverge() {
	if !j.diverged.Swap(true) {
		j.log.Error("the leader lacks committed edits that this member has, so it takes no more part; keep its directory", "dir", j.dir.dir)
	}
}

// settled is the last entry that this member knows to be committed, and has stored. It runs under mu.
func (j *Journal[R]) settled() uint64 { return max(j.applied.Load(), j.commitAtStart) }

// contradicts reports whether a leader's log differs from what this member has stored as committed. That
// takes a majority with an old copy of a directory in it. Raft would acknowledge such entries unread. It runs under mu.
func (j *Journal[R]) contradicts(m *pb.Message) bool {
	settled := j.settled()
	if m.GetIndex() > settled {
		return false
	}
	if term, err := j.edits.Term(m.GetIndex()); err == nil && term != m.GetLogTerm() {
		return true
	}
	if len(m.Entries) == 0 || m.GetIndex() == settled {
		return false
	}
	// The old copy has forgotten its votes too, so equal terms prove nothing.
	own, _ := j.edits.Entries(m.GetIndex()+1, min(settled, m.GetIndex()+uint64(len(m.Entries)))+1, maxMessageBytes) // those that are gone are left to the lineage
	for i, entry := range own {
		if entry.GetTerm() != m.Entries[i].GetTerm() || !bytes.Equal(entry.Data, m.Entries[i].Data) {
			return true
		}
	}
	return false
}

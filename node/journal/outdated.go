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

// contradicts reports whether a leader's log differs from what this member has stored as committed. That
// takes a majority with an old copy of a directory in it. Raft would acknowledge such entries unread. It runs under mu.
func (j *Journal[R]) contradicts(m *pb.Message) bool {
	settled := max(j.applied.Load(), j.commitAtStart)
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
	own, _ := j.edits.Entries(m.GetIndex()+1, min(settled, m.GetIndex()+uint64(len(m.Entries)))+1, maxMessageBytes) // those that are gone cannot be compared
	for i, entry := range own {
		if entry.GetTerm() != m.Entries[i].GetTerm() || !bytes.Equal(entry.Data, m.Entries[i].Data) {
			return true
		}
	}
	return false
}

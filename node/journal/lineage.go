package journal

import (
	"slices"
	"sort"

	"dfsctl/wire"
)

// maxLineageTerms bounds a lineage. A member that has missed more elections than this is not compared.
const maxLineageTerms = 2048

// lineage outlines the log up to last. The image must be one that the log goes on from, or nothing is known.
func (l *editLog) lineage(image imageHeader, last uint64) wire.Lineage {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.segments[0].first > uint64(image.TxID)+1 || last < uint64(image.TxID) {
		return nil
	}
	terms := slices.Clone(image.lineage())
	for _, s := range l.segments {
		end := min(s.last, last) + 1
		for _, run := range s.terms.before(end) {
			if run.first >= s.first && run.first > uint64(image.TxID) {
				terms = append(terms, wire.LineageTerm{Term: wire.Term(run.value), First: wire.TxID(run.first)})
			}
		}
		for _, sum := range s.sums.before(end) {
			if term := termAt(terms, wire.TxID(sum.first)); term != nil && !term.Midway && uint64(term.First)+1 == sum.first {
				term.Sum = sum.value
			}
		}
	}
	return terms[max(len(terms)-maxLineageTerms, 0):]
}

// lineage is the one that the image holds or, at format level 1, the little that its header tells.
func (h imageHeader) lineage() wire.Lineage {
	if len(h.Lineage) > 0 {
		return h.Lineage
	}
	return wire.Lineage{{Term: h.Term, First: h.TxID, Midway: true}}
}

// termAt returns nil if the lineage does not reach back to txid.
func termAt(lineage wire.Lineage, txid wire.TxID) *wire.LineageTerm {
	begun := sort.Search(len(lineage), func(i int) bool { return lineage[i].First > txid })
	if begun == 0 {
		return nil
	}
	return &lineage[begun-1]
}

// differ reports whether two logs that both reach txid are known to have different entries up to there.
func differ(a, b wire.Lineage, txid wire.TxID) bool {
	x, y := termAt(a, txid), termAt(b, txid)
	switch {
	case x == nil || y == nil:
		return false
	case x.Term != y.Term:
		return true
	case x.Midway || y.Midway:
		return false
	case x.First != y.First:
		return true
	case x.First == txid: // a term's first entry is empty, so it is the one before that counts
		return differ(a, b, txid-1)
	}
	return x.Sum != y.Sum
}

// verdict is what a member makes of a leader's log.
type verdict uint8

const (
	agrees verdict = iota
	// undecided lasts until the leader has stored the first entries of its term.
	undecided
	lacksCommitted
)

// judgeLeader compares a member's log, which is committed up to txid, with that of the leader of a term.
func judgeLeader(own wire.Lineage, txid wire.TxID, leader wire.LeaderLog, term wire.Term) verdict {
	last := termAt(own, txid)
	switch {
	case last == nil || len(leader.Lineage) == 0:
		return agrees
	case last.First == txid && !last.Midway: // an empty entry
		return judgeLeader(own, txid-1, leader, term)
	case last.Term == term && !final(leader, term):
		return undecided
	}
	same := !differ(own, leader.Lineage, txid)
	switch stored := leader.Lineage[len(leader.Lineage)-1].Term == term; {
	case same && (stored || txid <= leader.Last):
		return agrees
	case stored:
		return lacksCommitted
	}
	return undecided
}

// final reports whether an outline has all that it will ever say of the leader's term.
func final(leader wire.LeaderLog, term wire.Term) bool {
	last := termAt(leader.Lineage, leader.Last)
	return last != nil && last.Term == term && (last.Sum != 0 || last.Midway)
}

// outline describes the log that this member has stored.
func (j *Journal[R]) outline() wire.LeaderLog {
	last, _ := j.edits.LastIndex() // it never fails
	return wire.LeaderLog{Lineage: j.lineageUpTo(last), Last: wire.TxID(last)}
}

func (j *Journal[R]) lineageUpTo(last uint64) wire.Lineage {
	return j.edits.lineage(j.checkpoints.Load().image, last)
}

// mayFollow reports whether the leader of a term may change this member's log. It runs under mu.
func (j *Journal[R]) mayFollow(leader wire.LeaderLog, term wire.Term) bool {
	if len(leader.Lineage) == 0 || term < j.role.Load().term { // Raft answers a deposed leader itself
		return !j.diverged.Load()
	}
	settled := j.settled()
	verdict := judgeLeader(j.lineageUpTo(settled), wire.TxID(settled), leader, term)
	if verdict == lacksCommitted {
		j.diverge()
	}
	return verdict == agrees && !j.diverged.Load()
}

// ofThisHistory accepts a peer's image of a transaction that this member has applied.
func (j *Journal[R]) ofThisHistory(image imageHeader) error {
	if differ(j.lineageUpTo(uint64(image.TxID)), image.lineage(), image.TxID) {
		return wire.Incompatible.Errorf("its edits differ from those in this member's log")
	}
	return j.ofThisGroup(image)
}

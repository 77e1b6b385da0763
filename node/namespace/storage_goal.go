package namespace

import (
	"cmp"

	"dfsctl/wire"
)

// WriteTime is when a block last grew, in seconds since 2025. It is 0 for a block from format level 1, which counts as old.
type WriteTime uint32

// writeTime rounds up, so that no block comes of age early.
func (ns *Namespace) writeTime() WriteTime {
	if !ns.rules().blockAges {
		return 0
	}
	return WriteTime(min(max(ns.now-startOf2025+999, 0)/1000, 1<<32-1))
}

// Goal is how the storage rules want one block stored at some time.
type Goal struct {
	// Code is zero for copies.
	Code wire.ErasureCode
	Tier wire.Tier
	// Due, if not 0, is when the block comes of age, and its goal changes. Until then it is written as copies on the
	// default tier, but Later says what it may as well keep if it has that already.
	Due   wire.Time
	Later struct {
		Code wire.ErasureCode
		Tier wire.Tier
	}
	// Spared says why the rule's code is not for this block, if it is not.
	Spared Spared
	// TooFewCopies means that a coded block must keep its fragments, because its copies would survive
	// fewer failures than both those and the new files of its directory do.
	TooFewCopies bool
	// AsIs means that the block's directory has been deleted. It is to stay coded or not, and on whatever tier it is.
	AsIs bool
}

// Spared is a reason for a block to stay as copies under a rule with a code.
type Spared uint8

// The reasons. Zero is none.
const (
	// TooSmall is a block below the cluster's code_min_size.
	TooSmall Spared = 1 + iota
	// TooManyCopies is a block whose copies survive more failures than anyone has agreed to give up.
	TooManyCopies
)

// GoalOf returns how a block should be stored at the date now.
func (ns *Namespace) GoalOf(b BlockInfo, now wire.Time) Goal {
	if !ns.HasStorageRules() && !b.OnlyKept && !b.Coded() {
		return Goal{Tier: wire.DefaultTier}
	}
	s, inTree := ns.knownStorage(b.Dir)
	if !inTree {
		return Goal{AsIs: true}
	}
	return GoalUnder(s, b, ns.Policy(), now)
}

// GoalUnder is GoalOf for a block under s.
func GoalUnder(s wire.Storage, b BlockInfo, policy *wire.Policy, now wire.Time) Goal {
	goal := Goal{Code: s.Code, Tier: s.Tier.OrDefault()}
	goal.TooFewCopies = b.Coded() && b.Replication < min(b.Code.Parity+1, cmp.Or(s.Replication, policy.Replication))
	switch {
	case s.Code.IsZero():
	case b.Length < policy.LeastCodedLength() && (b.Code != s.Code || b.Wasteful()): // a higher limit undoes no coding
		goal.Code, goal.Spared = wire.ErasureCode{}, TooSmall
	case s.MaxCopies != 0 && b.Replication > s.MaxCopies:
		goal.Code, goal.Spared = wire.ErasureCode{}, TooManyCopies
	case b.Wasteful(): // once it is copies, it is coded again at its new length
		goal.Code = wire.ErasureCode{}
	case b.CodedLength > b.Length && b.Replication >= min(b.Code.Parity+1, policy.Replication):
		// Readers of a cut block need the DataNodes' help. So the same is done for any cut, if the copies are safe enough.
		goal.Code = wire.ErasureCode{}
	}
	due := startOf2025 + 1000*wire.Time(b.Written) + millis(s.After)
	if s.After > 0 && b.Written != 0 && now < due && (!goal.Code.IsZero() || goal.Tier != wire.DefaultTier) {
		goal.Due, goal.Later.Code, goal.Later.Tier = due, goal.Code, goal.Tier
		goal.Code, goal.Tier = wire.ErasureCode{}, wire.DefaultTier
	}
	return goal
}

// foundStorage is what climbStorage said of a directory after one edit.
type foundStorage struct {
	dir     wire.FileID
	at      wire.TxID
	storage wire.Storage
	inTree  bool
}

// knownStorage spares neighbouring blocks the same climb. Edits must not use it, as they may move directories.
func (ns *Namespace) knownStorage(dir wire.FileID) (wire.Storage, bool) {
	known := ns.lastStorage.Load()
	if known == nil || known.dir != dir || known.at != ns.LastEdit {
		known = &foundStorage{dir: dir, at: ns.LastEdit}
		known.storage, known.inTree = ns.climbStorage(dir)
		ns.lastStorage.Store(known)
	}
	return known.storage, known.inTree
}

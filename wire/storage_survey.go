package wire

import (
	"cmp"
	"slices"
)

// SurveyStorage compares a tree's blocks with their storage rules, a page at a time.
var SurveyStorage = Op[SurveyStorageRequest, SurveyStorageReply]{Name: "survey_storage", Callers: Users, ReadsFiles: true, Level: Level2}

// SurveyStorageRequest asks for the page that Cursor names, or the first.
type SurveyStorageRequest struct {
	Path   string `msgpack:"path"`
	Cursor []byte `msgpack:"cursor,omitempty"`
}

// SurveyStorageReply is one page. Cursor is empty after the last.
type SurveyStorageReply struct {
	StorageSurvey `msgpack:",inline"`
	Cursor        []byte `msgpack:"cursor,omitempty"`
}

// Holdup is why a block is not stored as its rule says. It is empty for one that is.
type Holdup string

// The holdups.
const (
	// Waiting is a block that nothing holds up but the work ahead of it.
	Waiting Holdup = "waiting"
	// Unhealthy is a block that needs repair first, or whose nodes are not all in reach.
	Unhealthy Holdup = "unhealthy"

	TooFewNodes Holdup = "too_few_nodes"
	TooFewRacks Holdup = "too_few_racks"
	NoRoom      Holdup = "no_room"
	NoTier      Holdup = "no_tier"

	TooYoung      Holdup = "too_young"
	TooSmall      Holdup = "too_small"
	TooManyCopies Holdup = "too_many_copies"
	// TooFewCopies is a coded block whose replication is too low for it to go back to copies safely.
	TooFewCopies Holdup = "too_few_copies"
	// Shared is a block that others hold too, and that the rule would make less safe than the cluster's default.
	Shared       Holdup = "shared"
	BeingWritten Holdup = "being_written"
)

// Pending reports whether the cluster ends the holdup by itself, and soon.
func (h Holdup) Pending() bool { return h == Waiting || h == Unhealthy }

// Blocking reports whether it takes an operator to end it. A holdup that is neither this nor pending is meant.
func (h Holdup) Blocking() bool {
	return h == TooFewNodes || h == TooFewRacks || h == NoRoom || h == NoTier
}

// HeldUp counts the blocks that have one holdup.
type HeldUp struct {
	Holdup Holdup `msgpack:"holdup" json:"reason"`
	Blocks int64  `msgpack:"blocks" json:"blocks"`
	Bytes  int64  `msgpack:"bytes" json:"bytes"`
	// Example is one of their files.
	Example string `msgpack:"example" json:"example"`
}

// StorageSurvey adds up some files. A block counts once for each of them that has it.
type StorageSurvey struct {
	Files  int64 `msgpack:"files"`
	Blocks int64 `msgpack:"blocks"`
	Bytes  int64 `msgpack:"bytes"`
	Stored int64 `msgpack:"stored"`
	// Saved is how much more the coded blocks would take as copies.
	CodedBlocks int64 `msgpack:"coded_blocks,omitempty"`
	CodedBytes  int64 `msgpack:"coded_bytes,omitempty"`
	Saved       int64 `msgpack:"saved,omitempty"`
	// MostCopies is the highest replication of a block that is large enough to be coded.
	MostCopies int `msgpack:"most_copies,omitempty"`
	// FewestCopies is the lowest replication of a coded block, and MostParity the most parity fragments that one has.
	FewestCopies int      `msgpack:"fewest_copies,omitempty"`
	MostParity   int      `msgpack:"most_parity,omitempty"`
	HeldUp       []HeldUp `msgpack:"held_up,omitempty"`
	// Uncounted is the files whose sizes in totals and quotas are yet to follow their blocks.
	Uncounted int64 `msgpack:"uncounted,omitempty"`
	// Skipped counts the directories that the caller may not list.
	Skipped int64 `msgpack:"skipped,omitempty"`
	// Obstacle is what stops all such work in the cluster, if anything does, and Backlog how many blocks anywhere wait for it.
	Obstacle string `msgpack:"obstacle,omitempty"`
	Backlog  int64  `msgpack:"backlog,omitempty"`
}

// Add takes in a later page.
func (s *StorageSurvey) Add(page StorageSurvey) {
	s.Files, s.Blocks, s.Bytes, s.Stored = s.Files+page.Files, s.Blocks+page.Blocks, s.Bytes+page.Bytes, s.Stored+page.Stored
	s.CodedBlocks, s.CodedBytes, s.Saved = s.CodedBlocks+page.CodedBlocks, s.CodedBytes+page.CodedBytes, s.Saved+page.Saved
	s.MostCopies, s.MostParity = max(s.MostCopies, page.MostCopies), max(s.MostParity, page.MostParity)
	s.FewestCopies = min(cmp.Or(s.FewestCopies, page.FewestCopies), cmp.Or(page.FewestCopies, s.FewestCopies))
	s.Uncounted, s.Skipped, s.Obstacle, s.Backlog = s.Uncounted+page.Uncounted, s.Skipped+page.Skipped, page.Obstacle, page.Backlog
	for _, held := range page.HeldUp {
		sum := s.Of(held.Holdup)
		sum.Blocks, sum.Bytes, sum.Example = sum.Blocks+held.Blocks, sum.Bytes+held.Bytes, cmp.Or(sum.Example, held.Example)
	}
}

// Of returns the count of one holdup, which it adds if need be.
func (s *StorageSurvey) Of(h Holdup) *HeldUp {
	i, found := slices.BinarySearchFunc(s.HeldUp, h, func(held HeldUp, h Holdup) int { return cmp.Compare(held.Holdup, h) })
	if !found {
		s.HeldUp = slices.Insert(s.HeldUp, i, HeldUp{Holdup: h})
	}
	return &s.HeldUp[i]
}

// Sum adds up the blocks that have some kind of holdup.
func (s *StorageSurvey) Sum(kind func(Holdup) bool) (blocks, bytes int64) {
	for _, held := range s.HeldUp {
		if kind(held.Holdup) {
			blocks, bytes = blocks+held.Blocks, bytes+held.Bytes
		}
	}
	return blocks, bytes
}

// StorageCounts are the figures of the whole cluster that take no walk.
type StorageCounts struct {
	Rules       int64 `msgpack:"rules,omitempty" json:"rules"`
	CodedBlocks int64 `msgpack:"coded_blocks,omitempty" json:"coded_blocks"`
	// Saved is how much more the coded blocks would take as copies. It is below 0 if they would take less.
	Saved int64 `msgpack:"saved,omitempty" json:"saved"`
	// Converting counts the blocks that wait to be coded, or to go back to copies.
	Converting int64 `msgpack:"converting,omitempty" json:"converting"`
}

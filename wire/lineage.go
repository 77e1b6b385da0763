package wire

// Lineage outlines a member's log, oldest term first, also where its entries have been compacted.
// Two logs with the same term at one transaction, led by the same leader, are the same up to there.
type Lineage []LineageTerm

// LineageTerm is one leader's entries in a log.
type LineageTerm struct {
	Term  Term `msgpack:"term"`
	First TxID `msgpack:"first"`
	// Sum is the checksum of the entry after First, which names its leader and a time. It tells apart two leaders
	// of one term, as there can be when a member has forgotten its vote. It is 0 if there is no such entry yet.
	Sum CRC `msgpack:"sum,omitempty"`
	// Midway means that the term began before First, and that nothing earlier is known.
	Midway bool `msgpack:"midway,omitempty"`
}

// LeaderLog outlines the leader's log for a member that is to follow it.
type LeaderLog struct {
	Lineage Lineage `msgpack:"lineage,omitempty" level:"2"`
	// Last is the last transaction that the leader has stored. Its log may go further.
	Last TxID `msgpack:"last,omitempty" level:"2"`
}

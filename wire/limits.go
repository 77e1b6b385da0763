package wire

// Limits of the namespace.
const (
	MaxNameBytes   = 255
	MaxPathDepth   = 1000
	MinBlockSize   = 1 << 20
	MaxBlockSize   = 4 << 30
	MaxReplication = 512
	// MaxConcatBlocks is the most blocks of a file that concat makes, from level 2 on.
	MaxConcatBlocks = 1 << 17
)

// Limits of the protocol.
const (
	MaxHeaderBytes  = 4 << 20
	MaxPayloadBytes = 8 << 20
	// MaxNesting and MaxElements bound the depth of a header and the length of each array or map in it.
	MaxNesting  = 16
	MaxElements = 1 << 16
	// MaxCallsInFlight is how many calls a server works on for one connection. Further ones wait.
	MaxCallsInFlight = 1024
	// MaxPacketBytes bounds the data of one pipeline packet or one read.
	MaxPacketBytes = 1 << 20
	// MaxSmallBlock is the largest block that PutReplica takes and a pack holds at level 1, and MaxPackedBlock from level 2.
	MaxSmallBlock  = 64 << 10
	MaxPackedBlock = 1<<20 - 1
	// FirstReservation is the room that is set aside for a block when its writer begins. More is taken as it grows.
	FirstReservation = 256 << 10
	// MaxRangeSize is the most block IDs in one range, and MaxOpenRanges the most ranges of one session.
	MaxRangeSize  = 4096
	MaxOpenRanges = 1024
	// MaxSessions is the most sessions of one user who is not an administrator.
	MaxSessions = 8192
	// MaxPage is the most entries in one page of a listing, and the most items in one batch.
	MaxPage = 4096
	// MaxReportPage is the most replicas in one page of a block report.
	MaxReportPage = 16384
)

// PackLimit is the largest block that PutReplica takes, and a pack holds, at the level.
func (l Level) PackLimit() int64 {
	if l < Level2 {
		return MaxSmallBlock
	}
	return MaxPackedBlock
}

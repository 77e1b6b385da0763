package wire

// Rewrite replaces some blocks of an open file in one step. The reply describes the file afterwards.
var Rewrite = Op[RewriteRequest, FileStatus]{Name: "rewrite", Callers: Users, Delegable: true, Level: Level2}

// MaxPieces bounds the new blocks of one rewrite.
const MaxPieces = 1 << 14

// Piece is a new block, and where it goes in its file.
type Piece struct {
	Offset      int64 `msgpack:"offset"`
	StoredBlock `msgpack:",inline"`
}

// RewriteRequest cuts a file that the session holds to Keep bytes, and lays Pieces over it and after it.
// They are in order, leave no gap, and cover each old block wholly or not at all.
type RewriteRequest struct {
	CallID `msgpack:",inline"`
	File   FileID     `msgpack:"file"`
	If     *Condition `msgpack:"if,omitempty"`
	Keep   int64      `msgpack:"keep"`
	Pieces []Piece    `msgpack:"pieces,omitempty"`
	// Attributes may have an owner, a group, a mode and times.
	Attributes `msgpack:",inline"`
	// Trash, if set, puts the old content in the trash. Otherwise the blocks that go stay only for their readers.
	Trash *Disposal `msgpack:"trash,omitempty"`
	// Close ends the lease.
	Close bool `msgpack:"close,omitempty"`
}

// Disposal says how something goes to the trash, for a client that serves many programs.
type Disposal struct {
	// Process makes one command of all that the session deletes with that number, and Command is its text. Give both or neither.
	Process uint64 `msgpack:"process,omitempty"`
	Command string `msgpack:"command,omitempty"`
	// Brief keeps the item for an hour at most.
	Brief bool `msgpack:"brief,omitempty"`
}

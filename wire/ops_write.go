package wire

// Calls to the NameNode with which a client keeps a session and writes files.
var (
	OpenSession  = Op[OpenSessionRequest, SessionReply]{Name: "open_session", Callers: Users, Delegable: true}
	RenewSession = Op[SessionRequest, SessionReply]{Name: "renew_session", Callers: Users, Delegable: true, Uncapped: true}
	CloseSession = Op[SessionRequest, Empty]{Name: "close_session", Callers: Users, Delegable: true, Uncapped: true}
	Reserve      = Op[ReserveRequest, BlockRange]{Name: "reserve", Callers: Users, Delegable: true, Audit: AuditRefusals}
	Allocate     = Op[AllocateRequest, AllocateReply]{Name: "allocate", Callers: Users, Delegable: true}
	Create       = Op[CreateRequest, OpenFile]{Name: "create", Callers: Users, Delegable: true, Grows: true}
	Append       = Op[AppendRequest, OpenFile]{Name: "append", Callers: Users, Delegable: true}
	Restamp      = Op[RestampRequest, RestampReply]{Name: "restamp", Callers: Users, Delegable: true, Audit: AuditRefusals}
	Commit       = Op[CommitRequest, Empty]{Name: "commit", Callers: Users, Delegable: true, Audit: AuditRefusals}
	Abandon      = Op[AbandonRequest, Empty]{Name: "abandon", Callers: Users, Delegable: true, Uncapped: true, Audit: AuditRefusals}
)

// MaxCommandBytes is how much of a command's text the NameNode keeps.
const MaxCommandBytes = 256

// OpenSessionRequest may say which command the session serves. The trash then shows that text, and
// takes all that the session deletes for one deletion to undo. At level 1 it is ignored.
type OpenSessionRequest struct {
	Command string `msgpack:"command,omitempty"`
}

// SessionRequest names a session. Closing one abandons its open files and closes its ranges.
type SessionRequest struct {
	Session SessionID `msgpack:"session"`
}

// SessionReply confirms a session. Renew it at a third of Policy.LeaseSoft.
type SessionReply struct {
	Session SessionID `msgpack:"session"`
	Policy  Policy    `msgpack:"policy"`
	// Roster tells the client of NameNodes that were added or removed.
	Roster Roster `msgpack:"roster"`
	Level  Level  `msgpack:"level,omitempty"` // the cluster's format level
}

// ReserveRequest asks for a range of Count block IDs. Close names, by their first IDs, earlier
// ranges from which nothing more will be committed: what was stored under their unused IDs is garbage.
type ReserveRequest struct {
	CallID `msgpack:",inline"`
	Count  int       `msgpack:"count"`
	Close  []BlockID `msgpack:"close,omitempty"`
}

// AllocateRequest asks where to write Blocks, which lie in one of the session's open ranges. All get
// the same targets. It is not logged.
type AllocateRequest struct {
	Session     SessionID  `msgpack:"session"`
	Blocks      BlockRange `msgpack:"blocks"`
	Size        int64      `msgpack:"size"` // the most that each block will hold
	Replication int        `msgpack:"replication"`
	// ByRule has a storage rule's replication stand in for Replication.
	ByRule bool `msgpack:"by_rule,omitempty" level:"2" optional:"true"`
	// Have are nodes that hold the block already. They count as copies, and are not in the reply.
	Have []NodeName `msgpack:"have,omitempty"`
	// Avoid are nodes that have failed this writer.
	Avoid []NodeName `msgpack:"avoid,omitempty"`
	// File, if set, is a file that the session holds; Blocks may then be its last block, and the reply has no token.
	File FileID `msgpack:"file,omitempty"`
	// Path is the file that the blocks are for, whose directory may have a placement rule.
	Path string `msgpack:"path,omitempty"`
	// Prefer are nodes to choose first, if they are fit and the block still spans its racks.
	Prefer []NodeName `msgpack:"prefer,omitempty"`
}

// AllocateReply gives targets in pipeline order. With Have, they number at least MinCopies.
type AllocateReply struct {
	Targets []Node `msgpack:"targets"`
	// MinCopies is how many DataNodes must have synced a block before it is committed.
	MinCopies int   `msgpack:"min_copies"`
	Token     Token `msgpack:"token,omitempty"`
	// AnyPath says that no directory has a placement or storage rule, so that the targets suit other paths too.
	AnyPath bool `msgpack:"any_path,omitempty"`
	// Replication is what the storage rule of Path gives new files, if it has one and the request left that to it.
	Replication int `msgpack:"replication,omitempty"`
	// Slow are those of Targets that were chosen only for want of others. A writer need not wait long for them.
	Slow []NodeName `msgpack:"slow,omitempty"`
}

// StoredBlock is a block whose first Length bytes are synced on each of Nodes.
type StoredBlock struct {
	Block `msgpack:",inline"`
	Nodes []NodeName `msgpack:"nodes"`
}

// CreateKind says when a new file gets its name.
type CreateKind uint8

// The kinds of creation.
const (
	// CreateWhole makes a closed file from at most one stored block.
	CreateWhole CreateKind = iota
	// CreateStream makes an empty file that is visible at once and open for writing.
	CreateStream
	// CreateUpload opens a file that gets its name, and replaces any old one, only when it is closed.
	CreateUpload
	// CreateAnchor is CreateStream for a file that its directory depends on: if the lease ends
	// other than by closing the file, the directory goes to the trash.
	CreateAnchor
)

// CreateRequest makes a file, and any missing parents. It never replaces a directory.
// A zero replication or block size takes the cluster's, and no mode means 0666, masked.
type CreateRequest struct {
	CallID     `msgpack:",inline"`
	Path       string     `msgpack:"path"`
	Kind       CreateKind `msgpack:"kind,omitempty"`
	Attributes `msgpack:",inline"`
	BlockSize  int64        `msgpack:"block_size,omitempty"`
	Overwrite  bool         `msgpack:"overwrite,omitempty"`
	SkipTrash  bool         `msgpack:"skip_trash,omitempty"`
	Block      *StoredBlock `msgpack:"block,omitempty"`
	// A replacement keeps the old file's owner and group unless others are given. Unless ExactMode is set, it keeps its
	// ACL and has no more of its mode than the old one had, and a default ACL limits the mode of a new file.
	ExactMode bool `msgpack:"exact_mode,omitempty" level:"2" optional:"true"`
	NoParents bool `msgpack:"no_parents,omitempty" level:"2" optional:"true"`
	// Masked applies the umask to the mode of a new file, unless its directory has a default ACL.
	Masked bool `msgpack:"masked,omitempty" level:"2" optional:"true"`
	// Umask takes the place of the cluster's, also for the missing parents.
	Umask Umask `msgpack:"umask,omitempty" level:"2" optional:"true"`
	// If is about the file that is replaced. An upload must still meet it when it is closed.
	If *Condition `msgpack:"if,omitempty" level:"2"`
	// NoFollow lets Overwrite replace a link at the end of Path.
	NoFollow bool `msgpack:"no_follow,omitempty" level:"2"`
	// Provisional removes a stream's file again unless its writer closes it. Until then it may be replaced.
	Provisional bool `msgpack:"provisional,omitempty" level:"2"`
	// Object makes no directory at the top, and has the other missing parents go again with their last object.
	Object bool `msgpack:"object,omitempty" level:"2"`
	// IfETag is like If, but fails as NotFound if there is no file.
	IfETag ETag `msgpack:"if_etag,omitempty" level:"2"`
	// Digests are those of a whole file. An upload gives them when it is closed.
	Digests *Digests `msgpack:"digests,omitempty" level:"2"`
	// Multipart, if set, is the upload of Path that gets the file as the part with the number Part.
	Multipart FileID `msgpack:"multipart,omitempty" level:"2"`
	Part      int    `msgpack:"part,omitempty" level:"2"`
}

// NewEntry makes the request an Addition.
func (r *CreateRequest) NewEntry() (path string, ifAbsent bool) { return r.Path, false }

// AppendRequest opens an existing file for writing at its end.
type AppendRequest struct {
	CallID `msgpack:",inline"`
	Path   string     `msgpack:"path"`
	If     *Condition `msgpack:"if,omitempty" level:"2"`
	// Atomic takes back all that is appended unless the writer closes the file.
	Atomic bool `msgpack:"atomic,omitempty" level:"2" optional:"true"`
	// TakeOver opens only a provisional file that is still empty, which it takes from another session of the same user.
	TakeOver bool `msgpack:"take_over,omitempty" level:"2"`
}

// OpenFile is what a writer needs to know of its file.
type OpenFile struct {
	ID          FileID `msgpack:"id"`
	Size        int64  `msgpack:"size,omitempty"`
	BlockSize   int64  `msgpack:"block_size,omitempty"`
	Replication int    `msgpack:"replication,omitempty"`
	// Last is the file's last block if the writer may reopen it: it has room, is not sealed, and is not from before a restore.
	Last *Block `msgpack:"last,omitempty"`
}

// RestampRequest reserves a new stamp for the block that the session is writing to File: the
// file's last block, or one that is not committed yet.
type RestampRequest struct {
	CallID `msgpack:",inline"`
	File   FileID  `msgpack:"file"`
	Block  BlockID `msgpack:"block"`
}

// RestampReply gives the stamp and a token to reopen the block with it.
type RestampReply struct {
	Stamp Stamp `msgpack:"stamp"`
	Token Token `msgpack:"token"`
	// Holders are the live nodes with a good copy of a committed block, in pipeline order.
	Holders   []Node `msgpack:"holders,omitempty"`
	MinCopies int    `msgpack:"min_copies"`
	// Slow are those of Holders that a writer need not wait long for.
	Slow []NodeName `msgpack:"slow,omitempty"`
}

// CommitRequest publishes synced bytes. Block is the file's last block, no shorter than before, or
// an unused ID of the session, which becomes the last block. Its stamp is the newest that Restamp
// gave for it, or FirstStamp for a new block. Close also ends the lease, and names an upload.
type CommitRequest struct {
	CallID `msgpack:",inline"`
	File   FileID       `msgpack:"file"`
	Block  *StoredBlock `msgpack:"block,omitempty"`
	Close  bool         `msgpack:"close,omitempty"`
	// Seal promises that the last block will not grow, so that it can be copied while the file stays open.
	Seal bool `msgpack:"seal,omitempty"`
	// Digests are those of an upload that is closed.
	Digests *Digests `msgpack:"digests,omitempty" level:"2"`
}

// AbandonRequest gives up a lease: an upload or a provisional file vanishes, and any other file closes at its committed length.
type AbandonRequest struct {
	CallID `msgpack:",inline"`
	File   FileID `msgpack:"file"`
}

package wire

// Calls that read the namespace. Each sees every change that was acknowledged before it began.
var (
	Stat      = Op[PathRequest, FileStatus]{Name: "stat", Callers: Users, Delegable: true, ReadsFiles: true, Standbys: true}
	List      = Op[ListRequest, ListReply]{Name: "list", Callers: Users, Delegable: true, ReadsFiles: true, Standbys: true}
	Summarize = Op[PathRequest, Summary]{Name: "summarize", Callers: Users, Delegable: true, ReadsFiles: true}
	Locate    = Op[LocateRequest, LocateReply]{Name: "locate", Callers: Users, Delegable: true, Audit: AuditReads, ReadsFiles: true, Standbys: true}
	Relocate  = Op[RelocateRequest, LocatedBlock]{Name: "relocate", Callers: Users, Delegable: true}
	ReportBad = Op[ReportBadRequest, Empty]{Name: "report_bad", Callers: Users, Delegable: true}
	ListTrash = Op[ListTrashRequest, ListTrashReply]{Name: "list_trash", Callers: Users, ReadsFiles: true}
)

// PathRequest names one file or directory.
type PathRequest struct {
	Path string `msgpack:"path"`
	// NoFollow has a stat or a summary describe a link at the end of Path.
	NoFollow bool `msgpack:"no_follow,omitempty" level:"2"`
}

// FileStatus describes a file or directory.
type FileStatus struct {
	Name string `msgpack:"name"` // empty for the root
	ID   FileID `msgpack:"id"`
	Dir  bool   `msgpack:"dir,omitempty"`
	// Size is the committed length of a file, and 0 for a directory.
	Size        int64  `msgpack:"size,omitempty"`
	Children    int64  `msgpack:"children,omitempty"`
	Replication int    `msgpack:"replication,omitempty"`
	BlockSize   int64  `msgpack:"block_size,omitempty"`
	Owner       string `msgpack:"owner"`
	Group       string `msgpack:"group"`
	Mode        Mode   `msgpack:"mode"`
	ModTime     Time   `msgpack:"mtime"`
	// AccessTime is set at creation and on request. Reading does not change it.
	AccessTime Time `msgpack:"atime"`
	Open       bool `msgpack:"open,omitempty"`
	// ChangeTime is that of the last change of any kind, and cannot be set. It and Version are 0 at level 1.
	ChangeTime Time        `msgpack:"ctime,omitempty"`
	Version    FileVersion `msgpack:"version,omitempty"`
	// Target is what a symbolic link points to.
	Target string `msgpack:"target,omitempty"`
	// HasACL says that there is an ACL beyond the mode, whose bits for the group are then the mask if there is one.
	HasACL    bool  `msgpack:"has_acl,omitempty"`
	ACLID     ACLID `msgpack:"acl_id,omitempty"`
	HasXattrs bool  `msgpack:"has_xattrs,omitempty"`
	// Closed has the bits of Mode that later rights have taken from an entry of a snapshot. Only a stat tells it.
	Closed Mode `msgpack:"closed,omitempty"`
	// CodedBytes is how much of a file is in coded blocks, and FragmentBytes what their fragments take.
	// They follow the coding after a delay, and with no new Version.
	CodedBytes    int64 `msgpack:"coded_bytes,omitempty"`
	FragmentBytes int64 `msgpack:"fragment_bytes,omitempty"`
}

// Stored is the bytes that a file takes on the disks, as copies and as fragments.
func (s FileStatus) Stored() int64 { return s.StoredAt(s.Replication) }

// StoredAt is what Stored would be at another replication, which leaves coded blocks as they are.
func (s FileStatus) StoredAt(replication int) int64 {
	return (s.Size-s.CodedBytes)*int64(replication) + s.FragmentBytes
}

// WithoutCoding leaves out what coding changes, so that two states of a file can be compared.
func (s FileStatus) WithoutCoding() FileStatus {
	s.CodedBytes, s.FragmentBytes = 0, 0
	return s
}

// ListRequest asks for the entries of a directory whose names sort after After, bytewise.
type ListRequest struct {
	Path  string `msgpack:"path"`
	After string `msgpack:"after,omitempty"`
	Limit int    `msgpack:"limit,omitempty"` // 0 for MaxPage
	// NoFollow describes a link at the end of Path.
	NoFollow bool `msgpack:"no_follow,omitempty" level:"2"`
	// Trash, if set, lists Path as that item of the trash has it.
	Trash TrashID `msgpack:"trash,omitempty" level:"2"`
}

// ListReply describes the path itself. A directory's entries are in the payload: see ParseListing.
type ListReply struct {
	Status FileStatus `msgpack:"status"`
	More   bool       `msgpack:"more,omitempty"`
}

// Summary totals a tree, its top included.
type Summary struct {
	Directories int64 `msgpack:"directories"`
	Files       int64 `msgpack:"files"`
	Bytes       int64 `msgpack:"bytes"`
	// Stored is what the files take on the disks, as copies and as fragments.
	Stored int64 `msgpack:"stored"`
	// Kept is the same of what only the tree's snapshots still hold.
	Kept int64 `msgpack:"kept,omitempty"`
	// Trash is the same of what was deleted from the tree, and is in the trash.
	Trash int64 `msgpack:"trash,omitempty"`
	// Attributes is the bytes of extended attributes and of the targets of links.
	Attributes int64 `msgpack:"attributes,omitempty"`
	// Uploading counts the unfinished multipart uploads into the tree, and their parts.
	Uploading int64 `msgpack:"uploading,omitempty"`
	Quota     Quota `msgpack:"quota"`
}

// Names is what the tree takes of a quota of names.
func (s Summary) Names() int64 { return s.Directories + s.Files + s.Uploading }

// Space is what the tree takes of a quota of space.
func (s Summary) Space() int64 { return s.Stored + s.Kept + s.Attributes }

// LocateRequest asks for a file's blocks, from the one that holds Offset.
type LocateRequest struct {
	Path   string `msgpack:"path"`
	Offset int64  `msgpack:"offset,omitempty"`
	// Length, if set, leaves out the blocks after so many bytes.
	Length int64 `msgpack:"length,omitempty" level:"2"`
	// Object asks for the reply's Object too, and has a negative Offset count from the end.
	Object bool `msgpack:"object,omitempty" level:"2"`
}

// Span returns what a file of a size has of length bytes from offset. A negative offset counts from
// the end, and a length of 0 means all the rest.
func Span(offset, length, size int64) (start, count int64) {
	if offset < 0 {
		offset += size
	}
	start = min(max(offset, 0), size)
	if length <= 0 {
		return start, size - start
	}
	return start, min(length, size-start)
}

// PastEveryBlock is an offset with which a LocateRequest only asks whether the file may be read.
const PastEveryBlock = 1 << 62

// LocateReply is a page of blocks. More remain if the last one ends before Status.Size.
type LocateReply struct {
	Status FileStatus     `msgpack:"status"`
	Blocks []LocatedBlock `msgpack:"blocks"`
	Object *ObjectInfo    `msgpack:"object,omitempty"`
}

// LocatedBlock is what a reader needs to read one block.
type LocatedBlock struct {
	Block  Block `msgpack:"block"`
	Offset int64 `msgpack:"offset,omitempty"` // in the file
	// Replicas are in the order to try them: nearest first, late nodes and damaged copies last.
	Replicas []Node `msgpack:"replicas"`
	// Damaged is how many at the end of Replicas are known to fail a checksum somewhere.
	Damaged int   `msgpack:"damaged,omitempty"`
	Token   Token `msgpack:"token"`
	// Coded is set if the block has fragments. Replicas then lists only the whole copies that it also has.
	Coded *CodedBlock `msgpack:"coded,omitempty"`
}

// RelocateRequest trades a read token, even an expired one, for fresh locations and a fresh token,
// so that a reader carries on when its file is renamed. The reply has no Offset.
type RelocateRequest struct {
	Token Token `msgpack:"token"`
}

// ReportBadRequest says that a replica failed its checksum. The NameNode has its DataNode verify it.
type ReportBadRequest struct {
	Token Token    `msgpack:"token"`
	Node  NodeName `msgpack:"node"`
}

// ListTrashRequest asks for the deletions after After, oldest first.
type ListTrashRequest struct {
	After TrashID `msgpack:"after,omitempty"`
	// Command, if set, leaves out the items of other commands.
	Command TrashID `msgpack:"command,omitempty" level:"2"`
	// Path, if set, asks for the items at and below it, and those above that hold it. They come in
	// order of their paths, and a page goes on from Cursor instead of After.
	Path   string `msgpack:"path,omitempty" level:"2"`
	Cursor []byte `msgpack:"cursor,omitempty" level:"2"`
}

// ListTrashReply is a page of the trash. Next is the After of the next page, or 0 at the end.
type ListTrashReply struct {
	Items  []TrashItem `msgpack:"items"`
	Next   TrashID     `msgpack:"next,omitempty"`
	Cursor []byte      `msgpack:"cursor,omitempty"`
	// LastCommand is the caller's last command that put something in the trash. Its items may be gone.
	LastCommand TrashID `msgpack:"last_command,omitempty"`
}

// TrashItem is one deleted file or tree.
type TrashItem struct {
	ID      TrashID `msgpack:"id"`
	Path    string  `msgpack:"path"`
	User    string  `msgpack:"user"`
	Dir     bool    `msgpack:"dir,omitempty"`
	Link    bool    `msgpack:"link,omitempty"`
	Bytes   int64   `msgpack:"bytes"`
	Deleted Time    `msgpack:"deleted"`
	Expires Time    `msgpack:"expires"`
	// Command is the same for all the items of one command, and 0 for one from level 1.
	Command TrashID `msgpack:"command,omitempty"`
	// CommandText is what its client called the command, if anything. An owner who did not run it is not told.
	CommandText string `msgpack:"command_text,omitempty"`
	// CommandExpired counts the command's items that have expired.
	CommandExpired int64 `msgpack:"command_expired,omitempty"`
	// Replaced means that the item is the old version of a file that was overwritten or truncated.
	Replaced bool `msgpack:"replaced,omitempty"`
}

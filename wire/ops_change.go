package wire

// Calls that change the namespace. Each is one log entry, and takes effect whole or not at all.
var (
	Mkdir         = Op[MkdirRequest, Empty]{Name: "mkdir", Callers: Users, Delegable: true, Grows: true}
	Rename        = Op[RenameRequest, Empty]{Name: "rename", Callers: Users, Delegable: true}
	Delete        = Op[DeleteRequest, DeleteReply]{Name: "delete", Callers: Users, Delegable: true}
	Truncate      = Op[TruncateRequest, DeleteReply]{Name: "truncate", Callers: Users, Delegable: true}
	Concat        = Op[ConcatRequest, Empty]{Name: "concat", Callers: Users, Delegable: true, Grows: true}
	SetAttributes = Op[SetAttributesRequest, Empty]{Name: "set_attributes", Callers: Users, Delegable: true}
	RestoreTrash  = Op[RestoreTrashRequest, Empty]{Name: "restore_trash", Callers: Users}
	EmptyTrash    = Op[EmptyTrashRequest, EmptyTrashReply]{Name: "empty_trash", Callers: Users}
	OpenStage     = Op[OpenStageRequest, OpenStageReply]{Name: "open_stage", Callers: Users, Delegable: true, Grows: true, Level: Level2}
	CloseStage    = Op[CloseStageRequest, Empty]{Name: "close_stage", Callers: Users, Delegable: true, Uncapped: true, Audit: AuditRefusals, Level: Level2}
)

// CallID makes a change safe to retry: the same ID gets the first answer again.
type CallID struct {
	Session SessionID `msgpack:"session"`
	// Seq counts the session's changes from 1.
	Seq uint64 `msgpack:"seq"`
	// Acked says that no call up to this Seq will be sent again, so that their answers can go.
	Acked uint64 `msgpack:"acked"`
}

// Change is a request that carries a CallID.
type Change interface{ Call() *CallID }

// Call returns id, so that a request that embeds it is a Change.
func (id *CallID) Call() *CallID { return id }

// MkdirRequest makes a directory. With Parents it makes missing ancestors and accepts one that exists.
type MkdirRequest struct {
	CallID  `msgpack:",inline"`
	Path    string `msgpack:"path"`
	Mode    Mode   `msgpack:"mode"`
	Parents bool   `msgpack:"parents,omitempty"`
	// These are as in CreateRequest.
	Masked     bool    `msgpack:"masked,omitempty" level:"2" optional:"true"`
	ExactMode  bool    `msgpack:"exact_mode,omitempty" level:"2" optional:"true"`
	Umask      Umask   `msgpack:"umask,omitempty" level:"2" optional:"true"`
	Owner      string  `msgpack:"owner,omitempty" level:"2"`
	Group      string  `msgpack:"group,omitempty" level:"2"`
	ModTime    *Time   `msgpack:"mtime,omitempty" level:"2"`
	AccessTime *Time   `msgpack:"atime,omitempty" level:"2"`
	ACL        *ACL    `msgpack:"acl,omitempty" level:"2"`
	Xattrs     *Xattrs `msgpack:"xattrs,omitempty" level:"2"`
	// Object is as in CreateRequest, and also marks the directory as an object. It makes missing parents,
	// and Parents only says that the directory may be an object already.
	Object bool `msgpack:"object,omitempty" level:"2"`
}

// NewEntry makes the request an Addition.
func (r *MkdirRequest) NewEntry() (path string, ifAbsent bool) { return r.Path, true }

// RenameRequest moves From to exactly To, whose parent must exist. With Overwrite, a file
// replaces a file and a directory an empty directory.
type RenameRequest struct {
	CallID    `msgpack:",inline"`
	From      string `msgpack:"from"`
	To        string `msgpack:"to"`
	Overwrite bool   `msgpack:"overwrite,omitempty"`
	SkipTrash bool   `msgpack:"skip_trash,omitempty"`
	// If is about From, and IfReplaced about To.
	If         *Condition `msgpack:"if,omitempty" level:"2"`
	IfReplaced *Condition `msgpack:"if_replaced,omitempty" level:"2"`
	// Force replaces what the caller may delete but not write, as rename(2) does.
	Force    bool      `msgpack:"force,omitempty" level:"2"`
	Disposal *Disposal `msgpack:"disposal,omitempty" level:"2"`
}

// DeleteRequest removes a file, an empty directory or, with Recursive, a tree.
type DeleteRequest struct {
	CallID    `msgpack:",inline"`
	Path      string `msgpack:"path"`
	Recursive bool   `msgpack:"recursive,omitempty"`
	SkipTrash bool   `msgpack:"skip_trash,omitempty"`
	// Only, if set, refuses with NotFound when the path has come to name something else.
	Only FileID     `msgpack:"only,omitempty"`
	If   *Condition `msgpack:"if,omitempty" level:"2"`
	// Object, if set, fails as NotFound unless the path is an object of that kind. A directory only loses its mark if it
	// has entries, or anything that it would lack if it were made again. Parents that were made for objects go too, once they are empty.
	Object ObjectKind `msgpack:"object,omitempty" level:"2"`
	// IfETag is a condition on an Object.
	IfETag ETag `msgpack:"if_etag,omitempty" level:"2"`

	Disposal *Disposal `msgpack:"disposal,omitempty" level:"2"`
}

// DeleteReply names the trash item, or 0 if the deletion is final.
type DeleteReply struct {
	Trash TrashID `msgpack:"trash,omitempty"`
}

// TruncateRequest shortens a closed file. From level 2 on, the longer version goes to the trash.
type TruncateRequest struct {
	CallID    `msgpack:",inline"`
	Path      string     `msgpack:"path"`
	Length    int64      `msgpack:"length"`
	SkipTrash bool       `msgpack:"skip_trash,omitempty" level:"2" optional:"true"`
	If        *Condition `msgpack:"if,omitempty" level:"2"`
}

// ConcatRequest moves the blocks of Sources, in order, to the end of Target and removes Sources.
type ConcatRequest struct {
	CallID  `msgpack:",inline"`
	Target  string   `msgpack:"target"`
	Sources []string `msgpack:"sources"`
	// If is about Target.
	If *Condition `msgpack:"if,omitempty" level:"2"`
}

// Attributes are the settable properties of a file or directory. A zero field is left alone.
type Attributes struct {
	Owner       string `msgpack:"owner,omitempty"`
	Group       string `msgpack:"group,omitempty"`
	Mode        *Mode  `msgpack:"mode,omitempty"`
	ModTime     *Time  `msgpack:"mtime,omitempty"`
	AccessTime  *Time  `msgpack:"atime,omitempty"`
	Replication int    `msgpack:"replication,omitempty"`
	// ACL replaces the access and default entries, also those that would be inherited. An empty one leaves only a
	// mode. A Mode is set after it, as by chmod.
	ACL *ACL `msgpack:"acl,omitempty" level:"2"`
	// Xattrs replaces all the extended attributes that the caller may set.
	Xattrs *Xattrs `msgpack:"xattrs,omitempty" level:"2"`
}

// WholeACL returns the ACL of a file or directory that is given a's, in order and with its mask. It is empty if a's is.
func (a *Attributes) WholeACL(dir bool) (ACL, error) {
	if a.ACL == nil || len(*a.ACL) == 0 {
		return nil, nil
	} else if len(a.ACL.Access()) == 0 {
		return nil, errNoBaseEntries
	}
	return ACLOf(0).Edit(ACLSet, *a.ACL, dir)
}

// SetAttributesRequest changes the attributes of one path.
type SetAttributesRequest struct {
	CallID     `msgpack:",inline"`
	Path       string `msgpack:"path"`
	Attributes `msgpack:",inline"`
	If         *Condition `msgpack:"if,omitempty" level:"2"`
	// NoFollow changes a link at the end of Path.
	NoFollow bool `msgpack:"no_follow,omitempty" level:"2"`
	// Force lets an owner set the times of what they may not write, as utimes(2) does.
	Force bool `msgpack:"force,omitempty" level:"2"`
}

// RestoreTrashRequest brings back what was at Path, which may lie inside a deleted tree, from the
// item ID or else the newest that has it. It goes to To, or else to Path, and overwrites nothing.
type RestoreTrashRequest struct {
	CallID `msgpack:",inline"`
	Path   string  `msgpack:"path"`
	ID     TrashID `msgpack:"id,omitempty"`
	To     string  `msgpack:"to,omitempty"`
	// Swap lets the item replace the very file that replaced it, which goes to the trash in its turn.
	Swap bool `msgpack:"swap,omitempty" level:"2" optional:"true"`
}

// EmptyTrashRequest destroys, of a page of the items after After, those that User deleted at least
// OlderThanMillis ago. No User means everyone for an administrator, and the caller for others.
type EmptyTrashRequest struct {
	CallID          `msgpack:",inline"`
	User            string  `msgpack:"user,omitempty"`
	OlderThanMillis int64   `msgpack:"older_than_ms,omitempty"`
	After           TrashID `msgpack:"after,omitempty"`
	// Path, if set, spares all that was not deleted from that directory's tree.
	Path string `msgpack:"path,omitempty" level:"2"`
	// Items, if there are any, are destroyed instead.
	Items []TrashID `msgpack:"items,omitempty" level:"2"`
}

// EmptyTrashReply counts the items destroyed. Next is the After of the next page, or 0 at the end.
// If the request had Items, it is the last that was dealt with, or 0 for all.
type EmptyTrashReply struct {
	Removed int     `msgpack:"removed"`
	Next    TrashID `msgpack:"next,omitempty"`
}

// StagedTree is the one name that a stage can have an entry under.
const StagedTree = "tree"

// OpenStageRequest makes a directory without a name, in which the session builds a tree for Path. It
// makes Path's missing parents. If the session ends first, the tree goes to the trash.
type OpenStageRequest struct {
	CallID `msgpack:",inline"`
	Path   string `msgpack:"path"`
	Umask  Umask  `msgpack:"umask,omitempty"`
}

// OpenStageReply names the stage. The tree is built at PathIn(Stage, StagedTree), and published by a rename.
type OpenStageReply struct {
	Stage FileID `msgpack:"stage"`
}

// CloseStageRequest destroys one of the session's stages, with whatever is still in it.
type CloseStageRequest struct {
	CallID `msgpack:",inline"`
	Stage  FileID `msgpack:"stage"`
}

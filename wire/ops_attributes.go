package wire

// Calls about ACLs and extended attributes.
var (
	GetACL      = Op[InspectRequest, ACLReply]{Name: "get_acl", Callers: Users, Delegable: true, ReadsFiles: true, Standbys: true, Level: Level2}
	EditACL     = Op[EditACLRequest, Empty]{Name: "edit_acl", Callers: Users, Delegable: true, Level: Level2}
	GetXattrs   = Op[InspectRequest, XattrsReply]{Name: "get_xattrs", Callers: Users, Delegable: true, ReadsFiles: true, Standbys: true, Level: Level2}
	SetXattr    = Op[SetXattrRequest, Empty]{Name: "set_xattr", Callers: Users, Delegable: true, Grows: true, Level: Level2}
	RemoveXattr = Op[RemoveXattrRequest, Empty]{Name: "remove_xattr", Callers: Users, Delegable: true, Level: Level2}
)

// InspectRequest names a file or directory, which may be in a snapshot.
type InspectRequest struct {
	Path string `msgpack:"path"`
	// Trash, if set, asks about Path as that item of the trash has it.
	Trash TrashID `msgpack:"trash,omitempty"`
}

// ACLReply is a whole ACL, and the status that goes with it.
type ACLReply struct {
	Status FileStatus `msgpack:"status"`
	ACL    ACL        `msgpack:"acl"`
}

// EditACLRequest changes the ACL of something that the caller owns.
type EditACLRequest struct {
	CallID  `msgpack:",inline"`
	Path    string     `msgpack:"path"`
	Action  ACLAction  `msgpack:"action"`
	Entries ACL        `msgpack:"entries,omitempty"`
	If      *Condition `msgpack:"if,omitempty"`
	// AsHDFS asks for ACL.EditAsHDFS in place of ACL.Edit.
	AsHDFS bool `msgpack:"as_hdfs,omitempty"`
}

// XattrsReply has the attributes that the caller may see.
type XattrsReply struct {
	Xattrs Xattrs `msgpack:"xattrs,omitempty"`
}

// SetXattrRequest sets one extended attribute.
type SetXattrRequest struct {
	CallID `msgpack:",inline"`
	Path   string `msgpack:"path"`
	Xattr  `msgpack:",inline"`
	// CreateOnly fails as Exists if the attribute is set, and ReplaceOnly as NoAttribute if it is not.
	CreateOnly  bool       `msgpack:"create_only,omitempty"`
	ReplaceOnly bool       `msgpack:"replace_only,omitempty"`
	If          *Condition `msgpack:"if,omitempty"`
}

// RemoveXattrRequest removes one extended attribute, or fails as NoAttribute.
type RemoveXattrRequest struct {
	CallID `msgpack:",inline"`
	Path   string `msgpack:"path"`
	Name   string `msgpack:"name"`
}

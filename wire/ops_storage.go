package wire

// Calls for the directories' storage rules.
var (
	SetStorage  = Op[SetStorageRequest, Empty]{Name: "set_storage", Callers: Users, Delegable: true, Level: Level2}
	GetStorage  = Op[PathRequest, StorageReply]{Name: "get_storage", Callers: Users, Delegable: true, ReadsFiles: true, Level: Level2}
	ListStorage = Op[ListStorageRequest, ListStorageReply]{Name: "list_storage", Callers: Users, ReadsFiles: true, Level: Level2}
)

// SetStorageRequest changes the rule of a directory that the caller owns. It inherits the fields in Clear again,
// and then takes those that Rule has. Its other fields stay.
type SetStorageRequest struct {
	CallID `msgpack:",inline"`
	Path   string        `msgpack:"path"`
	Rule   StorageRule   `msgpack:"rule"`
	Clear  StorageFields `msgpack:"clear,omitempty"`
}

// DirectoryRule is the storage rule of one directory.
type DirectoryRule struct {
	Dir         string `msgpack:"dir"`
	StorageRule `msgpack:",inline"`
}

// StorageReply has the rules at and above a path.
type StorageReply struct {
	// Dir is the path itself, or a file's directory.
	Dir string `msgpack:"dir"`
	// Rules are nearest first.
	Rules []DirectoryRule `msgpack:"rules,omitempty"`
	// Replication is the cluster's.
	Replication int `msgpack:"replication"`
}

// InForce returns what the rules come to.
func (r StorageReply) InForce() Storage {
	s := Storage{Replication: r.Replication, Tier: DefaultTier}
	for i := range r.Rules {
		s = r.Rules[len(r.Rules)-1-i].Under(s)
	}
	return s
}

// From returns the directory that decides a field, or "" if none does.
func (r StorageReply) From(field StorageFields) string {
	for _, rule := range r.Rules {
		if rule.Fields&field != 0 {
			return rule.Dir
		}
	}
	return ""
}

// ListStorageRequest asks for the rules of Path and of the directories below it that the caller may list.
type ListStorageRequest struct {
	Path  string `msgpack:"path"`
	After FileID `msgpack:"after,omitempty"`
}

// ListStorageReply is a page of rules. Next is the After of the next page, or 0 at the end.
type ListStorageReply struct {
	Rules []DirectoryRule `msgpack:"rules"`
	Next  FileID          `msgpack:"next,omitempty"`
}

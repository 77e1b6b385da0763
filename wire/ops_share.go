package wire

// Calls for sharing a cluster safely: protected directories, quotas and snapshots.
var (
	SetGuard            = Op[SetGuardRequest, Empty]{Name: "set_guard", Callers: Users, Delegable: true}
	ListGuards          = Op[ListGuardsRequest, ListGuardsReply]{Name: "list_guards", Callers: Users, ReadsFiles: true}
	CreateSnapshot      = Op[SnapshotRequest, Empty]{Name: "create_snapshot", Callers: Users, Delegable: true, Grows: true}
	RenameSnapshot      = Op[SnapshotRequest, Empty]{Name: "rename_snapshot", Callers: Users, Delegable: true}
	DeleteSnapshot      = Op[SnapshotRequest, Empty]{Name: "delete_snapshot", Callers: Users, Delegable: true}
	RestoreFromSnapshot = Op[RestoreFromSnapshotRequest, RestoreFromSnapshotReply]{Name: "restore_from_snapshot", Callers: Users, Grows: true, Level: Level2}
	ListSnapshots       = Op[ListSnapshotsRequest, ListSnapshotsReply]{Name: "list_snapshots", Callers: Users, Delegable: true}
	ListChanges         = Op[ListChangesRequest, ListChangesReply]{Name: "list_changes", Callers: Users, Delegable: true, ReadsFiles: true, Level: Level2}
)

// Quota limits a directory's tree. A zero field is no limit.
type Quota struct {
	// Names counts files and directories, the directory itself included.
	Names int64 `msgpack:"names,omitempty"`
	// Space counts every replica, and what only snapshots in the tree still hold.
	Space int64 `msgpack:"space,omitempty"`
}

// SetGuardRequest changes those of a directory's guards that it gives. Quotas are an administrator's
// to set. Its owner may protect a directory too, but not end the protection.
type SetGuardRequest struct {
	CallID `msgpack:",inline"`
	Path   string `msgpack:"path"`
	// Protected makes the NameNode refuse to delete or move the directory, or any above it.
	Protected *bool  `msgpack:"protected,omitempty"`
	Names     *int64 `msgpack:"names,omitempty"`
	Space     *int64 `msgpack:"space,omitempty"`
}

// ListGuardsRequest asks for the directories after After that have a quota or are protected, and that the caller may list.
type ListGuardsRequest struct {
	After FileID `msgpack:"after,omitempty"`
}

// ListGuardsReply is a page of directories. Next is the After of the next page, or 0 at the end.
type ListGuardsReply struct {
	Guards []GuardedDirectory `msgpack:"guards"`
	Next   FileID             `msgpack:"next,omitempty"`
}

// GuardedDirectory is a directory's guards, and what counts against its quota.
type GuardedDirectory struct {
	Path      string `msgpack:"path"`
	Protected bool   `msgpack:"protected,omitempty"`
	Quota     Quota  `msgpack:"quota"`
	Used      Quota  `msgpack:"used"`
	// Trash is what the trash holds of the tree, with replicas. It may be as much again as the quota of space.
	Trash int64 `msgpack:"trash,omitempty"`
}

// SnapshotRequest names a snapshot of a directory that the caller owns. To is the new name in a rename.
type SnapshotRequest struct {
	CallID `msgpack:",inline"`
	Path   string `msgpack:"path"`
	Name   string `msgpack:"name"`
	To     string `msgpack:"to,omitempty"`
}

// ListSnapshotsRequest asks for the snapshots after After, oldest first, of Path and of the
// directories below it that the caller may list.
type ListSnapshotsRequest struct {
	Path  string `msgpack:"path"`
	After TxID   `msgpack:"after,omitempty"`
	// Unique asks for each one's Unique, which takes as long as the changes around it are many.
	Unique bool `msgpack:"unique,omitempty" level:"2"`
}

// ListSnapshotsReply is a page of snapshots. Next is the After of the next page, or 0 at the end.
type ListSnapshotsReply struct {
	Snapshots []Snapshot `msgpack:"snapshots"`
	Next      TxID       `msgpack:"next,omitempty"`
}

// Snapshot is a directory's tree as it was at one transaction.
type Snapshot struct {
	ID      TxID   `msgpack:"id"`
	Dir     string `msgpack:"dir"`
	Name    string `msgpack:"name"`
	Created Time   `msgpack:"created"`
	// Scheduled means that the directory's schedule took it, and will remove it.
	Scheduled bool `msgpack:"scheduled,omitempty"`
	// Unique, if it was asked for, is the bytes with replicas that removing only this snapshot would free.
	Unique int64 `msgpack:"unique,omitempty"`
}

// Path is where the snapshot is read.
func (s Snapshot) Path() string { return JoinPath(JoinPath(s.Dir, SnapshotDir), s.Name) }

// ListChangesRequest asks for the entries that may differ between two snapshots of a directory. An empty
// name is the directory as it is now. The caller must be able to list each directory on the way to them.
type ListChangesRequest struct {
	Path   string `msgpack:"path"`
	From   string `msgpack:"from_snapshot,omitempty"`
	To     string `msgpack:"to_snapshot,omitempty"`
	Cursor []byte `msgpack:"cursor,omitempty"`
}

// ListChangesReply is a page of entries as each state has them, each after the directories above it. Pages
// may repeat entries. What lies in a directory that the older state lacks may be left out.
type ListChangesReply struct {
	From []ChangedEntry `msgpack:"from"`
	To   []ChangedEntry `msgpack:"to"`
	// Backwards says that From is the newer state.
	Backwards bool `msgpack:"backwards,omitempty"`
	// Cursor is empty at the end.
	Cursor []byte `msgpack:"cursor,omitempty"`
}

// ChangedEntry is an entry, and the directory that it is in.
type ChangedEntry struct {
	Parent FileID     `msgpack:"parent"`
	Status FileStatus `msgpack:"status"`
}

// RestoreFromSnapshotRequest returns one live entry to its state at Path, which leads into a snapshot of a directory
// that the caller owns. A file shares the snapshot's blocks, and one that it replaces goes to the trash. A
// directory gets back its rights, extended attributes and time, but not its entries. No directory is ever replaced.
type RestoreFromSnapshotRequest struct {
	CallID `msgpack:",inline"`
	Path   string `msgpack:"path"`
	// If is about the live entry.
	If *Condition `msgpack:"if,omitempty"`
}

// RestoreFromSnapshotReply says whether more than a directory's time was changed, and names what went to the trash.
type RestoreFromSnapshotReply struct {
	Restored bool    `msgpack:"restored,omitempty"`
	Trash    TrashID `msgpack:"trash,omitempty"`
}

package wire

import (
	"cmp"
	"time"
)

// Calls with which an operator looks closer or steps in.
var (
	SetSafeMode  = Op[SetSafeModeRequest, Empty]{Name: "set_safe_mode", Callers: Admins}
	ForgetNode   = Op[NodeRequest, Empty]{Name: "forget_node", Callers: Admins}
	ListLeases   = Op[ListLeasesRequest, ListLeasesReply]{Name: "list_leases", Callers: Users}
	RecoverLease = Op[PathRequest, RecoverLeaseReply]{Name: "recover_lease", Callers: Users, Delegable: true, Audit: AuditAll}
	ListEvents   = Op[ListEventsRequest, ListEventsReply]{Name: "list_events", Callers: Admins}
	GetSpaceUse  = Op[Empty, SpaceUse]{Name: "get_space_use", Callers: Users, Delegable: true}
	// ShareEvents is a call from one NameNode to another, active or not.
	ShareEvents = Op[ShareEventsRequest, Empty]{Name: "share_events", Callers: NameNodes, Level: Level2}
)

// SetSafeModeRequest gives or lifts the operator's order. Lifting it with Force also ends the
// wait at start-up, and accepts metadata that was rolled back.
type SetSafeModeRequest struct {
	CallID `msgpack:",inline"`
	On     bool `msgpack:"on,omitempty"`
	Force  bool `msgpack:"force,omitempty"`
}

// NodeRequest names a DataNode to change.
type NodeRequest struct {
	CallID `msgpack:",inline"`
	Node   NodeName `msgpack:"node"`
}

// NoSuchNode is the error for a name that no DataNode has.
func NoSuchNode(name NodeName) error {
	return NotFound.Errorf("no DataNode is named %q; see `dfsctl node ls`", name)
}

// ListLeasesRequest asks for the open files after After: all for an administrator, else the caller's.
type ListLeasesRequest struct {
	After FileID `msgpack:"after,omitempty"`
}

// ListLeasesReply is a page of open files. Next is the After of the next page, or 0 at the end.
type ListLeasesReply struct {
	Leases []LeaseStatus `msgpack:"leases"`
	Next   FileID        `msgpack:"next,omitempty"`
}

// LeaseStatus describes an open file and its writer.
type LeaseStatus struct {
	Path string `msgpack:"path"`
	// Upload means that the file gets this path only when it is closed.
	Upload  bool      `msgpack:"upload,omitempty"`
	Size    int64     `msgpack:"size"`
	User    string    `msgpack:"user"`
	Host    string    `msgpack:"host,omitempty"`
	Session SessionID `msgpack:"session"`
	Since   Time      `msgpack:"since"`
	// Silent is the time since the writer last renewed its session.
	Silent time.Duration `msgpack:"silent"`
}

// RecoverLeaseReply describes the file, now closed.
type RecoverLeaseReply struct {
	WasOpen bool  `msgpack:"was_open,omitempty" json:"was_open"`
	Size    int64 `msgpack:"size" json:"size"`
}

// EventID orders events.
type EventID uint64

// ListEventsRequest asks for the events after After, oldest first.
type ListEventsRequest struct {
	After EventID `msgpack:"after,omitempty"`
}

// ListEventsReply is a page of events, which is empty at the end.
type ListEventsReply struct {
	Events []Event `msgpack:"events"`
}

// ShareEventsRequest has a NameNode keep those of the events that it lacks.
type ShareEventsRequest struct {
	Cluster ClusterID `msgpack:"cluster"`
	Events  []Event   `msgpack:"events"`
}

// Event is a change in the cluster's state, or something that an operator did.
type Event struct {
	ID       EventID  `msgpack:"id"`
	Time     Time     `msgpack:"time"`
	Severity Severity `msgpack:"severity"`
	Code     Code     `msgpack:"code"`
	Message  string   `msgpack:"message"`
	User     string   `msgpack:"user,omitempty"`
	// Subject lets a client place a code that it does not know. Release 0.1 sends none, so use About.
	Subject Subject `msgpack:"subject,omitempty"`
}

// About returns what the event is about.
func (e *Event) About() Subject { return cmp.Or(e.Subject, e.Code.Subject()) }

// SpaceUse says what the used space holds, every replica counted.
type SpaceUse struct {
	Space    `msgpack:",inline"`
	Live     int64 `msgpack:"live"`
	Trash    int64 `msgpack:"trash"`
	Kept     int64 `msgpack:"kept"` // by snapshots alone
	SetAside int64 `msgpack:"set_aside"`
}

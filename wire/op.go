package wire

// Op is one kind of call: the types of its request and reply, and all that servers must know of it
// besides how to answer it.
type Op[Request, Reply any] struct {
	Name    string
	Callers Callers
	// Delegable lets a gateway make the call for a user, who must be among the Callers.
	Delegable bool
	Audit     AuditRule
	// Grows says that the call adds to the NameNode's memory, and so is refused while that is low.
	Grows bool
	// ReadsFiles says that the caller takes the reply for the present state of files. So it is refused
	// while the metadata is known to be an old copy.
	ReadsFiles bool
	// Standbys says that a standby may serve the call too.
	Standbys bool
	// Uncapped spares the call from a user's cap, because to delay it would lose a lease or hold on to something.
	Uncapped bool
	// Level is the format level that the cluster must have. It is 0 for a call that works at level 1.
	Level Level
}

// CheckLevel returns an Incompatible error unless the request can be served at level.
func (op Op[Request, Reply]) CheckLevel(level Level, request *Request) error {
	if level >= NewestLevel {
		return nil
	}
	return level.Require(max(op.Level, LevelOf(request)), "this "+op.Name)
}

// Changes reports whether the call changes something.
func (op Op[Request, Reply]) Changes() bool {
	_, change := any((*Request)(nil)).(Change)
	return change || op.Audit == AuditAll
}

// Addition is a request that can say where its call grows the namespace.
type Addition interface {
	// NewEntry returns the path, and whether the request adds nothing if that exists.
	NewEntry() (path string, ifAbsent bool)
}

// Callers is the set of identities that may make a call.
type Callers uint8

// The classes of caller. An administrator is a user too.
const (
	Users Callers = 1 << iota
	Admins
	DataNodes
	NameNodes
	// Members are NameNodes, JournalNodes and checkpoint nodes.
	Members
	Monitors
	Gateways
	// Anyone leaves out only gateways.
	Anyone = Users | Monitors | DataNodes | Members
)

// Admits reports whether who is in the set.
func (c Callers) Admits(who Identity) bool {
	switch who.Role {
	case RoleUser:
		return c&Users != 0
	case RoleAdmin:
		return c&(Users|Admins) != 0
	case RoleMonitor:
		return c&Monitors != 0
	case RoleGateway:
		return c&Gateways != 0
	case RoleDataNode:
		return c&DataNodes != 0
	case RoleNameNode:
		return c&(NameNodes|Members) != 0
	case RoleJournalNode, RoleCheckpointNode:
		return c&Members != 0
	}
	return false
}

// Empty is a request or reply without fields.
type Empty struct{}

// Ping is answered by every node.
var Ping = Op[Empty, PingReply]{Name: "ping", Callers: Anyone | Gateways}

// PingReply gives the node's clock.
type PingReply struct {
	Time Time `msgpack:"time"`
}

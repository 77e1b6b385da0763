package wire

// Op is one kind of call, with the types of its request and reply.
type Op[Request, Reply any] struct {
	Name    string
	Callers Callers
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
var Ping = Op[Empty, PingReply]{"ping", Anyone | Gateways}

// PingReply gives the node's clock.
type PingReply struct {
	Time Time `msgpack:"time"`
}

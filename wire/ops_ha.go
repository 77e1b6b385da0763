package wire

import "slices"

// GetMemberStatus is answered by every NameNode, JournalNode and checkpoint node, with or without a quorum.
var GetMemberStatus = Op[Empty, MemberStatus]{Name: "get_member_status", Callers: Anyone | Gateways}

// Calls with which an operator steers the group. The active NameNode answers them.
var (
	// Failover returns when another NameNode has taken the lead. It fails as Busy, with the reason, if the target is unfit.
	Failover = Op[FailoverRequest, FailoverReply]{Name: "failover", Callers: Admins, Audit: AuditAll}
	// AddMember invites a node. It joins when it is started on a blank directory, in the role that
	// its certificate states. Inviting it again before that changes nothing.
	AddMember = Op[MemberRequest, Empty]{Name: "add_member", Callers: Admins, Audit: AuditAll}
	// RemoveMember fails as Busy if the voters that answer would be no majority, or include no NameNode.
	RemoveMember = Op[MemberRequest, Empty]{Name: "remove_member", Callers: Admins, Audit: AuditAll}
	// ReplaceMember removes a member that has lost its directory and invites its name again, in one step.
	ReplaceMember = Op[MemberRequest, Empty]{Name: "replace_member", Callers: Admins, Audit: AuditAll}
	// Checkpoint writes an image of all that is applied, which the other members then fetch.
	Checkpoint = Op[Empty, ImageInfo]{Name: "checkpoint", Callers: Admins, Audit: AuditAll}
	// RollEdits finishes the active's segment of edits.
	RollEdits = Op[Empty, RollEditsReply]{Name: "roll_edits", Callers: Admins, Audit: AuditAll}
	// CompareNamespaces has each member that holds a namespace hash it at one transaction.
	CompareNamespaces = Op[Empty, CompareNamespacesReply]{Name: "compare_namespaces", Callers: Admins}
)

// Calls to any member, mostly by the others.
var (
	// ReadImage returns the next bytes of an image's file as its payload. A backup is that file.
	ReadImage = Op[ReadImageRequest, ReadImageReply]{Name: "read_image", Callers: Admins | Members, Audit: AuditBackups}
	// InstallImage has a member that is too far behind fetch the leader's image and go on from it.
	InstallImage = Op[InstallImageRequest, Empty]{Name: "install_image", Callers: Members}
	// ReadIndex asks the active how far a standby must have applied the log before it answers a read.
	ReadIndex = Op[ReadIndexRequest, ReadIndexReply]{Name: "read_index", Callers: Members, Level: Level2}
	// HashNamespace is CompareNamespaces for one member.
	HashNamespace = Op[HashNamespaceRequest, NamespaceHash]{Name: "hash_namespace", Callers: Members}
	// Join claims an invitation from the active NameNode.
	Join = Op[JoinRequest, JoinReply]{Name: "join", Callers: Members}
)

// MemberID is a member's number in Raft. A group never uses one twice.
type MemberID uint64

// Member is a NameNode, JournalNode or checkpoint node.
type Member struct {
	ID   MemberID `msgpack:"id"`
	Name NodeName `msgpack:"name"`
	// Role and Address are empty until the node has joined.
	Role    Role   `msgpack:"role"`
	Address string `msgpack:"address"`
	// Voter is set once the node has caught up, and never for a checkpoint node.
	Voter bool `msgpack:"voter,omitempty"`
}

// Joined reports whether a node has claimed the invitation.
func (m Member) Joined() bool { return m.Address != "" }

// Endpoint is how to reach the member and what it must prove.
func (m Member) Endpoint() Endpoint { return Endpoint{Address: m.Address, Role: m.Role, Name: m.Name} }

// Roster is the members of a group, oldest first.
type Roster struct {
	// Version is the transaction that last changed it.
	Version TxID     `msgpack:"version"`
	Members []Member `msgpack:"members"`
}

// Named finds a member.
func (r Roster) Named(name NodeName) (Member, bool) {
	if i := slices.IndexFunc(r.Members, func(m Member) bool { return m.Name == name }); i >= 0 {
		return r.Members[i], true
	}
	return Member{}, false
}

// NameNodes lists the addresses of the NameNodes.
func (r Roster) NameNodes() (addresses []string) {
	for _, m := range r.Members {
		if m.Role == RoleNameNode {
			addresses = append(addresses, m.Address)
		}
	}
	return addresses
}

// MemberState is what a member is doing.
type MemberState string

// The states of a member. The last two are said of it by others.
const (
	MemberActive  MemberState = "active"
	MemberStandby MemberState = "standby"
	// MemberFollower is any JournalNode or checkpoint node.
	MemberFollower    MemberState = "follower"
	MemberUnreachable MemberState = "unreachable"
	// MemberInvited has been added, and has not yet joined.
	MemberInvited MemberState = "invited"
)

// MemberStatus is a member's account of itself.
type MemberStatus struct {
	Member  `msgpack:",inline"`
	Cluster ClusterID   `msgpack:"cluster"`
	State   MemberState `msgpack:"state"`
	Term    Term        `msgpack:"term"`
	// Leader is whom it follows, or itself. It is empty during an election and without a quorum.
	Leader  NodeName `msgpack:"leader,omitempty"`
	Applied TxID     `msgpack:"applied"`
	Logged  TxID     `msgpack:"logged"`
	// Lagging means that it is far behind the active, or that its disk has stalled.
	Lagging bool `msgpack:"lagging,omitempty"`
	// Diverged means that it has committed edits which the active lacks. It then takes no part, and is Lagging too.
	Diverged bool `msgpack:"diverged,omitempty"`
	// Group is new after a restore.
	Group string `msgpack:"group,omitempty"`
	// ConfirmedTerm is the last term, since it started, in which it had caught up with a history known to be the newest.
	ConfirmedTerm Term `msgpack:"confirmed_term,omitempty"`
	// Checkpoint and CheckpointTime describe its newest image. CheckpointError is why it owes another.
	Checkpoint      TxID   `msgpack:"checkpoint"`
	CheckpointTime  Time   `msgpack:"checkpoint_time"`
	CheckpointError string `msgpack:"checkpoint_error,omitempty"`
	// Unfit is why it should not be the active, as in "its disk is low". It is empty if it is fit.
	Unfit  string `msgpack:"unfit,omitempty"`
	Roster Roster `msgpack:"roster"`
	// Build is what it runs, and ClusterLevel the format level that it knows the cluster to have.
	Build        `msgpack:",inline"`
	ClusterLevel Level `msgpack:"cluster_level,omitempty"`
	// MetadataCopy is set by an active NameNode that keeps a copy on DataNodes.
	MetadataCopy *MetadataCopyStatus `msgpack:"metadata_copy,omitempty"`
}

// FailoverRequest moves the lead to To or, if that is empty, to the fittest standby.
type FailoverRequest struct {
	To NodeName `msgpack:"to,omitempty"`
	// From, if set, makes the call safe to repeat: any other active has nothing to do unless To names a third.
	From NodeName `msgpack:"from,omitempty"`
}

// FailoverReply names the NameNode that now leads.
type FailoverReply struct {
	Active NodeName `msgpack:"active"`
}

// MemberRequest names a member, or a node that is to be one.
type MemberRequest struct {
	Name NodeName `msgpack:"name"`
}

// ImageInfo describes an image.
type ImageInfo struct {
	Cluster ClusterID `msgpack:"cluster"`
	TxID    TxID      `msgpack:"txid"`
	Time    Time      `msgpack:"time"`
	Size    int64     `msgpack:"size"` // of its file
}

// RollEditsReply gives the first transaction of the segment now in progress.
type RollEditsReply struct {
	First TxID `msgpack:"first"`
}

// CompareNamespacesReply has a hash from each NameNode and checkpoint node. All should be equal.
type CompareNamespacesReply struct {
	TxID   TxID            `msgpack:"txid"`
	Hashes []NamespaceHash `msgpack:"hashes"`
}

// NamespaceHash is one member's SHA-256 of its namespace, in hex, or why it gave none.
type NamespaceHash struct {
	Name  NodeName `msgpack:"name"`
	Hash  string   `msgpack:"hash,omitempty"`
	Error *Error   `msgpack:"error,omitempty"`
}

// HashNamespaceRequest names the transaction that the active logged for a comparison.
type HashNamespaceRequest struct {
	TxID TxID `msgpack:"txid"`
}

// ReadImageRequest asks for a piece of an image. The member keeps an image, and the edits after it, while it is being read.
type ReadImageRequest struct {
	TxID   TxID  `msgpack:"txid"`
	Offset int64 `msgpack:"offset"`
}

// ReadImageReply gives the size of the whole file.
type ReadImageReply struct {
	Size int64 `msgpack:"size"`
}

// JoinRequest claims the invitation in the caller's name. Only the same Nonce can claim it again.
type JoinRequest struct {
	Address string `msgpack:"address"`
	Nonce   string `msgpack:"nonce"`
}

// JoinReply gives the new member its identity, and the image to start from.
type JoinReply struct {
	ID    MemberID  `msgpack:"id"`
	Image ImageInfo `msgpack:"image"`
}

// Greeting says which member speaks to which. It opens a stream of Raft messages.
type Greeting struct {
	Cluster ClusterID `msgpack:"cluster"`
	// Group is drawn anew by a restore, so that the members from before it are strangers.
	Group string   `msgpack:"group"`
	From  MemberID `msgpack:"from"`
	To    MemberID `msgpack:"to"`
	// Address is where the sender is now.
	Address string `msgpack:"address"`
}

// GreetingReply accepts a stream, unless it has an Error.
type GreetingReply struct {
	Error *Error `msgpack:"error,omitempty"`
	// Removed tells the sender that it is a member no more.
	Removed bool `msgpack:"removed,omitempty"`
}

// InstallImageRequest is Raft's snapshot message, from the leader of Term.
type InstallImageRequest struct {
	Greeting  `msgpack:",inline"`
	Term      Term `msgpack:"term"`
	TxID      TxID `msgpack:"txid"`
	LeaderLog `msgpack:",inline"`
}

// ReadIndexRequest has the newest term that the standby knew after the reads had arrived.
type ReadIndexRequest struct {
	Greeting `msgpack:",inline"`
	Term     Term `msgpack:"term"`
	// Reads is how many wait for the answer. The active counts them among the cluster's calls.
	Reads int64 `msgpack:"reads"`
}

// ReadIndexReply has the last committed transaction.
type ReadIndexReply struct {
	TxID TxID `msgpack:"txid"`
}

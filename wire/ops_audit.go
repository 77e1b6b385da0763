package wire

// SearchAudit is answered by every NameNode, active or not, from its own files.
var SearchAudit = Op[SearchAuditRequest, SearchAuditReply]{Name: "search_audit", Callers: Admins}

// AuditQuery chooses lines of the audit log. A zero field chooses all.
type AuditQuery struct {
	// Path chooses the calls on it, on what is below it, also in a snapshot, and on the directories above it.
	Path  string `msgpack:"path,omitempty"`
	User  string `msgpack:"user,omitempty"`
	Since Time   `msgpack:"since,omitempty"`
}

// SearchAuditRequest asks for a page of the log of changes or, with Reads, of the log of reads.
type SearchAuditRequest struct {
	AuditQuery `msgpack:",inline"`
	Reads      bool   `msgpack:"reads,omitempty"`
	Cursor     []byte `msgpack:"cursor,omitempty"`
}

// SearchAuditReply has whole lines as its payload, as they were written. A page may be empty although
// more follow. Cursor is empty at the end.
type SearchAuditReply struct {
	Cursor []byte `msgpack:"cursor,omitempty"`
}

package wire

// AuditRule says which calls of one kind the audit log records. Unless a rule says otherwise, it
// records every call that is refused for who the caller is.
type AuditRule uint8

// The rules.
const (
	// AuditChanges also records every call whose request is a Change. It is the default.
	AuditChanges AuditRule = iota
	// AuditAll is for a call that changes something, though its request is no Change.
	AuditAll
	// AuditRefusals is for the steps of a write, whose start is recorded already.
	AuditRefusals
	// AuditBackups also records the first piece of an image that an administrator reads, because a
	// backup carries off every name, and the token keys.
	AuditBackups
	// AuditAllButGateways records no call of a gateway, through which strangers could fill the log.
	AuditAllButGateways
	// AuditReads also records each locate that gives access to a file's bytes.
	AuditReads
)

// Records reports whether a call that ended in err is recorded. request points to the call's request,
// and is nil if the caller was refused before that was read.
func (rule AuditRule) Records(who *Identity, request any, err error) bool {
	if rule == AuditAllButGateways {
		return who.Role != RoleGateway
	}
	switch KindOf(err) {
	case Denied, Unauthenticated, BadToken:
		return true
	case NotActive, SafeMode, Overloaded, Capped: // it did nothing, and its caller repeats it
		return false
	}
	switch rule {
	case AuditChanges:
		_, changes := request.(Change)
		return changes
	case AuditReads:
		locate, ok := request.(*LocateRequest)
		return ok && err == nil && locate.Offset < PastEveryBlock
	case AuditBackups:
		piece, ok := request.(*ReadImageRequest)
		return ok && piece.Offset == 0 && who.Role == RoleAdmin
	}
	return rule == AuditAll
}

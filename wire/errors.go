package wire

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
)

// Kind classifies an error. Retries and exit codes depend on the kind, never on the text.
// Kinds are only ever added. Test for one with errors.Is(err, wire.NotFound).
type Kind string

// The kinds of error.
const (
	Failed          Kind = "failed"          // anything without a better kind
	Invalid         Kind = "invalid"         // the request can never succeed as it stands
	NotFound        Kind = "not_found"       // no such path or replica
	Exists          Kind = "exists"          // the path or replica is already there
	IsDirectory     Kind = "is_directory"    // a file was needed
	NotDirectory    Kind = "not_directory"   // a directory was needed
	NotEmpty        Kind = "not_empty"       // the directory has entries
	IsLink          Kind = "is_link"         // the path has a symbolic link, which the call did not follow; it did nothing
	LinkLoop        Kind = "link_loop"       // the path leads through too many symbolic links
	NoAttribute     Kind = "no_attribute"    // the file has no such extended attribute
	Busy            Kind = "busy"            // another writer holds the file
	LeaseLapsing    Kind = "lease_lapsing"   // the writer that holds the file has vanished; wait for its lease
	LeaseLost       Kind = "lease_lost"      // the caller no longer holds the file
	SessionExpired  Kind = "session_expired" // the session is closed; the call did nothing
	OverQuota       Kind = "over_quota"      // a directory's quota does not allow it
	Guarded         Kind = "guarded"         // the directory is protected, or has snapshots
	NoSpace         Kind = "no_space"        // no volume has room
	Corrupt         Kind = "corrupt"         // bytes do not match their checksum
	Stale           Kind = "stale"           // a stamp or an order is older than what the receiver has
	Changed         Kind = "changed"         // the file does not meet the call's condition; the call did nothing
	Denied          Kind = "denied"          // the caller may not do this
	Unauthenticated Kind = "unauthenticated" // a certificate was refused
	BadToken        Kind = "bad_token"       // the block token is wrong or has expired
	BadSignature    Kind = "bad_signature"   // a signature was not made with the access token's secret
	Incompatible    Kind = "incompatible"    // another cluster, or a version or call that is not supported
	Unregistered    Kind = "unregistered"    // the DataNode must register again
	NotActive       Kind = "not_active"      // this NameNode does not serve clients now; the call did nothing
	SafeMode        Kind = "safe_mode"       // the namespace is read-only; the call did nothing
	Unavailable     Kind = "unavailable"     // something needed is out of reach; the call did nothing
	Overloaded      Kind = "overloaded"      // the caller has too much under way at this node; repeat the call later
	Capped          Kind = "capped"          // the user's cap has kept the call waiting; it did nothing, so repeat it at once
	NoAnswer        Kind = "no_answer"       // the call was sent, and may have taken effect
)

var kindTexts = map[Kind]string{
	NotFound:     "No such file or directory",
	Exists:       "File exists",
	IsDirectory:  "Is a directory",
	NotDirectory: "Is not a directory",
	NotEmpty:     "Directory is not empty",
	IsLink:       "Is a symbolic link",
	LinkLoop:     "Too many levels of symbolic links",
	Denied:       "Permission denied",
}

func (k Kind) Error() string {
	if text, ok := kindTexts[k]; ok {
		return text
	}
	return strings.ReplaceAll(string(k), "_", " ")
}

// At returns an error of this kind about path, with the kind's usual text.
func (k Kind) At(path string) *Error { return &Error{Kind: k, Path: path, Message: k.Error()} }

// Errorf returns an error of this kind. The text gives the cause and, where there is one, the next step.
func (k Kind) Errorf(format string, args ...any) *Error {
	return &Error{Kind: k, Message: fmt.Sprintf(format, args...)}
}

// Error is an error that keeps its kind across the network.
type Error struct {
	Kind    Kind   `msgpack:"kind"`
	Path    string `msgpack:"path,omitempty"`
	Message string `msgpack:"message"`
}

func (e *Error) Error() string {
	if e.Path == "" {
		return e.Message
	}
	return "`" + e.Path + "': " + e.Message
}

// At returns a copy of e that is about path.
func (e *Error) At(path string) *Error { return &Error{Kind: e.Kind, Path: path, Message: e.Message} }

// Unwrap returns the kind.
func (e *Error) Unwrap() error { return e.Kind }

var standardErrors = map[Kind]error{
	NotFound: fs.ErrNotExist,
	Exists:   fs.ErrExist,
	Denied:   fs.ErrPermission,
	Invalid:  fs.ErrInvalid,
}

// Is matches fs.ErrNotExist and its kin.
func (e *Error) Is(target error) bool { return target != nil && standardErrors[e.Kind] == target }

// KindOf returns err's kind: Failed if it has none, and "" for nil.
func KindOf(err error) Kind {
	if err == nil {
		return ""
	}
	if kind, ok := errors.AsType[Kind](err); ok {
		return kind
	}
	return Failed
}

// AsError puts err in the form that travels, keeping its kind and its whole text.
func AsError(err error) *Error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*Error](err); ok && e.Error() == err.Error() {
		return e
	}
	return &Error{Kind: KindOf(err), Message: err.Error()}
}

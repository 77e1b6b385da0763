package semantics

import (
	"errors"
	"fmt"
	"strings"

	"dfsctl/wire"
)

// Class is the full name of a Java exception.
type Class string

// Short is the name without its package.
func (c Class) Short() string { return string(c[strings.LastIndexByte(string(c), '.')+1:]) }

const hadoop = "org.apache.hadoop."

// The classes that HDFS's clients tell apart.
const (
	IO                   Class = "java.io.IOException"
	FileNotFound         Class = "java.io.FileNotFoundException"
	IllegalArgument      Class = "java.lang.IllegalArgumentException"
	Security             Class = "java.lang.SecurityException"
	UnsupportedOperation Class = "java.lang.UnsupportedOperationException"
	AccessControl        Class = hadoop + "security.AccessControlException"
	FileAlreadyExists    Class = hadoop + "fs.FileAlreadyExistsException"
	ParentNotDirectory   Class = hadoop + "fs.ParentNotDirectoryException"
	NotEmptyDirectory    Class = hadoop + "fs.PathIsNotEmptyDirectoryException"
	NotDirectory         Class = hadoop + "fs.PathIsNotDirectoryException"
	AlreadyBeingCreated  Class = hadoop + "hdfs.protocol.AlreadyBeingCreatedException"
	RecoveryInProgress   Class = hadoop + "hdfs.protocol.RecoveryInProgressException"
	NameQuotaExceeded    Class = hadoop + "hdfs.protocol.NSQuotaExceededException"
	SpaceQuotaExceeded   Class = hadoop + "hdfs.protocol.DSQuotaExceededException"
	Snapshot             Class = hadoop + "hdfs.protocol.SnapshotException"
	LeaseExpired         Class = hadoop + "hdfs.server.namenode.LeaseExpiredException"
	SafeMode             Class = hadoop + "hdfs.server.namenode.SafeModeException"
	Retriable            Class = hadoop + "ipc.RetriableException"
)

// Exception is an error as HDFS would give it. It keeps the kind of its cause.
type Exception struct {
	Class   Class
	Message string
	cause   error
}

func (e *Exception) Error() string { return e.Message }
func (e *Exception) Unwrap() error { return e.cause }

func throw(cause error, class Class, format string, args ...any) *Exception {
	return &Exception{class, fmt.Sprintf(format, args...), cause}
}

// translation has HDFS's words, with a place for the path, wherever clients are known to match them.
type translation struct {
	class Class
	words string
}

var translations = map[wire.Kind]translation{
	wire.NotFound:        {FileNotFound, "File does not exist: %s"},
	wire.Exists:          {FileAlreadyExists, "%s already exists"},
	wire.IsDirectory:     {FileAlreadyExists, "%s already exists as a directory"},
	wire.NotDirectory:    {ParentNotDirectory, "Parent path is not a directory: %s"},
	wire.NotEmpty:        {NotEmptyDirectory, "`%s is non empty': Directory is not empty"},
	wire.Invalid:         {class: IllegalArgument},
	wire.Unauthenticated: {class: Security},
	wire.Incompatible:    {class: UnsupportedOperation},
	wire.Denied:          {class: AccessControl},
	wire.Guarded:         {class: AccessControl},
	wire.Busy:            {class: AlreadyBeingCreated},
	wire.LeaseLapsing:    {class: RecoveryInProgress},
	wire.LeaseLost:       {class: LeaseExpired},
	wire.OverQuota:       {class: SpaceQuotaExceeded},
	wire.SafeMode:        {class: SafeMode},
	wire.Unavailable:     {class: Retriable},
	wire.Overloaded:      {class: Retriable},
}

// ExceptionOf translates any error that is not nil.
func ExceptionOf(err error) *Exception {
	if e, ok := errors.AsType[*Exception](err); ok {
		return e
	}
	cause := wire.AsError(err)
	t, known := translations[cause.Kind]
	switch {
	case !known:
		return throw(err, IO, "%v", err)
	case t.words != "" && cause.Path != "" && cause.Message == cause.Kind.Error():
		return throw(err, t.class, t.words, cause.Path)
	case t.words != "" && cause.Path != "":
		return throw(err, t.class, t.words+" (%s)", cause.Path, cause.Message)
	case cause.Kind == wire.Denied && cause.Path != "": // it must begin with "Permission denied"
		return throw(err, t.class, "%s, inode=\"%s\"", cause.Message, cause.Path)
	case cause.Kind == wire.SafeMode:
		return throw(err, t.class, "Name node is in safe mode. %v", err)
	case cause.Kind == wire.OverQuota && strings.Contains(cause.Message, "The NameSpace quota"): // one kind stands for both quotas
		return throw(err, NameQuotaExceeded, "%v", err)
	}
	return throw(err, t.class, "%v", err)
}

// existing translates for a call that makes no name, to which something of the wrong type is as good as absent.
func existing(err error, path string) error {
	switch {
	case errors.Is(err, wire.IsDirectory):
		return throw(err, FileNotFound, "Path is not a file: %s", path)
	case errors.Is(err, wire.NotDirectory):
		return throw(err, FileNotFound, translations[wire.NotFound].words, path)
	}
	return err
}

// IsAbsent reports whether a call failed for lack of its path, which some calls of HDFS's answer with nothing.
func IsAbsent(err error) bool { return err != nil && ExceptionOf(err).Class == FileNotFound }

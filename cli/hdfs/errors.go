package hdfs

import (
	"syscall"

	"dfsctl/cli/internal/transfer"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// reasonOnly takes the advice off one of HDFS's reasons, such as "File exists", which scripts compare whole.
func reasonOnly(err error) error {
	switch err := err.(type) { //nolint:errorlint // one that is wrapped has words around it, which must stay
	case shell.Advised:
		return err.Reason
	case transfer.DiskError:
		if kind, known := kindOfErrno[err.Errno]; known {
			return kind
		}
	}
	return err
}

// kindOfErrno has the failures of the local disk that HDFS words like its own.
var kindOfErrno = map[syscall.Errno]wire.Kind{syscall.ENOENT: wire.NotFound, syscall.EISDIR: wire.IsDirectory}

func unsupported(word, reason string) error {
	return shell.Usagef("%s is not supported: %s", word, reason)
}

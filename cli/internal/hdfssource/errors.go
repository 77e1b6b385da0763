package hdfssource

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strings"

	"github.com/colinmarc/hdfs/v2"

	"dfsctl/wire"
)

var errChanged = wire.Changed.Errorf("it changed while it was read; run sync again")

var errUnknownHost = errors.New("neither a host nor a name service in HADOOP_CONF_DIR")

// unservedError means that a NameNode is down, is a standby or is not ready, so that the call is to be made again.
type unservedError struct{ error }

// explain turns an error of the library into one of ours. Any that it leaves as it is comes from the DataNodes.
func (c *connection) explain(err error) error {
	if local, ok := errors.AsType[*fs.PathError](err); ok {
		err = local.Err
	}
	_, ours := errors.AsType[*wire.Error](err)
	remote, isRemote := errors.AsType[hdfsError](err)
	switch {
	case err == nil || ours:
		return err
	case errors.Is(err, fs.ErrNotExist):
		return wire.NotFound.At("")
	case err == fs.ErrPermission: //nolint:errorlint // the library's word for an AccessControlException, and not a socket's EPERM
		return errDenied
	case isRemote:
		return c.explainException(remote)
	case !c.isUp():
		return c.explainLoss(err)
	}
	return err
}

type hdfsError interface {
	error
	hdfs.Error
}

var errDenied = wire.Denied.Errorf("Permission denied in HDFS; read it as HDFS's superuser, with HADOOP_USER_NAME or kinit")

func (c *connection) explainException(err hdfsError) error {
	message, _, _ := strings.Cut(err.Message(), "\n") // a stack trace follows
	switch class := err.Exception(); class[strings.LastIndexByte(class, '.')+1:] {
	case "FileNotFoundException":
		return wire.NotFound.At("")
	case "AccessControlException":
		return errDenied
	case "ReplicaNotFoundException": // of a block that its writer has only just begun
		return errors.New("it is being written, and its last block has no replica yet")
	case "RetriableException", "SafeModeException", "ObserverRetryOnActiveException":
		if strings.Contains(message, "Zero blocklocations") && strings.Contains(err.Message(), "turned on manually") { // so safe mode will not pass
			return errors.New("a block is missing")
		}
		return unservedError{fmt.Errorf("%s: %s", c.address, message)}
	}
	return wire.Failed.Errorf("HDFS says: %s", cmp.Or(message, err.Error()))
}

// explainLoss says why the NameNode's socket is closed. The library keeps only the text of such an error.
func (c *connection) explainLoss(err error) error {
	text := strings.TrimPrefix(err.Error(), "no available namenodes: ")
	if c.dialErr != nil {
		if lookUp, ok := errors.AsType[*net.DNSError](c.dialErr); ok && lookUp.IsNotFound {
			err = fmt.Errorf("%s is %w", lookUp.Name, errUnknownHost)
		}
		return unservedError{err}
	}
	switch failure := c.nameNode.failure(); {
	case errors.Is(failure, errHTTP):
		return wire.Incompatible.Errorf("%s: %v", c.address, failure)
	case failure != nil:
		text = failure.Error()
	case strings.Contains(text, "StandbyException"):
		text = "it is a standby; give the name service, or all its NameNodes with commas between them"
	case strings.HasPrefix(text, "SASL handshake: "):
		return wire.Unauthenticated.Errorf("Kerberos failed with %s: %s; see whether klist shows a valid ticket", c.address, strings.TrimPrefix(text, "SASL handshake: "))
	case text == "unexpected sequence number": // the refusal of a whole connection is the answer to no call
		return wire.Unauthenticated.Errorf("%s refused the connection; if it needs Kerberos, set HADOOP_CONF_DIR and run kinit. "+
			"If it is a dfsctl gateway, HADOOP_CONF_DIR names the new cluster, and not the old one", c.address)
	}
	return unservedError{fmt.Errorf("%s: %s", c.address, text)}
}

package hadoop

import (
	"bytes"
	"cmp"
	"strings"

	"dfsctl/node/gateway/semantics"
	"dfsctl/wire"
)

const clientProtocol = "org.apache.hadoop.hdfs.protocol.ClientProtocol"

// The names under which work is counted that is no method's.
const (
	unknownOp      = "unknown"
	authenticateOp = "authenticate"
)

// methods are the calls of the NameNode's that are served.
var methods = map[string]method{
	"getFileInfo":           handle((*session).getFileInfo),
	"getFileLinkInfo":       handle((*session).getFileLinkInfo),
	"getLinkTarget":         handle((*session).getLinkTarget),
	"getListing":            handle((*session).getListing),
	"getBlockLocations":     handle((*session).getBlockLocations),
	"getPreferredBlockSize": handle((*session).getPreferredBlockSize),
	"getContentSummary":     handle((*session).getContentSummary),
	"getQuotaUsage":         handle((*session).getQuotaUsage),
	"getStoragePolicy":      handle((*session).getStoragePolicy),
	"getStoragePolicies":    always(storagePolicies()),
	"checkAccess":           perform((*session).checkAccess),

	"mkdirs":         handle((*session).mkdirs),
	"delete":         once(handle((*session).delete)),
	"rename":         once(handle((*session).rename)),
	"rename2":        once(perform((*session).rename2)),
	"truncate":       once(handle((*session).truncate)),
	"concat":         once(perform((*session).concat)),
	"createSymlink":  once(perform((*session).createSymlink)),
	"setReplication": handle((*session).setReplication),
	"setPermission":  perform((*session).setPermission),
	"setOwner":       perform((*session).setOwner),
	"setTimes":       perform((*session).setTimes),
	"setQuota":       perform((*session).setQuota),

	"create":                 once(handle((*session).create)),
	"append":                 once(handle((*session).append)),
	"addBlock":               handle((*session).addBlock),
	"abandonBlock":           perform((*session).abandonBlock),
	"getAdditionalDatanode":  perform((*session).getAdditionalDatanode),
	"updateBlockForPipeline": handle((*session).updateBlockForPipeline),
	"fsync":                  perform((*session).fsync),
	"complete":               once(handle((*session).complete)),
	"renewLease":             perform((*session).renewLease),
	"recoverLease":           handle((*session).recoverLease),
	"isFileClosed":           handle((*session).isFileClosed),

	"getAclStatus":     handle((*session).getACLStatus),
	"setAcl":           editACL(wire.ACLSet),
	"modifyAclEntries": editACL(wire.ACLModify),
	"removeAclEntries": editACL(wire.ACLRemove),
	"removeDefaultAcl": editACL(wire.ACLRemoveDefault),
	"removeAcl":        editACL(wire.ACLRemoveAll),
	"getXAttrs":        handle((*session).getXattrs),
	"listXAttrs":       handle((*session).listXattrs),
	"setXAttr":         once(perform((*session).setXattr)),
	"removeXAttr":      once(perform((*session).removeXattr)),

	"allowSnapshot":              perform((*session).allowSnapshot),
	"createSnapshot":             once(handle((*session).createSnapshot)),
	"renameSnapshot":             once(perform((*session).renameSnapshot)),
	"deleteSnapshot":             once(perform((*session).deleteSnapshot)),
	"getSnapshottableDirListing": handle((*session).getSnapshottableDirListing),
	"getSnapshotDiffReport":      handle((*session).getSnapshotDiffReport),

	"getServerDefaults":    handle((*session).getServerDefaults),
	"getFsStats":           handle((*session).getFsStats),
	"setSafeMode":          handle((*session).setSafeMode),
	"renewDelegationToken": handle((*session).renewDelegationToken),

	// No path is in an encryption zone or is striped, and no token can issue another.
	"getEZForPath":           always(empty{}),
	"getErasureCodingPolicy": always(empty{}),
	"getDataEncryptionKey":   always(empty{}),
	"getDelegationToken":     always(empty{}),
	"listEncryptionZones": always(struct {
		More bool `pb:"2"`
	}{}),
	"getEnclosingRoot": always(just[string]{"/"}),
	// Every read is linearizable, and the gateway reports the damaged replicas that it meets itself.
	"msync":           always(empty{}),
	"reportBadBlocks": always(empty{}),
}

func always[Reply any](reply Reply) method {
	return handle(func(*session, *empty) (Reply, error) { return reply, nil })
}

func unknownMethod(named methodHeader) error {
	const most = 100
	return &semantics.Exception{
		Class:   "org.apache.hadoop.ipc.RpcNoSuchMethodException",
		Message: "dfsctl does not serve the method " + named.Method[:min(len(named.Method), most)] + " over hdfs://; see `dfsctl --help` for what administers a cluster",
	}
}

func (s *session) fs() semantics.FS { return semantics.New(s.caller.Client, s.caller.User) }

type empty struct{}

// just is a message with one field.
type just[Value any] struct {
	Value Value `pb:"1"`
}

func justOf[Value any](value Value, err error) (just[Value], error) { return just[Value]{value}, err }

// path starts at the root, and not at an ID. The client checks the rest.
type path string

// UnmarshalText drops a slash at the end, as HDFS does.
func (p *path) UnmarshalText(text []byte) error {
	if *p = path(text); !bytes.HasPrefix(text, []byte("/")) || bytes.HasPrefix(text, []byte("//")) {
		return wire.CheckAbsolutePath(string(text)) // which refuses it
	}
	*p = path(cmp.Or(strings.TrimSuffix(string(*p), "/"), "/"))
	return nil
}

type pathRequest struct {
	Path path `pb:"1"`
}

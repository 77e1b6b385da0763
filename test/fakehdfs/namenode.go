package fakehdfs

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"net"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
)

// traits are what a folder cannot say of NAME. They are JSON in NAME.traits, which is not listed.
type traits struct {
	Owner, Group string
	// ACL has the entries that are not in the mode, as getAclStatus gives them.
	ACL               []fields
	Xattrs            map[string]string // of the namespace "user"
	Coded, Encrypted  bool
	Quota, SpaceQuota int64
	Snapshots         []string
	// Unreported is how many of the last bytes the NameNode does not count. It is Open, or else in a snapshot.
	Unreported int64
	Open       bool
	// Refusal is the exception that all calls but a stat get.
	Refusal string
}

func (s *Server) traitsOf(at string) (t traits) {
	if text, err := os.ReadFile(s.root + at + ".traits"); err == nil {
		must(0, json.Unmarshal(text, &t))
	}
	return t
}

type request struct {
	Src, Path  string
	StartAfter []byte
	Block      block
}

// block has its file's path for a pool.
type block struct{ PoolID string }

func (s *Server) answer(method string, r request) (answer fields, exception string) {
	at := cmp.Or(r.Src, r.Path, r.Block.PoolID)
	t := s.traitsOf(at)
	info, err := os.Lstat(s.root + at)
	var names []string
	if dir, isList := strings.CutSuffix(at, "/.snapshot"); isList && s.traitsOf(dir).Snapshots != nil {
		names = s.traitsOf(dir).Snapshots
		info, err = os.Lstat(s.root + dir)
	}
	switch {
	case s.Standby.Load():
		return nil, "org.apache.hadoop.ipc.StandbyException"
	case err != nil && (method == "getFileInfo" || method == "getListing"):
		return nil, ""
	case err != nil:
		return nil, "java.io.FileNotFoundException"
	case t.Refusal != "" && method != "getFileInfo":
		return nil, t.Refusal
	}
	switch method {
	case "renewLease":
	case "getServerDefaults":
		answer = fields{"serverDefaults": fields{"blockSize": 1 << 27, "bytesPerChecksum": chunk, "writePacketSize": packet, "replication": 2, "fileBufferSize": 4096}}
	case "getFileInfo":
		answer = fields{"fs": statusOf("", info, t)}
	case "getListing":
		answer = fields{"dirList": s.list(at, r.StartAfter, names, info)}
	case "getAclStatus":
		answer = fields{"result": fields{"owner": "", "group": "", "sticky": false, "entries": t.ACL, "permission": fields{"perm": info.Mode().Perm()}}}
	case "listXAttrs", "getXAttrs":
		var all []fields
		for name, value := range t.Xattrs {
			if all = append(all, fields{"namespace": "USER", "name": name}); method == "getXAttrs" {
				all[len(all)-1]["value"] = []byte(value)
			}
		}
		answer = fields{"xAttrs": all}
	case "getContentSummary":
		const none = 1<<64 - 1
		answer = fields{"summary": fields{"length": 0, "fileCount": 0, "directoryCount": 0, "spaceConsumed": 0,
			"quota": cmp.Or(uint64(t.Quota), none), "spaceQuota": cmp.Or(uint64(t.SpaceQuota), none)}}
	case "getBlockLocations":
		answer = fields{"locations": s.locate(at, info.Size(), t)}
	case "getReplicaVisibleLength":
		answer = fields{"length": info.Size()}
	default:
		s.changes.Add(1)
		exception = "java.io.IOException: read-only"
	}
	return answer, exception
}

// statusOf marks an ACL as Hadoop 2 does.
func statusOf(name string, info fs.FileInfo, t traits) fields {
	mode := uint32(info.Mode().Perm())
	if t.ACL != nil {
		mode |= 1 << 12
	}
	status := fields{
		"fileType": "IS_DIR", "path": []byte(name), "length": 0, "permission": fields{"perm": mode}, "owner": cmp.Or(t.Owner, "hdfs"), "group": cmp.Or(t.Group, "supergroup"),
		"modificationTime": info.ModTime().UnixMilli(), "accessTime": 0, "fileId": info.Sys().(*syscall.Stat_t).Ino,
	}
	if !info.IsDir() {
		status["fileType"], status["length"], status["blockReplication"], status["blocksize"] = "IS_FILE", info.Size()-t.Unreported, 2, 1<<26
	}
	if t.Coded {
		status["ecPolicy"] = fields{"id": 1}
	}
	if t.Encrypted {
		status["fileEncryptionInfo"] = fields{"suite": 2, "cryptoProtocolVersion": 2, "key": "", "iv": "", "keyName": "k", "ezKeyVersionName": "k@0"}
	}
	return status
}

// compareSigned is HDFS's order of names.
func compareSigned(a, b string) int {
	return slices.CompareFunc([]byte(a), []byte(b), func(x, y byte) int { return cmp.Compare(int8(x), int8(y)) })
}

func (s *Server) list(dir string, after []byte, snapshots []string, top fs.FileInfo) fields {
	const page = 1000
	names := snapshots
	entries, _ := os.ReadDir(s.root + dir)
	for _, entry := range entries {
		if name := entry.Name(); !strings.HasSuffix(name, ".traits") && compareSigned(name, string(after)) > 0 {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, compareSigned)
	var listed []fields
	for _, name := range names[:min(page, len(names))] {
		at, info := path.Join(dir, name), top
		if snapshots == nil {
			info = must(os.Lstat(s.root + at))
		}
		listed = append(listed, statusOf(name, info, s.traitsOf(at)))
	}
	return fields{"partialListing": listed, "remainingEntries": len(names) - len(listed)}
}

func (s *Server) locate(at string, size int64, t traits) fields {
	_, callPort, _ := net.SplitHostPort(s.Address)
	var nodes []fields
	for _, port := range s.dataPorts {
		nodes = append(nodes, fields{"id": fields{"ipAddr": "127.0.0.1", "hostName": "", "datanodeUuid": "", "xferPort": port, "infoPort": 0, "ipcPort": callPort}})
	}
	return fields{"fileLength": size - t.Unreported, "underConstruction": t.Open, "isLastBlockComplete": !t.Open, "blocks": []fields{{
		"b": fields{"poolId": at, "blockId": 1, "generationStamp": 1, "numBytes": size}, "offset": 0, "corrupt": false, "locs": nodes,
		"blockToken": fields{"identifier": "", "password": "", "kind": "", "service": ""},
	}}}
}

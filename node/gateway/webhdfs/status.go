package webhdfs

import (
	"bufio"
	"cmp"
	"strconv"

	"dfsctl/node/gateway/hadooptoken"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

type fileStatusJSON struct {
	AccessTime       wire.Time   `json:"accessTime"`
	BlockSize        int64       `json:"blockSize"`
	Children         int64       `json:"childrenNum"`
	FileID           wire.FileID `json:"fileId"`
	Group            string      `json:"group"`
	Length           int64       `json:"length"`
	ModificationTime wire.Time   `json:"modificationTime"`
	Owner            string      `json:"owner"`
	PathSuffix       string      `json:"pathSuffix"`
	Permission       string      `json:"permission"`
	Replication      int         `json:"replication"`
	Type             string      `json:"type"`
	Symlink          string      `json:"symlink,omitempty"`
	ACLBit           bool        `json:"aclBit,omitempty"`
}

func octal(mode wire.Mode) string { return strconv.FormatUint(uint64(mode), 8) }

// describe names the status by suffix, which is empty for the path that was asked about.
func describe(s *wire.FileStatus, suffix string) fileStatusJSON {
	kind, length := "FILE", s.Size
	if s.Dir {
		kind = "DIRECTORY"
	} else if s.IsLink() {
		kind, length = "SYMLINK", 0
	}
	return fileStatusJSON{
		AccessTime: s.AccessTime, BlockSize: s.BlockSize, Children: s.Children, FileID: s.ID, Group: s.Group, Length: length,
		ModificationTime: s.ModTime, Owner: s.Owner, PathSuffix: suffix, Permission: octal(s.Mode),
		Replication: s.Replication, Type: kind, Symlink: s.Target, ACLBit: s.HasACL,
	}
}

func (q *request) fileStatus() error {
	status, err := q.caller.Stat(q.ctx, q.path)
	if err != nil {
		return err
	}
	return q.json(object{"FileStatus": describe(&status, "")})
}

func statuses(all ...fileStatusJSON) object { return object{"FileStatuses": object{"FileStatus": all}} }

// list holds one page at a time, however large the directory is.
func (q *request) list() error {
	status, entries, err := q.caller.StatList(q.ctx, q.path)
	if err != nil {
		return err
	}
	if !status.Dir {
		return q.json(statuses(describe(&status, "")))
	}
	q.setType(jsonType)
	out := bufio.NewWriterSize(q.reply, 32<<10) // which keeps its first error for the next write
	_, _ = out.WriteString(`{"FileStatuses":{"FileStatus":[`)
	separator := ""
	for entry, err := range entries {
		if err != nil {
			return err
		}
		_, _ = out.WriteString(separator)
		if err := encodeJSON(out, describe(&entry, entry.Name)); err != nil {
			return err
		}
		separator = ","
	}
	_, _ = out.WriteString("]}}\n")
	return out.Flush()
}

func (q *request) listBatch() error {
	const batch = 1000
	page, err := q.caller.ListPage(q.ctx, wire.ListRequest{Path: q.path, After: q.text("startafter"), Limit: batch})
	if err != nil {
		return err
	}
	listed := each(page.Entries, func(entry *wire.FileStatus) fileStatusJSON { return describe(entry, entry.Name) })
	if !page.Status.Dir {
		listed = append(listed, describe(&page.Status, ""))
	}
	remaining := 0
	if page.More { // clients ask only whether any remain
		remaining = 1
	}
	return q.json(object{"DirectoryListing": object{"partialListing": statuses(listed...), "remainingEntries": remaining}})
}

func (q *request) summary() error {
	s, err := q.caller.Summarize(q.ctx, q.path)
	if err != nil {
		return err
	}
	const unset = -1
	return q.json(object{"ContentSummary": object{
		"directoryCount": s.Directories, "fileCount": s.Files, "length": s.Bytes, "spaceConsumed": s.Space(),
		"quota": cmp.Or(s.Quota.Names, unset), "spaceQuota": cmp.Or(s.Quota.Space, unset),
	}})
}

func (q *request) checkAccess() error {
	const name, all = "fsaction", "rwx"
	wanted, asked := wire.Mode(0), q.text(name)
	for i := range len(all) {
		switch {
		case len(asked) != len(all) || asked[i] != all[i] && asked[i] != '-':
			return badParam(name, asked, "like rwx or r--")
		case asked[i] == all[i]:
			wanted |= readAccess >> i
		}
	}
	return q.require(q.path, wanted)
}

const readAccess, writeAccess wire.Mode = 4, 2

func (q *request) require(path string, access wire.Mode) error {
	_, err := client.Query(q.ctx, q.caller.Client, wire.CheckAccess, &wire.CheckAccessRequest{Path: path, Access: access})
	return err
}

func (q *request) homePath() string { return "/user/" + q.caller.User }
func (q *request) home() error      { return q.json(object{"Path": q.homePath()}) }
func (q *request) trashRoot() error { return q.json(object{"Path": q.homePath() + "/.Trash"}) }

// serverDefaults has Hadoop's own trash turned off: what it deletes goes to the cluster's.
func (q *request) serverDefaults() error {
	reply, err := client.Query(q.ctx, q.caller.Client, wire.GetPolicy, &wire.Empty{})
	if err != nil {
		return err
	}
	const crc32c = 2
	return q.json(object{"FsServerDefaults": object{
		"blockSize": reply.Policy.BlockSize, "replication": reply.Policy.Replication, "trashInterval": 0,
		"bytesPerChecksum": wire.ChunkSize, "checksumType": crc32c, "writePacketSize": wire.MaxSmallBlock, "fileBufferSize": wire.ChunkSize,
		"encryptDataTransfer": false, "keyProviderUri": "", "defaultStoragePolicyId": 0,
	}})
}

// delegationToken gives the bearer of a token that same one, so that no token can prolong itself.
func (q *request) delegationToken() error {
	token := hadooptoken.Token{User: q.caller.User, Expires: q.caller.Expires, Secret: q.caller.Proof.Secret}
	return q.json(object{"Token": object{"urlString": token.Text()}})
}

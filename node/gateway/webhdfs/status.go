package webhdfs

import (
	"bufio"
	"strconv"

	"dfsctl/node/gateway/semantics"
	"dfsctl/wire"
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
	kind := "FILE"
	if s.Dir {
		kind = "DIRECTORY"
	} else if s.IsLink() {
		kind = "SYMLINK"
	}
	return fileStatusJSON{
		AccessTime: s.AccessTime, BlockSize: s.BlockSize, Children: s.Children, FileID: s.ID, Group: s.Group, Length: semantics.Length(s),
		ModificationTime: s.ModTime, Owner: s.Owner, PathSuffix: suffix, Permission: octal(s.Mode),
		Replication: s.Replication, Type: kind, Symlink: s.Target, ACLBit: s.HasACL,
	}
}

func (q *request) fileStatus() error { return q.describe(q.fs.Stat(q.ctx, q.path)) }

func (q *request) describe(status wire.FileStatus, err error) error {
	if err != nil {
		return err
	}
	return q.json(object{"FileStatus": describe(&status, "")})
}

// list holds one page at a time, however large the directory is.
func (q *request) list() error {
	entries, err := q.fs.List(q.ctx, q.path)
	if err != nil {
		return err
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
	page, err := q.fs.ListPage(q.ctx, q.path, q.text("startafter"))
	if err != nil {
		return err
	}
	listed := each(page.Entries, func(entry *wire.FileStatus) fileStatusJSON { return describe(entry, entry.Name) })
	return q.json(object{"DirectoryListing": object{
		"partialListing": object{"FileStatuses": object{"FileStatus": listed}}, "remainingEntries": page.Remaining,
	}})
}

func (q *request) summary() error {
	s, err := q.fs.Summarize(q.ctx, q.path)
	if err != nil {
		return err
	}
	return q.json(object{"ContentSummary": object{
		"directoryCount": s.Directories, "fileCount": s.Files, "length": s.Length, "spaceConsumed": s.Space,
		"quota": s.NameQuota, "spaceQuota": s.SpaceQuota, "ecPolicy": semantics.Replicated,
	}})
}

func (q *request) quotaUsage() error {
	s, err := q.fs.Summarize(q.ctx, q.path)
	if err != nil {
		return err
	}
	return q.json(object{"QuotaUsage": object{
		"fileAndDirectoryCount": s.Names, "spaceConsumed": s.Space, "quota": s.NameQuota, "spaceQuota": s.SpaceQuota,
	}})
}

func (q *request) space() error {
	space, err := q.fs.Space(q.ctx)
	if err != nil {
		return err
	}
	return q.json(object{"FsStatus": object{"capacity": space.Capacity, "used": space.Used, "remaining": space.Available}})
}

func (q *request) checkAccess() error {
	const name, all = "fsaction", "rwx"
	wanted, asked := wire.Mode(0), q.text(name)
	for i := range len(all) {
		switch {
		case len(asked) != len(all) || asked[i] != all[i] && asked[i] != '-':
			return badParam(name, asked, "like rwx or r--")
		case asked[i] == all[i]:
			wanted |= wire.MayRead >> i
		}
	}
	return q.fs.CheckAccess(q.ctx, q.path, wanted)
}

func (q *request) home() error      { return q.json(object{"Path": q.fs.Home()}) }
func (q *request) trashRoot() error { return q.json(object{"Path": q.fs.TrashRoot()}) }

func (q *request) serverDefaults() error {
	d, err := q.fs.Defaults(q.ctx)
	if err != nil {
		return err
	}
	return q.json(object{"FsServerDefaults": object{
		"blockSize": d.BlockSize, "replication": d.Replication, "trashInterval": d.TrashMinutes,
		"bytesPerChecksum": d.BytesPerChecksum, "checksumType": d.ChecksumType, "writePacketSize": d.WritePacketSize, "fileBufferSize": d.FileBufferSize,
		"encryptDataTransfer": false, "keyProviderUri": "", "defaultStoragePolicyId": 0,
	}})
}

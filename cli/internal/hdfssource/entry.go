package hdfssource

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/colinmarc/hdfs/v2"

	"dfsctl/cli/internal/transfer"
	"dfsctl/wire"
)

// aclBit marks an ACL in a mode. The library knows only the flag that came with Hadoop 3.
const aclBit = 1 << 12

const otherWay = "copy it with `hadoop fs -cp -p` through a gateway"

func statusOf(info fs.FileInfo) *hdfs.FileStatus { return info.Sys().(*hdfs.FileStatus) }

// entryOf has no change time and no version, as HDFS keeps neither.
func entryOf(at string, info fs.FileInfo) transfer.Entry {
	from := statusOf(info)
	mode := from.GetPermission().GetPerm()
	status := wire.FileStatus{
		Name: path.Base(at), ID: wire.FileID(from.GetFileId()), Dir: info.IsDir(), Target: string(from.GetSymlink()),
		Owner: from.GetOwner(), Group: from.GetGroup(), Mode: wire.Mode(mode & 0o1777),
		ModTime: wire.Time(from.GetModificationTime()), AccessTime: wire.Time(from.GetAccessTime()),
	}
	if !status.IsLink() {
		status.HasACL = mode&aclBit != 0 || info.(*hdfs.FileInfo).HasAcl()
		status.HasXattrs = true // or may have: no status tells
	}
	if !status.Dir {
		status.Size, status.Replication = info.Size(), int(from.GetBlockReplication())
		if size := int64(from.GetBlocksize()); wire.CheckLayout(size, 1) == nil {
			status.BlockSize = size
		}
	}
	entry := transfer.NewEntry(at, status)
	switch {
	case status.Dir:
	case from.GetFileEncryptionInfo() != nil:
		entry.Unreadable = "it is in an encryption zone, and its copy would not be encrypted; to accept that, " + otherWay
	case from.GetEcPolicy() != nil && status.Size > 0:
		entry.Unreadable = "it is erasure-coded, which sync cannot read; " + otherWay
	case from.GetEcPolicy() != nil:
		entry.Replication = 0 // which says nothing of its safety
	}
	return entry
}

// Inspect makes a call to learn whether there are attributes, and more for those and for an ACL.
func (s *Source) Inspect(ctx context.Context, entry transfer.Entry) (extras transfer.Extras, err error) {
	err = s.pool.do(ctx, func(c *connection) (err error) {
		extras, err = s.inspect(c, entry)
		return err
	})
	return extras, err
}

func (s *Source) inspect(c *connection, entry transfer.Entry) (extras transfer.Extras, err error) {
	if entry.HasACL {
		status, err := c.client.GetAclStatus(entry.Path)
		if err != nil {
			return extras, err
		}
		if mode := wire.Mode(status.Permissions); mode != 0 && mode != entry.Mode&0o777 { // before 2.7 there is none
			return extras, errChanged
		}
		extras.ACL = wholeACL(entry.Mode, status.Entries)
	}
	if entry.HasXattrs && !s.noXattrs.Load() {
		extras.Xattrs, err = c.xattrs(entry.Path)
		if remote, ok := errors.AsType[hdfsError](err); ok && strings.Contains(remote.Message(), "dfs.namenode.xattrs.enabled") {
			s.noXattrs.Store(true)
			err = nil
		}
	}
	return extras, err
}

// wholeACL adds to entries those that HDFS keeps in the mode.
func wholeACL(mode wire.Mode, entries []hdfs.AclEntry) wire.ACL {
	kinds := [...]wire.ACLKind{hdfs.AclUserEntry: wire.ACLUser, hdfs.AclGroupEntry: wire.ACLGroup, hdfs.AclMaskEntry: wire.ACLMask, hdfs.AclOtherEntry: wire.ACLOther}
	const groupClass = 1
	acl := wire.ACLOf(mode)
	for _, e := range entries {
		if e.Scope == hdfs.AclAccessScope {
			acl[groupClass].Kind = wire.ACLMask
		}
		acl = append(acl, wire.ACLEntry{Default: e.Scope == hdfs.AclDefaultScope, Kind: kinds[e.Type], Name: e.Name, Access: wire.Mode(e.Permissions)})
	}
	if !acl.Extended() {
		return nil
	}
	transfer.SortACL(acl)
	return acl
}

// xattrs takes two calls, since a listing has no values.
func (c *connection) xattrs(path string) (xattrs wire.Xattrs, err error) {
	listed, err := c.client.ListXAttrs(path)
	if err != nil || len(listed) == 0 {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(listed))
	values, err := c.client.GetXAttrs(path, names...)
	for _, name := range names {
		xattrs = append(xattrs, wire.Xattr{Name: name, Value: []byte(values[name])})
	}
	return xattrs, err
}

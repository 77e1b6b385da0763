package namespace

import (
	"encoding/binary"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// The root, and the directories without paths. Their entries are named by number.
const (
	rootID wire.FileID = 1 + iota
	// trashID holds what users deleted, by trash ID.
	trashID
	// pendingDeletionID holds trees that wait to be freed a batch at a time, by file ID.
	pendingDeletionID
	// uploadsID holds files that have no name yet, by file ID.
	uploadsID
	// pinsID holds the sessions' pins, by session and pin.
	pinsID
	// stagesID holds the directories in which unpublished trees are built, by file ID.
	stagesID
	// replacedID holds the blocks that rewrites have replaced, by the time on the trash's clock until which readers may need them.
	replacedID
	firstFileID wire.FileID = 16
	// multipartsID holds the multipart uploads, by path and file ID.
	multipartsID wire.FileID = 8
)

// principal stands for the name of a user or group.
type principal uint32

// inode is a file, directory or symbolic link. It is stored in its directory entry, so that a listing is one scan.
type inode struct {
	id   wire.FileID
	kind wire.FileKind
	// open means that there is a lease; sealed that the last block may not be reopened.
	open, sealed bool
	rights
	mtime, atime wire.Time
	// ctime and version are set by store. An inode that has not changed since level 1 has its mtime, and 0.
	ctime   wire.Time
	version wire.FileVersion
	// size is a file's committed bytes, or the number of a directory's entries.
	size        int64
	replication int
	blockSize   int64
	// last is a file's last block. Any earlier ones are in the extents table.
	last extent
	// list, if not 0, stands for id in the extents table.
	list wire.FileID
	tail tail
	// coded may be out of date: see Reweigh.
	coded codedPart
}

func (n *inode) isDir() bool { return n.kind == wire.KindDirectory }

// entry is an inode and where it is.
type entry struct {
	parent wire.FileID
	name   string
	inode
}

const (
	flagDir = 1 << iota
	flagOpen
	flagSealed
	flagSymlink
	flagVersioned
	flagTail
)

func flag(set bool, bit byte) byte {
	if set {
		return bit
	}
	return 0
}

// maxInodeBytes is enough for any encoded inode without a tail.
const maxInodeBytes = 17 * binary.MaxVarintLen64

func (n *inode) appendTo(b []byte) []byte {
	b = append(b, flag(n.isDir(), flagDir)|flag(n.open, flagOpen)|flag(n.sealed, flagSealed)|
		flag(n.kind == wire.KindSymlink, flagSymlink)|flag(n.version != 0, flagVersioned)|flag(n.tail != "", flagTail))
	b = appendUints(b, uint64(n.id), uint64(n.owner), uint64(n.group), n.packedMode(), uint64(n.size))
	b = binary.AppendVarint(binary.AppendVarint(b, int64(n.mtime)), int64(n.atime-n.mtime))
	if n.version != 0 {
		b = binary.AppendUvarint(binary.AppendVarint(b, int64(n.ctime-n.mtime)), uint64(n.version))
	}
	if n.tail != "" {
		b = wire.AppendBytes(b, n.tail)
	}
	if n.kind != wire.KindFile {
		return b
	}
	b = appendUints(b, uint64(n.replication), uint64(n.blockSize), uint64(n.last.block), uint64(n.last.length))
	return appendOptional(b, uint64(n.list), uint64(n.coded.bytes), uint64(n.coded.stored))
}

func (n *inode) decode(row []byte) {
	u := wire.Unpacker{Rest: row}
	flags := u.Uint()
	n.kind, n.open, n.sealed = wire.KindFile, flags&flagOpen != 0, flags&flagSealed != 0
	if flags&flagDir != 0 {
		n.kind = wire.KindDirectory
	} else if flags&flagSymlink != 0 {
		n.kind = wire.KindSymlink
	}
	n.id, n.owner, n.group = wire.FileID(u.Uint()), principal(u.Uint()), principal(u.Uint())
	n.mode, n.acl = unpackMode(u.Uint())
	n.size, n.mtime = int64(u.Uint()), wire.Time(u.Int())
	n.atime = n.mtime + wire.Time(u.Int())
	n.ctime, n.version, n.tail = n.mtime, 0, ""
	if flags&flagVersioned != 0 {
		n.ctime, n.version = n.mtime+wire.Time(u.Int()), wire.FileVersion(u.Uint())
	}
	if flags&flagTail != 0 {
		n.tail = tail(u.Bytes())
	}
	// What a row lacks reads as zeros.
	n.replication, n.blockSize = int(u.Uint()), int64(u.Uint())
	n.last, n.list, n.coded = extent{wire.BlockID(u.Uint()), int64(u.Uint())}, 0, codedPart{}
	if len(u.Rest) > 0 {
		n.list, n.coded = wire.FileID(u.Uint()), codedPart{int64(u.Uint()), int64(u.Uint())}
	}
}

// appendOptional ends a row with values, of which it leaves out the zeros at the end.
func appendOptional(b []byte, values ...uint64) []byte {
	for len(values) > 0 && values[len(values)-1] == 0 {
		values = values[:len(values)-1]
	}
	return appendUints(b, values...)
}

func appendUints(b []byte, values ...uint64) []byte {
	for _, v := range values {
		b = binary.AppendUvarint(b, v)
	}
	return b
}

// keyBuffer is room for any key, on the stack.
type keyBuffer [table.MaxNumberBytes + wire.MaxNameBytes]byte

func (k *keyBuffer) entry(parent wire.FileID, name string) []byte {
	return append(table.AppendNumber(k[:0], parent), name...)
}

// numberKey is the key of a table that one number indexes.
func numberKey[N ~uint64](n N) []byte {
	return table.AppendNumber(make([]byte, 0, table.MaxNumberBytes), n)
}

// numberName is the name of an entry in a directory without a path.
func numberName[N ~uint64](n N) string { return string(numberKey(n)) }

package namespace

import (
	"encoding/binary"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// The root, and three directories without paths. Their entries are named by number.
const (
	rootID wire.FileID = 1 + iota
	// trashID holds what users deleted, by trash ID.
	trashID
	// doomedID holds trees that wait to be freed a batch at a time, by file ID.
	doomedID
	// uploadsID holds files that have no name yet, by file ID.
	uploadsID
	firstFileID wire.FileID = 16
)

// principal stands for the name of a user or group.
type principal uint32

// inode is a file or directory. It is stored in its directory entry, so that a listing is one scan.
type inode struct {
	id  wire.FileID
	dir bool
	// open means that there is a lease; sealed that the last block may not be reopened.
	open, sealed bool
	owner, group principal
	mode         wire.Mode
	mtime, atime wire.Time
	// size is a file's committed bytes, or the number of a directory's entries.
	size        int64
	replication int
	blockSize   int64
	// last is a file's last block. Any earlier ones are in the extents table.
	last extent
	// list, if not 0, stands for id in the extents table. A snapshot's copy of a file has its own.
	list wire.FileID
}

// extent is a block as one file holds it. The zero value is no block.
type extent struct {
	block  wire.BlockID
	length int64
}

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
)

func flag(set bool, bit byte) byte {
	if set {
		return bit
	}
	return 0
}

// maxInodeBytes is enough for any encoded inode.
const maxInodeBytes = 13 * binary.MaxVarintLen64

func (n *inode) appendTo(b []byte) []byte {
	b = append(b, flag(n.dir, flagDir)|flag(n.open, flagOpen)|flag(n.sealed, flagSealed))
	b = appendUints(b, uint64(n.id), uint64(n.owner), uint64(n.group), uint64(n.mode), uint64(n.size))
	b = binary.AppendVarint(binary.AppendVarint(b, int64(n.mtime)), int64(n.atime-n.mtime))
	if n.dir {
		return b
	}
	b = appendUints(b, uint64(n.replication), uint64(n.blockSize), uint64(n.last.block), uint64(n.last.length))
	if n.list != 0 {
		b = appendUints(b, uint64(n.list))
	}
	return b
}

func (n *inode) decode(row []byte) {
	u := wire.Unpacker{Rest: row}
	flags := u.Uint()
	n.dir, n.open, n.sealed = flags&flagDir != 0, flags&flagOpen != 0, flags&flagSealed != 0
	n.id, n.owner, n.group = wire.FileID(u.Uint()), principal(u.Uint()), principal(u.Uint())
	n.mode, n.size, n.mtime = wire.Mode(u.Uint()), int64(u.Uint()), wire.Time(u.Int())
	n.atime = n.mtime + wire.Time(u.Int())
	// What a row lacks reads as zeros.
	n.replication, n.blockSize = int(u.Uint()), int64(u.Uint())
	n.last, n.list = extent{wire.BlockID(u.Uint()), int64(u.Uint())}, wire.FileID(u.Uint())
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

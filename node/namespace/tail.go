package namespace

import (
	"encoding/binary"

	"dfsctl/wire"
)

// tail is the attributes that few inodes have, as tags and values in order of the tags. An inode
// without any pays nothing for them, and every copy of an inode carries them along.
type tail string

// tag names an attribute in a tail. A number is never used for another.
type tag uint64

const (
	tagTarget  tag = 1 // what a symbolic link points to
	tagGoal    tag = 2 // the path at which a stage's tree is to be published
	tagXattrs  tag = 3 // the number of the interned extended attributes, and their size
	tagDigests tag = 4 // what a writer has computed of a file's content, and for which length
	tagSpliced tag = 5 // the last version in which a file took in blocks other than by writing at its end
	tagImplied tag = 6 // the rights with which a directory was made for an object
	tagMarked  tag = 7 // set on a directory that is an object even while it has entries
	// tagAdministrator names the administrator who made a link.
	tagAdministrator tag = 8
	tagHome          tag = 9 // the directory that pays for a multipart upload
	// tagUndone is the ID of the file that had replaced this one, until the trash gave it its name back.
	tagUndone tag = 10
)

// find returns where a tag's attribute starts and ends, or where it would go, and its value.
func (t tail) find(wanted tag) (start, end int, value string) {
	for u := (wire.Unpacker{Rest: []byte(t)}); len(u.Rest) > 0; start = len(t) - len(u.Rest) {
		switch found, value := tag(u.Uint()), u.Bytes(); {
		case found == wanted:
			return start, len(t) - len(u.Rest), string(value)
		case found > wanted:
			return start, start, ""
		}
	}
	return start, start, ""
}

// get returns an attribute, or "" if there is none.
func (t tail) get(wanted tag) string {
	if t == "" {
		return ""
	}
	_, _, value := t.find(wanted)
	return value
}

// with returns t with an attribute set, or for "" removed.
func (t tail) with(changed tag, value string) tail {
	start, end, _ := t.find(changed)
	var attribute []byte
	if value != "" {
		attribute = wire.AppendBytes(binary.AppendUvarint(nil, uint64(changed)), value)
	}
	return t[:start] + tail(attribute) + t[end:]
}

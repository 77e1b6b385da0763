// Package linuxacl reads and writes ACLs in the form that Linux gives them as extended attributes.
package linuxacl

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"syscall"

	"dfsctl/wire"
)

// The names of the attributes. Each holds a version, and then the entries in order of their tags and IDs.
const (
	Access  = "system.posix_acl_access"
	Default = "system.posix_acl_default"
)

const version = 2

type entry struct {
	Tag, Access uint16
	ID          uint32
}

// tag is a kind of entry. Linux's number for one is 1 shifted by its index in tags.
type tag struct {
	kind  wire.ACLKind
	named bool
}

var tags = []tag{{wire.ACLUser, false}, {wire.ACLUser, true}, {wire.ACLGroup, false}, {wire.ACLGroup, true}, {wire.ACLMask, false}, {wire.ACLOther, false}}

// Is reports whether an attribute holds an ACL.
func Is(attribute string) bool { return attribute == Access || attribute == Default }

// Encode returns the value of an attribute. id gives the number of the user or group that an entry names.
func Encode(acl wire.ACL, id func(wire.ACLEntry) uint32) []byte {
	entries := make([]entry, len(acl))
	for i, e := range acl {
		entries[i] = entry{1 << slices.Index(tags, tag{e.Kind, e.Name != ""}), uint16(e.Access), math.MaxUint32}
		if e.Name != "" {
			entries[i].ID = id(e)
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.Tag, b.Tag), cmp.Compare(a.ID, b.ID)) })
	value, _ := binary.Append(binary.LittleEndian.AppendUint32(nil, version), binary.LittleEndian, entries) // they are of fixed size
	return value
}

// Decode returns the entries in an attribute's value, or EINVAL. name gives the name of a user or a group.
func Decode(attribute string, value []byte, name func(wire.ACLKind, uint32) string) (acl wire.ACL, err error) {
	if len(value) == 0 {
		return nil, nil
	} else if len(value)%8 != 4 || binary.LittleEndian.Uint32(value) != version {
		return nil, syscall.EINVAL
	}
	entries := make([]entry, len(value)/8)
	_, _ = binary.Decode(value[4:], binary.LittleEndian, entries) // the length was checked
	for _, e := range entries {
		i := slices.Index([]uint16{1, 2, 4, 8, 16, 32}, e.Tag)
		if i < 0 || e.Access > 7 {
			return nil, syscall.EINVAL
		}
		decoded := wire.ACLEntry{Default: attribute == Default, Kind: tags[i].kind, Access: wire.Mode(e.Access)}
		if tags[i].named {
			decoded.Name = name(decoded.Kind, e.ID)
		}
		acl = append(acl, decoded)
	}
	return acl, nil
}

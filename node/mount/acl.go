package mount

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"syscall"

	"dfsctl/wire"
)

// Linux shows ACLs as these extended attributes. Each is a version, and then the entries in order of their tags.
const (
	accessACL  = "system.posix_acl_access"
	defaultACL = "system.posix_acl_default"
	aclVersion = 2
)

type linuxEntry struct {
	Tag, Access uint16
	ID          uint32
}

// aclTag is a kind of entry. Linux's number for one is 1 shifted by its index in aclTags.
type aclTag struct {
	kind  wire.ACLKind
	named bool
}

var aclTags = []aclTag{{wire.ACLUser, false}, {wire.ACLUser, true}, {wire.ACLGroup, false}, {wire.ACLGroup, true}, {wire.ACLMask, false}, {wire.ACLOther, false}}

func isACL(name string) bool { return name == accessACL || name == defaultACL }

func (o *Owners) directoryFor(kind wire.ACLKind) *directory {
	if kind == wire.ACLUser {
		return &o.users
	}
	return &o.groups
}

func (o *Owners) encodeACL(acl wire.ACL) []byte {
	entries := make([]linuxEntry, len(acl))
	for i, e := range acl {
		entries[i] = linuxEntry{1 << slices.Index(aclTags, aclTag{e.Kind, e.Name != ""}), uint16(e.Access), math.MaxUint32}
		if e.Name != "" {
			entries[i].ID = o.directoryFor(e.Kind).id(e.Name)
		}
	}
	slices.SortFunc(entries, func(a, b linuxEntry) int { return cmp.Or(cmp.Compare(a.Tag, b.Tag), cmp.Compare(a.ID, b.ID)) })
	value, _ := binary.Append(binary.LittleEndian.AppendUint32(nil, aclVersion), binary.LittleEndian, entries) // they are of fixed size
	return value
}

func (o *Owners) decodeACL(value []byte, defaults bool) (acl wire.ACL, err error) {
	if len(value) == 0 {
		return nil, nil
	} else if len(value)%8 != 4 || binary.LittleEndian.Uint32(value) != aclVersion {
		return nil, syscall.EINVAL
	}
	entries := make([]linuxEntry, len(value)/8)
	_, _ = binary.Decode(value[4:], binary.LittleEndian, entries) // the length was checked
	for _, e := range entries {
		i := slices.Index([]uint16{1, 2, 4, 8, 16, 32}, e.Tag)
		if i < 0 || e.Access > 7 {
			return nil, syscall.EINVAL
		}
		entry := wire.ACLEntry{Default: defaults, Kind: aclTags[i].kind, Access: wire.Mode(e.Access)}
		if aclTags[i].named {
			entry.Name = o.directoryFor(entry.Kind).name(e.ID)
		}
		acl = append(acl, entry)
	}
	return acl, nil
}

// acl returns the entries that the attribute of that name has. One that says no more than the mode has none.
func (fs *FS) acl(n *Node, name string) (wire.ACL, error) {
	attr, err := fs.Stat(n)
	if err != nil || !attr.HasACL || attr.Gone {
		return nil, err
	}
	n.use.RLock()
	defer n.use.RUnlock()
	acl, err := fs.dfs.ACL(fs.ctx, fs.path(n))
	switch {
	case err != nil:
		return nil, orStale(err)
	case name == defaultACL:
		return acl.Defaults(), nil
	case !acl.Access().Extended():
		return nil, nil
	}
	return acl.Access().WithMode(attr.Mode), nil // a chmod may be waiting for the next commit
}

// setACL removes the ACL if value has no entries.
func (fs *FS) setACL(n *Node, name string, value []byte) error {
	entries, err := fs.Owners.decodeACL(value, name == defaultACL)
	if err != nil {
		return err
	}
	// cp and rsync set a file's mode in this way.
	if shown := fs.Cached(n); name == accessACL && len(entries) == len(wire.ACLOf(0)) && shown.Valid > 0 && !shown.HasACL {
		return fs.SetAttributes(n, Changes{Mode: new(shown.Mode&^0o777 | entries.Mode())})
	}
	return orNotPermitted(fs.changeXattr(n, name, func(path string) error {
		action := wire.ACLSet
		if len(entries) == 0 && name == defaultACL {
			action = wire.ACLRemoveDefault
		} else if len(entries) == 0 {
			acl, err := fs.dfs.ACL(fs.ctx, path)
			if err == nil {
				entries, err = acl.Edit(wire.ACLRemoveAll, nil, n.kind == wire.KindDirectory)
			}
			if err != nil {
				return err
			}
		}
		return fs.dfs.EditACL(fs.ctx, path, action, entries, n.same())
	}))
}

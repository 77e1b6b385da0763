package namespace_test

import (
	"slices"

	"pgregory.net/rapid"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// This file adds extended attributes to the model, and directories whose ACLs name eve. The comparison
// with Linux has the rest of the rules for ACLs.

const labelName = "user.label"

type labels struct {
	// label is the value of the one attribute, if that is set.
	label string
	// namesEve means that an ACL gives her eveMay.
	namesEve bool
	eveMay   wire.Mode
}

func (l labels) labelBytes() int64 {
	if l.label == "" {
		return 0
	}
	return int64(len(labelName) + len(l.label))
}

func (m *machine) labelsAt(p string) (l labels) {
	if status, _ := m.ns.Lstat(admin, p); !status.HasACL && !status.HasXattrs {
		return l
	}
	reply, err := m.ns.Xattrs(admin, &wire.InspectRequest{Path: p})
	m.expect(err, nil)
	value, _ := reply.Xattrs.Get(labelName)
	l.label = string(value)
	acl := m.acl(p)
	if i := slices.IndexFunc(acl, func(e wire.ACLEntry) bool { return e.Name == eve.Name }); i >= 0 {
		l.namesEve, l.eveMay = true, acl[i].Access
	}
	return l
}

func (m *machine) Label(t *rapid.T) {
	m.skipAtLevel1(t)
	p, value := m.somePath(t), rapid.SampledFrom([]string{"", "a", "a longer one"}).Draw(t, "value")
	file := m.files[p]
	want := first(m.files.missing(p), file.followed())
	if value != "" {
		try(m.client, namespace.SetXattr, &wire.SetXattrRequest{Path: p, Xattr: wire.Xattr{Name: labelName, Value: []byte(value)}}, want)
	} else {
		try(m.client, namespace.RemoveXattr, &wire.RemoveXattrRequest{Path: p, Name: labelName}, first(want, when(want == nil && file.label == "", wire.NoAttribute)))
	}
	if want == nil {
		file.label = value
	}
}

func (m *machine) SetACL(t *rapid.T) {
	m.skipAtLevel1(t)
	p := m.someDirectory(t, anyDirectory)
	dir := m.files[p]
	entries := wire.ACLOf(dir.mode)
	if dir.namesEve, dir.eveMay = rapid.IntRange(0, 3).Draw(t, "names eve") > 0, 0; dir.namesEve {
		dir.eveMay = wire.Mode(rapid.IntRange(0, 7).Draw(t, "eve may"))
		entries = append(entries, wire.ACLEntry{Name: eve.Name, Access: dir.eveMay}, wire.ACLEntry{Kind: wire.ACLMask, Access: dir.mode >> 3 & 7})
	}
	try(m.client, namespace.EditACL, &wire.EditACLRequest{Path: p, Action: wire.ACLSet, Entries: entries}, nil)
}

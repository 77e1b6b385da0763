package hadoop

import (
	"strings"

	"dfsctl/node/gateway/semantics"
	"dfsctl/wire"
)

// aclEntry numbers its kinds as wire does.
type aclEntry struct {
	Kind    wire.ACLKind `pb:"1"`
	Default bool         `pb:"2"`
	Access  wire.Mode    `pb:"3"`
	Name    string       `pb:"4,opt"`
}

type aclRequest struct {
	Path    path       `pb:"1"`
	Entries []aclEntry `pb:"2"`
}

func editACL(action wire.ACLAction) method {
	return perform(func(s *session, r *aclRequest) error {
		var entries wire.ACL
		for _, e := range r.Entries {
			entries = append(entries, wire.ACLEntry{Default: e.Default, Kind: e.Kind, Name: e.Name, Access: e.Access})
		}
		return s.fs().EditACL(s.ctx, string(r.Path), action, entries)
	})
}

type aclStatus struct {
	Owner      string     `pb:"1"`
	Group      string     `pb:"2"`
	Sticky     bool       `pb:"3"`
	Entries    []aclEntry `pb:"4"`
	Permission permission `pb:"5"`
}

func (s *session) getACLStatus(r *pathRequest) (just[aclStatus], error) {
	status, acl, err := s.fs().ACL(s.ctx, string(r.Path))
	reply := aclStatus{Owner: status.Owner, Group: status.Group, Sticky: status.Mode&wire.Sticky != 0, Permission: describe(&status, "").Permission}
	for _, e := range acl {
		reply.Entries = append(reply.Entries, aclEntry{e.Kind, e.Default, e.Access, e.Name})
	}
	return justOf(reply, err)
}

// namespaces are in the order of Hadoop's numbers. The cluster refuses the last two.
var namespaces = [...]string{wire.XattrUser, wire.XattrTrusted, wire.XattrSecurity, "system.", "raw."}

type xattr struct {
	Namespace uint8  `pb:"1"`
	Name      string `pb:"2"`
	Value     []byte `pb:"3,opt"`
}

func (x *xattr) fullName() string {
	return namespaces[min(int(x.Namespace), len(namespaces)-1)] + x.Name
}

func describeXattrs(all wire.Xattrs, withValues bool) (shown []xattr) {
	for _, x := range all {
		for number, namespace := range namespaces {
			if name, found := strings.CutPrefix(x.Name, namespace); found && withValues {
				shown = append(shown, xattr{uint8(number), name, x.Value})
			} else if found {
				shown = append(shown, xattr{Namespace: uint8(number), Name: name})
			}
		}
	}
	return shown
}

type xattrsRequest struct {
	Path   path    `pb:"1"`
	Wanted []xattr `pb:"2"`
}

func (s *session) getXattrs(r *xattrsRequest) (just[[]xattr], error) {
	var names []string
	for _, x := range r.Wanted {
		names = append(names, x.fullName())
	}
	found, err := s.fs().Xattrs(s.ctx, string(r.Path), names...)
	return justOf(describeXattrs(found, true), err)
}

func (s *session) listXattrs(r *pathRequest) (just[[]xattr], error) {
	found, err := s.fs().Xattrs(s.ctx, string(r.Path))
	return justOf(describeXattrs(found, false), err)
}

type xattrRequest struct {
	Path  path   `pb:"1"`
	Xattr xattr  `pb:"2"`
	Flags uint32 `pb:"3,opt"`
}

func (s *session) setXattr(r *xattrRequest) error {
	const create, replace = 1, 2
	may := semantics.XattrFlags{Create: r.Flags&create != 0, Replace: r.Flags&replace != 0}
	return s.fs().SetXattr(s.ctx, string(r.Path), r.Xattr.fullName(), r.Xattr.Value, may)
}

func (s *session) removeXattr(r *xattrRequest) error {
	return s.fs().RemoveXattr(s.ctx, string(r.Path), r.Xattr.fullName())
}

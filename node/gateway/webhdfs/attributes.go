package webhdfs

import (
	"encoding/json"
	"slices"
	"unicode/utf8"

	"dfsctl/node/gateway/semantics"
	"dfsctl/wire"
)

func (q *request) aclStatus() error {
	status, acl, err := q.fs.ACL(q.ctx, q.path)
	if err != nil {
		return err
	}
	return q.json(object{"AclStatus": object{
		"entries": each(acl, (*wire.ACLEntry).String), "owner": status.Owner, "group": status.Group,
		"permission": octal(status.Mode), "stickyBit": status.Mode&wire.Sticky != 0, "aclBit": status.HasACL,
	}})
}

// editACL returns the operation that does action. parse reads its entries, and is nil if it takes none.
func editACL(action wire.ACLAction, parse func(string) (wire.ACL, error)) func(*request) error {
	return func(q *request) (err error) {
		var entries wire.ACL
		if parse != nil {
			if entries, err = parse(q.text("aclspec")); err != nil {
				return badParam("aclspec", q.text("aclspec"), "the entries of an ACL: "+err.Error())
			}
		}
		return q.fs.EditACL(q.ctx, q.path, action, entries)
	}
}

// xattrName is the one parameter that may be given many times.
const xattrName = "xattr.name"

func (q *request) getXattrs() (err error) {
	encoding := wire.XattrText
	if typed := q.text("encoding"); typed != "" {
		if encoding, err = wire.ParseXattrEncoding(typed); err != nil {
			return badParam("encoding", typed, "text, hex or base64")
		}
	}
	all, err := q.fs.Xattrs(q.ctx, q.path, q.values[xattrName]...)
	if err != nil {
		return err
	}
	return q.json(object{"XAttrs": each(all, func(x *wire.Xattr) object {
		if encoding == wire.XattrText && !utf8.Valid(x.Value) { // JSON would spoil it
			return object{"name": x.Name, "value": wire.XattrBase64.Encode(x.Value)}
		}
		return object{"name": x.Name, "value": encoding.Encode(x.Value)}
	})})
}

// listXattrs gives the names as JSON within a string, as HDFS does.
func (q *request) listXattrs() error {
	all, err := q.fs.Xattrs(q.ctx, q.path)
	if err != nil {
		return err
	}
	names, err := json.Marshal(each(all, func(x *wire.Xattr) string { return x.Name }))
	if err != nil {
		return err
	}
	return q.json(object{"XAttrNames": string(names)})
}

func (q *request) setXattr() error {
	name, flags := q.needed(xattrName), q.options("flag", "create", "replace")
	value, _, err := wire.DecodeXattrValue(q.text("xattr.value"))
	if err != nil {
		q.refuse("xattr.value", "text, hex after 0x, or base64 after 0s")
	}
	if q.invalid != nil {
		return q.invalid
	}
	return q.fs.SetXattr(q.ctx, q.path, name, value, semantics.XattrFlags{Create: slices.Contains(flags, "create"), Replace: slices.Contains(flags, "replace")})
}

func (q *request) removeXattr() error {
	name := q.needed(xattrName)
	if q.invalid != nil {
		return q.invalid
	}
	return q.fs.RemoveXattr(q.ctx, q.path, name)
}

package namenode

import (
	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// serveAttributes attaches the calls that change modes, ACLs and extended attributes.
func serveAttributes(rt *router) {
	handleGrowing(rt, wire.SetAttributes, namespace.SetAttributes, func(_ request, r *wire.SetAttributesRequest) bool {
		return r.ACL != nil && r.ACL.Extended() || r.Xattrs != nil && len(*r.Xattrs) > 0
	})
	handleGrowing(rt, wire.EditACL, namespace.EditACL, func(_ request, r *wire.EditACLRequest) bool {
		return r.Action == wire.ACLSet || r.Action == wire.ACLModify
	})
	handleChange(rt, wire.SetXattr, adding, namespace.SetXattr)
	handleChange(rt, wire.RemoveXattr, adding, namespace.RemoveXattr)
}

// handleGrowing is handleChange for a call that only sometimes adds to the NameNode's memory.
func handleGrowing[Request any](rt *router, op wire.Op[Request, wire.Empty], edit namespace.Edit[Request], grows func(request, *Request) bool) {
	handle(rt, op, func(q request, r *Request) (wire.Empty, error) {
		if grows(q, r) {
			if err := rt.memory.checkRoom(q.user(), r); err != nil {
				return wire.Empty{}, err
			}
		}
		_, err := change(q, adding, edit, r)
		return wire.Empty{}, err
	})
}

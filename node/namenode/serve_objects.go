package namenode

import (
	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// serveObjects attaches the calls that show the tree as an object store.
func serveObjects(rt *router) {
	handleView(rt, wire.StatObject, func(q request, tree *namespace.View, r *wire.PathRequest) (wire.Object, error) {
		return tree.StatObject(q.user(), r.Path)
	})
	handleView(rt, wire.ListObjects, func(q request, tree *namespace.View, r *wire.ListObjectsRequest) (reply wire.ListObjectsReply, err error) {
		const usualPage = 128 << 10
		page := wire.NewBuffer(usualPage)
		reply, page.B, err = tree.ListObjects(q.user(), r, page.B[:0])
		q.call.ReplyPayload = page
		return reply, err
	})
	handle(rt, wire.CopyObject, func(q request, r *wire.CopyObjectRequest) (wire.CopyObjectReply, error) {
		outcome, err := change(q, adding, namespace.CopyObject, r)
		return wire.CopyObjectReply{Copied: outcome.File != nil}, err
	})
	handle(rt, wire.BeginMultipart, func(q request, r *wire.BeginMultipartRequest) (wire.Multipart, error) {
		upload, err := opening(namespace.BeginMultipart)(q, r)
		return wire.Multipart{ID: upload.ID}, err
	})
	handleChange(rt, wire.CompleteMultipart, adding, namespace.CompleteMultipart)
	handleChange(rt, wire.AbortMultipart, freeing, namespace.AbortMultipart)
	handleView(rt, wire.ListParts, func(q request, tree *namespace.View, r *wire.ListPartsRequest) (wire.ListPartsReply, error) {
		return tree.ListParts(q.user(), r)
	})
	handleWalk(rt, wire.ListMultiparts, func(q request, r *wire.ListMultipartsRequest) (wire.ListMultipartsReply, error) {
		return rt.namespace.freeze().ListMultiparts(q.user(), r)
	})
}

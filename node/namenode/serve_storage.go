package namenode

import (
	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// serveStorage answers the calls about storage rules.
func serveStorage(rt *router) {
	handle(rt, wire.SetStorage, func(q request, r *wire.SetStorageRequest) (wire.Empty, error) {
		_, err := change(q, adding, namespace.SetStorage, r)
		if err == nil && r.Clear != 0 {
			q.note(wire.CodeStorageSet, "the storage rule of %s was cleared: %v", r.Path, r.Clear)
		}
		if err == nil && r.Rule.Fields != 0 {
			q.note(wire.CodeStorageSet, "the storage rule of %s was set: %s", r.Path, r.Rule.Summary())
		}
		return wire.Empty{}, err
	})
	handleLookup(rt, wire.GetStorage, func(q request, ns *namespace.Namespace, r *wire.PathRequest) (wire.StorageReply, error) {
		return ns.DescribeStorage(q.user(), r.Path)
	})
	handleWalk(rt, wire.SurveyStorage, func(q request, r *wire.SurveyStorageRequest) (wire.SurveyStorageReply, error) {
		return surveyStorage(rt, q, r)
	})
	handleWalk(rt, wire.ListStorage, func(q request, r *wire.ListStorageRequest) (wire.ListStorageReply, error) {
		return rt.namespace.freeze().ListStorage(q.user(), r)
	})
}

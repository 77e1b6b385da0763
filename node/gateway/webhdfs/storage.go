package webhdfs

import "dfsctl/node/gateway/semantics"

func describePolicy(p *semantics.StoragePolicy) object {
	fallbacks := each(p.Fallbacks(), (*semantics.StorageType).String)
	return object{
		"id": p.ID, "name": p.Name, "storageTypes": []string{p.Type.String()},
		"creationFallbacks": fallbacks, "replicationFallbacks": fallbacks, "copyOnCreateFile": false,
	}
}

func (q *request) storagePolicy() error {
	policy, err := q.fs.StoragePolicy(q.ctx, q.path)
	if err != nil {
		return err
	}
	return q.json(object{"BlockStoragePolicy": describePolicy(&policy)})
}

func (q *request) storagePolicies() error {
	return q.json(object{"BlockStoragePolicies": object{"BlockStoragePolicy": each(semantics.StoragePolicies, describePolicy)}})
}

// codingPolicy answers null, as HDFS does for a path that is not striped.
func (q *request) codingPolicy() error {
	if _, err := q.fs.Stat(q.ctx, q.path); err != nil {
		return err
	}
	return q.json(nil)
}

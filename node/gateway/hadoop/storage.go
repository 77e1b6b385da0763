package hadoop

import "dfsctl/node/gateway/semantics"

type storageTypes = just[[]semantics.StorageType]

type storagePolicy struct {
	ID                   int          `pb:"1"`
	Name                 string       `pb:"2"`
	Types                storageTypes `pb:"3"`
	CreationFallbacks    storageTypes `pb:"4"`
	ReplicationFallbacks storageTypes `pb:"5"`
}

func describePolicy(p semantics.StoragePolicy) storagePolicy {
	fallbacks := storageTypes{p.Fallbacks()}
	return storagePolicy{p.ID, p.Name, storageTypes{[]semantics.StorageType{p.Type}}, fallbacks, fallbacks}
}

func (s *session) getStoragePolicy(r *pathRequest) (just[storagePolicy], error) {
	policy, err := s.fs().StoragePolicy(s.ctx, string(r.Path))
	return justOf(describePolicy(policy), err)
}

func storagePolicies() (all just[[]storagePolicy]) {
	for _, policy := range semantics.StoragePolicies {
		all.Value = append(all.Value, describePolicy(policy))
	}
	return all
}

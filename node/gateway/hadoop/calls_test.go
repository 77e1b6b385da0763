package hadoop

import (
	"slices"
	"testing"

	"dfsctl/node/gateway/semantics"
	"dfsctl/test/cluster"
	"dfsctl/wire"
)

func TestACLsAreMarkedForEveryHadoop(t *testing.T) {
	ann := start(t, cluster.Options{DataNodes: 1}).as("ann")
	bob := aclEntry{Kind: wire.ACLUser, Access: wire.MayRead, Name: "bob"}
	must[empty](ann, "modifyAclEntries", aclRequest{"/ann", []aclEntry{bob}})
	if entries := must[just[aclStatus]](ann, "getAclStatus", pathRequest{"/ann"}).Value.Entries; !slices.Equal(entries, []aclEntry{bob, {Kind: wire.ACLGroup, Access: 5}}) {
		t.Errorf("the entries are %+v", entries)
	}
	if status := must[just[fileStatus]](ann, "getFileInfo", pathRequest{"/ann"}).Value; status.Flags != aclFlag || status.Permission.Bits != aclModeBit|0o755 {
		t.Errorf("the status is %+v", status)
	}
	must[empty](ann, "removeAcl", pathRequest{"/ann"})
	if status := must[just[fileStatus]](ann, "getFileInfo", pathRequest{"/ann"}).Value; status.Flags != 0 {
		t.Errorf("the status is %+v", status)
	}
}

func TestSnapshotsAreListedAndCompared(t *testing.T) {
	ann := start(t, cluster.Options{DataNodes: 1}).as("ann")
	must[just[string]](ann, "createSnapshot", snapshotRequest{Dir: "/ann", Name: "monday"})
	must[empty](ann, "createSymlink", symlinkRequest{Target: "elsewhere", Path: "/ann/link"})
	if link := must[just[fileStatus]](ann, "getFileLinkInfo", pathRequest{"/ann/link"}).Value; link.Type != linkType || link.Target != "elsewhere" {
		t.Errorf("the link is %+v", link)
	}
	if diff := must[just[diffReport]](ann, "getSnapshotDiffReport", snapshotRequest{Dir: "/ann", Name: "monday"}).Value; !slices.Contains(diff.Entries, diffEntry{Path: "link", Label: "+"}) {
		t.Errorf("the diff is %+v", diff)
	}
	// Without the slash, Hadoop would take the path for a relative one.
	if dirs := must[just[just[[]snapshottable]]](ann, "getSnapshottableDirListing", empty{}).Value.Value; len(dirs) != 1 || dirs[0].Parent != "/" || dirs[0].Status.Name != "ann" {
		t.Errorf("the directories are %+v", dirs)
	}
}

func TestATierIsAStoragePolicy(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1})
	ann := s.as("ann")
	if policy := must[just[storagePolicy]](ann, "getStoragePolicy", pathRequest{"/ann"}).Value; policy.Name != "HOT" {
		t.Errorf("without a rule, the policy is %+v", policy)
	}
	check(t, s.admin.SetStorage(t.Context(), "/", wire.StorageRule{Storage: wire.Storage{Tier: "archive"}, Fields: wire.StorageTier}))
	policy := must[just[storagePolicy]](ann, "getStoragePolicy", pathRequest{"/ann"}).Value
	if policy.ID != 2 || policy.Name != "COLD" || !slices.Equal(policy.Types.Value, []semantics.StorageType{3}) {
		t.Errorf("the policy is %+v", policy)
	}
	if all := must[just[[]storagePolicy]](ann, "getStoragePolicies", empty{}).Value; len(all) != 3 || all[0].Name != policy.Name {
		t.Errorf("the policies are %+v", all)
	}
	fails(ann, "getStoragePolicy", pathRequest{"/ann/absent"}, "FileNotFoundException")
}

package namespace_test

import (
	"testing"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

func TestEveryBlockOfAFileIsSharedWithItsCopyOrItsSnapshot(t *testing.T) {
	for name, share := range map[string]func(*client){
		"copy": func(c *client) {
			try(c, namespace.CopyObject, &wire.CopyObjectRequest{From: "/b/d/f", To: "/b/copy"}, nil)
		},
		"snapshot": func(c *client) { try(c, namespace.CreateSnapshot, &wire.SnapshotRequest{Path: "/b", Name: "s"}, nil) },
		"moved out of a snapshot": func(c *client) {
			try(c, namespace.CreateSnapshot, &wire.SnapshotRequest{Path: "/b/d", Name: "s"}, nil)
			try(c, namespace.Rename, &wire.RenameRequest{From: "/b/d/f", To: "/b/moved"}, nil)
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, ann := bucket(t)
			try(ann, namespace.Mkdir, &wire.MkdirRequest{Path: "/b/d", Mode: 0o755}, nil)
			blocks := []wire.BlockID{ann.put("/b/d/f", 10), ann.put("/b/d/2", 10), ann.put("/b/d/3", 10)}
			try(ann, namespace.Concat, &wire.ConcatRequest{Target: "/b/d/f", Sources: []string{"/b/d/2", "/b/d/3"}}, nil)
			expect := func(want bool) {
				for i, id := range blocks {
					if block, _ := ann.ns.Block(id); ann.ns.Shared(block) != want {
						t.Fatalf("block %d is shared: %v, want %v", i, !want, want)
					}
				}
			}
			expect(false)
			share(ann)
			expect(true)
		})
	}
}

func TestBlocksAreJudgedAgainWhenNoSnapshotSharesThem(t *testing.T) {
	_, ann := bucket(t)
	block, _ := ann.ns.Block(ann.put("/b/f", 10))
	for _, name := range []string{"old", "new"} {
		try(ann, namespace.CreateSnapshot, &wire.SnapshotRequest{Path: "/b", Name: name}, nil)
	}
	rule := wire.StorageRule{Fields: wire.StorageCode, Storage: wire.Storage{Code: wire.ErasureCode{Data: 2, Parity: 1}}}
	try(ann, namespace.SetStorage, &wire.SetStorageRequest{Path: "/b", Rule: rule}, nil)
	for i, name := range []string{"old", "new"} {
		ann.ns.TakeEffects()
		try(ann, namespace.DeleteSnapshot, &wire.SnapshotRequest{Path: "/b", Name: name}, nil)
		if shared, swept := ann.ns.Shared(block), ann.ns.TakeEffects().Rules; shared != (i == 0) || swept == shared {
			t.Fatalf("without the snapshot %s, the block is shared: %v, and is judged again: %v", name, shared, swept)
		}
	}
}

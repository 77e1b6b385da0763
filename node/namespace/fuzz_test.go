package namespace_test

import (
	"bytes"
	"testing"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// furnished returns a namespace with some of everything, and how it came about.
func furnished(t fataler) *harness {
	c := newHarness(t).connect(admin)
	for _, path := range []string{"/a/b/f", "/a/b/g", "/a/h", "/c/i"} {
		c.put(path, 10)
	}
	c.code(c.put("/a/coded", 10))
	c.reweigh()
	c.reserve(c.put("/a/reserved", 10), smallCode)
	try(c, namespace.Concat, &wire.ConcatRequest{Target: "/a/b/f", Sources: []string{"/a/b/g"}}, nil)
	try(c, namespace.SetGuard, &wire.SetGuardRequest{Path: "/a", Protected: new(true), Names: new(int64(99))}, nil)
	try(c, namespace.SetPlacement, &wire.SetPlacementRequest{Path: "/a", Together: true}, nil)
	try(c, namespace.CreateSnapshot, &wire.SnapshotRequest{Path: "/a", Name: "s"}, nil)
	try(c, namespace.Truncate, &wire.TruncateRequest{Path: "/a/b/f", Length: 5}, nil)
	try(c, namespace.Rename, &wire.RenameRequest{From: "/a/b", To: "/c/b"}, nil)
	try(c, namespace.SetAttributes, &wire.SetAttributesRequest{Path: "/a/h", Attributes: wire.Attributes{Owner: "ann", Replication: 2}}, nil)
	try(c, namespace.Delete, &wire.DeleteRequest{Path: "/c/i"}, nil)
	try(c, namespace.Create, &wire.CreateRequest{Path: "/c/upload", Kind: wire.CreateUpload}, nil)
	file := try(c, namespace.Append, &wire.AppendRequest{Path: "/a/h"}, nil).File
	try(c, namespace.Commit, &wire.CommitRequest{File: file.ID, Block: c.store(7)}, nil)
	mustApply(c.harness, namespace.RotateKeys, nameNode, &wire.TokenKey{ID: 2})
	try(c, namespace.Revoke, &wire.RevokeRequest{Revocation: wire.Revocation{Name: "eve", Through: wire.SerialAt(c.now.Std())}}, nil)
	return c.harness
}

// readAll makes every kind of read. It minds no error, only a crash or a hang.
func readAll(ns *namespace.Namespace) {
	ns.Settings.Keys.Sign(wire.Grant{})
	ns.Totals()
	for block := range ns.Blocks(0) {
		ns.RuleOf(block.Dir)
		ns.Fate(block.ID + 1)
		if coding, coded := ns.Coding(block.ID); coded {
			ns.Fate(coding.Fragment(0).ID)
		}
	}
	for range ns.Misweighed(0) {
	}
	visit := func(file *namespace.ScannedFile) bool {
		for range file.Blocks() {
			file.Describe()
		}
		return true
	}
	for _, user := range []*wire.Identity{admin, {Name: "ann", Role: wire.RoleUser}} {
		for _, path := range []string{"/", "/a", "/a/h", "/c/b/f", "/c/i", "/a/.snapshot", "/a/.snapshot/s", "/a/.snapshot/s/b/f"} {
			_, _ = ns.List(user, &wire.ListRequest{Path: path}, new(wire.Listing))
			_, _ = ns.Locate(user, &wire.LocateRequest{Path: path}, 100)
			_, _ = ns.Summarize(user, path)
			_, _ = ns.Placement(user, path)
			_, _ = ns.Snapshots(user, &wire.ListSnapshotsRequest{Path: path})
			_, _ = ns.Scan(user, &wire.CheckTreeRequest{Path: path}, 100, visit)
			_ = ns.CheckTreeRemovable(user, path)
			ns.LeaseAt(user, path)
			ns.FindInTrash(user, path)
		}
		_, _ = ns.Scan(user, &wire.CheckTreeRequest{Trash: true}, 100, visit)
		_, _ = ns.ListTrash(user, &wire.ListTrashRequest{}, 0)
		_, _ = ns.ListTrash(user, &wire.ListTrashRequest{Path: "/c"}, 0)
		ns.Leases(user, 0)
		ns.Guards(user, 0)
	}
}

func FuzzImage(f *testing.F) {
	h := furnished(f)
	f.Add(h.bytesOf(h.ns.Image()))
	f.Fuzz(func(_ *testing.T, image []byte) {
		if ns, err := namespace.Load(bytes.NewReader(image)); err == nil {
			readAll(ns)
		}
	})
}

func TestNoByteOfAnImageMakesAReadCrashOrHang(t *testing.T) {
	h := furnished(t)
	image, refused := h.bytesOf(h.ns.Image()), 0
	for i, was := range image {
		for _, image[i] = range []byte{0, was - 1, was + 1, 0xc0} {
			if ns, err := namespace.Load(bytes.NewReader(image)); err == nil {
				readAll(ns)
			} else {
				refused++
			}
		}
		image[i] = was
	}
	if refused < len(image) {
		t.Errorf("only %d of %d changes were refused", refused, 4*len(image))
	}
}

// FuzzEdit applies an entry at some point of a history. Whatever it does must leave an image that loads.
func FuzzEdit(f *testing.F) {
	history := furnished(f).log
	for i, entry := range history {
		f.Add(uint8(i), entry)
	}
	f.Fuzz(func(t *testing.T, after uint8, entry []byte) {
		h := newHarness(t)
		for _, earlier := range history[len(h.log):max(len(h.log), min(int(after), len(history)))] {
			h.replay(earlier)
		}
		if _, err := h.ns.Apply(h.txid+1, entry); err == nil {
			readAll(h.restore(h.ns.Image(), 0).ns)
		}
	})
}

package namespace_test

import (
	"bytes"
	"crypto/md5"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// bucket returns an administrator's client and ann's, who owns /b.
func bucket(t fataler) (root, ann *client) {
	h := newHarness(t)
	root = h.connect(admin)
	try(root, namespace.Mkdir, &wire.MkdirRequest{Path: "/b", Mode: 0o755, Owner: "ann"}, nil)
	return root, h.connect(&wire.Identity{Name: "ann", Role: wire.RoleUser})
}

func digestsOf(text string) *wire.Digests {
	sum := md5.Sum([]byte(text))
	return &wire.Digests{MD5: sum[:]}
}

func (c *client) putObject(path string) {
	c.t.Helper()
	try(c, namespace.Create, &wire.CreateRequest{Path: path, Object: true, Overwrite: true, Block: c.store(10), Digests: digestsOf(path)}, nil)
}

func (c *client) deleteObject(path string) {
	c.t.Helper()
	try(c, namespace.Delete, &wire.DeleteRequest{Path: path, Object: wire.FileObject}, nil)
}

func (c *client) listObjects(r wire.ListObjectsRequest) (rows []wire.ListedObject, reply wire.ListObjectsReply) {
	c.t.Helper()
	reply, payload, err := c.ns.ListObjects(c.user, &r, nil)
	c.expect(err, nil)
	c.expect(wire.ParseObjects(payload, func(o *wire.ListedObject) { rows = append(rows, *o) }), nil)
	return rows, reply
}

func (c *client) etag(path string) wire.ETag {
	c.t.Helper()
	object, err := c.ns.StatObject(c.user, path)
	c.expect(err, nil)
	return object.ETag
}

func (c *client) expectStat(path string, kind error) wire.FileStatus {
	c.t.Helper()
	status, err := c.ns.Stat(admin, path)
	c.expect(err, kind)
	return status
}

func TestObjectsAreListedAsASortedModelLists(t *testing.T) {
	text := func(least, most int) *rapid.Generator[string] {
		return rapid.Custom(func(t *rapid.T) string {
			return strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "a", "/", "/", "-", ".", "0", "\x01", "\xff"}), least, most).Draw(t, "text"), "")
		})
	}
	rapid.Check(t, func(t *rapid.T) {
		_, ann := bucket(t)
		var keys []string
		for _, key := range rapid.SliceOfN(text(1, 6), 10, 80).Draw(t, "keys") {
			var err error
			if dir, marker := strings.CutSuffix(key, "/"); marker {
				_, err = call(ann, namespace.Mkdir, &wire.MkdirRequest{Path: "/b/" + dir, Mode: 0o755, Parents: true, Object: true})
			} else {
				_, err = call(ann, namespace.Create, &wire.CreateRequest{Path: "/b/" + key, Object: true})
			}
			if err == nil {
				keys = append(keys, key)
			}
		}
		slices.Sort(keys)
		for range 20 {
			r := wire.ListObjectsRequest{
				Path: "/b", Prefix: strings.ReplaceAll(text(0, 2).Draw(t, "prefix"), "/", ""), Start: "\x00",
				Delimiter: text(0, 2).Draw(t, "delimiter"), Limit: rapid.IntRange(1, 6).Draw(t, "limit"),
			}
			if r.Delimiter == "" {
				r.Start = max(r.Start, text(0, 5).Draw(t, "start"))
			}
			var got, want []string
			for _, key := range keys {
				if rest, found := strings.CutPrefix(key, r.Prefix); found && key >= r.Start {
					if before, _, grouped := strings.Cut(rest, r.Delimiter); grouped && r.Delimiter != "" {
						key = r.Prefix + before + r.Delimiter
					}
					want = append(want, key)
				}
			}
			for more := true; more; {
				rows, reply := ann.listObjects(r)
				for _, row := range rows {
					got = append(got, string(row.Key))
				}
				if more, r.Start = reply.More, reply.Next; more && len(rows) != r.Limit || len(got) > len(want) {
					t.Fatalf("a page of %d ends %q", len(rows), got)
				}
			}
			if want = slices.Compact(want); !slices.Equal(got, want) {
				t.Fatalf("%+v lists %q, want %q", r, got, want)
			}
		}
	})
}

func TestAnETagChangesWithTheContentAndOnlyThen(t *testing.T) {
	_, ann := bucket(t)
	ann.putObject("/b/stored")
	ann.put("/b/plain", 10)
	if got := ann.etag("/b/stored"); got != digestsOf("/b/stored").ETag() {
		t.Fatalf("the stored ETag is %s", got)
	}
	for _, path := range []string{"/b/stored", "/b/plain"} {
		seen := []wire.ETag{ann.etag(path)}
		step := func(what string, changes bool) {
			t.Helper()
			now := ann.etag(path)
			if changes && slices.Contains(seen, now) || !changes && now != seen[len(seen)-1] {
				t.Fatalf("%s: after %s the ETag is %s, and was %s", path, what, now, seen)
			}
			seen = append(seen, now)
		}
		appendBytes := func(n int64) {
			file := try(ann, namespace.Append, &wire.AppendRequest{Path: path}, nil).File.ID
			try(ann, namespace.Commit, &wire.CommitRequest{File: file, Block: ann.store(n), Close: true}, nil)
		}
		try(ann, namespace.SetAttributes, &wire.SetAttributesRequest{Path: path, Attributes: wire.Attributes{ModTime: new(wire.Time(1)), Mode: new(wire.Mode(0o600))}}, nil)
		try(ann, namespace.Rename, &wire.RenameRequest{From: path, To: path + "2"}, nil)
		path += "2"
		step("touch, chmod and mv", false)
		file := try(ann, namespace.Append, &wire.AppendRequest{Path: path, Atomic: true}, nil).File.ID
		try(ann, namespace.Commit, &wire.CommitRequest{File: file, Block: ann.store(3)}, nil)
		try(ann, namespace.Abandon, &wire.AbandonRequest{File: file}, nil)
		step("an append that was taken back", false)
		appendBytes(5)
		step("an append", true)
		try(ann, namespace.Truncate, &wire.TruncateRequest{Path: path, Length: 4}, nil)
		step("a truncation", true)
		appendBytes(6)
		step("an append to the first length", true)
		ann.put("/b/more", 1)
		try(ann, namespace.Concat, &wire.ConcatRequest{Target: path, Sources: []string{"/b/more"}}, nil)
		step("a concat", true)
		file = try(ann, namespace.Append, &wire.AppendRequest{Path: path}, nil).File.ID
		try(ann, namespace.Rewrite, &wire.RewriteRequest{File: file, Keep: 11, Pieces: []wire.Piece{{StoredBlock: *ann.store(4)}}, Close: true}, nil)
		step("a rewrite of the first block", true)
		try(ann, namespace.Create, &wire.CreateRequest{Path: path, Overwrite: true, IfETag: seen[0]}, wire.Changed)
		try(ann, namespace.Create, &wire.CreateRequest{Path: path, Overwrite: true, IfETag: ann.etag(path)}, nil)
	}
}

func TestADigestIsToldOnlyToReaders(t *testing.T) {
	_, ann := bucket(t)
	ann.putObject("/b/pin")
	try(ann, namespace.SetAttributes, &wire.SetAttributesRequest{Path: "/b/pin", Attributes: wire.Attributes{Mode: new(wire.Mode(0o600))}}, nil)
	eve, secret := ann.connect(&wire.Identity{Name: "eve", Role: wire.RoleUser}), ann.etag("/b/pin")
	if rows, _ := eve.listObjects(wire.ListObjectsRequest{Path: "/b"}); len(rows) != 1 || !bytes.Contains(rows[0].ETag, []byte("-")) {
		t.Fatalf("eve sees %q", rows[0].ETag)
	}
	for _, guess := range []wire.ETag{secret, wire.EmptyETag} {
		try(eve, namespace.Create, &wire.CreateRequest{Path: "/b/pin", Overwrite: true, IfETag: guess}, wire.Changed)
	}
}

var fiveCopies = wire.StorageRule{Fields: wire.StorageReplication, Storage: wire.Storage{Replication: 5}}

func TestOnlyUntouchedImpliedDirectoriesGoWithTheirLastObject(t *testing.T) {
	root, ann := bucket(t)
	for name, touch := range map[string]func(dir string){
		"chmod": func(dir string) {
			try(ann, namespace.SetAttributes, &wire.SetAttributesRequest{Path: dir, Attributes: wire.Attributes{Mode: new(wire.Mode(0o700))}}, nil)
		},
		"quota": func(dir string) {
			try(root, namespace.SetGuard, &wire.SetGuardRequest{Path: dir, Names: new(int64(9))}, nil)
		},
		"snap": func(dir string) { try(ann, namespace.CreateSnapshot, &wire.SnapshotRequest{Path: dir, Name: "s"}, nil) },
		"xattr": func(dir string) {
			try(ann, namespace.SetXattr, &wire.SetXattrRequest{Path: dir, Xattr: wire.Xattr{Name: "user.a"}}, nil)
		},
		"storage": func(dir string) {
			try(ann, namespace.SetStorage, &wire.SetStorageRequest{Path: dir, Rule: fiveCopies}, nil)
		},
		"mark": func(dir string) {
			try(ann, namespace.Mkdir, &wire.MkdirRequest{Path: dir, Parents: true, Object: true}, nil)
		},
	} {
		dir := "/b/" + name
		ann.putObject(dir + "/x/y/file")
		touch(dir)
		ann.deleteObject(dir + "/x/y/file")
		ann.expectStat(dir+"/x", wire.NotFound)
		ann.expectStat(dir, nil)
	}
	ann.put("/b/plain/file", 1)
	ann.deleteObject("/b/plain/file")
	ann.expectStat("/b/plain", nil)

	// An upload outlasts the directory that it began in, and so does what the trash has.
	ann.putObject("/b/d/old")
	file := try(ann, namespace.Create, &wire.CreateRequest{Path: "/b/d/new", Kind: wire.CreateUpload, Object: true}, nil).File.ID
	ann.deleteObject("/b/d/old")
	ann.expectStat("/b/d", wire.NotFound)
	try(ann, namespace.Commit, &wire.CommitRequest{File: file, Close: true}, nil)
	ann.deleteObject("/b/d/new")
	try(ann, namespace.RestoreTrash, &wire.RestoreTrashRequest{Path: "/b/d/old", ID: ann.ns.FindInTrash(ann.user, "/b/d/old")}, nil)
	try(root, namespace.Create, &wire.CreateRequest{Path: "/no-bucket/file", Object: true}, wire.NotFound)
}

func TestACopySharesBlocksAndOpensNothing(t *testing.T) {
	_, ann := bucket(t)
	block := ann.put("/b/private", 10)
	try(ann, namespace.SetAttributes, &wire.SetAttributesRequest{Path: "/b/private", Attributes: wire.Attributes{Mode: new(wire.Mode(0o600))}}, nil)
	try(ann, namespace.CopyObject, &wire.CopyObjectRequest{From: "/b/private", To: "/b/copy"}, nil)
	if mode := ann.expectStat("/b/copy", nil).Mode; mode != 0o600 || ann.etag("/b/copy") != ann.etag("/b/private") {
		t.Fatalf("the copy has the mode %o, or another ETag", mode)
	}
	for _, path := range []string{"/b/private", "/b/copy"} {
		if _, held := ann.ns.Block(block); !held {
			t.Fatalf("the block went before %s", path)
		}
		try(ann, namespace.Delete, &wire.DeleteRequest{Path: path, SkipTrash: true}, nil)
	}
	if _, held := ann.ns.Block(block); held {
		t.Fatal("the block is left")
	}
	ann.connect(admin).putObject("/b/theirs")
	try(ann.connect(admin), namespace.SetAttributes, &wire.SetAttributesRequest{Path: "/b/theirs", Attributes: wire.Attributes{Owner: "bob"}}, nil)
	if try(ann, namespace.CopyObject, &wire.CopyObjectRequest{From: "/b/theirs", To: "/b/mine"}, nil).File != nil {
		t.Fatal("a reader got a hold on another's blocks")
	}
}

func (c *client) putPart(path string, upload wire.FileID, number int, length int64, kind error) wire.PartID {
	c.t.Helper()
	r := &wire.CreateRequest{Path: path, Multipart: upload, Part: number, Block: c.store(length), Attributes: wire.Attributes{Replication: 2}}
	if file := try(c, namespace.Create, r, kind).File; file != nil {
		return wire.PartID{Number: number, ID: file.ID}
	}
	return wire.PartID{}
}

func (c *client) expectUse(path string, stored, blocks int64) {
	c.t.Helper()
	c.reclaim()
	if sum, _ := c.ns.Summarize(admin, path); sum.Space() != stored || c.ns.BlockCount() != blocks {
		c.t.Fatalf("%s takes %d in %d blocks, want %d in %d", path, sum.Space(), c.ns.BlockCount(), stored, blocks)
	}
}

func TestPartsCountTowardsQuotasUntilTheirUploadEnds(t *testing.T) {
	root, ann := bucket(t)
	try(root, namespace.SetGuard, &wire.SetGuardRequest{Path: "/b", Space: new(int64(200))}, nil)
	begin := func(path string) wire.FileID {
		return try(ann, namespace.BeginMultipart, &wire.BeginMultipartRequest{Path: path}, nil).File.ID
	}
	big, other, idle := begin("/b/d/big"), begin("/b/other"), begin("/b/idle")
	stale := ann.putPart("/b/d/big", big, 7, 40, nil)
	parts := []wire.PartID{ann.putPart("/b/d/big", big, 2, 20, nil), ann.putPart("/b/d/big", big, 7, 50, nil)}
	ann.putPart("/b/d/big", big, 5, 10, nil)
	ann.putPart("/b/other", other, 1, 21, wire.OverQuota)
	ann.putPart("/b/other", other, 1, 15, nil)
	ann.putPart("/b/idle", idle, 1, 5, nil)
	ann.expectUse("/b", 200, 5)

	ann = ann.restore(ann.ns.Image(), len(ann.log)).connect(ann.user)
	ann.connect(&wire.Identity{Name: "eve", Role: wire.RoleUser}).putPart("/b/other", other, 2, 1, wire.NotFound)
	try(ann, namespace.CompleteMultipart, &wire.CompleteMultipartRequest{Path: "/b/d/big", Multipart: big, Parts: []wire.PartID{parts[0], stale}}, wire.Stale)
	try(ann, namespace.CompleteMultipart, &wire.CompleteMultipartRequest{Path: "/b/d/big", Multipart: big, Parts: parts}, nil)
	ann.expectUse("/b", 180, 4)
	if located, _ := ann.ns.Locate(ann.user, &wire.LocateRequest{Path: "/b/d/big"}, 9); len(located.Blocks) != 2 || located.Blocks[1].Offset != 20 || located.Status.Size != 70 {
		t.Fatalf("the file is %+v", located)
	}

	ann.now += wire.Time(wire.MultipartLife.Milliseconds())
	due := ann.ns.AbandonedMultiparts(ann.now)
	ann.putPart("/b/other", other, 2, 1, nil)
	mustApply(ann.harness, namespace.ExpireMultiparts, nameNode, &due)
	ann.expectUse("/b", 172, 4)
	try(ann, namespace.AbortMultipart, &wire.AbortMultipartRequest{Path: "/b/idle", Multipart: idle}, wire.NotFound)
	try(ann, namespace.AbortMultipart, &wire.AbortMultipartRequest{Path: "/b/other", Multipart: other}, nil)
	ann.expectUse("/", 140, 2)
}

func TestUploadsAndPartsCountAsNamesUntilTheyEnd(t *testing.T) {
	root, ann := bucket(t)
	try(root, namespace.SetGuard, &wire.SetGuardRequest{Path: "/b", Names: new(int64(5))}, nil)
	expectNames := func(want int64) {
		t.Helper()
		if sum, _ := ann.ns.Summarize(admin, "/b"); sum.Names() != want {
			t.Fatalf("the bucket has %d names, want %d", sum.Names(), want)
		}
	}
	begin := func(path string, kind error) *wire.OpenFile {
		t.Helper()
		return try(ann, namespace.BeginMultipart, &wire.BeginMultipartRequest{Path: path, Xattrs: wire.Xattrs{{Name: "user.a"}}}, kind).File
	}
	first, second := begin("/b/f", nil).ID, begin("/b/f", nil).ID
	ann.putPart("/b/f", first, 1, 1, nil)
	ann.putPart("/b/f", first, 2, 1, nil)
	ann.putPart("/b/f", first, 3, 1, wire.OverQuota)
	begin("/b/g", wire.OverQuota)
	resent := ann.putPart("/b/f", first, 2, 1, nil)

	ann = ann.restore(ann.ns.Image(), len(ann.log)).connect(ann.user)
	expectNames(5)
	try(ann, namespace.CompleteMultipart, &wire.CompleteMultipartRequest{Path: "/b/f", Multipart: first, Parts: []wire.PartID{resent}}, nil)
	expectNames(3)
	ann.putPart("/b/f", second, 1, 1, nil)
	begin("/b/f", nil)
	begin("/b/f", wire.OverQuota)
	try(ann, namespace.AbortMultipart, &wire.AbortMultipartRequest{Path: "/b/f", Multipart: second}, nil)
	expectNames(3)
	ann.now += 1 + wire.Time(wire.MultipartLife.Milliseconds())
	mustApply(ann.harness, namespace.ExpireMultiparts, nameNode, new(ann.ns.AbandonedMultiparts(ann.now)))
	expectNames(2)
}

func TestAnUploadDoesNotFollowItsPathOutOfAPrivateDirectory(t *testing.T) {
	_, ann := bucket(t)
	try(ann, namespace.Mkdir, &wire.MkdirRequest{Path: "/b/private", Mode: 0o700}, nil)
	upload := try(ann, namespace.BeginMultipart, &wire.BeginMultipartRequest{Path: "/b/private/f"}, nil).File.ID
	part := ann.putPart("/b/private/f", upload, 1, 10, nil)
	try(ann, namespace.Delete, &wire.DeleteRequest{Path: "/b/private", SkipTrash: true}, nil)
	try(ann, namespace.CompleteMultipart, &wire.CompleteMultipartRequest{Path: "/b/private/f", Multipart: upload, Parts: []wire.PartID{part}}, wire.NotFound)
	try(ann, namespace.AbortMultipart, &wire.AbortMultipartRequest{Path: "/b/private/f", Multipart: upload}, nil)
	ann.expectUse("/", 0, 0)
}

func TestAnUploadTakesTheMostParts(t *testing.T) {
	_, ann := bucket(t)
	r := &wire.CompleteMultipartRequest{Path: "/b/f", Multipart: try(ann, namespace.BeginMultipart, &wire.BeginMultipartRequest{Path: "/b/f"}, nil).File.ID}
	for number := 1; number <= wire.MaxParts; number++ {
		r.Parts = append(r.Parts, ann.putPart(r.Path, r.Multipart, number, 1, nil))
	}
	ann.putPart(r.Path, r.Multipart, wire.MaxParts+1, 1, wire.Invalid)
	try(ann, namespace.CompleteMultipart, r, nil)
	ann.expectUse("/b", 2*wire.MaxParts, wire.MaxParts)
}

func BenchmarkAPageOfAMillionObjects(b *testing.B) {
	_, ann := bucket(b)
	name := func(i int) string { return fmt.Sprintf("part-%07d", i) }
	for i := range 1_000_000 {
		try(ann, namespace.Create, &wire.CreateRequest{Path: "/b/" + name(i), Object: true, Digests: digestsOf("")}, nil)
	}
	for _, start := range []int{0, 500_000, 999_000} {
		b.Run(name(start), func(b *testing.B) {
			var page []byte
			for b.Loop() {
				_, page, _ = ann.ns.ListObjects(ann.user, &wire.ListObjectsRequest{Path: "/b", Start: name(start), Limit: 1000}, page[:0])
			}
			b.ReportMetric(float64(len(page)), "bytes/page")
		})
	}
}

func TestAnUploadGoesOnceNoQuotaPaysForIt(t *testing.T) {
	_, ann := bucket(t)
	for dir, skipTrash := range map[string]bool{"/b/gone": true, "/b/trashed": false} {
		try(ann, namespace.Mkdir, &wire.MkdirRequest{Path: dir, Mode: 0o755}, nil)
		ann.putPart(dir+"/f", try(ann, namespace.BeginMultipart, &wire.BeginMultipartRequest{Path: dir + "/f"}, nil).File.ID, 1, 10, nil)
		try(ann, namespace.Delete, &wire.DeleteRequest{Path: dir, SkipTrash: skipTrash}, nil)
	}
	mustApply(ann.harness, namespace.ExpireMultiparts, nameNode, new(ann.ns.AbandonedMultiparts(ann.now)))
	try(ann, namespace.RestoreTrash, &wire.RestoreTrashRequest{Path: "/b/trashed", ID: ann.ns.FindInTrash(ann.user, "/b/trashed")}, nil)
	ann.expectUse("/b", 20, 1)
}

func TestAnObjectDeleteKeepsADirectoryThatCouldNotBeMadeAgain(t *testing.T) {
	root, ann := bucket(t)
	set := func(a wire.Attributes) func(string) {
		return func(dir string) {
			try(root, namespace.SetAttributes, &wire.SetAttributesRequest{Path: dir, Attributes: a}, nil)
		}
	}
	acl, err := wire.ParseACL("user::rwx,group::r-x,other::r-x,default:user::rwx,default:user:eve:rwx,default:group::r-x,default:mask::rwx,default:other::r-x")
	root.expect(err, nil)
	for name, give := range map[string]func(dir string){
		"mode": set(wire.Attributes{Mode: new(wire.Mode(0o700))}), "sticky": set(wire.Attributes{Mode: new(wire.Mode(0o1777))}),
		"owner": set(wire.Attributes{Owner: "bob"}), "group": set(wire.Attributes{Group: "hr"}), "acl": set(wire.Attributes{ACL: &acl}),
		"quota": func(dir string) {
			try(root, namespace.SetGuard, &wire.SetGuardRequest{Path: dir, Space: new(int64(9))}, nil)
		},
		"storage": func(dir string) {
			try(root, namespace.SetStorage, &wire.SetStorageRequest{Path: dir, Rule: fiveCopies}, nil)
		},
	} {
		top := "/" + name
		try(root, namespace.Mkdir, &wire.MkdirRequest{Path: top + "/hr/pay", Mode: 0o755, Parents: true}, nil)
		give(top + "/hr/pay")
		try(root, namespace.Delete, &wire.DeleteRequest{Path: top + "/hr/pay", Object: wire.DirectoryObject}, nil)
		try(root, namespace.Delete, &wire.DeleteRequest{Path: top, Object: wire.BucketObject}, wire.NotEmpty)
		root.expectStat(top+"/hr/pay", nil)

		try(root, namespace.Mkdir, &wire.MkdirRequest{Path: top + "2", Mode: 0o755}, nil)
		give(top + "2")
		try(root, namespace.Delete, &wire.DeleteRequest{Path: top + "2", Object: wire.BucketObject}, wire.NotEmpty)
	}

	// What is born under a default ACL goes, but not what would now be born more open.
	ann.putObject("/b/before/f")
	set(wire.Attributes{ACL: &acl})("/b")
	ann.putObject("/b/after/f")
	for dir, kind := range map[string]error{"/b/before": nil, "/b/after": wire.NotFound} {
		ann.deleteObject(dir + "/f")
		ann.expectStat(dir, kind)
	}
}

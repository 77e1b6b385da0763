package namespace_test

import (
	"fmt"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// openCluster returns an administrator and ann, of a namespace in whose root anyone may write.
func openCluster(t *testing.T) (root, asAnn *client) {
	root = newHarness(t).connect(admin)
	root.chmod("/", 0o777)
	return root, root.connect(ann)
}

func (c *client) chmod(path string, mode wire.Mode) {
	c.t.Helper()
	try(c, namespace.SetAttributes, &wire.SetAttributesRequest{Path: path, Attributes: wire.Attributes{Mode: &mode}}, nil)
}

func (c *client) remove(path string) wire.TrashID {
	c.t.Helper()
	return try(c, namespace.Delete, &wire.DeleteRequest{Path: path, Recursive: true}, nil).Trash
}

func (c *client) undelete(path string, kind error) {
	c.t.Helper()
	try(c, namespace.RestoreTrash, &wire.RestoreTrashRequest{Path: path, ID: c.ns.FindInTrash(c.user, path)}, kind)
}

func (h *harness) expectRights(path, want string) {
	h.t.Helper()
	if s := h.stat(path); fmt.Sprintf("%s:%s %04o", s.Owner, s.Group, s.Mode) != want {
		h.t.Fatalf("%s is %+v, want %s", path, s, want)
	}
}

func (h *harness) expectRead(user *wire.Identity, path string, kind error) {
	h.t.Helper()
	_, err := h.ns.Locate(user, &wire.LocateRequest{Path: path}, 1)
	h.expect(err, kind)
}

func TestAReplacementIsNoMoreOpenThanWhatItReplaces(t *testing.T) {
	root, c := openCluster(t)
	replace := func(by *client, attributes wire.Attributes, exact bool, want string) {
		t.Helper()
		try(by, namespace.Create, &wire.CreateRequest{Path: "/f", Overwrite: true, Attributes: attributes, ExactMode: exact}, nil)
		c.expectRights("/f", want)
	}
	replace(c, wire.Attributes{Group: "dev", Mode: new(wire.Mode(0o660))}, false, "ann:dev 0660")
	replace(root, wire.Attributes{}, false, "ann:dev 0660")
	replace(c, wire.Attributes{Mode: new(wire.Mode(0o644))}, false, "ann:dev 0640")
	replace(root, wire.Attributes{Group: "ops"}, false, "ann:ops 0600")
	replace(root, wire.Attributes{Owner: "bob", Mode: new(wire.Mode(0o755))}, true, "bob:ops 0755")
}

func TestAConcatShowsItsSourcesToNobodyNew(t *testing.T) {
	root, c := openCluster(t)
	for _, row := range []struct {
		group          string
		source, target wire.Mode
		want           string
	}{
		{"dev", 0o644, 0o666, "ann:dev 0666"},
		{"dev", 0o640, 0o664, "ann:dev 0660"},
		{"dev", 0o600, 0o644, "ann:dev 0600"},
		{"ops", 0o644, 0o664, "ann:dev 0664"},
		{"ops", 0o640, 0o640, "ann:dev 0600"},
	} {
		for path, a := range map[string]wire.Attributes{"/source": {Group: row.group, Mode: &row.source}, "/target": {Group: "dev", Mode: &row.target}} {
			c.put(path, 1)
			try(root, namespace.SetAttributes, &wire.SetAttributesRequest{Path: path, Attributes: a}, nil)
		}
		try(c, namespace.Concat, &wire.ConcatRequest{Target: "/target", Sources: []string{"/source"}}, nil)
		c.expectRights("/target", row.want)
		c.remove("/target")
	}
}

func TestANewHomeIsPrivate(t *testing.T) {
	c := newHarness(t).connect(ann)
	c.put("/user/ann/notes/f", 1)
	c.expectRights("/user", "dfs:supergroup 0755")
	c.expectRights("/user/ann", "ann:supergroup 0700")
}

func TestAParentComesBackAsItWasOrTheCallFails(t *testing.T) {
	_, c := openCluster(t)
	for _, name := range []string{"whole", "gone", "remade"} {
		c.put("/"+name+"/sub/pay.csv", 1)
		c.chmod("/"+name, 0o700)
	}
	c.remove("/whole")
	c.remove("/gone/sub/pay.csv")
	try(c, namespace.Delete, &wire.DeleteRequest{Path: "/gone", Recursive: true, SkipTrash: true}, nil)
	c.remove("/remade")
	c.put("/remade/other", 1)
	for _, name := range []string{"whole", "gone", "remade"} {
		c.undelete("/"+name+"/sub/pay.csv", nil)
		c.expectRead(bob, "/"+name+"/sub/pay.csv", wire.Denied)
		c.expectRead(ann, "/"+name+"/sub/pay.csv", nil)
	}
	c.expectRights("/gone", "ann:supergroup 0700")

	upload := try(c, namespace.Create, &wire.CreateRequest{Path: "/whole/new/f", Kind: wire.CreateUpload}, nil).File
	c.remove("/whole")
	try(c, namespace.Commit, &wire.CommitRequest{File: upload.ID, Close: true}, wire.NotFound)
	try(c, namespace.Create, &wire.CreateRequest{Path: "/whole/f", NoParents: true}, wire.NotFound)
}

func TestAFileStaysClosedInADirectoryThatAnotherHasMadeAgain(t *testing.T) {
	root, c := openCluster(t)
	root.put("/private/pay.csv", 1)
	root.chmod("/private", 0o700)
	root.remove("/private")
	c.put("/private/other", 1)
	c.chmod("/private", 0o700)
	root.undelete("/private/pay.csv", nil)
	c.expectRead(ann, "/private/pay.csv", wire.Denied)
}

func TestALongerVersionStaysClosedAtAnotherPath(t *testing.T) {
	_, c := openCluster(t)
	c.put("/f", 2)
	item := try(c, namespace.Truncate, &wire.TruncateRequest{Path: "/f", Length: 1}, nil).Trash
	c.chmod("/f", 0o600)
	try(c, namespace.RestoreTrash, &wire.RestoreTrashRequest{Path: "/f", ID: item, To: "/g"}, nil)
	c.expectRead(bob, "/g", wire.Denied)
}

func TestAnItemFromLevel1NeedsItsParent(t *testing.T) {
	c := newHarnessAt(t, wire.Level1).connect(admin)
	c.put("/a/b/f", 1)
	c.chmod("/a/b", 0o700)
	c.put("/c/f", 1)
	c.remove("/a/b")
	c.remove("/c/f")
	try(c, namespace.Delete, &wire.DeleteRequest{Path: "/c", SkipTrash: true}, nil)
	mustApply(c.harness, namespace.RaiseLevel, nameNode, &namespace.RaiseLevelRequest{Level: wire.Level2})
	c.undelete("/c/f", wire.NotFound)
	c.undelete("/a/b/f", nil)
	c.expectRights("/a/b", "root:supergroup 0700")
}

func TestASnapshotNeedsAnEntrysLatestRightsToo(t *testing.T) {
	root, c := openCluster(t)
	names := []string{"kept", "renamed", "deleted", "replaced", "replaced and deleted", "dir/f"}
	for _, name := range append(names, "public") {
		c.put("/d/"+name, 1)
	}
	try(root, namespace.CreateSnapshot, &wire.SnapshotRequest{Path: "/d", Name: "s"}, nil)
	try(c, namespace.Rename, &wire.RenameRequest{From: "/d/renamed", To: "/elsewhere"}, nil)
	try(c, namespace.Create, &wire.CreateRequest{Path: "/d/replaced", Overwrite: true}, nil)
	try(c, namespace.Create, &wire.CreateRequest{Path: "/d/replaced and deleted", Overwrite: true}, nil)
	for _, path := range []string{"/d/kept", "/elsewhere", "/d/deleted", "/d/replaced", "/d/replaced and deleted", "/d/dir"} {
		c.chmod(path, 0o700)
	}
	for _, path := range []string{"/d/deleted", "/d/replaced and deleted", "/d/dir", "/d/public"} {
		try(c, namespace.Delete, &wire.DeleteRequest{Path: path, Recursive: true, SkipTrash: true}, nil)
	}
	try(root, namespace.CreateSnapshot, &wire.SnapshotRequest{Path: "/d", Name: "later"}, nil)
	try(root, namespace.DeleteSnapshot, &wire.SnapshotRequest{Path: "/d", Name: "later"}, nil)
	c.reclaim()
	for _, name := range names {
		c.expectRead(bob, "/d/.snapshot/s/"+name, wire.Denied)
		c.expectRead(ann, "/d/.snapshot/s/"+name, nil)
	}
	c.expectRead(bob, "/d/.snapshot/s/public", nil)
	_, err := c.ns.Summarize(bob, "/d/.snapshot/s")
	c.expect(err, wire.Denied)
}

func TestOnlyItsOwnerReopensAFileByRestoringASnapshot(t *testing.T) {
	_, c := openCluster(t)
	try(c, namespace.Mkdir, &wire.MkdirRequest{Path: "/d", Mode: 0o777}, nil)
	other := c.connect(bob)
	other.put("/d/secret", 1)
	other.put("/d/group", 1)
	try(c, namespace.CreateSnapshot, &wire.SnapshotRequest{Path: "/d", Name: "s"}, nil)
	other.chmod("/d/secret", 0o600)
	other.chmod("/d/group", 0o444)
	other.remove("/d/group")
	try(c, namespace.RestoreFromSnapshot, &wire.RestoreFromSnapshotRequest{Path: "/d/.snapshot/s/secret"}, wire.Denied)
	try(other, namespace.RestoreFromSnapshot, &wire.RestoreFromSnapshotRequest{Path: "/d/.snapshot/s/secret"}, wire.Denied)
	try(c, namespace.RestoreFromSnapshot, &wire.RestoreFromSnapshotRequest{Path: "/d/.snapshot/s/group"}, nil)
	c.expectRights("/d/group", "bob:supergroup 0444")
}

func TestOwnersSeeAndRestoreWhatOthersDeleted(t *testing.T) {
	root, c := openCluster(t)
	root.put("/shared/theirs", 1)
	root.chmod("/shared", 0o777)
	c.put("/shared/hers", 1)
	c.put("/top", 1)
	c.put("/closed/hers", 1)
	try(root, namespace.SetAttributes, &wire.SetAttributesRequest{Path: "/closed", Attributes: wire.Attributes{Owner: "bob", Mode: new(wire.Mode(0o700))}}, nil)
	other := c.connect(bob)
	for _, path := range []string{"/top", "/shared", "/closed/hers"} {
		other.remove(path)
	}
	if items := c.trash(ann, wire.ListTrashRequest{}); len(items) != 1 || items[0].Path != "/top" {
		t.Fatalf("she sees %+v", items)
	}
	if items := c.trash(ann, wire.ListTrashRequest{Path: "/shared/hers"}); len(items) != 1 {
		t.Fatalf("she finds %+v", items)
	}
	try(c, namespace.EmptyTrash, &wire.EmptyTrashRequest{}, nil) // her own deletions only
	c.undelete("/top", nil)
	c.undelete("/shared/hers", nil)
	c.undelete("/shared/theirs", wire.NotFound)
	c.undelete("/closed/hers", wire.NotFound)
}

func TestTheTrashKnowsEachCommandsItems(t *testing.T) {
	root, _ := openCluster(t)
	for _, name := range []string{"/a", "/b", "/c", "/d"} {
		root.put(name, 10)
	}
	c := &client{harness: root.harness, user: admin, session: 1 << 40}
	mustApply(c.harness, namespace.OpenSession, admin, &namespace.OpenSessionRequest{Session: c.session, Command: "tidy up"})
	first := c.remove("/a")
	root.remove("/b")
	try(c, namespace.Truncate, &wire.TruncateRequest{Path: "/c"}, nil)
	last := func() wire.TrashID {
		reply, _ := c.ns.ListTrash(admin, &wire.ListTrashRequest{}, 0)
		return reply.LastCommand
	}
	items := c.trash(admin, wire.ListTrashRequest{Command: last()})
	if len(items) != 2 || items[0].ID != first || items[1].CommandText != "tidy up" || !items[1].Replaced || items[1].Bytes != 10 {
		t.Fatalf("the last command has %+v", items)
	}
	try(root, namespace.RestoreTrash, &wire.RestoreTrashRequest{Path: "/c", ID: items[1].ID}, wire.Exists)
	try(root, namespace.RestoreTrash, &wire.RestoreTrashRequest{Path: "/c", To: "/d", ID: items[1].ID, Swap: true}, wire.Exists)
	try(root, namespace.RestoreTrash, &wire.RestoreTrashRequest{Path: "/c", ID: items[1].ID, Swap: true}, nil)
	if size := c.stat("/c").Size; size != 10 || last() != first {
		t.Fatalf("it has %d bytes, and the last command is %d", size, last())
	}
}

func TestAnItemExpiresAfterThePeriodThatItWasDeletedUnder(t *testing.T) {
	c := newHarness(t).connect(admin)
	setPeriod := func(period time.Duration) {
		try(c, namespace.SetPolicy, &wire.SetPolicyRequest{Policy: wire.Policy{TrashPeriod: period}, Keys: []string{"trash_period"}, Version: c.ns.Settings.Version}, nil)
	}
	run := func(minutes, wantLeft int) {
		t.Helper()
		for range minutes {
			c.now += 60_000
			if request, due := c.ns.TrashDue(c.now, time.Minute); due {
				mustApply(c.harness, namespace.ExpireTrash, nameNode, &request)
			}
		}
		if left := c.trash(admin, wire.ListTrashRequest{}); len(left) != wantLeft {
			t.Fatalf("%+v are left, want %d", left, wantLeft)
		}
	}
	for path, period := range map[string]time.Duration{"/long": time.Hour, "/short": 10 * time.Minute} {
		c.put(path, 1)
		setPeriod(period)
		c.remove(path)
	}
	setPeriod(time.Minute)
	c.now += 1e10 // the date jumps by months
	run(9, 2)
	run(2, 1)
	run(48, 1)
	run(2, 0)
}

func TestAnAtomicAppendThatIsCutAddsNothing(t *testing.T) {
	c := newHarness(t).connect(admin)
	c.put("/f", 10)
	before := c.stat("/f")
	file := try(c, namespace.Append, &wire.AppendRequest{Path: "/f", Atomic: true}, nil).File
	last := *file.Last
	last.Stamp, last.Length = try(c, namespace.Restamp, &wire.RestampRequest{File: file.ID, Block: last.ID}, nil).Stamp, 20
	try(c, namespace.Commit, &wire.CommitRequest{File: file.ID, Block: &wire.StoredBlock{Block: last, Nodes: holders}}, nil)
	added := c.store(5)
	try(c, namespace.Commit, &wire.CommitRequest{File: file.ID, Block: added}, nil)
	mustApply(c.harness, namespace.CloseSession, nameNode, &wire.SessionRequest{Session: c.session})
	if after := c.stat("/f"); after.Size != before.Size || after.ModTime != before.ModTime || after.Open {
		t.Fatalf("it is %+v, and was %+v", after, before)
	}
	c.expectFate(added.ID, namespace.Garbage)
}

func TestAnUnpublishedTreeHasNoNameAndCountsTowardsItsQuota(t *testing.T) {
	root, c := openCluster(t)
	stage := func(goal string) string {
		return wire.PathIn(try(c, namespace.OpenStage, &wire.OpenStageRequest{Path: goal}, nil).File.ID, wire.StagedTree)
	}
	tree, abandoned := stage("/t/day"), stage("/t/night")
	try(root, namespace.SetGuard, &wire.SetGuardRequest{Path: "/t", Space: new(int64(100))}, nil)
	c.put(tree+"/sub/a", 20)
	c.put(abandoned+"/a", 1)
	try(c, namespace.Create, &wire.CreateRequest{Path: tree + "/b", Block: c.store(20)}, wire.OverQuota)
	if sum, _ := c.ns.Summarize(admin, "/"); sum.Files != 0 || c.stat("/t").Children != 0 {
		t.Fatalf("the root holds %+v", sum)
	}
	c.expectRead(bob, tree+"/sub/a", wire.Denied)
	try(root, namespace.Delete, &wire.DeleteRequest{Path: strings.TrimSuffix(tree, "/tree"), Recursive: true}, wire.NotFound)
	try(c, namespace.CreateSnapshot, &wire.SnapshotRequest{Path: tree, Name: "s"}, wire.Invalid)
	root.put("/theirs/f", 1)
	try(c, namespace.Rename, &wire.RenameRequest{From: "/theirs", To: tree + "/theirs"}, wire.Denied)

	try(c, namespace.Rename, &wire.RenameRequest{From: tree, To: "/t/day"}, nil)
	mustApply(c.harness, namespace.CloseSession, nameNode, &wire.SessionRequest{Session: c.session})
	c.reclaim()
	c.expectRead(bob, "/t/day/sub/a", nil)
	if items := c.trash(ann, wire.ListTrashRequest{}); len(items) != 1 || items[0].Path != "/t/night.unfinished" || items[0].Bytes != 1 {
		t.Fatalf("the trash has %+v", items)
	}
	c.expect(c.ns.RecountHolders(), nil)
}

// nest moves /deep into a new directory that takes its name, as often as it may.
func nest(c *client, times int) (done int) {
	try(c, namespace.Mkdir, &wire.MkdirRequest{Path: "/deep", Parents: true}, nil)
	for ; done < times; done++ {
		try(c, namespace.Mkdir, &wire.MkdirRequest{Path: "/new", Mode: 0o755}, nil)
		if _, err := call(c, namespace.Rename, &wire.RenameRequest{From: "/deep", To: "/new/d"}); err != nil {
			c.expect(err, wire.Invalid)
			break
		}
		try(c, namespace.Rename, &wire.RenameRequest{From: "/new", To: "/deep"}, nil)
	}
	return done
}

func TestNoMoveMakesAPathTooDeep(t *testing.T) {
	c := newHarness(t).connect(admin)
	c.put("/deep/f", 1)
	if done := nest(c, 2*wire.MaxPathDepth); done != wire.MaxPathDepth-2 {
		t.Fatalf("it was nested %d times", done)
	}
	c.stat("/deep" + strings.Repeat("/d", wire.MaxPathDepth-2) + "/f")
	try(c, namespace.RestoreTrash, &wire.RestoreTrashRequest{Path: "/deep", ID: c.remove("/deep"), To: "/new/deep"}, wire.Invalid)
	c.undelete("/deep", nil)
	c.remove("/deep/d/d")
	try(c, namespace.Rename, &wire.RenameRequest{From: "/deep", To: "/new/deep"}, nil)
}

func TestATreeThatLevel1LetGrowTooDeepIsCheckedAndDeleted(t *testing.T) {
	const depth = 30_000
	defer debug.SetMaxStack(debug.SetMaxStack(1 << 20))
	c := newHarnessAt(t, wire.Level1).connect(admin)
	block := c.put("/deep/f", 1)
	nest(c, depth)
	mustApply(c.harness, namespace.RaiseLevel, nameNode, &namespace.RaiseLevelRequest{Level: wire.Level2})
	c.ns = c.restore(c.ns.Image(), 0).ns
	var directories, files int64
	for r, more := (&wire.CheckTreeRequest{Path: "/"}), true; more; more = len(r.Cursor) > 0 {
		scan, err := c.ns.Scan(admin, r, 4000, func(file *namespace.ScannedFile) bool {
			files++
			return len(file.Describe().Path) < 3*wire.MaxPathDepth
		})
		if c.expect(err, nil); len(scan.Cursor) > 3*wire.MaxPathDepth {
			t.Fatalf("the cursor has %d bytes", len(scan.Cursor))
		}
		r.Cursor, directories = scan.Cursor, directories+scan.Directories
	}
	if directories != depth+2 || files != 1 {
		t.Fatalf("the scan met %d directories and %d files", directories, files)
	}
	try(c, namespace.Delete, &wire.DeleteRequest{Path: "/deep", Recursive: true, SkipTrash: true}, nil)
	c.reclaim()
	c.expectFate(block, namespace.Garbage)
}

func TestALongFileIsFreedInBatches(t *testing.T) {
	const blocks = 10_000
	c := newHarness(t).connect(admin)
	file := try(c, namespace.Create, &wire.CreateRequest{Path: "/f", Kind: wire.CreateStream}, nil).File
	for range blocks {
		try(c, namespace.Commit, &wire.CommitRequest{File: file.ID, Block: c.store(1)}, nil)
	}
	try(c, namespace.Delete, &wire.DeleteRequest{Path: "/f", SkipTrash: true}, nil)
	for before := int64(blocks); before > 0; {
		left := c.ns.BlockCount()
		if freed := before - left; freed == 0 || freed > blocks/2 {
			t.Fatalf("an edit freed %d of %d blocks", freed, before)
		}
		c.expect(c.ns.RecountHolders(), nil)
		mustApply(c.harness, namespace.Reclaim, nameNode, &namespace.ReclaimRequest{Entries: 1024})
		before = left
	}
}

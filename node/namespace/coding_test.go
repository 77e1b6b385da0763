package namespace_test

import (
	"reflect"
	"testing"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

var smallCode = wire.ErasureCode{Data: 2, Parity: 1}

const mebibyte = 1 << 20

// reserve stands for the making of a block's fragments.
func (h *harness) reserve(id wire.BlockID, code wire.ErasureCode) wire.Coding {
	h.t.Helper()
	b, _ := h.ns.Block(id)
	ids := mustApply(h, namespace.ReserveFragments, nameNode, &namespace.ReserveFragmentsRequest{Block: b.Block, Code: code}).Range
	c := wire.Coding{Code: code, Block: b.Block, First: ids.First}
	for i := range ids.Count {
		c.CRCs = append(c.CRCs, wire.CRC(ids.First)*2654435761+wire.CRC(i))
	}
	return c
}

func (h *harness) codeAs(id wire.BlockID, code wire.ErasureCode) wire.Coding {
	h.t.Helper()
	c := h.reserve(id, code)
	mustApply(h, namespace.CodeBlock, nameNode, &c)
	return c
}

func (h *harness) code(id wire.BlockID) wire.Coding { return h.codeAs(id, smallCode) }

func (h *harness) decode(c wire.Coding) {
	mustApply(h, namespace.DecodeBlock, nameNode, &namespace.DecodeBlockRequest{Block: c.Block.ID, First: c.First})
}

func (h *harness) release(c wire.Coding) {
	mustApply(h, namespace.ReleaseFragments, nameNode, &namespace.ReleaseFragmentsRequest{Firsts: []wire.BlockID{c.First}})
}

func (h *harness) offer(edit namespace.Edit[wire.Coding], c wire.Coding, want error) {
	h.t.Helper()
	_, err := apply(h, edit, nameNode, &c)
	h.expect(err, want)
}

// reweigh makes one search, and returns how many files it mended.
func (h *harness) reweigh() (files int) {
	for request := range h.ns.Freeze().Misweighed(h.ns.Forgiven) {
		if len(request.Files) > 0 {
			files += len(request.Files)
			mustApply(h, namespace.Reweigh, nameNode, &request)
		}
	}
	return files
}

func (h *harness) expectFragments(c wire.Coding, want namespace.Fate) {
	h.t.Helper()
	for i := range c.Code.Fragments() {
		fragment := c.Fragment(i)
		fate, info := h.ns.Fate(fragment.ID)
		block, index, held := h.ns.FragmentOf(fragment.ID)
		if fate != want || held != (want == namespace.Held) || held && (block != c.Block.ID || index != i || info.Block != fragment || info.Replication != 1) {
			h.t.Fatalf("fragment %d has fate %d as %+v, and is %d of %v; want fate %d", i, fate, info, index, block, want)
		}
	}
}

func (h *harness) expectStored(path string, want int64) {
	h.t.Helper()
	if got, err := h.ns.Summarize(admin, path); err != nil || got.Stored != want {
		h.t.Fatalf("%s stores %d bytes (%v), want %d", path, got.Stored, err, want)
	}
}

func (h *harness) restarted() *harness { return h.restore(h.ns.Image(), len(h.log)) }

// losses are the two ways in which lost edits are given up. A rollback is noticed only after an activation.
var losses = map[string]func(*harness){
	"restore": func(h *harness) { mustApply(h, namespace.Restored, nameNode, &wire.Empty{}) },
	"rollback": func(h *harness) {
		mustApply(h, namespace.Activate, nameNode, &wire.Empty{})
		mustApply(h, namespace.NoteRollback, nameNode, &namespace.Rollback{Seen: wire.Mark{Floor: h.ns.Mark().Floor + 1}})
		try(h.connect(admin), namespace.SetSafeMode, &wire.SetSafeModeRequest{Force: true}, nil)
	},
}

func TestReservedFragmentsOutliveAFailoverUntilTheyAreReleased(t *testing.T) {
	c := newHarness(t).connect(admin)
	coding := c.reserve(c.put("/f", 10), smallCode)
	h := c.restarted()
	mustApply(h, namespace.Activate, nameNode, &wire.Empty{})
	h.expectFragments(coding, namespace.Pending)
	h.ns.TakeEffects()
	h.release(coding)
	if got := h.ns.TakeEffects().Blocks; len(got) != 3 || got[0] != coding.First {
		t.Errorf("the release told of %v", got)
	}
	h.expectFragments(coding, namespace.Garbage)
	h.offer(namespace.CodeBlock, coding, wire.Stale)
}

func TestALateEditLeavesACodingAlone(t *testing.T) {
	c := newHarness(t).connect(admin)
	block := c.put("/f", 10)
	rival, old := c.reserve(block, smallCode), c.code(block)
	c.offer(namespace.CodeBlock, rival, wire.Exists)
	c.decode(old)
	c.expectFragments(old, namespace.Garbage)
	coding := c.code(block)
	c.release(coding)
	c.offer(namespace.CodeBlock, coding, nil)
	_, err := apply(c.harness, namespace.DecodeBlock, nameNode, &namespace.DecodeBlockRequest{Block: block, First: old.First})
	c.expect(err, wire.Changed)
	c.expectFragments(coding, namespace.Held)
}

func TestCodingIsRefusedForABlockThatIsOpenOrHasChanged(t *testing.T) {
	c := newHarness(t).connect(admin)
	block := c.put("/f", 10)
	coding := c.reserve(block, smallCode)
	other := coding
	other.Block.ID = c.put("/other", 10)
	c.offer(namespace.CodeBlock, other, wire.Stale)
	other.CRCs = nil
	c.offer(namespace.CodeBlock, other, wire.Invalid)

	file := try(c, namespace.Append, &wire.AppendRequest{Path: "/f"}, nil).File.ID
	c.restarted().offer(namespace.CodeBlock, coding, wire.Busy) // though the writer has not reopened it yet
	stamp := try(c, namespace.Restamp, &wire.RestampRequest{File: file, Block: block}, nil).Stamp
	try(c, namespace.Commit, &wire.CommitRequest{File: file, Block: &wire.StoredBlock{Block: wire.Block{ID: block, Stamp: stamp, Length: 20}, Nodes: holders}, Close: true}, nil)
	c.offer(namespace.CodeBlock, coding, wire.Changed)
	try(c, namespace.Delete, &wire.DeleteRequest{Path: "/f", SkipTrash: true}, nil)
	c.offer(namespace.CodeBlock, coding, wire.NotFound)
}

func TestAnAppendToACodedBlockStartsANewOne(t *testing.T) {
	c := newHarness(t).connect(admin)
	coding := c.code(c.put("/f", 10))
	file := try(c, namespace.Append, &wire.AppendRequest{Path: "/f"}, nil).File
	if file.Last != nil {
		t.Errorf("the writer was offered %v", file.Last)
	}
	try(c, namespace.Restamp, &wire.RestampRequest{File: file.ID, Block: coding.Block.ID}, wire.Invalid)
	try(c, namespace.Commit, &wire.CommitRequest{File: file.ID, Block: c.store(5), Close: true}, nil)
	c.reweigh()
	c.expectStored("/", coding.Stored()+3*5)
}

func TestCodingChangesNothingOfAFileButWhatItStores(t *testing.T) {
	c := newHarness(t).connect(admin)
	block := c.put("/d/f", mebibyte)
	try(c, namespace.CreateSnapshot, &wire.SnapshotRequest{Path: "/d", Name: "s"}, nil)
	want, _ := c.ns.StatObject(admin, "/d/f")
	want.Status.CodedBytes, want.Status.FragmentBytes = mebibyte, c.code(block).Stored()
	c.reweigh()
	for _, path := range []string{"/d/f", "/d/.snapshot/s/f"} {
		if got, err := c.ns.StatObject(admin, path); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s is %+v (%v), want %+v", path, got, err, want)
		}
	}
}

func TestAQuotaCountsFragmentsButNeverRefusesCopies(t *testing.T) {
	c := newHarness(t).connect(admin)
	coding := c.code(c.put("/d/f", mebibyte))
	c.reweigh()
	try(c, namespace.SetGuard, &wire.SetGuardRequest{Path: "/d", Space: new(2 * coding.Stored())}, nil)
	try(c, namespace.SetAttributes, &wire.SetAttributesRequest{Path: "/d/f", Attributes: wire.Attributes{Replication: 5}}, nil)
	if try(c, namespace.CopyObject, &wire.CopyObjectRequest{From: "/d/f", To: "/d/copy"}, nil).File == nil {
		t.Fatal("the copy shares no blocks")
	}
	try(c, namespace.CopyObject, &wire.CopyObjectRequest{From: "/d/f", To: "/d/third"}, wire.OverQuota)
	c.decode(coding)
	c.reweigh()
	c.expectStored("/d", 2*5*mebibyte)
}

func TestTheHomeOfAMultipartUploadPaysForItsCodedParts(t *testing.T) {
	c := newHarness(t).connect(admin)
	try(c, namespace.Mkdir, &wire.MkdirRequest{Path: "/d", Mode: 0o755}, nil)
	upload, block := try(c, namespace.BeginMultipart, &wire.BeginMultipartRequest{Path: "/d/f"}, nil).File.ID, c.store(mebibyte)
	part := try(c, namespace.Create, &wire.CreateRequest{Path: "/d/f", Multipart: upload, Part: 1, Block: block}, nil).File.ID
	stored := c.code(block.ID).Stored()
	c.reweigh()
	c.expectStored("/d", stored)
	try(c, namespace.SetGuard, &wire.SetGuardRequest{Path: "/d", Space: &stored}, nil)
	try(c, namespace.CompleteMultipart, &wire.CompleteMultipartRequest{Path: "/d/f", Multipart: upload, Parts: []wire.PartID{{Number: 1, ID: part}}}, nil)
	c.expectStored("/d", stored)
}

func TestACutBlockIsWastefulOnceNothingHoldsItsEnd(t *testing.T) {
	c := newHarness(t).connect(admin)
	coding := c.code(c.put("/f", mebibyte))
	try(c, namespace.Truncate, &wire.TruncateRequest{Path: "/f", Length: 100}, nil)
	c.reweigh()
	if b, _ := c.ns.Block(coding.Block.ID); b.Wasteful() {
		t.Fatalf("%+v was cut while the trash needs all of it", b)
	}
	before := c.ns.ReweighAfter
	try(c, namespace.EmptyTrash, &wire.EmptyTrashRequest{}, nil)
	if c.ns.ReweighAfter == before {
		t.Error("no search is due")
	}
	c.reweigh()
	c.expectStored("/", coding.Stored())
	b, _ := c.ns.Block(coding.Block.ID)
	if got, _ := c.ns.Coding(b.ID); !b.Wasteful() || b.Length != 100 || !reflect.DeepEqual(got, coding) {
		t.Errorf("the block is %+v, coded as %+v", b, got)
	}
	if goal := namespace.GoalUnder(wire.Storage{Code: smallCode}, b, &wire.Policy{CodeMinSize: 1}, c.now); !goal.Code.IsZero() {
		t.Errorf("its goal is %+v", goal)
	}
}

func TestASlightlyCutBlockIsCodedAgainUnlessItsCopiesAreTooFew(t *testing.T) {
	code, policy := wire.ErasureCode{Data: 6, Parity: 3}, &wire.Policy{CodeMinSize: 1, Replication: 3}
	for replication, stays := range map[int]bool{1: true, 2: true, 3: false} {
		b := namespace.BlockInfo{Block: wire.Block{Length: 99}, Replication: replication, Code: code, CodedLength: 100}
		if goal := namespace.GoalUnder(wire.Storage{Code: code, Replication: replication}, b, policy, 0); (goal.Code == code) != stays {
			t.Errorf("with %d copies, its goal is %+v", replication, goal)
		}
	}
}

// Whichever step the older metadata stops at, the block's last form is never garbage, and can be adopted.
func TestFragmentsThatLostEditsMadeAreKeptAndAdopted(t *testing.T) {
	for name, lose := range losses {
		t.Run(name, func(t *testing.T) {
			c := newHarness(t).connect(admin)
			block := c.put("/f", mebibyte)
			var backups []*harness
			backUp := func() { backups = append(backups, c.restarted()) }
			var coding wire.Coding
			for round, code := range []wire.ErasureCode{smallCode, {Data: 6, Parity: 3}} {
				if round > 0 {
					backUp()
					c.decode(coding)
				}
				backUp()
				coding = c.reserve(block, code)
				backUp()
				c.offer(namespace.CodeBlock, coding, nil)
			}
			for _, h := range backups {
				h.now = c.now + 1000
				lose(h)
				h.release(coding)
				h.expectFragments(coding, namespace.Foreign)
				displaced, wasCoded := h.ns.Coding(block)
				h.offer(namespace.AdoptCoding, coding, nil)
				h.reweigh()
				h.expectFragments(coding, namespace.Held)
				h.expectStored("/", coding.Stored())
				try(h.connect(admin), namespace.Delete, &wire.DeleteRequest{Path: "/f", SkipTrash: true}, nil)
				h = h.restarted()
				if h.expectFragments(coding, namespace.Garbage); wasCoded {
					h.expectFragments(displaced, namespace.Foreign)
				}
			}
		})
	}
}

func TestOnlyForeignFragmentsThatCoverTheBlockAreAdopted(t *testing.T) {
	c := newHarness(t).connect(admin)
	block := c.put("/f", 100)
	garbage := c.code(block)
	c.decode(garbage)
	reserved := c.reserve(block, smallCode)
	losses["restore"](c.harness)
	c.offer(namespace.CodeBlock, reserved, wire.Stale)
	c.offer(namespace.AdoptCoding, garbage, wire.Invalid)
	shifted, shorter, appended := reserved, reserved, reserved
	shifted.First++
	c.offer(namespace.AdoptCoding, shifted, wire.Invalid)
	shorter.Block.Length--
	c.offer(namespace.AdoptCoding, shorter, wire.Stale)
	appended.Block.Stamp, appended.Block.Length = 99, 200
	c.offer(namespace.AdoptCoding, appended, nil)
	if got, _ := c.restarted().ns.Coding(block); !reflect.DeepEqual(got, appended) {
		t.Errorf("the coding is %+v, want %+v", got, appended)
	}
}

func TestARestoreSetsAsideTheFragmentsOfUnfinishedWork(t *testing.T) {
	c := newHarness(t).connect(admin)
	stage := try(c, namespace.OpenStage, &wire.OpenStageRequest{Path: "/tree"}, nil).File.ID
	staged, pinned := c.code(c.put(wire.PathIn(stage, wire.StagedTree+"/f"), 10)), c.code(c.put("/pinned", 10))
	try(c, namespace.Pin, &wire.PinRequest{Path: "/pinned"}, nil)
	try(c, namespace.Delete, &wire.DeleteRequest{Path: "/pinned", SkipTrash: true}, nil)
	upload, first := try(c, namespace.Create, &wire.CreateRequest{Path: "/upload", Kind: wire.CreateUpload}, nil).File.ID, c.store(10)
	try(c, namespace.Commit, &wire.CommitRequest{File: upload, Block: first, Seal: true}, nil)
	uploaded := c.code(first.ID)

	losses["restore"](c.harness)
	c.runFor(2 * c.ns.Policy().TrashPeriod)
	for _, coding := range []wire.Coding{staged, pinned, uploaded} {
		c.expectFragments(coding, namespace.Foreign)
	}
}

func TestCodedBlocksThatComeBackFromTheTrashAreJudgedAgainWithoutAnyRule(t *testing.T) {
	_, ann := bucket(t)
	ann.code(ann.put("/b/d/f", mebibyte))
	item := try(ann, namespace.Delete, &wire.DeleteRequest{Path: "/b/d", Recursive: true}, nil).Trash
	ann.ns.TakeEffects()
	if try(ann, namespace.RestoreTrash, &wire.RestoreTrashRequest{Path: "/b/d", ID: item}, nil); !ann.ns.TakeEffects().Rules {
		t.Fatal("the block would never go back to copies")
	}
}

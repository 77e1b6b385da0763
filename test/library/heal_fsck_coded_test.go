package library

import (
	"os"
	"strings"
	"testing"

	"dfsctl/fsck"
	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// codedForFsck stores /f as one block of code 2+1, whose fragments are too large for a pack, and pauses repair.
func codedForFsck(t *testing.T) (*cluster.Cluster, user, []byte, wire.LocatedBlock) {
	c, u := start(t, cluster.Options{Policy: largeBlocks})
	data, code := random(2*mib), wire.ErasureCode{Data: 2, Parity: 1}
	u.put("/f", data)
	u.ruleCode(code)
	block := u.awaitStored(c, code)[0]
	check(t, u.SetRepairPaused(u.ctx, true))
	return c, u, data, block
}

// forgeFragment changes five bytes by the CRC's own polynomial, so that every checksum still matches.
func forgeFragment(t *testing.T, c *cluster.Cluster, block wire.LocatedBlock, index int, offset int64) {
	node := fragmentHolder(c, block, index)
	file, err := node.Disk.OpenFile(node.BlockFile(block.Coded.Coding.Fragment(index).ID), os.O_RDWR)
	check(t, err)
	defer file.Close()
	b := make([]byte, 5)
	_, err = file.ReadAt(b, offset)
	check(t, err)
	for i, bits := range []byte{0xf1, 0x76, 0xec, 0x05, 0x01} {
		b[i] ^= bits
	}
	_, err = file.WriteAt(b, offset)
	check(t, err)
}

func TestVerifyRereadsFragmentsAndChecksParity(t *testing.T) {
	c, u, _, block := codedForFsck(t)
	coding := block.Coded.Coding
	files, report := u.fsck(fsck.Options{Path: "/", Verify: true})
	if v := report.Verification; len(files) > 0 || v.Bytes != 2*mib || v.ParityUnchecked > 0 || report.Coded.Blocks != 1 || report.Coded.Bytes != 2*mib || report.Copies != 0 {
		t.Fatalf("a sound block gives %+v and %+v", files, report)
	}

	mend := c.Network.Break(cluster.Cut, u.Name, fragmentHolder(c, block, 1).Name)
	if _, report = u.fsck(fsck.Options{Path: "/", Verify: true}); report.Verification.ParityUnchecked != 1 || !report.Healthy() {
		t.Fatalf("a fragment that this host cannot reach gives %+v", report)
	}
	mend()

	forgeFragment(t, c, block, 2, coding.ShardLength())
	if f := u.damagedFile("/f").Findings[0]; f.Fault != wire.FaultDivergent || !strings.Contains(f.Prospect(), "fragments [2]") {
		t.Fatalf("wrong parity gives %+v", f)
	}
	forgeFragment(t, c, block, 2, coding.ShardLength()) // which undoes it

	fragmentHolder(c, block, 2).FlipByte(coding.Fragment(2).ID, coding.Fragment(2).Length-1)
	files, report = u.fsck(fsck.Options{Path: "/", Verify: true})
	if !report.Healthy() || report.Verification.Damaged != 1 || report.Coded.MissingFragments != 1 || report.MissingCopies != 0 ||
		files[0].Findings[0].FragmentsLeft() != "2 of 3 fragments are left, and reading needs 2" {
		t.Fatalf("a damaged descriptor gives %+v and %+v", files, report)
	}
}

func TestSalvageKeepsWhatIsLeftOfACodedBlock(t *testing.T) {
	const chunk = wire.ChunkSize
	c, u, data, block := codedForFsck(t)
	flip := func(index int, offset int64) {
		fragmentHolder(c, block, index).FlipByte(block.Coded.Coding.Fragment(index).ID, offset)
	}
	flip(0, chunk)
	flip(2, 2*chunk)
	u.wantSpared(u.damagedFile("/f"), "every byte")

	flip(2, chunk)
	outcome, err := fsck.Dispose(u.ctx, u.Client.Client, u.damagedFile("/f"), fsck.Disposal{Salvage: true})
	if check(t, err); outcome.Pieces != 2 || !outcome.InTrash {
		t.Fatalf("got %+v", outcome)
	}
	u.wantContent("/lost+found/f/0", data[:chunk])
	u.wantContent("/lost+found/f/8192", data[2*chunk:])
}

func TestSetAsideFragmentsAreListedAndSalvagedAsTheirBlock(t *testing.T) {
	const chunk = wire.ChunkSize
	c, u := start(t, cluster.Options{Policy: largeBlocks})
	backup := u.backUp()
	data, code := random(2*mib), wire.ErasureCode{Data: 2, Parity: 1}
	u.put("/f", data)
	u.ruleCode(code)
	block := u.awaitStored(c, code)[0]
	for index, offsets := range [][]int64{{0, 2 * chunk}, nil, {2 * chunk}} {
		for _, offset := range offsets {
			fragmentHolder(c, block, index).FlipByte(block.Coded.Coding.Fragment(index).ID, offset)
		}
	}

	u = restoreBackup(t, c, backup)
	var aside []wire.LocatedBlock
	c.Await("the fragments to be set aside as their block", func() bool {
		aside = u.setAside()
		return len(aside) == 1 && aside[0].Block == block.Block && len(fsck.Holders(aside[0])) == 3
	})
	salvaged, err := fsck.SalvageSetAside(u.ctx, u.Client.Client, aside[0])
	check(t, err)
	u.wantContent(salvaged.Path, data[:2*chunk])
	u.wantContent(salvaged.Path+".12288", data[3*chunk:])

	purged, err := fsck.PurgeSetAside(u.ctx, u.Client.Client, block.Block.ID)
	if check(t, err); purged != 1 {
		t.Fatalf("purged %d blocks", purged)
	}
	c.Await("the fragments to be gone", func() bool { return len(u.setAside()) == 0 })
}

func TestFsckFindsAFileByTheIDOfAFragment(t *testing.T) {
	code := wire.ErasureCode{Data: 2, Parity: 1}
	f := startCoded(t, code, 100_000)
	f.convert(code)
	reply, err := client.Query(f.ctx, f.Client.Client, wire.CheckTree, &wire.CheckTreeRequest{Path: "/", Block: f.coded.Coding.Fragment(1).ID})
	if check(t, err); len(reply.Listed) != 1 || reply.Listed[0].Path != codedPath {
		t.Errorf("it lists %+v", reply.Listed)
	}
}

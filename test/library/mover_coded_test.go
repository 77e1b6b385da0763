package library

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"testing"

	"dfsctl/fsck"
	"dfsctl/node/disk"
	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func codeAnySize(policy *wire.Policy) { policy.CodeMinSize = 1 }

func (u user) ruleCode(code wire.ErasureCode) {
	u.t.Helper()
	check(u.t, u.SetStorage(u.ctx, "/", wire.StorageRule{Storage: wire.Storage{Code: code}, Fields: wire.StorageCode}))
}

// awaitStored waits until the running DataNodes hold nothing but so many replicas or fragments of each of the blocks of /f.
func (u user) awaitStored(c *cluster.Cluster, code wire.ErasureCode) []wire.LocatedBlock {
	u.t.Helper()
	var blocks []wire.LocatedBlock
	c.Await("the file to be stored with code "+code.String(), func() bool {
		blocks = u.blocks("/f")
		stored, each := int64(0), max(code.Fragments(), 3)
		for node, err := range u.Nodes(u.ctx) {
			if check(u.t, err); node.State == wire.NodeLive {
				stored += node.Blocks
			}
		}
		return stored == int64(each*len(blocks)) && c.Status().Blocks == wire.BlockCounts{Total: int64(len(blocks))} &&
			!slices.ContainsFunc(blocks, func(b wire.LocatedBlock) bool {
				return (b.Coded == nil) != code.IsZero() || b.Coded != nil && b.Coded.Coding.Code != code
			})
	})
	return blocks
}

func fragmentHolder(c *cluster.Cluster, block wire.LocatedBlock, index int) *cluster.Node {
	at := slices.IndexFunc(block.Coded.Fragments, func(f wire.LocatedFragment) bool { return f.Index == index })
	return c.Node(block.Coded.Fragments[at].Node.Name)
}

func TestLostFragmentsAreRebuiltAndAChangedCodeIsFollowed(t *testing.T) {
	c, u := start(t, cluster.Options{DataNodes: 6, Policy: func(p *wire.Policy) { codeAnySize(p); quickDeath(p) }})
	data := random(mib + 5000)
	u.put("/f", data)
	u.ruleCode(threePlusTwo)
	first := u.awaitStored(c, threePlusTwo)[0]
	lost := fragmentHolder(c, first, 0)
	lost.Kill()
	c.Await("the death", func() bool { return hasProblem(c, wire.CodeNodeDead) })
	u.awaitStored(c, threePlusTwo)
	lost.Start()
	c.AwaitReady()
	u.awaitStored(c, threePlusTwo)
	u.wantContent("/f", data)
	for _, code := range []wire.ErasureCode{{Data: 4, Parity: 2}, {}} {
		u.ruleCode(code)
		u.awaitStored(c, code)
		u.wantContent("/f", data)
	}
}

func TestAReportedFragmentIsRebuiltInPlace(t *testing.T) {
	c, u := start(t, cluster.Options{DataNodes: 5, Policy: func(p *wire.Policy) { p.BlockSize = 4 * mib }})
	data := random(4 * mib)
	u.put("/f", data)
	u.ruleCode(threePlusTwo)
	block := u.awaitStored(c, threePlusTwo)[0]
	holder, id := fragmentHolder(c, block, 4), block.Coded.Coding.Fragment(4).ID
	sound, err := disk.ReadFile(holder.Disk, holder.BlockFile(id))
	check(t, err)
	for _, token := range []wire.Token{block.Token, block.Coded.Token} {
		holder.FlipByte(id, 100)
		_, err := client.Query(u.ctx, u.Client.Client, wire.ReportBad, &wire.ReportBadRequest{Token: token, Node: holder.Name})
		check(t, err)
		c.Await("the rebuild", func() bool {
			now, err := disk.ReadFile(holder.Disk, holder.BlockFile(id))
			return err == nil && slices.Equal(now, sound)
		})
		u.awaitStored(c, threePlusTwo)
	}
}

// falsify changes a fragment's first byte and its checksum, so that only the logged CRC shows the damage.
func (f *codedFile) falsify(index int) {
	path := f.holder(index).BlockFile(f.coded.Coding.Fragment(index).ID)
	metaPath := fmt.Sprintf("%s_%d.meta", path, wire.FragmentStamp)
	data, err := os.ReadFile(path)
	check(f.t, err)
	meta, err := os.ReadFile(metaPath)
	check(f.t, err)
	checksum := func() []byte { return wire.Checksums{}.Add(wire.CRCOf(data[:wire.ChunkSize])) }
	before := checksum()
	data[0]++
	check(f.t, os.WriteFile(path, data, 0))
	check(f.t, os.WriteFile(metaPath, bytes.Replace(meta, before, checksum(), 1), 0))
}

// report has the NameNode check a fragment.
func (f *codedFile) report(index int) {
	_, err := client.Query(f.ctx, f.Client.Client, wire.ReportBad, &wire.ReportBadRequest{Token: f.coded.Token, Node: f.holder(index).Name})
	check(f.t, err)
}

func (f *codedFile) awaitRightFragments() {
	f.cluster.Await("every fragment to be right", func() bool {
		wrong, err := f.CheckParity(f.ctx, f.lacking())
		return err == nil && len(wrong) == 0 && f.cluster.Status().Blocks == wire.BlockCounts{Total: 1}
	})
}

func TestAFragmentThatOnlyTheLoggedCRCShowsWrongIsReplaced(t *testing.T) {
	f := startCoded(t, threePlusTwo, 4*mib)
	f.convert(threePlusTwo)
	f.falsify(3)
	f.report(3)
	f.awaitRightFragments()
}

func TestAFailedRebuildFindsTheWrongFragmentAmongItsSources(t *testing.T) {
	f := startCoded(t, threePlusTwo, 4*mib)
	f.convert(threePlusTwo)
	f.falsify(0)
	f.flip(4, 100)
	f.report(4)
	f.cluster.Await("the rebuild", func() bool { return f.cluster.Status().Blocks.UnderReplicated == 0 })
	f.awaitRightFragments()
}

func TestAWrongFragmentStaysWhileTooFewOthersAreSound(t *testing.T) {
	code := wire.ErasureCode{Data: 2, Parity: 1}
	f := startCoded(t, code, 4*mib)
	f.convert(code)
	f.pauseRepair()
	for index := range 2 {
		f.falsify(index)
		f.report(index)
	}
	check(t, f.UpdatePolicy(f.ctx, func(p *wire.Policy) error { p.RepairPaused = false; return nil }))
	f.cluster.Await("a repair to fail", func() bool {
		reply, err := client.Query(f.ctx, f.Client.Client, wire.VerifyBlocks, &wire.BlocksRequest{Blocks: []wire.BlockID{f.coded.Coding.Block.ID}})
		return err == nil && reply.Blocks[0].Obstacle != "" && !reply.Blocks[0].Untried
	})
	for index := range 2 {
		if f.holder(index).BlockFile(f.coded.Coding.Fragment(index).ID) == "" {
			t.Errorf("fragment %d was deleted, and with it all but one byte of its half of the block", index)
		}
	}
}

func TestFailedCodingsLeaveNothingBehindAcrossAFailover(t *testing.T) {
	c, u := start(t, cluster.Options{DataNodes: 5, Standbys: 1, JournalNodes: 1, Policy: codeAnySize})
	data := random(300 * kib)
	u.putWith("/f", data, on("dn1", "dn2", "dn3"))
	c.AwaitMembers()
	mend := c.Network.Break(cluster.Freeze, "nn1", "dn5") // which stores its fragment, and cannot be asked to verify it
	u.ruleCode(threePlusTwo)
	c.Await("a coding to get stuck", func() bool {
		node, err := u.NodeNamed(u.ctx, "dn5")
		return err == nil && node.Blocks > 0
	})
	if block := u.blocks("/f")[0]; block.Coded != nil || len(block.Replicas) != 3 {
		t.Fatalf("with one fragment unverified the block is %+v", block)
	}
	_, _, err := u.Failover(u.ctx, wire.FailoverRequest{})
	check(t, err)
	mend()
	u.awaitStored(c, threePlusTwo)
	u.wantContent("/f", data)
	pool := newPool(t, person(c, "ann"))
	c.Await("the standby to locate the fragments", func() bool {
		reply, err := askStandby(t, pool, c.Node("nn1"), wire.Locate, &wire.LocateRequest{Path: "/f"})
		return err == nil && len(reply.Blocks[0].Coded.Fragments) == 5
	})
}

func TestARestoreFromBeforeCodingNeedsNoOperator(t *testing.T) {
	c, u := start(t, cluster.Options{DataNodes: 5, Policy: codeAnySize})
	data, later := random(mib+5000), random(70*kib)
	u.put("/f", data)
	u.ruleCode(threePlusTwo)
	u.awaitStored(c, threePlusTwo)
	coded := u.backUp()
	u.ruleCode(wire.ErasureCode{})
	u.awaitStored(c, wire.ErasureCode{})

	u = restoreBackup(t, c, coded) // which expects fragments, and finds copies
	u.wantContent("/f", data)
	u.awaitStored(c, threePlusTwo)
	u.ruleCode(wire.ErasureCode{})
	u.awaitStored(c, wire.ErasureCode{})
	copies := u.backUp()
	u.ruleCode(threePlusTwo)
	u.awaitStored(c, threePlusTwo)
	u.put("/later", later)
	c.Await("the later file to be coded", func() bool {
		b := u.blocks("/later")[0]
		return b.Coded != nil && len(b.Replicas) == 0 && c.Status().Blocks.Excess == 0
	})

	u = restoreBackup(t, c, copies) // which expects copies, and finds fragments
	u.wantContent("/f", data)
	c.Await("one block to be set aside", func() bool { return c.Status().Blocks.SetAside == 1 })
	for block, err := range fsck.SetAside(u.ctx, u.Client.Client) {
		check(t, err)
		if block.Block.Length != int64(len(later)) || block.Coded == nil {
			t.Fatalf("%+v is set aside", block)
		}
		purged, err := fsck.PurgeSetAside(u.ctx, u.Client.Client, block.Block.ID)
		if check(t, err); purged != 1 {
			t.Fatalf("%d blocks were purged, want 1", purged)
		}
	}
	c.Await("the purge", func() bool { return c.Status().Blocks.SetAside == 0 })
}

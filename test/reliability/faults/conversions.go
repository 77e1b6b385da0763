package faults

import (
	"path"
	"strings"
	"sync/atomic"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// interruptConversions strikes while a block is coded, while a fragment is rebuilt, and while the block goes back to copies.
// Each takes milliseconds, so other faults seldom meet one.
func (f *fault) interruptConversions() {
	code, name := f.plan.ownCode(), f.ownFile(2*wire.MinBlockSize)
	if name == "" {
		return
	}
	_, blocks, err := f.operator.Locations(f.ctx, name)
	if err != nil {
		return
	}
	block := blocks[0].Block.ID
	f.interrupt("coding", block, func() error { return f.setCode(name, code) })
	coded := f.awaitFragments(name, code.Fragments())
	if coded == nil {
		return
	}
	for _, fragment := range coded.Fragments {
		if id := coded.Coding.Fragment(fragment.Index).ID; fragment.Node.Name == f.plan.rotten {
			f.rotReplica(f.named(f.plan.rotten), id)
			f.interrupt("rebuilding", id, func() error {
				_, err := client.Query(f.ctx, f.operator.Client, wire.VerifyBlocks, &wire.BlocksRequest{Blocks: []wire.BlockID{block}})
				return err
			})
		}
	}
	f.interrupt("decoding", block, func() error { return f.setCode(name, wire.ErasureCode{}) })
}

// interrupt begins some work, and strikes a few steps after a DataNode has turned to the replica id for it.
func (f *fault) interrupt(work string, id wire.BlockID, begin func() error) {
	active := f.active()
	if begin() != nil {
		return
	}
	worker := f.awaitUse(id, 1+f.Int64N(8))
	if worker == nil {
		return
	}
	time.Sleep(f.between(time.Microsecond, 2*f.plan.latency) + time.Duration(f.IntN(4))*(f.plan.latency+f.plan.syncTime))
	f.note("the %s of %v is interrupted", work, id)
	switch f.IntN(5) {
	case 0:
		f.failOver()
	case 1:
		f.crashNow(active)
	default:
		f.cutPowerNow(pick(f.dice, [][]*host{{active}, {worker}, f.hosts})...)
	}
}

// awaitUse returns the DataNode that makes the nth operation on the files of a replica, or nil if none does soon.
func (f *fault) awaitUse(id wire.BlockID, nth int64) *host {
	var seen atomic.Int64
	user := make(chan *host, 1)
	for _, h := range f.dataNodes {
		defer h.afflict(&ailment{watch: func(name string) {
			if strings.HasPrefix(path.Base(name), id.String()) && seen.Add(1) == nth {
				user <- h
			}
		}})()
	}
	select {
	case h := <-user:
		return h
	case <-time.After(f.plan.Period / 2):
		return nil
	}
}

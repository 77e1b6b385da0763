package faults

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// The faults in this file damage the fragments of the scheduler's own files, and never more than a block can lose.

// ownCode has two data fragments, so that those of a short file are too large for a pack.
func (p Plan) ownCode() wire.ErasureCode { return p.Codes[0] }

// ownFile stores one block in a directory of its own, and returns its name, or "" if the cluster does not let it.
func (f *fault) ownFile(length int64) string {
	name, data := fmt.Sprintf("/faults/%x/coded", f.Uint64()), make([]byte, length)
	_, _ = rand.NewChaCha8([32]byte{byte(f.Uint32())}).Read(data)
	options := client.CreateOptions{Attributes: wire.Attributes{Replication: 3}, BlockSize: 4 * wire.MinBlockSize}
	if _, err := f.operator.Put(f.ctx, name, bytes.NewReader(data), options); err != nil {
		return ""
	}
	f.keep(name, data)
	return name
}

func (f *fault) setCode(name string, code wire.ErasureCode) error {
	return f.operator.SetStorage(f.ctx, path.Dir(name), wire.StorageRule{Storage: wire.Storage{Code: code}, Fields: wire.StorageCode})
}

// awaitFragments has a file coded, and returns its block once that has so many fragments on the nodes and no copy.
func (f *fault) awaitFragments(name string, count int) (coded *wire.CodedBlock) {
	if f.setCode(name, f.plan.ownCode()) != nil {
		return nil
	}
	for end := time.Now().Add(2 * f.plan.Period); time.Now().Before(end); time.Sleep(f.plan.Period / 20) {
		_, blocks, err := f.operator.Locations(f.ctx, name)
		if err == nil && blocks[0].Coded != nil && len(blocks[0].Coded.Fragments) == count && len(blocks[0].Replicas) == 0 {
			return blocks[0].Coded
		}
	}
	return nil
}

// miswriteFragments has every disk damage a block's fragments as it stores them. The copies must not go on trust.
func (f *fault) miswriteFragments() {
	coding := wire.Coding{Code: f.plan.ownCode(), Block: wire.Block{Length: 2*wire.MinBlockSize + 2*wire.ChunkSize}}
	name := f.ownFile(coding.Block.Length)
	if name == "" {
		return
	}
	for _, h := range f.dataNodes {
		defer h.afflict(&ailment{miswrites: []int64{coding.Fragment(0).Length, coding.Fragment(coding.Code.Data).Length}})()
	}
	f.endure("the fragments of %s are damaged as they are written: %v", name, f.setCode(name, coding.Code))
}

// duplicateFragment has one fragment copied to a second node, damages as many others as the block can lose, and then
// makes one of the two a surplus. The block is lost if both go.
func (f *fault) duplicateFragment() {
	code, name := f.plan.ownCode(), f.ownFile(2*wire.MinBlockSize)
	if name == "" {
		return
	}
	coded := f.awaitFragments(name, code.Fragments())
	if coded == nil {
		return
	}
	twice := pick(f.dice, coded.Fragments)
	defer f.insist("recommission a DataNode", func() error { return f.operator.Recommission(f.ctx, twice.Node.Name) })
	f.note("%s, which has fragment %d of %s, is decommissioned: %v", twice.Node.Name, twice.Index, name, f.operator.Decommission(f.ctx, twice.Node.Name))
	if f.awaitFragments(name, code.Fragments()+1) == nil {
		return
	}
	others := slices.DeleteFunc(f.Perm(code.Fragments()), func(index int) bool { return index == twice.Index })
	for _, index := range others[:code.Parity] {
		for _, h := range f.dataNodes {
			f.rotReplica(h, coded.Coding.Fragment(index).ID)
		}
	}
}

// rotReplica does nothing if the host has no file of that replica.
func (f *fault) rotReplica(h *host, id wire.BlockID) {
	h.with(func() {
		if file := h.fileOf(id); file != "" && h.Fake().Rot(file, 0) == nil {
			f.note("%v rots on %s", id, h.Name)
		}
	})
}

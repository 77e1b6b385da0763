package faults

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"dfsctl/node/disk"
	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// The faults in this file destroy synced bytes, within the budget that the package's comment states.

func (f *fault) rot() {
	if f.plan.rotten == "" {
		f.rotAllButOne()
		return
	}
	h := f.named(f.plan.rotten)
	for range 1 + f.IntN(8) {
		h.with(func() { f.flipBit(h) })
	}
}

func (s *Scheduler) named(name wire.NodeName) *host {
	return s.hosts[slices.Index(names(s.hosts), name)]
}

// flipBit spares only VERSION, without which a node rightly refuses to start, and the file that is about to become it.
// The caller holds the gate.
func (f *fault) flipBit(h *host) {
	d := f.fork()
	sizes := h.Fake().Files()
	maps.DeleteFunc(sizes, func(name string, size int64) bool {
		return size == 0 || strings.HasPrefix(path.Base(name), disk.VersionFile)
	})
	if len(sizes) == 0 {
		return
	}
	name := pick(d, slices.Sorted(maps.Keys(sizes)))
	bit := d.Int64N(8 * min(sizes[name], int64(d.between(64, 2<<20)))) // files end in zeros that nobody reads
	if h.Fake().Rot(name, bit) == nil {
		f.note("bit %d of %s flips on %s", bit, name, h.Name)
	}
}

// loseDisk gives the rotten DataNode a blank one.
func (f *fault) loseDisk() {
	if f.plan.rotten == "" {
		return
	}
	h := f.named(f.plan.rotten)
	f.note("%s loses its disk, and is stopped for %v", h.Name, f.lasts)
	resume := f.halt(wipe, h)
	time.Sleep(f.lasts)
	defer f.mendedByRestart(h)() // a full disk cannot be adopted
	resume()
	f.insist("adopt a disk", func() error {
		f.revive(h)
		var versions int
		h.with(func() {
			for name := range h.Fake().PowerCut(nil).Files() {
				if path.Base(name) == disk.VersionFile {
					versions++
				}
			}
		})
		if versions < f.plan.Cluster.Volumes {
			return fmt.Errorf("%s has %d volumes", h.Name, versions)
		}
		return nil
	})
}

func wipe(nodes ...*cluster.Node) {
	for _, n := range nodes {
		n.Kill()
		n.Disk, n.Adopt = disk.NewFake(), true
	}
}

// rotAllButOne damages two of a new file's three replicas unnoticed, and then makes one replica a surplus.
// A removal that takes the survivors on trust may take the last good one.
func (f *fault) rotAllButOne() {
	name, data := fmt.Sprintf("/faults/%x", f.Uint64()), make([]byte, wire.MaxPackedBlock+1)
	for i := range wire.ChunkSize {
		data[i] = byte(f.Uint32())
	}
	options := client.CreateOptions{Attributes: wire.Attributes{Replication: 3}}
	if _, err := f.operator.Put(f.ctx, name, bytes.NewReader(data), options); err != nil {
		return
	}
	f.keep(name, data)
	time.Sleep(f.lasts / 4)
	_, blocks, err := f.operator.Locations(f.ctx, name)
	if err != nil || len(blocks[0].Replicas) != 3 || !f.flipInAllBut(pick(f.dice, blocks[0].Replicas).Name, blocks[0].Block.ID) {
		return
	}
	f.note("the replication of %s is set to 2: %v", name, f.operator.SetAttributes(f.ctx, name, wire.Attributes{Replication: 2}))
}

// keep has one of the scheduler's own files checked at the end.
func (s *Scheduler) keep(name string, data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files[name] = data
}

// fileOf returns the path of the host's replica, or "" if it has none outside a pack. The caller holds the gate.
func (h *host) fileOf(id wire.BlockID) string {
	for name := range h.Fake().Files() {
		if path.Base(name) == id.String() {
			return name
		}
	}
	return ""
}

// flipInAllBut does nothing unless the disks hold just three copies. With more, the spared one may be on its way out.
func (f *fault) flipInAllBut(spared wire.NodeName, id wire.BlockID) bool {
	copies := map[*host]string{}
	for _, h := range f.dataNodes {
		h.gate.Lock()
		defer h.gate.Unlock()
	}
	for _, h := range f.dataNodes {
		if name := h.fileOf(id); name != "" {
			copies[h] = name
		}
	}
	if len(copies) != 3 || copies[f.named(spared)] == "" {
		return false
	}
	bit := f.Int64N(8 * wire.MaxPackedBlock)
	for h, name := range copies {
		if h.Name != spared && h.Fake().Rot(name, bit) == nil {
			f.note("bit %d of %s flips on %s", bit, name, h.Name)
		}
	}
	return true
}

func (s *Scheduler) checkFiles(ctx context.Context) {
	reader := s.cluster.Client()
	defer reader.Close()
	for name, want := range s.files {
		var got bytes.Buffer
		r, err := reader.Open(ctx, name)
		if err == nil {
			_, err = r.WriteTo(&got)
			_ = r.Close()
		}
		if err != nil || !bytes.Equal(got.Bytes(), want) {
			s.fail("%s is not as it was written: %d bytes were read, and then: %w", name, got.Len(), err)
		}
	}
}

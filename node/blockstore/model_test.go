package blockstore

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

var modelSeeds = flag.Int("seeds", 6, "how many runs the power cut test makes")

// expectation is one thing that a block may be after a power cut. The zero value is gone.
type expectation struct {
	stamp   wire.Stamp
	data    []byte // all that was written
	synced  int
	corrupt bool
	// unborn means that nothing was acknowledged, so that it may also be gone or torn.
	unborn bool
}

func (p expectation) block(id wire.BlockID) wire.Block { return blockOf(id, p.stamp, len(p.data)) }

func (p expectation) keptBy(s *Store, id wire.BlockID) bool {
	found, err := s.Verify(s.Lookup(id).Block, nil)
	listed := s.Lookup(id)
	switch {
	case err != nil:
		return false
	case found.State == wire.ReplicaGone:
		return p.stamp == 0 || p.unborn
	case found.State == wire.ReplicaCorrupt:
		return p.unborn || p.corrupt && listed.Block == p.block(id)
	case p.corrupt || found.Stamp != p.stamp || found.Length < int64(p.synced) || found.Length > int64(len(p.data)):
		return false
	}
	data, err := get(s, found.Block, 0, found.Length)
	return err == nil && bytes.Equal(data, p.data[:found.Length]) && found.CRC == wire.CRCOf(data)
}

type model struct {
	*rig
	rng     *rand.Rand
	blocks  map[wire.BlockID]expectation
	writers map[wire.BlockID]*Writer
	stamp   wire.Stamp
	history []string
}

// cutsDuring returns what a power cut could leave before each change that work makes, and after the last.
func (m *model) cutsDuring(fake *disk.Fake, work func()) []*disk.Fake {
	var mu sync.Mutex
	var cuts []*disk.Fake
	rng := rand.New(rand.NewPCG(m.rng.Uint64(), 0))
	fake.SetHook(func(op disk.Op, _ string) error {
		if op.Changes() {
			mu.Lock()
			defer mu.Unlock()
			cuts = append(cuts, fake.PowerCut(rng))
		}
		return nil
	})
	work()
	fake.SetHook(nil)
	mu.Lock() // the sync log's own work may still be in the hook
	defer mu.Unlock()
	return slices.Clone(cuts)
}

// check recovers a disk, now and then with a power cut in the recovery too.
func (m *model) check(fake *disk.Fake, allowed map[wire.BlockID][]expectation, again bool) {
	r := &rig{t: m.t, config: m.config}
	r.config.FS = fake
	if again {
		for _, cut := range m.cutsDuring(fake, r.open) {
			m.check(cut, allowed, false)
		}
	} else {
		r.open()
	}
	defer r.Close()
	for _, v := range r.Volumes() {
		if v.State != wire.VolumeOK {
			m.t.Fatalf("%+v after %q", v, m.history)
		}
	}
	for id := range wire.BlockID(modelBlocks) {
		options := append([]expectation{m.blocks[id]}, allowed[id]...)
		if !slices.ContainsFunc(options, func(p expectation) bool { return p.keptBy(r.Store, id) }) {
			m.t.Fatalf("%+v is not as expected (stamp %d, %d of %d bytes synced) after %q",
				r.Lookup(id), options[0].stamp, options[0].synced, len(options[0].data), m.history)
		}
	}
}

// do runs a step that takes blocks through the given states, and checks every power cut on the way.
func (m *model) do(name string, states map[wire.BlockID][]expectation, work func() error) {
	m.history = append(m.history, fmt.Sprint(name, slices.Sorted(maps.Keys(states))))
	cuts := m.cutsDuring(m.fake, func() { must(m.t, work()) })
	var resume *disk.Fake
	if len(cuts) > 0 && m.rng.IntN(12) == 0 {
		resume = cuts[m.rng.IntN(len(cuts))].PowerCut(nil)
	}
	for _, cut := range cuts {
		m.check(cut, states, m.rng.IntN(25) == 0)
	}
	before := maps.Clone(m.blocks)
	for id, expected := range states {
		m.blocks[id] = expected[len(expected)-1]
	}
	m.check(m.fake.PowerCut(nil), nil, false)
	m.check(m.fake.PowerCut(m.rng), nil, false)
	if resume != nil {
		m.blocks = before
		m.resumeFrom(resume, states)
	}
}

// resumeFrom goes on from a power cut. What the store then reports is expected from then on.
func (m *model) resumeFrom(cut *disk.Fake, states map[wire.BlockID][]expectation) {
	m.history = append(m.history, "power cut")
	must(m.t, m.Close())
	clear(m.writers)
	m.fake, m.config.FS = cut, cut
	m.open()
	for id := range wire.BlockID(modelBlocks) {
		options := append([]expectation{m.blocks[id]}, states[id]...)
		p := options[slices.IndexFunc(options, func(p expectation) bool { return p.keptBy(m.Store, id) })]
		switch found := m.Lookup(id); {
		case found.State == wire.ReplicaFinished:
			p = expectation{stamp: p.stamp, data: p.data[:found.Length:found.Length], synced: int(found.Length)}
		case found.State == wire.ReplicaGone || p.unborn:
			m.remove(id)
			p = expectation{}
		}
		m.blocks[id] = p
	}
}

func (m *model) randomBytes(limit int) []byte {
	n := 1 + m.rng.IntN(limit)
	if m.rng.IntN(4) == 0 {
		n = (n/wire.ChunkSize + 1) * wire.ChunkSize
	}
	return bytesOf(wire.BlockID(m.rng.Uint64()), n)
}

const (
	modelBlocks    = 6
	modelBlockSize = 1 << 20
)

func one(id wire.BlockID, states ...expectation) map[wire.BlockID][]expectation {
	return map[wire.BlockID][]expectation{id: states}
}

func (m *model) step() {
	id := wire.BlockID(m.rng.IntN(modelBlocks))
	if len(m.writers) > 0 && m.rng.IntN(2) == 0 {
		id = slices.Min(slices.Collect(maps.Keys(m.writers)))
	}
	p, choice := m.blocks[id], m.rng.IntN(10)
	switch {
	case m.writers[id] != nil:
		m.stepWriter(id, p, choice)
	case choice == 0:
		m.do("tidy", nil, func() error {
			for _, v := range m.usableVolumes() {
				m.tidy(v)
			}
			return nil
		})
	case choice <= 2:
		m.stepCopy(id, p)
	case p.stamp == 0 && choice <= 7:
		data := m.randomBytes(20_000)
		m.do("put", one(id, expectation{stamp: 1, data: data, unborn: true}, expectation{stamp: 1, data: data, synced: len(data)}),
			func() error { return m.Put(id, data, sumsOf(0, data)) })
	case p.stamp == 0:
		m.do("create", one(id, expectation{stamp: 1, unborn: true}), func() (err error) {
			m.writers[id], err = m.Create(id, 1, modelBlockSize, func() {})
			return err
		})
	case choice <= 5 && !p.corrupt:
		m.stepReopen(id, p)
	case choice == 6 && !p.corrupt && len(p.data) > 0:
		m.rot(id, m.rng.Int64N(int64(len(p.data))))
		p.corrupt = true
		m.blocks[id] = p
		m.do("verify", one(id, p), func() error {
			m.wantVerdict(p.block(id), wire.ReplicaCorrupt)
			return nil
		})
	default:
		m.do("delete", one(id, expectation{}), func() error { return m.Delete([]wire.Replica{m.Lookup(id)}) })
	}
}

func (m *model) stepWriter(id wire.BlockID, p expectation, choice int) {
	w, synced := m.writers[id], expectation{stamp: p.stamp, data: p.data, synced: len(p.data)}
	switch {
	case choice < 5:
		more := m.randomBytes([]int{100, 10_000}[choice%2])
		p.data = slices.Concat(p.data, more)
		m.do("write", one(id, p), func() error { return add(w, more) })
	case choice < 8:
		m.do("sync", one(id, synced), w.Sync)
	default:
		delete(m.writers, id)
		m.do("finish", one(id, synced), w.Finish)
	}
}

func (m *model) stepReopen(id wire.BlockID, p expectation) {
	length := len(p.data)
	if m.rng.IntN(2) == 0 {
		length = m.rng.IntN(length + 1)
	}
	m.stamp++
	cutOnly := expectation{stamp: p.stamp, data: p.data, synced: length}
	m.do("reopen", one(id, cutOnly, expectation{stamp: m.stamp, data: p.data[:length], synced: length}), func() (err error) {
		m.writers[id], err = m.Reopen(m.t.Context(), blockOf(id, p.stamp, length), m.stamp, modelBlockSize, func() {})
		return err
	})
}

// stepCopy replaces whatever is there: with the same stamp if it is corrupt, or else a newer one.
func (m *model) stepCopy(id wire.BlockID, p expectation) {
	data := m.randomBytes(20_000)
	if m.rng.IntN(2) == 0 {
		data = append(data, bytesOf(id, wire.MaxSmallBlock)...)
	}
	m.stamp++
	next := expectation{stamp: m.stamp, data: data, synced: len(data)}
	if p.corrupt {
		next = expectation{stamp: p.stamp, data: p.data, synced: len(p.data)}
	}
	torn := next
	torn.unborn = p.stamp == 0
	m.do("copy", one(id, torn, next), func() error { return m.tryCopy(next.block(id), next.data) })
}

func TestPowerCutAtEveryStep(t *testing.T) {
	for seed := range uint64(*modelSeeds) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				fake := disk.NewFake()
				m := &model{
					rig: rigOn(t, Config{FS: fake, Dirs: []string{"/a", "/b"}[:1+seed%2], PackBytes: 32 << 10}),
					rng: rand.New(rand.NewPCG(seed, 0)), stamp: wire.FirstStamp,
					blocks: map[wire.BlockID]expectation{}, writers: map[wire.BlockID]*Writer{},
				}
				m.fake = fake
				if seed%3 > 0 {
					must(t, m.RaiseLevel(wire.Level2))
				}
				for range 80 {
					m.step()
				}
			})
		})
	}
}

func TestPowerCutWhileCompactingBringsNothingBack(t *testing.T) {
	for seed := range uint64(*modelSeeds) {
		bubble(t, 1, func(t *testing.T, r *rig) {
			m := &model{rig: r, rng: rand.New(rand.NewPCG(seed, 1)), blocks: map[wire.BlockID]expectation{}}
			for id := range wire.BlockID(modelBlocks) {
				r.store(id, 50_000)
				m.blocks[id] = expectation{stamp: 1, data: bytesOf(id, 50_000), synced: 50_000, corrupt: id == 5}
			}
			r.rot(5, 0)
			r.remove(0, 1, 2)
			m.blocks[0], m.blocks[1], m.blocks[2] = expectation{}, expectation{}, expectation{}
			v := r.usableVolumes()[0]
			old := v.packs.sealWasteful()[0]
			cuts := m.cutsDuring(r.fake, func() { must(t, r.compact(v, old)) })
			for _, cut := range cuts {
				m.check(cut, nil, seed%8 == 0)
			}
			r.remove(3) // from the new pack, while the old one is still there
			m.blocks[3] = expectation{}
			for _, cut := range m.cutsDuring(r.fake, func() { r.tidy(v) }) {
				m.check(cut, nil, false)
			}
			if v.packs.get(old.number) != nil {
				t.Fatal("the old pack is still there")
			}
		})
	}
}

func TestPowerCutWhileReplacingLeavesOldOrNew(t *testing.T) {
	for seed := range 4 * uint64(*modelSeeds) {
		bubble(t, 1, func(t *testing.T, r *rig) {
			r.store(1, large)
			m := &model{
				rig: r, rng: rand.New(rand.NewPCG(seed, 2)),
				blocks: map[wire.BlockID]expectation{1: {stamp: 1, data: bytesOf(1, large), synced: large}},
			}
			next := expectation{stamp: wire.Stamp(1 + seed%2), data: bytesOf(2, large+1), synced: large + 1}
			m.do("copy", one(1, next), func() error { return r.tryCopy(next.block(1), next.data) })
		})
	}
}

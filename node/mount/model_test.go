package mount_test

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"dfsctl/node/mount"
	"dfsctl/test/cluster"
	"dfsctl/wire"
)

var seeds = flag.Uint64("seeds", 4, "how many seeds the model test runs")

// fileModel makes random calls on one file, and keeps what it should hold.
type fileModel struct {
	*host
	other  *host
	random *rand.Rand
	name   string
	handle *mount.Handle
	want   []byte
	// durable is the content at the last sync, and streamed each content since then of which the cluster may have a prefix.
	durable   []byte
	streamed  [][]byte
	snapshots map[string][]byte
}

func TestAFileMatchesTheModel(t *testing.T) {
	c := cluster.Start(t, cluster.Options{})
	if testing.Short() {
		*seeds = 1
	}
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			m := &fileModel{
				host: newHost(t, c, ann), other: newHost(t, c, admin), random: rand.New(rand.NewPCG(seed, 1)),
				name: fmt.Sprint("f", seed), snapshots: map[string][]byte{},
			}
			m.handle = m.create(m.name, 0o666)
			for step := range 120 {
				m.step(step)
			}
			m.close(m.handle)
			expectBytes(t, m.stored(m.name), m.want)
			for snapshot, want := range m.snapshots {
				handle, err := m.Open(m.node(wire.SnapshotDir, snapshot, m.name), reading, mount.Caller{})
				check(t, err)
				m.expectRead(handle, want)
				handle.Release()
				check(t, m.other.dfs.DeleteSnapshot(t.Context(), "/d", snapshot))
			}
		})
	}
}

func (m *fileModel) length() int {
	return m.random.IntN([]int{10, 5000, 100_000, 900_000}[m.random.IntN(4)])
}

func (m *fileModel) resize(size int) {
	m.want = append(slices.Clone(m.want[:min(size, len(m.want))]), make([]byte, max(size-len(m.want), 0))...)
}

func (m *fileModel) write(offset, length int) {
	data := noise(m.random.Uint64(), length+1)
	check(m.t, m.handle.WriteAt(data, int64(offset)))
	m.resize(max(len(m.want), offset+len(data)))
	copy(m.want[offset:], data)
	m.streamed = append(m.streamed, m.want)
}

func (m *fileModel) synced() {
	m.durable, m.streamed = m.want, nil
	handle := m.other.open(m.name, reading)
	m.other.expectRead(handle, m.want)
	handle.Release()
}

func (m *fileModel) step(step int) {
	switch choice := m.random.IntN(20); {
	case len(m.want) > 4<<20 || choice < 2:
		size := m.random.IntN(len(m.want) + 70_000)
		check(m.t, m.handle.Truncate(int64(size), mount.Caller{}))
		m.resize(size)
	case choice < 7:
		m.write(len(m.want), m.length())
	case choice < 10:
		m.write(m.random.IntN(len(m.want)+5000), m.length())
	case choice < 12:
		m.expectRead(m.handle, m.want)
	case choice < 14:
		check(m.t, m.handle.Sync())
		m.synced()
	case choice < 15:
		check(m.t, m.handle.Flush())
		m.synced()
	case choice < 16:
		m.close(m.handle)
		if m.synced(); m.random.IntN(2) == 0 {
			name := fmt.Sprint("s", step)
			check(m.t, m.other.dfs.CreateSnapshot(m.t.Context(), "/d", name))
			m.snapshots[name] = m.want
		}
		flags := updating
		if flags.Truncate = m.random.IntN(3) == 0; flags.Truncate {
			m.resize(0)
		}
		m.handle = m.open(m.name, flags)
	case choice < 17: // the other host has a turn
		m.close(m.handle)
		m.handle = m.other.open(m.name, updating)
		m.write(m.random.IntN(len(m.want)+1), m.length())
		m.close(m.handle)
		m.synced()
		m.handle = m.open(m.name, updating)
	case choice < 18:
		m.node(m.name)
		check(m.t, m.Rename(m.root, m.name, m.root, m.name+"~", true, mount.Caller{}))
		check(m.t, m.Rename(m.root, m.name+"~", m.root, m.name, true, mount.Caller{}))
	default:
		left := m.stored(m.name)
		if !bytes.Equal(left, m.durable) && !slices.ContainsFunc(m.streamed, func(content []byte) bool { return bytes.HasPrefix(content, left) }) {
			m.t.Fatalf("step %d: a killed mount would leave %d bytes, which were neither synced nor written in sequence", step, len(left))
		}
	}
	if attr, err := m.Stat(m.node(m.name)); err != nil || attr.Size != int64(len(m.want)) {
		m.t.Fatalf("step %d: the size is %d (%v), want %d", step, attr.Size, err, len(m.want))
	}
}

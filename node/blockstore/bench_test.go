package blockstore

import (
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

const benchBlockSize = 128 << 20

func realRig(b *testing.B) *rig { return rigOn(b, Config{FS: disk.OS{}, Dirs: []string{b.TempDir()}}) }

func (r *rig) putFrom32Callers(count, n int) {
	data := bytesOf(0, n)
	sums := sumsOf(0, data)
	var next atomic.Int64
	var callers errgroup.Group
	for range 32 {
		callers.Go(func() (err error) {
			for id := next.Add(1); id <= int64(count) && err == nil; id = next.Add(1) {
				err = r.Put(wire.BlockID(id), data, sums)
			}
			return err
		})
	}
	must(r.t, callers.Wait())
}

func BenchmarkSmallPuts(b *testing.B) {
	r := realRig(b)
	b.ResetTimer()
	r.putFrom32Callers(b.N, 4096)
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "puts/s")
}

func BenchmarkStreamWrite(b *testing.B) {
	r, packet := realRig(b), bytesOf(0, wire.MaxPacketBytes)
	sums := sumsOf(0, packet)
	b.SetBytes(benchBlockSize)
	for b.Loop() {
		w, err := r.Create(1, wire.FirstStamp, benchBlockSize, func() {})
		must(b, err)
		for w.Length() < benchBlockSize {
			must(b, w.Write(w.Length(), packet, sums))
		}
		must(b, w.Finish())
		b.StopTimer()
		r.remove(1)
		b.StartTimer()
	}
}

func BenchmarkRandomReads(b *testing.B) {
	r := realRig(b)
	block := r.store(1, benchBlockSize)
	buf, sums := make([]byte, wire.ChunkSize), make(wire.Checksums, 0, 64)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := r.Read(block, rand.Int64N(benchBlockSize/wire.ChunkSize)*wire.ChunkSize, buf, sums); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkStartWithHalfAMillionReplicas(b *testing.B) {
	r := realRig(b)
	r.putFrom32Callers(500_000, 1000)
	for b.Loop() {
		r.restart()
	}
}

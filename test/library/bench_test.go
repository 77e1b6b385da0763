package library

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"testing"

	"dfsctl/test/cluster"
	"dfsctl/wire/client"
)

func startBench(b *testing.B, adjustments ...func(*client.Config)) user {
	b.ReportAllocs()
	return newUser(b, cluster.Start(b, cluster.Options{RealDisks: true, Policy: largeBlocks}), adjustments...)
}

func inParallel(b *testing.B, goroutines int, op func() error) {
	b.SetParallelism(max(goroutines/runtime.GOMAXPROCS(0), 1))
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if err := op(); err != nil {
				b.Error(err)
			}
		}
	})
}

func BenchmarkStat(b *testing.B) {
	u := startBench(b)
	u.put("/dir/file", nil)
	inParallel(b, 64, func() error {
		_, err := u.Stat(u.ctx, "/dir/file")
		return err
	})
}

func BenchmarkSmallPut(b *testing.B) {
	u, data := startBench(b), random(4*kib)
	var count atomic.Int64
	inParallel(b, 32, func() error {
		_, err := u.Put(u.ctx, fmt.Sprint("/dir/", count.Add(1)), bytes.NewReader(data), client.CreateOptions{})
		return err
	})
}

func BenchmarkStreamWrite(b *testing.B) {
	u, data := startBench(b), random(mib)
	w := u.create("/f")
	b.SetBytes(mib)
	b.ResetTimer()
	for range b.N {
		u.write(w, data)
	}
	check(b, w.Close())
}

func BenchmarkRead(b *testing.B) {
	const size = 128 * mib
	for name, tcp := range map[string]bool{"direct": false, "tcp": true} {
		u := startBench(b, func(config *client.Config) { config.NoShortCircuit = tcp })
		u.put("/f", random(size))
		b.Run("stream/"+name, func(b *testing.B) {
			b.SetBytes(size)
			for b.Loop() {
				r := u.open("/f")
				_, err := r.WriteTo(io.Discard)
				check(b, err)
				check(b, r.Close())
			}
		})
		b.Run("random4KiB/"+name, func(b *testing.B) {
			r, p := u.open("/f"), make([]byte, 4*kib)
			for b.Loop() {
				if _, err := r.ReadAt(p, rand.Int64N(size-4*kib)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

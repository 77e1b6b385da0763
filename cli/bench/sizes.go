package bench

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"dfsctl/cli/bench/sweep"
	"dfsctl/wire/client"
)

const (
	syncedSize = 1 << 10
	seekSize   = 64 << 10
	seeks      = 10_000
)

var readBuffers = sync.Pool{New: func() any { return new([mib]byte) }}

func (r round) sizes(ctx context.Context) error {
	content := noise(mib)
	for _, step := range sweep.Steps(r.size, r.threads) {
		for _, phase := range []struct {
			name string
			do   func(i int) error
		}{
			{"write-", func(i int) error {
				_, err := r.cluster.Put(ctx, r.file(i), sweep.Content(content, step.Sizes[i]), client.CreateOptions{})
				return err
			}},
			{"read-", func(i int) error { return r.readAll(ctx, r.file(i), step.Sizes[i]) }},
		} {
			start := time.Now()
			if err := share(len(step.Sizes), r.threads, phase.do); err != nil {
				return fmt.Errorf("%s%s: %w", phase.name, step.Name, err)
			}
			r.print(phase.name+step.Name, step.MiB/time.Since(start).Seconds(), 2, "MiB/s")
		}
		r.cleanUp(ctx)
	}
	return nil
}

func (r round) readAll(ctx context.Context, path string, size int64) error {
	in, err := r.cluster.Open(ctx, path)
	if err != nil {
		return err
	}
	defer in.Close()
	buffer := readBuffers.Get().(*[mib]byte)
	defer readBuffers.Put(buffer)
	for ; size > 0 && err == nil; size -= mib {
		_, err = io.ReadFull(in, buffer[:min(size, mib)])
	}
	return err
}

func (r round) log(ctx context.Context) error {
	record, writers := noise(syncedSize), make(chan *client.Writer, r.threads)
	for i := range r.threads {
		out, err := r.cluster.Create(ctx, r.file(i), client.CreateOptions{})
		if err != nil {
			return err
		}
		defer out.Abort()
		writers <- out
	}
	return r.measure(fmt.Sprintf("sync-%dt", r.threads), "ops/s", r.size, r.threads, func(int) error {
		out := <-writers
		defer func() { writers <- out }()
		if _, err := out.Write(record); err != nil {
			return err
		}
		return out.Sync()
	})
}

func (r round) seek(ctx context.Context) error {
	size := int64(r.size) * mib
	if _, err := r.cluster.Put(ctx, r.path, sweep.Content(noise(mib), size), client.CreateOptions{}); err != nil {
		return err
	}
	return r.measure("open-and-read", "ops/s", seeks, r.threads, func(int) error {
		in, err := r.cluster.Open(ctx, r.path)
		if err != nil {
			return err
		}
		defer in.Close()
		buffer := readBuffers.Get().(*[mib]byte)
		defer readBuffers.Put(buffer)
		_, err = in.ReadAt(buffer[:seekSize], rand.Int64N(size-seekSize))
		return err
	})
}

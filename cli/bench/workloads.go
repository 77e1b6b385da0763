package bench

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"dfsctl/wire/client"
)

const (
	mib           = 1 << 20
	smallSize     = 4096
	recordSize    = 100
	randomReads   = 20_000
	filesPerDir   = 1000
	filesPerList  = 100
	directoryMode = 0o755
)

func noise(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content) // never fails
	return content
}

func (r round) dir(i int) string { return fmt.Sprintf("%s/d%05d", r.path, i/filesPerDir) }
func (r round) file(i int) string {
	return fmt.Sprintf("%s/d%05d/part-%08d.dat", r.path, i/filesPerDir, i)
}

func (r round) put(ctx context.Context, content []byte) func(i int) error {
	return func(i int) error {
		_, err := r.cluster.Put(ctx, r.file(i), bytes.NewReader(content), client.CreateOptions{})
		return err
	}
}

func (r round) writeStream(ctx context.Context, path string) error {
	buffer := noise(mib)
	out, err := r.cluster.Create(ctx, path, client.CreateOptions{})
	if err != nil {
		return err
	}
	defer out.Abort()
	return r.measure("write", "MiB/s", r.size, 1, func(i int) error {
		if _, err := out.Write(buffer); err != nil || i < r.size-1 {
			return err
		}
		return out.Close()
	})
}

func (r round) readStream(name string, in io.Reader) error {
	buffer := make([]byte, mib)
	return r.measure(name, "MiB/s", r.size, 1, func(int) error {
		_, err := io.ReadFull(in, buffer)
		return err
	})
}

func (r round) stream(ctx context.Context) error {
	if err := r.writeStream(ctx, r.path); err != nil {
		return err
	}
	in, err := r.cluster.Open(ctx, r.path)
	if err != nil {
		return err
	}
	defer in.Close()
	if err := r.readStream("read", in); err != nil {
		return err
	}
	buffer := make([]byte, smallSize)
	return r.measure("pread", "ops/s", randomReads, 1, func(int) error {
		_, err := in.ReadAt(buffer, rand.Int64N(int64(r.size)*mib-smallSize))
		return err
	})
}

func (r round) small(ctx context.Context) error {
	if err := r.measure("small-write", "files/s", r.size, r.threads, r.put(ctx, noise(smallSize))); err != nil {
		return err
	}
	buffers := sync.Pool{New: func() any { return new([smallSize]byte) }}
	return r.measure("small-read", "files/s", r.size, r.threads, func(i int) error {
		in, err := r.cluster.Open(ctx, r.file(i))
		if err != nil {
			return err
		}
		defer in.Close()
		buffer := buffers.Get().(*[smallSize]byte)
		defer buffers.Put(buffer)
		_, err = io.ReadFull(in, buffer[:])
		return err
	})
}

func (r round) meta(ctx context.Context) error {
	for _, phase := range []struct {
		name  string
		count int
		step  func(i int) error
	}{
		{"create", r.size, r.put(ctx, nil)},
		{"stat", r.size, func(i int) error {
			_, err := r.cluster.Stat(ctx, r.file(i))
			return err
		}},
		{"list-1000", max(r.size/filesPerList, 1), func(i int) error {
			for _, err := range r.cluster.List(ctx, r.dir(i*filesPerList)) {
				if err != nil {
					return err
				}
			}
			return nil
		}},
		{"rename", r.size, func(i int) error {
			from := r.file(i)
			return r.cluster.Rename(ctx, from, from+".x", client.RenameOptions{})
		}},
		{"delete", r.size, func(i int) error {
			_, err := r.cluster.Delete(ctx, r.file(i)+".x", client.DeleteOptions{SkipTrash: true})
			return err
		}},
	} {
		if err := r.measure(phase.name, "ops/s", phase.count, r.threads, phase.step); err != nil {
			return err
		}
	}
	return nil
}

func (r round) fill(ctx context.Context) error {
	return r.measure("fill", "files/s", r.size, r.threads, r.put(ctx, []byte{0}))
}

func (r round) appendTo(ctx context.Context) error {
	if err := r.put(ctx, nil)(0); err != nil {
		return err
	}
	record := noise(recordSize)
	return r.measure("append", "ops/s", r.size, 1, func(int) error {
		out, err := r.cluster.Append(ctx, r.file(0))
		if err != nil {
			return err
		}
		defer out.Abort()
		if _, err := out.Write(record); err != nil {
			return err
		}
		return out.Close()
	})
}

func (r round) gap(ctx context.Context) error {
	if err := r.cluster.MkdirAll(ctx, r.path, directoryMode); err != nil {
		return err
	}
	var longest time.Duration
	last := time.Now()
	for i, end := 0, last.Add(time.Duration(r.size)*time.Second); last.Before(end); i++ {
		if err := r.cluster.MkdirAll(ctx, r.file(i), directoryMode); err != nil {
			return err
		}
		now := time.Now()
		longest, last = max(longest, now.Sub(last)), now
	}
	r.print("longest-wait", longest.Seconds(), 2, "s")
	return nil
}

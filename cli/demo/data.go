package demo

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"path"
	"sync"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/wait"
)

const (
	// streamFiles are written again in turn, so that the traffic takes no more space as it goes on.
	streamFiles = 6
	busyPause   = 250 * time.Millisecond
)

// samples are never written again.
var samples = []struct {
	path string
	size int
}{
	{"/datasets/clicks/part-0.csv", 9 << 20},
	{"/datasets/clicks/part-1.csv", 8 << 20},
	{"/datasets/orders/2025.csv", 7 << 20},
	{"/datasets/orders/2026.csv", 5 << 20},
	{"/logs/web/access.log", 6 << 20},
	{"/logs/web/error.log", 700 << 10},
	{"/logs/billing.log", 3 << 20},
	{"/user/ann/report.csv", 2 << 20},
	{"/user/ann/notes.txt", 2 << 10},
}

// data writes files, and remembers what each must hold.
type data struct {
	dfs *client.Client
	// mu is held across each write, so that a check never meets one.
	mu   sync.Mutex
	sums map[string]uint32
	// writes counts those of the traffic that were acknowledged, and failures its reads and writes that failed.
	writes, failures int
}

func seed(ctx context.Context, dfs *client.Client) (*data, error) {
	d := &data{dfs: dfs, sums: map[string]uint32{}}
	for _, sample := range samples {
		if err := d.write(ctx, sample.path, sample.size); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// sampleText returns rows of plausible text.
func sampleText(size int) []byte {
	pages := []string{"/", "/cart", "/search", "/checkout", "/help"}
	rows := make([]byte, 0, size+64)
	for row := 1; len(rows) < size; row++ {
		rows = fmt.Appendf(rows, "%d,customer-%04d,%s,%d\n", row, rand.N(10_000), pages[rand.N(len(pages))], rand.N(900))
	}
	return rows[:size]
}

func (d *data) write(ctx context.Context, name string, size int) error {
	content := sampleText(size)
	delete(d.sums, name) // a write that fails may still have taken effect
	if err := d.dfs.MkdirAll(ctx, path.Dir(name), 0o755); err != nil {
		return err
	}
	_, err := d.dfs.Put(ctx, name, bytes.NewReader(content), client.CreateOptions{Overwrite: true, SkipTrash: true, SizeHint: int64(size)})
	if err == nil {
		d.sums[name] = crc32.ChecksumIEEE(content)
	}
	return err
}

func (d *data) read(ctx context.Context, name string) (sum uint32, size int64, err error) {
	file, err := d.dfs.Open(ctx, name)
	if err != nil {
		return 0, 0, err
	}
	defer file.Close()
	hash := crc32.NewIEEE()
	size, err = io.Copy(hash, file)
	return hash.Sum32(), size, err
}

// keepBusy writes and reads until ctx ends. Failures are only counted: the user may be causing them.
func (d *data) keepBusy(ctx context.Context) {
	for turn := 0; ctx.Err() == nil; turn++ {
		name := fmt.Sprintf("/stream/batch-%d.csv", turn%streamFiles)
		d.mu.Lock()
		err := d.write(ctx, name, 16<<10+rand.N(300<<10))
		if err == nil {
			d.writes++
			if turn%4 == 0 {
				name = samples[rand.N(len(samples))].path
			}
			_, _, err = d.read(ctx, name)
		}
		if err != nil {
			d.failures++
		}
		d.mu.Unlock()
		wait.Sleep(ctx, busyPause)
	}
}

// audit is what a reading of every file found.
type audit struct {
	files, writes, failures int
	bytes                   int64
}

// check reads every file, and fails unless each holds what was written.
func (d *data) check(ctx context.Context) (audit, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	found := audit{files: len(d.sums), writes: d.writes, failures: d.failures}
	for name, want := range d.sums {
		sum, size, err := d.read(ctx, name)
		if err == nil && sum != want {
			err = wire.Corrupt.Errorf("it does not hold what was written").At(name)
		}
		if err != nil {
			return found, err
		}
		found.bytes += size
	}
	return found, nil
}

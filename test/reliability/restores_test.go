package reliability

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"dfsctl/fsck"
	"dfsctl/node/checkpoint"
	"dfsctl/node/disk"
	"dfsctl/test/cluster"
	"dfsctl/test/cluster/memnet"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// TestRestores restores random older backups in any order, with appends between them. Each file must
// then read as it did when the backup was made, and every append must be in a file or set aside.
func TestRestores(t *testing.T) {
	for seed := *first; seed < *first+max(*seeds/5, 1); seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				time.Sleep(time.Until(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))) // block IDs follow the date
				h := newHistories(t, seed)
				for range 6 {
					for range 1 + h.rng.IntN(3) {
						h.appendToEach()
						h.backUp()
					}
					h.restore(h.backups[h.rng.IntN(len(h.backups))])
					h.check()
				}
				h.cluster.Close()
				time.Sleep(time.Minute) // what was given up may take its timeout to end
			})
		})
	}
}

// histories is a cluster, and all that it has acknowledged in any of its histories.
type histories struct {
	t       *testing.T
	rng     *rand.Rand
	cluster *cluster.Cluster
	dfs     *client.Client
	// files is what the present history holds.
	files   map[string][]byte
	appends [][]byte
	backups []backup
}

type backup struct {
	image []byte
	files map[string][]byte
}

func newHistories(t *testing.T, seed uint64) *histories {
	h := &histories{t: t, rng: rand.New(rand.NewPCG(seed, 0)), files: map[string][]byte{"/a": nil, "/b": nil}}
	h.cluster = cluster.Start(t, cluster.Options{
		DataNodes: 3 + h.rng.IntN(2), Level: wire.Level1 + wire.Level(seed%2), Log: slog.New(slog.DiscardHandler),
		Memory: memnet.New(rand.New(rand.NewPCG(seed, 1)), time.Millisecond),
		Policy: func(p *wire.Policy) {
			p.Heartbeat, p.LateAfter, p.DeadAfter = 500*time.Millisecond, 1500*time.Millisecond, 2*time.Second
		},
	})
	h.dfs = h.cluster.Client().Client
	for _, path := range slices.Sorted(maps.Keys(h.files)) {
		_, err := h.dfs.Put(t.Context(), path, bytes.NewReader(nil), client.CreateOptions{})
		h.must(err)
	}
	return h
}

func (h *histories) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// appendToEach often has a DataNode miss the appends, and sometimes gives repair time to replace it.
func (h *histories) appendToEach() {
	if h.rng.IntN(2) == 0 {
		absent := h.cluster.DataNodes[h.rng.IntN(len(h.cluster.DataNodes))]
		h.cluster.PowerCut(h.rng, absent)
		defer func() {
			time.Sleep(time.Duration(h.rng.IntN(4)) * time.Second)
			absent.Start()
			h.cluster.AwaitReady()
		}()
	}
	for _, path := range slices.Sorted(maps.Keys(h.files)) {
		more := make([]byte, 16+h.rng.IntN(40_000))
		for i := range more {
			more[i] = byte(h.rng.Uint32())
		}
		w, err := h.dfs.Append(h.t.Context(), path)
		h.must(err)
		_, err = w.Write(more)
		h.must(err)
		h.must(w.Close())
		h.files[path], h.appends = slices.Concat(h.files[path], more), append(h.appends, more)
	}
}

func (h *histories) backUp() {
	var image bytes.Buffer
	_, err := h.dfs.Backup(h.t.Context(), &image)
	h.must(err)
	h.backups = append(h.backups, backup{image.Bytes(), maps.Clone(h.files)})
}

func (h *histories) restore(from backup) {
	n := h.cluster.NameNode
	n.Kill()
	n.Disk = disk.NewFake()
	h.must(disk.WriteFile(n.Disk, "/backup", from.image))
	_, err := checkpoint.Restore(n.Disk, "/backup", n.Dir, n.Name, n.Address)
	h.must(err)
	n.Start()
	time.Sleep(5 * time.Second) // for repair to do its worst
	h.dfs, h.files = h.cluster.Client().Client, maps.Clone(from.files)
}

func (h *histories) check() {
	var found [][]byte
	for path, want := range h.files {
		r, err := h.dfs.Open(h.t.Context(), path)
		h.must(err)
		got, err := io.ReadAll(r)
		h.must(err)
		h.must(r.Close())
		if found = append(found, got); !bytes.Equal(got, want) {
			h.t.Fatalf("%s has bytes that it never held", path)
		}
	}
	for block, err := range fsck.SetAside(h.t.Context(), h.dfs) {
		h.must(err)
		remains := h.dfs.Remains(h.t.Context(), []wire.LocatedBlock{block})
		_, err = remains.Next()
		h.must(err)
		salvaged, err := io.ReadAll(remains)
		h.must(err)
		found = append(found, salvaged)
	}
	for i, appended := range h.appends {
		if !slices.ContainsFunc(found, func(data []byte) bool { return bytes.Contains(data, appended) }) {
			h.t.Fatalf("append %d of %d is in no file, and is not set aside", i, len(h.appends))
		}
	}
}

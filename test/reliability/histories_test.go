package reliability

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"dfsctl/fsck"
	"dfsctl/node/disk"
	"dfsctl/test/cluster"
	"dfsctl/test/cluster/memnet"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// histories is a cluster, and all that it has acknowledged in any of its histories.
type histories struct {
	t     *testing.T
	rng   *rand.Rand
	level wire.Level
	// coded has the files' code change between the writes.
	coded   bool
	cluster *cluster.Cluster
	dfs     *client.Client
	story   []string

	// files is what the present history holds.
	files files
	// recent are the states of the present history that the DataNodes' copy may still end at, oldest first.
	recent []files
	writes [][]byte
	saved  []saved
}

// files is the content of the whole cluster, by path.
type files map[string][]byte

func (f files) equal(other files) bool { return maps.EqualFunc(f, other, bytes.Equal) }

// saved is what an operator kept at one moment: a backup, and a copy of each member's disk.
type saved struct {
	number int
	backup []byte
	disks  map[*cluster.Node]*disk.Fake
	files  files
}

func newHistories(t *testing.T, seed uint64) *histories {
	h := &histories{t: t, rng: rand.New(rand.NewPCG(seed, 0)), level: wire.Level2, files: files{}}
	if seed%4 == 0 {
		h.level = wire.Level1
	}
	h.coded = seed%2 == 1
	var log bytes.Buffer
	t.Cleanup(func() {
		if t.Failed() || testing.Verbose() {
			t.Logf("what happened:\n%s", strings.Join(h.story, "\n"))
		}
		if t.Failed() && *logs {
			t.Logf("the nodes' logs:\n%s", &log)
		}
	})
	options := cluster.Options{
		DataNodes: 3 + h.rng.IntN(3), Level: h.level, Log: slog.New(slog.NewTextHandler(&log, nil)),
		Memory: memnet.New(rand.New(rand.NewPCG(seed, 1)), time.Millisecond),
		Policy: func(p *wire.Policy) {
			if h.coded {
				p.CodeMinSize = 1
			}
			p.Heartbeat, p.LateAfter, p.DeadAfter = 500*time.Millisecond, lateAfter, lateAfter+time.Second
		},
	}
	if others := h.rng.IntN(3); others > 0 {
		options.Standbys, options.JournalNodes = others, 2-others
	}
	h.cluster = cluster.Start(t, options)
	h.note("level %d, %d members, %d DataNodes", h.level, len(h.cluster.Members), options.DataNodes)
	for _, n := range h.cluster.Members {
		n.MayFail = true // one that finds its directory to be old stops
	}
	h.reconnect()
	h.write()
	h.awaitCopy()
	return h
}

func (h *histories) note(format string, args ...any) {
	h.story = append(h.story, time.Now().Format("15:04:05.000 ")+fmt.Sprintf(format, args...))
}

func (h *histories) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *histories) reconnect() {
	if h.dfs != nil {
		_ = h.dfs.Close() // its session may be of another history
	}
	h.dfs = h.cluster.Client().Client
}

func (h *histories) anyDataNode() *cluster.Node {
	return h.cluster.DataNodes[h.rng.IntN(len(h.cluster.DataNodes))]
}

// work often has a DataNode miss the writes, and sometimes gives repair time to replace it.
func (h *histories) work() {
	if h.rng.IntN(2) == 0 {
		absent := h.anyDataNode()
		h.note("%s loses power", absent.Name)
		h.cluster.PowerCut(h.rng, absent)
		defer func() {
			time.Sleep(time.Duration(h.rng.IntN(6)) * time.Second)
			absent.Start()
			h.cluster.AwaitReady()
		}()
	}
	h.write()
	if h.coded {
		h.changeCode()
	}
}

// changeCode leaves the conversion any share of the time that it takes.
func (h *histories) changeCode() {
	code := []wire.ErasureCode{{}, {Data: 2, Parity: 1}, {Data: 2, Parity: 1}, {Data: 2, Parity: 2}}[h.rng.IntN(4)]
	h.note("the code is set to %v", code)
	h.must(h.dfs.SetStorage(h.t.Context(), "/", wire.StorageRule{Storage: wire.Storage{Code: code}, Fields: wire.StorageCode}))
	time.Sleep(time.Duration(h.rng.Int64N(int64(time.Second))))
}

// write appends to two files, and may make another.
func (h *histories) write() {
	for _, path := range []string{"/a", "/b", fmt.Sprint("/new", len(h.writes))}[:2+h.rng.IntN(2)] {
		more := make([]byte, 16+h.rng.IntN(40_000))
		for i := range more {
			more[i] = byte(h.rng.Uint32())
		}
		h.must(h.add(path, more))
		h.files = maps.Clone(h.files)
		h.files[path] = slices.Concat(h.files[path], more)
		h.writes, h.recent = append(h.writes, more), append(h.recent, h.files)
		h.note("write %d is to %s", len(h.writes)-1, path)
	}
}

func (h *histories) add(path string, more []byte) error {
	if h.files[path] == nil {
		_, err := h.dfs.Put(h.t.Context(), path, bytes.NewReader(more), client.CreateOptions{})
		return err
	}
	w, err := h.dfs.Append(h.t.Context(), path)
	if err != nil {
		return err
	}
	_, _ = w.Write(more) // Close has the error
	return w.Close()
}

func (h *histories) save() {
	var image bytes.Buffer
	_, err := h.dfs.Backup(h.t.Context(), &image)
	h.must(err)
	time.Sleep(time.Second) // for the followers to have the same
	h.note("the state is saved as %d", len(h.saved))
	h.saved = append(h.saved, saved{len(h.saved), image.Bytes(), h.memberDisks(), h.files})
}

func (h *histories) memberDisks() map[*cluster.Node]*disk.Fake {
	disks := map[*cluster.Node]*disk.Fake{}
	for _, n := range h.cluster.Members {
		disks[n] = n.Fake().Crash()
	}
	return disks
}

// awaitCopy waits for as long as the DataNodes' copy may be behind.
func (h *histories) awaitCopy() {
	time.Sleep(5 * time.Second)
	h.recent = []files{h.files}
}

func readAll(ctx context.Context, dfs *client.Client) (files, error) {
	found := files{}
	for entry, err := range dfs.List(ctx, "/") {
		if err != nil {
			return nil, err
		}
		if entry.Dir {
			continue
		}
		r, err := dfs.Open(ctx, "/"+entry.Name)
		if err != nil {
			return nil, err
		}
		found["/"+entry.Name], err = io.ReadAll(r)
		if _ = r.Close(); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// check fails unless the cluster holds one of the allowed states, which becomes the present one, and
// every write is in a file or can be salvaged.
func (h *histories) check(allowed ...files) {
	h.t.Helper()
	var err error
	h.files, err = readAll(h.t.Context(), h.dfs)
	if h.must(err); !slices.ContainsFunc(allowed, h.files.equal) {
		h.t.Fatalf("the files are in a state that they should not be in: %s", h.describe(h.files))
	}
	found := slices.Collect(maps.Values(h.files))
	for block, err := range fsck.SetAside(h.t.Context(), h.dfs) {
		h.must(err)
		remains := h.dfs.Remains(h.t.Context(), []wire.LocatedBlock{block})
		_, err = remains.Next()
		h.must(err)
		salvaged, err := io.ReadAll(remains)
		h.must(err)
		found = append(found, salvaged)
	}
	for i, written := range h.writes {
		if !slices.ContainsFunc(found, func(data []byte) bool { return bytes.Contains(data, written) }) {
			h.t.Fatalf("write %d is in no file, and is not set aside", i)
		}
	}
}

// describe lists the writes that each file has.
func (h *histories) describe(f files) string {
	numbers := map[string][]int{}
	for path, content := range f {
		for i, written := range h.writes {
			if bytes.Contains(content, written) {
				numbers[path] = append(numbers[path], i)
			}
		}
	}
	return fmt.Sprint(numbers)
}

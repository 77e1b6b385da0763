package blockstore

import (
	"bytes"
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

const (
	small = 10_000
	large = wire.MaxSmallBlock + 10_000
)

var owner = Owner{Cluster: "c1", Node: "dn1"}

// rig is a store, with shorthands that fail the test on an error.
type rig struct {
	*Store
	t      testing.TB
	fake   *disk.Fake
	config Config
}

// bubble runs a test on a fake clock, with a store on a fake disk.
func bubble(t *testing.T, dirs int, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) { test(t, newRig(t, dirs)) })
}

func newRig(t testing.TB, dirs int) *rig {
	fake := disk.NewFake()
	r := rigOn(t, Config{FS: fake, Dirs: []string{"/a", "/b"}[:dirs], PackBytes: 256 << 10})
	r.fake = fake
	return r
}

func rigOn(t testing.TB, config Config) *rig {
	config.Owner = owner
	r := &rig{t: t, config: config}
	for _, dir := range config.Dirs {
		must(t, Format(config.FS, dir, owner))
	}
	r.open()
	t.Cleanup(func() { r.Close() })
	return r
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantKind(t testing.TB, err error, kind wire.Kind) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got %v, want an error of kind %s", err, string(kind))
	}
}

func pass(ticks int) {
	time.Sleep(time.Duration(ticks) * tick)
	synctest.Wait()
}

func (r *rig) open() {
	r.t.Helper()
	store, err := Open(r.config)
	must(r.t, err)
	r.Store = store
}

func (r *rig) restart() {
	r.t.Helper()
	must(r.t, r.Close())
	r.open()
}

// cutPower stops the store with only what was synced left. Call open next.
func (r *rig) cutPower() {
	r.fake = r.fake.PowerCut(nil)
	r.config.FS = r.fake
	must(r.t, r.Close())
}

// bytesOf returns the same bytes for the same block each time.
func bytesOf(id wire.BlockID, n int) []byte {
	data := make([]byte, n)
	key := keyOf(id)
	_, _ = rand.NewChaCha8([32]byte(bytes.Repeat(key[:], 4))).Read(data) // never fails
	return data
}

func sumsOf(offset int64, data []byte) wire.Checksums { return wire.Checksums{}.Append(offset, data) }

func blockOf(id wire.BlockID, stamp wire.Stamp, n int) wire.Block {
	return wire.Block{ID: id, Stamp: stamp, Length: int64(n)}
}

func (r *rig) tryPut(id wire.BlockID, n int) error {
	data := bytesOf(id, n)
	return r.Put(id, data, sumsOf(0, data))
}

func add(w *Writer, data []byte) error { return w.Write(w.Length(), data, sumsOf(w.Length(), data)) }

// begin leaves a writer open, with n bytes written.
func (r *rig) begin(id wire.BlockID, n int) *Writer {
	r.t.Helper()
	w, err := r.Create(id, wire.FirstStamp, int64(2*n), func() {})
	must(r.t, err)
	must(r.t, add(w, bytesOf(id, n)))
	return w
}

// store makes a finished replica, which is packed if it is small.
func (r *rig) store(id wire.BlockID, n int) wire.Block {
	r.t.Helper()
	if n <= wire.MaxSmallBlock {
		must(r.t, r.tryPut(id, n))
	} else {
		must(r.t, r.begin(id, n).Finish())
	}
	return blockOf(id, wire.FirstStamp, n)
}

func (r *rig) tryCopy(block wire.Block, data []byte) error {
	c, err := r.Copy(block)
	if err != nil {
		return err
	}
	defer c.Close()
	for offset := 0; offset < len(data); offset += 30_001 {
		part := data[offset:min(offset+30_001, len(data))]
		if err := c.Write(int64(offset), part, sumsOf(int64(offset), part)); err != nil {
			return err
		}
	}
	return c.Commit()
}

func (r *rig) remove(ids ...wire.BlockID) {
	r.t.Helper()
	var replicas []wire.Replica
	for _, id := range ids {
		replicas = append(replicas, r.Lookup(id))
	}
	must(r.t, r.Delete(replicas))
}

// get reads and verifies, as a client does.
func get(s *Store, want wire.Block, offset, n int64) ([]byte, error) {
	data := make([]byte, n)
	sums, err := s.Read(want, offset, data, nil)
	if err != nil {
		return nil, err
	}
	return data, sums.Verify(offset, data)
}

func (r *rig) wantBytes(block wire.Block) {
	r.t.Helper()
	data, err := get(r.Store, block, 0, block.Length)
	must(r.t, err)
	if !bytes.Equal(data, bytesOf(block.ID, len(data))) {
		r.t.Fatalf("%v has the wrong bytes", block.ID)
	}
}

func (r *rig) wantState(id wire.BlockID, state wire.ReplicaState) {
	r.t.Helper()
	if got := r.Lookup(id); got.State != state {
		r.t.Fatalf("the replica is %+v, want state %d", got, state)
	}
}

func (r *rig) wantVerdict(block wire.Block, state wire.ReplicaState) {
	r.t.Helper()
	found, err := r.Verify(block, nil)
	must(r.t, err)
	if found.State != state {
		r.t.Fatalf("verified as %+v, want state %d", found, state)
	}
	r.wantState(block.ID, state)
}

// where returns the file with a replica's bytes, and their offset in it.
func (r *rig) where(id wire.BlockID) (string, int64) {
	e := r.index.get(id)
	if e.packed() {
		return e.volume.packs.path(e.pack), int64(e.offset) + recordHeaderBytes + int64(sumsBytes(e.Length))
	}
	path, _ := e.volume.find(id, dataName(id))
	return path, 0
}

func (r *rig) metaOf(id wire.BlockID) string {
	e := r.index.get(id)
	path, _ := e.volume.find(id, metaName(id, e.Stamp))
	return path
}

func (r *rig) edit(path string, change func(disk.File) error) {
	r.t.Helper()
	file, err := r.config.FS.OpenFile(path, os.O_RDWR)
	must(r.t, err)
	must(r.t, errors.Join(change(file), file.Sync(), file.Close()))
}

func (r *rig) flip(path string, offset int64) {
	r.t.Helper()
	r.edit(path, func(file disk.File) error {
		b := []byte{0}
		if _, err := file.ReadAt(b, offset); err != nil {
			return err
		}
		_, err := file.WriteAt([]byte{b[0] ^ 1}, offset)
		return err
	})
}

func (r *rig) rot(id wire.BlockID, offset int64) {
	r.t.Helper()
	path, start := r.where(id)
	r.flip(path, start+offset)
}

// tree returns the content of every file below dir.
func tree(t testing.TB, fsys disk.FS, dir string) map[string]string {
	all := map[string]string{}
	entries, err := fsys.ReadDir(dir)
	must(t, err)
	for _, e := range entries {
		path := filepath.Join(dir, e.Name())
		if e.IsDir() {
			maps.Copy(all, tree(t, fsys, path))
			continue
		}
		data, err := disk.ReadFile(fsys, path)
		must(t, err)
		all[path] = string(data)
	}
	return all
}

func (r *rig) diskBytes() int64 {
	usage, err := r.fake.Usage("/")
	must(r.t, err)
	return usage.Total - usage.Free
}

// failOn makes one kind of operation below a path fail.
func (r *rig) failOn(failing disk.Op, prefix string, err error) {
	r.fake.SetHook(func(op disk.Op, path string) error {
		if op == failing && strings.HasPrefix(path, prefix) {
			return err
		}
		return nil
	})
}

package library

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"testing"
	"testing/iotest"

	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func TestRoundTrips(t *testing.T) {
	t.Parallel()
	sizes := []int{0, 1, 4095, 4096, 4097, 64 * kib, 64*kib + 1, 128*kib - 1, 128 * kib, 128*kib + 1, mib - 1, mib, mib + 1, 2 * mib, 3*mib + 12345}
	for name, options := range map[string]cluster.Options{"tls": {}, "plain": {Policy: plainTransfer}, "direct": {RealDisks: true}} {
		t.Run(name, func(t *testing.T) {
			_, u := start(t, options)
			for i, size := range sizes {
				data, path := random(size), fmt.Sprintf("/in/%d", size)
				u.putWith(path, data, client.CreateOptions{BlockSize: mib + int64(i%3)*1001})
				u.wantContent(path, data)
				u.wantCopies(path, 3)
				u.finish(u.create(path+".stream"), data)
				u.wantContent(path+".stream", data)
			}
		})
	}
}

func TestSizeHintMayBeWrong(t *testing.T) {
	_, u := start(t, cluster.Options{Policy: largeBlocks})
	data := random(3*mib + 7)
	for hint, blocks := range map[int64]int{-1: 1, 1: 1, 300 * kib: 1, 2 * mib: 2, 3*mib + 7: 1, 1 << 40: 1} {
		u.putWith("/f", data, client.CreateOptions{SizeHint: hint, Overwrite: true})
		u.wantContent("/f", data)
		if got := len(u.blocks("/f")); got != blocks {
			t.Errorf("a hint of %d gave %d blocks, want %d", hint, got, blocks)
		}
	}
}

func TestFileFollowsModel(t *testing.T) {
	_, u := start(t, cluster.Options{})
	source := random(4 * mib)
	piece := rapid.Custom(func(t *rapid.T) []byte {
		size := rapid.SampledFrom([]int{0, 0, 4 * kib, 64 * kib, 128 * kib, mib}).Draw(t, "size") + rapid.IntRange(-2, 2).Draw(t, "slack")
		return source[rapid.IntRange(0, mib).Draw(t, "from"):][:max(size, 0)]
	}).Example
	for seed := range 8 {
		path := fmt.Sprintf("/f%d", seed)
		w, want := u.create(path), []byte(nil)
		for i, op := range rapid.SliceOfN(rapid.SampledFrom([]string{"write", "write", "sync", "reopen", "truncate"}), 12, 12).Example(seed) {
			data := piece(100*seed + i)
			u.write(w, data)
			want = append(want, data...)
			switch op {
			case "sync":
				check(t, w.Sync())
				if status := u.stat(path); status.Size != int64(len(want)) || !status.Open {
					t.Fatalf("after Sync at %d bytes the status is %+v", len(want), status)
				}
				u.wantContent(path, want)
			case "reopen":
				check(t, w.Close())
				w = u.reopen(path)
			case "truncate":
				check(t, w.Close())
				want = want[:len(want)*2/3]
				check(t, u.Truncate(u.ctx, path, int64(len(want))))
				w = u.reopen(path)
			}
		}
		check(t, w.Close())
		u.wantContent(path, want)
		u.wantCopies(path, 3)
	}
}

func TestAppendExtendsTheLastBlock(t *testing.T) {
	_, u := start(t, cluster.Options{})
	data := random(mib + 5000)
	u.put("/f", data[:10])
	u.finish(u.reopen("/f"), nil)
	u.finish(u.reopen("/f"), data[10:5000])
	u.finish(u.reopen("/f"), data[5000:mib-3])
	u.finish(u.reopen("/f"), data[mib-3:])
	u.wantContent("/f", data)
	if blocks := u.blocks("/f"); len(blocks) != 2 || blocks[0].Block.Length != mib {
		t.Fatalf("got blocks %+v, want a full one and one more", blocks)
	}
}

func TestRewriteCutsOffWhatBeginSyncHasStored(t *testing.T) {
	_, u := start(t, cluster.Options{})
	w := u.create("/f")
	u.write(w, []byte("old"))
	check(t, w.BeginSync()())
	_, err := w.Rewrite(client.Rewrite{Keep: 0})
	check(t, err)
	u.finish(w, []byte("new"))
	u.wantContent("/f", []byte("new"))
}

func TestConcatOfMoreBlocksThanOnePage(t *testing.T) {
	_, u := start(t, cluster.Options{}, func(config *client.Config) { config.Replication = 1 })
	const parts = 1100
	data, sources := random(3*parts), make([]string, parts)
	var puts errgroup.Group
	puts.SetLimit(32)
	for i := range parts {
		sources[i] = fmt.Sprintf("/parts/%d", i)
		puts.Go(func() error {
			_, err := u.Put(u.ctx, sources[i], bytes.NewReader(data[3*i:][:3]), client.CreateOptions{})
			return err
		})
	}
	check(t, puts.Wait())
	check(t, u.Concat(u.ctx, sources[0], sources[1:]...))
	u.wantContent(sources[0], data)
}

func TestReaderKeepsTheContractsOfIO(t *testing.T) {
	c, direct := start(t, cluster.Options{RealDisks: true})
	data := random(6*mib + 4321)
	direct.putWith("/f", data, client.CreateOptions{BlockSize: 2*mib + 100})
	direct.put("/short", data[:70*kib])
	for _, u := range []user{direct, newUser(t, c, overTCP)} {
		r := u.open("/f")
		all, err := io.ReadAll(r)
		check(t, err)
		sameBytes(t, "ReadAll", all, data)
		check(t, iotest.TestReader(io.NewSectionReader(r, 2*mib-100, 400), data[2*mib-100:][:400]))
		var readers errgroup.Group
		for seed := range 60 {
			offset := rapid.IntRange(0, len(data)/kib).Example(seed) * kib
			size := rapid.SampledFrom([]int{1, 100, 4 * kib, 64 * kib, mib + 1, 3 * mib}).Example(seed)
			want := data[offset:min(offset+size, len(data))]
			readers.Go(func() error {
				p := make([]byte, size)
				if n, err := r.ReadAt(p, int64(offset)); !bytes.Equal(p[:n], want) || (err != nil) != (n < size) {
					return fmt.Errorf("ReadAt of %d at %d gave %d bytes and %w", size, offset, n, err)
				}
				return nil
			})
			_, err := r.Seek(int64(offset-len(data)), io.SeekEnd)
			check(t, err)
			got := make([]byte, len(want))
			_, err = io.ReadFull(r, got)
			check(t, err)
			sameBytes(t, "Read after Seek", got, want)
		}
		check(t, readers.Wait())
		_, err = r.Seek(-1, io.SeekStart)
		wantError(t, err, wire.Invalid, "/f")
		check(t, r.Close())
		if _, err := r.ReadAt(make([]byte, 1), 0); !errors.Is(err, fs.ErrClosed) {
			t.Fatalf("reading after Close gave %v", err)
		}
	}
}

func TestFailedPutLeavesTheOldFile(t *testing.T) {
	c, u := start(t, cluster.Options{})
	old, data := random(100), random(3*mib)
	u.put("/f", old)
	overwrite := client.CreateOptions{Overwrite: true}
	for _, size := range []int{10, len(data)} {
		// A truncated archive fails so, and must not pass for a whole one.
		_, err := u.Put(u.ctx, "/f", io.MultiReader(bytes.NewReader(data[:size]), iotest.ErrReader(io.ErrUnexpectedEOF)), overwrite)
		if wantError(t, err, wire.Failed, "/f"); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Fatalf("%v hides its cause", err)
		}
		ctx, cancel := context.WithCancel(u.ctx)
		_, err = u.Put(ctx, "/f", interruptedBy(data, size, func() {
			u.wantContent("/f", old)
			cancel()
		}), overwrite)
		if wantError(t, err, wire.Unavailable, "/f"); !errors.Is(err, context.Canceled) {
			t.Fatalf("%v hides its cause", err)
		}
		_, err = u.Put(u.ctx, "/f", bytes.NewReader(data[:size]), client.CreateOptions{})
		wantError(t, err, wire.Exists, "/f")
	}
	u.wantContent("/f", old)
	leases, err := client.Query(u.ctx, u.Client.Client, wire.ListLeases, &wire.ListLeasesRequest{})
	if check(t, err); len(leases.Leases) > 0 {
		t.Fatalf("uploads are left open: %+v", leases.Leases)
	}
	c.Await("the uploads' blocks to go", func() bool { return c.Status().Blocks.Total == 1 })
}

func TestAbortKeepsWhatWasSynced(t *testing.T) {
	_, u := start(t, cluster.Options{})
	data := random(500 * kib)
	w := u.create("/f")
	u.sync(w, data[:5000])
	u.write(w, random(300*kib))
	w.Abort()
	wantError(t, w.Close(), wire.Failed, "/f", "aborted")
	u.wantContent("/f", data[:5000])

	w = u.reopen("/f")
	u.finish(w, data[5000:])
	w.Abort()
	check(t, w.Close())
	if _, err := w.Write(data); !errors.Is(err, fs.ErrClosed) {
		t.Fatalf("writing after Close gave %v", err)
	}
	u.wantContent("/f", data)
}

func TestListingSpansPages(t *testing.T) {
	_, u := start(t, cluster.Options{DataNodes: 1})
	want := make([]string, wire.MaxPage+10)
	var creates errgroup.Group
	creates.SetLimit(64)
	for i := range want {
		want[i] = fmt.Sprintf("%05d", i)
		creates.Go(func() error { return u.MkdirAll(u.ctx, "/d/"+want[i], 0o755) })
	}
	check(t, creates.Wait())
	status, entries, err := u.StatList(u.ctx, "/d")
	check(t, err)
	var got []string
	for entry, err := range entries {
		check(t, err)
		got = append(got, entry.Name)
	}
	summary, err := u.Summarize(u.ctx, "/d")
	if check(t, err); !slices.Equal(got, want) || status.Children != int64(len(want)) || summary.Directories != status.Children+1 {
		t.Fatalf("listed %d of %d entries, with %+v and %+v", len(got), len(want), status, summary)
	}

	for entry, failure := range u.List(u.ctx, "/d") {
		if err = failure; entry.Name == want[0] {
			check(t, u.Rename(u.ctx, "/d", "/old", client.RenameOptions{}))
			check(t, u.Mkdir(u.ctx, "/d", 0o755))
		}
	}
	wantError(t, err, wire.NotFound, "/d", "replaced")
}

func TestTrash(t *testing.T) {
	_, u := start(t, cluster.Options{})
	data := random(100)
	u.put("/d/f", data)
	id, err := u.Delete(u.ctx, "/d", client.DeleteOptions{Recursive: true})
	check(t, err)
	var items []wire.TrashItem
	for item, err := range u.Trash(u.ctx) {
		check(t, err)
		items = append(items, item)
	}
	if len(items) != 1 || items[0].ID != id || items[0].Path != "/d" {
		t.Fatalf("the trash has %+v, want /d as item %d", items, id)
	}
	check(t, u.RestoreTrash(u.ctx, "/d/f", client.RestoreOptions{To: "/back"}))
	u.wantContent("/back", data)
	if removed, err := u.EmptyTrash(u.ctx, "", 0); removed != 1 || err != nil {
		t.Fatalf("EmptyTrash gave %d, %v", removed, err)
	}
}

func TestPolicyGovernsNewFiles(t *testing.T) {
	_, u := start(t, cluster.Options{})
	policy, version, err := u.Policy(u.ctx)
	check(t, err)
	policy.Replication = 2
	check(t, u.SetPolicy(u.ctx, policy, version))
	wantError(t, u.SetPolicy(u.ctx, policy, version), wire.Stale)
	u.putWith("/f", random(10), client.CreateOptions{Attributes: wire.Attributes{Mode: new(wire.Mode(0o600))}})
	check(t, u.SetAttributes(u.ctx, "/f", wire.Attributes{Owner: "ann"}))
	if status := u.stat("/f"); status.Replication != 2 || status.Mode != 0o600 || status.Owner != "ann" {
		t.Fatalf("got %+v", status)
	}
}

func TestBadInputIsNamed(t *testing.T) {
	_, u := start(t, cluster.Options{DataNodes: 1})
	u.put("/dir/file", random(10))
	_, err := u.Open(u.ctx, "/missing")
	if wantError(t, err, wire.NotFound, "/missing"); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("%v is not fs.ErrNotExist", err)
	}
	_, err = u.Append(u.ctx, "/dir")
	wantError(t, err, wire.IsDirectory, "/dir")
	for _, err = range u.List(u.ctx, "/dir/file") {
	}
	wantError(t, err, wire.NotDirectory, "/dir/file")
	wantError(t, u.Rename(u.ctx, "/dir", "relative", client.RenameOptions{}), wire.Invalid, "relative")
	_, err = u.Put(u.ctx, "/new", bytes.NewReader(random(10)), client.CreateOptions{BlockSize: 5})
	wantError(t, err, wire.Invalid, "/new", "block_size")
	u.wantAbsent("/new")
}

// Package library tests the client library against real nodes.
package library

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"dfsctl/test/cluster"
	"dfsctl/test/overlap"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

func TestMain(m *testing.M) {
	overlap.Allow()
	goleak.VerifyTestMain(m)
}

// user is a client of a cluster whose helpers fail the test.
type user struct {
	cluster.Client
	t   testing.TB
	ctx context.Context
}

func newUser(t testing.TB, c *cluster.Cluster, adjustments ...func(*client.Config)) user {
	return user{c.Client(adjustments...), t, t.Context()}
}

// start runs a test beside the others, with a cluster of its own.
func start(t *testing.T, options cluster.Options, adjustments ...func(*client.Config)) (*cluster.Cluster, user) {
	t.Parallel()
	c := cluster.Start(t, options)
	return c, newUser(t, c, adjustments...)
}

func timeout(d time.Duration) func(*client.Config) {
	return func(config *client.Config) { config.Timeout = d }
}

func overTCP(config *client.Config) { config.NoShortCircuit = true }

func plainTransfer(policy *wire.Policy) { policy.BlockTransfer = wire.TransferPlain }

func largeBlocks(policy *wire.Policy) { policy.BlockSize = 128 * mib }

// random returns size bytes that depend only on size.
func random(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size), byte(size >> 8), byte(size >> 16), byte(size >> 24)}).Read(data)
	return data
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantError checks an error's kind, and that each of mentions is in its text.
func wantError(t testing.TB, err error, kind wire.Kind, mentions ...string) {
	t.Helper()
	if wire.KindOf(err) != kind {
		t.Fatalf("got %q of kind %q, want kind %q", err, string(wire.KindOf(err)), string(kind))
	}
	for _, text := range mentions {
		if n := strings.Count(err.Error(), text); n == 0 || n > 1 && strings.HasPrefix(text, "/") {
			t.Fatalf("%q mentions %q %d times", err, text, n)
		}
	}
}

func sameBytes(t testing.TB, what string, got, want []byte) {
	t.Helper()
	if !bytes.Equal(got, want) {
		t.Fatalf("%s: got %d bytes that differ from the %d wanted", what, len(got), len(want))
	}
}

func (u user) put(path string, data []byte) {
	u.t.Helper()
	u.putWith(path, data, client.CreateOptions{})
}

func (u user) putWith(path string, data []byte, options client.CreateOptions) {
	u.t.Helper()
	size, err := u.Put(u.ctx, path, bytes.NewReader(data), options)
	if check(u.t, err); size != int64(len(data)) {
		u.t.Fatalf("Put of %d bytes returned %d", len(data), size)
	}
}

func (u user) create(path string) *client.Writer {
	u.t.Helper()
	w, err := u.Create(u.ctx, path, client.CreateOptions{})
	check(u.t, err)
	return w
}

func (u user) reopen(path string) *client.Writer {
	u.t.Helper()
	w, err := u.Append(u.ctx, path)
	check(u.t, err)
	return w
}

func (u user) write(w *client.Writer, data []byte) {
	u.t.Helper()
	_, err := w.Write(data)
	check(u.t, err)
}

func (u user) sync(w *client.Writer, data []byte) {
	u.t.Helper()
	u.write(w, data)
	check(u.t, w.Sync())
}

func (u user) finish(w *client.Writer, data []byte) {
	u.t.Helper()
	u.write(w, data)
	check(u.t, w.Close())
}

func (u user) open(path string) *client.Reader {
	u.t.Helper()
	r, err := u.Open(u.ctx, path)
	check(u.t, err)
	u.t.Cleanup(func() { _ = r.Close() })
	return r
}

func (u user) stat(path string) wire.FileStatus {
	u.t.Helper()
	status, err := u.Stat(u.ctx, path)
	check(u.t, err)
	return status
}

func (u user) blocks(path string) []wire.LocatedBlock {
	u.t.Helper()
	_, blocks, err := u.Locations(u.ctx, path)
	check(u.t, err)
	return blocks
}

// wantContent checks a file's bytes and checksum.
func (u user) wantContent(path string, want []byte) {
	u.t.Helper()
	r := u.open(path)
	defer r.Close()
	var got bytes.Buffer
	_, err := r.WriteTo(&got)
	check(u.t, err)
	sameBytes(u.t, path, got.Bytes(), want)
	crc, err := u.Checksum(u.ctx, path)
	if check(u.t, err); crc != wire.CRCOf(want) {
		u.t.Fatalf("%s has checksum %08x, want %08x", path, crc, wire.CRCOf(want))
	}
}

// wantCopies checks that each block of a file has so many replicas.
func (u user) wantCopies(path string, copies int) {
	u.t.Helper()
	for _, block := range u.blocks(path) {
		if len(block.Replicas) < copies {
			u.t.Fatalf("%v of %s is on %v, want %d nodes", block.Block, path, wire.Names(block.Replicas), copies)
		}
	}
}

func (u user) wantAbsent(path string) {
	u.t.Helper()
	_, err := u.Stat(u.ctx, path)
	wantError(u.t, err, wire.NotFound)
}

// step is a source without bytes that does something when it is reached.
type step func()

func (s step) Read([]byte) (int, error) {
	s()
	return 0, io.EOF
}

// interruptedBy is a source of data that calls interruption when offset bytes have been read.
func interruptedBy(data []byte, offset int, interruption func()) io.Reader {
	return io.MultiReader(bytes.NewReader(data[:offset]), step(interruption), bytes.NewReader(data[offset:]))
}

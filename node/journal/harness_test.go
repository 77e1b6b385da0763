package journal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

const (
	testDir     = "/data/nn"
	testCurrent = testDir + "/current"
	poison      = "poison"
)

var errPoison = errors.New("not understood")

// words is a state machine that lists its entries. An entry's result is the entry.
type words struct {
	mu   sync.Mutex
	list []string
	txid wire.TxID
}

func (w *words) Apply(entries []Entry, results []string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for i, entry := range entries {
		if w.txid++; entry.TxID != w.txid || results[i] != "" {
			return fmt.Errorf("got transaction %d with result %q, want %d", entry.TxID, results[i], w.txid)
		}
		if results[i] = string(entry.Data); results[i] == poison {
			return errPoison
		}
		if entry.Data != nil {
			w.list = append(w.list, results[i])
		}
	}
	return nil
}

func (w *words) Freeze() io.WriterTo { return strings.NewReader(strings.Join(w.all(), " ")) }

func (w *words) Restore(txid wire.TxID, r io.Reader) error {
	text, err := io.ReadAll(r)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.list, w.txid = strings.Fields(string(text)), txid
	return err
}

func (w *words) all() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clip(w.list)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v; want %v with %q", err, kind, text)
	}
}

func wantWords(t testing.TB, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got  %d: %.12q\nwant %d: %.12q", len(got), got, len(want), want)
	}
}

func formatOn(fsys disk.FS) error {
	return Format(fsys, testDir, "c1", wire.Member{Name: "nn1"}, strings.NewReader("genesis"))
}

func formatted(t testing.TB) *disk.Fake {
	fake := disk.NewFake()
	must(t, formatOn(fake))
	return fake
}

// node is a journal under test.
type node struct {
	*Journal[string]
	t      testing.TB
	words  *words
	cancel context.CancelFunc
	wait   func() error // for Run to return
}

// unproven are credentials for a member that meets nobody.
func unproven(name wire.NodeName) *wire.Credentials {
	return &wire.Credentials{Identity: wire.Identity{Name: string(name), Role: wire.RoleNameNode}}
}

func open(t testing.TB, fsys disk.FS, name wire.NodeName) (*node, error) {
	n := &node{t: t, words: &words{}}
	var err error
	n.Journal, err = Open(Config{Disk: fsys, Dir: testDir, Credentials: unproven(name)}, n.words)
	return n, err
}

func (n *node) run() {
	var ctx context.Context
	ctx, n.cancel = context.WithCancel(n.t.Context())
	result := make(chan error, 1)
	go func() { result <- n.Run(ctx) }()
	n.wait = sync.OnceValue(func() error { return <-result })
	n.t.Cleanup(func() { _ = n.wait() })
}

func (n *node) lead() *node {
	n.t.Helper()
	n.run()
	for !n.Status().Leading {
		select {
		case <-n.Changed():
		case <-n.stopped:
			n.t.Fatalf("stopped: %v", n.wait())
		case <-time.After(time.Minute):
			n.t.Fatal("not leading")
		}
	}
	return n
}

func start(t testing.TB, fsys disk.FS) *node {
	t.Helper()
	n, err := open(t, fsys, "nn1")
	must(t, err)
	return n.lead()
}

// stop returns the final state.
func (n *node) stop() []string {
	n.t.Helper()
	n.cancel()
	must(n.t, n.wait())
	return n.words.all()
}

func (n *node) try(word string) error {
	result, err := n.Propose(n.t.Context(), n.Status().Term, []byte(word))
	if err == nil && result != word {
		return fmt.Errorf("%.20q got the result of %.20q", word, result)
	}
	return err
}

// add proposes count words, one after the other. It may run on any goroutine.
func (n *node) add(prefix string, count int) {
	for i := range count {
		if err := n.try(fmt.Sprint(prefix, i)); err != nil {
			n.t.Error(err)
		}
	}
}

func (n *node) mustCheckpoint() wire.TxID {
	n.t.Helper()
	image, err := n.Checkpoint(n.t.Context())
	must(n.t, err)
	return image.TxID
}

func files(t testing.TB, fsys disk.FS) (names []string) {
	entries, err := fsys.ReadDir(testCurrent)
	must(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func finished(first, last uint64) string { return extent{first, last, true}.name() }

func inProgress(first uint64) string { return extent{first: first}.name() }

func read(t testing.TB, fsys disk.FS, name string) []byte {
	t.Helper()
	data, err := disk.ReadFile(fsys, filepath.Join(testCurrent, name))
	must(t, err)
	return data
}

func flip(t testing.TB, fsys disk.FS, name string, offset int) {
	t.Helper()
	file, err := fsys.OpenFile(filepath.Join(testCurrent, name), os.O_RDWR)
	must(t, err)
	_, err = file.WriteAt([]byte{read(t, fsys, name)[offset] ^ 0x10}, int64(offset))
	must(t, errors.Join(err, file.Sync(), file.Close()))
}

// refusal returns why Open fails, and checks that it changed nothing.
func refusal(t testing.TB, fake *disk.Fake, name wire.NodeName) error {
	t.Helper()
	fake.SetHook(func(op disk.Op, path string) error {
		if op.Changes() && op != disk.OpLock {
			t.Errorf("a start that should be refused did %s %s", op, path)
		}
		return nil
	})
	defer fake.SetHook(nil)
	_, err := open(t, fake, name)
	return err
}

// failOn makes op fail on the files whose names contain part.
func failOn(fake *disk.Fake, op disk.Op, part string, err error) {
	fake.SetHook(func(o disk.Op, path string) error {
		if o == op && strings.Contains(path, part) {
			return err
		}
		return nil
	})
}

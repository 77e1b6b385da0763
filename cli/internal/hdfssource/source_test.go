package hdfssource

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"dfsctl/cli/internal/transfer"
	"dfsctl/test/fakehdfs"
	"dfsctl/wire"
)

func write(t *testing.T, dir, name, content string) {
	if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o640); err != nil {
		t.Error(err)
	}
}

func serve(t *testing.T, root string, before func(method string) bool) *fakehdfs.Server {
	server := fakehdfs.Start(root, before)
	t.Cleanup(func() {
		if server.Stop() > 0 {
			t.Error("a call would have changed the source")
		}
	})
	return server
}

func connect(t *testing.T, ctx context.Context, timeout time.Duration, addresses ...string) *Source {
	conf := t.TempDir()
	write(t, conf, "core-site.xml", "<configuration/>")
	getenv := func(name string) string { return map[string]string{"HADOOP_CONF_DIR": conf}[name] }
	source, err := New(ctx, Options{Authority: strings.Join(addresses, ","), Getenv: getenv, Timeout: timeout})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(source.Close)
	return source
}

// read returns the content of /f.
func read(ctx context.Context, source *Source) ([]byte, error) {
	content, _, err := source.Open(ctx, transfer.Entry{Path: "/f"})
	if err != nil {
		return nil, err
	}
	defer content.Close()
	var all bytes.Buffer
	_, err = io.Copy(struct{ io.Writer }{&all}, content)
	return all.Bytes(), err
}

func randomFile(t *testing.T) (root string, content []byte) {
	root, content = t.TempDir(), make([]byte, 200_001)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	write(t, root, "f", string(content))
	return root, content
}

func TestAListingIsInBytewiseOrderAlsoAcrossAFailover(t *testing.T) {
	root := t.TempDir()
	var want []string
	for i := range 2*page + 50 {
		want = append(want, fmt.Sprint([]string{"a", "é", "aé", "z", "日", "ab"}[i%6], i))
		write(t, root, want[i], "")
	}
	slices.Sort(want)
	var pages atomic.Int64
	var first *fakehdfs.Server
	started := make(chan struct{})
	first = serve(t, root, func(method string) bool {
		<-started
		fails := method == "getListing" && pages.Add(1) == 3
		first.Standby.CompareAndSwap(false, fails)
		return fails
	})
	close(started)
	source := connect(t, t.Context(), time.Minute, first.Address, serve(t, root, nil).Address)
	top, err := source.Stat(t.Context(), "/")
	var got []string
	for entry, entryErr := range source.List(t.Context(), top) {
		got, err = append(got, entry.Name), errors.Join(err, entryErr)
	}
	if err != nil || !slices.Equal(got, want) || !first.Standby.Load() {
		t.Errorf("listed %d names of %d, sorted: %t, and %v", len(got), len(want), slices.IsSorted(got), err)
	}
}

func TestNoUncheckedByteIsGiven(t *testing.T) {
	root, want := randomFile(t)
	for _, fault := range []fakehdfs.Fault{fakehdfs.Flip, fakehdfs.FlipAndBreak, fakehdfs.HangUp} {
		server := serve(t, root, nil)
		source := connect(t, t.Context(), time.Minute, server.Address)
		server.Faults <- fault
		if got, err := read(t.Context(), source); err != nil || !bytes.Equal(got, want) {
			t.Errorf("fault %d at one replica gave %d bytes, and %v", fault, len(got), err)
		}
		for range cap(server.Faults) {
			server.Faults <- fault
		}
		if got, err := read(t.Context(), source); wire.KindOf(err) != wire.Failed || len(got) > 0 {
			t.Errorf("fault %d at every replica gave %d bytes, and %v", fault, len(got), err)
		}
	}
}

func TestAReadSurvivesTheLossOfAnyCall(t *testing.T) {
	root, want := randomFile(t)
	const callsOfARead = 5
	for lost := range int64(callsOfARead) {
		var calls atomic.Int64
		server := serve(t, root, func(string) bool { return calls.Add(1) == lost+1 })
		got, err := read(t.Context(), connect(t, t.Context(), time.Minute, server.Address))
		if err != nil || !bytes.Equal(got, want) || calls.Load() <= callsOfARead {
			t.Errorf("without call %d of %d: %d bytes, and %v", lost, calls.Load(), len(got), err)
		}
	}
}

func TestAFileThatIsReplacedBetweenTwoCallsFails(t *testing.T) {
	root := t.TempDir()
	write(t, root, "f", "public")
	write(t, root, "other", "secret, and longer")
	server := serve(t, root, func(method string) bool {
		if method == "getBlockLocations" {
			_ = os.Rename(root+"/other", root+"/f") // or else the read succeeds
		}
		return false
	})
	if got, err := read(t.Context(), connect(t, t.Context(), time.Minute, server.Address)); !errors.Is(err, wire.Changed) {
		t.Errorf("got %q, and %v", got, err)
	}
}

func TestOnlyAnOpenFileIsReadBeyondItsLength(t *testing.T) {
	root := t.TempDir()
	source := connect(t, t.Context(), time.Minute, serve(t, root, nil).Address)
	write(t, root, "f", "old new")
	for traits, want := range map[string]string{`{"unreported": 4}`: "old", `{"unreported": 4, "open": true}`: "old new", `{"unreported": 7, "open": true}`: "old new"} {
		write(t, root, "f.traits", traits)
		told := false
		source.BeingWritten = func(string) { told = true }
		if got, err := read(t.Context(), source); err != nil || string(got) != want || told != strings.Contains(traits, "open") {
			t.Errorf("%s gave %q and %v; told: %t", traits, got, err, told)
		}
	}
}

func TestExceptionsAreToldApart(t *testing.T) {
	root := t.TempDir()
	write(t, root, "f", "content")
	server := serve(t, root, nil)
	for exception, want := range map[string]wire.Kind{
		"java.io.IOException: disabled by setting dfs.namenode.xattrs.enabled to false": "",
		"java.io.IOException: something else":                                           wire.Failed,
		"SafeModeException: Zero blocklocations for /f.\nIt was turned on manually.":    wire.Failed,
		"java.io.FileNotFoundException":                                                 wire.NotFound,
		"org.apache.hadoop.security.AccessControlException":                             wire.Denied,
		"org.apache.hadoop.ipc.RetriableException: starting":                            wire.Unavailable,
	} {
		write(t, root, "f.traits", fmt.Sprintf(`{"refusal": %q}`, exception))
		source := connect(t, t.Context(), time.Minute, server.Address)
		entry, err := source.Stat(t.Context(), "/f")
		if source.pool.timeout = 0; err == nil { // so that a call is not repeated
			_, err = source.Inspect(t.Context(), entry)
		}
		if wire.KindOf(err) != want {
			t.Errorf("%s gave %v", exception, err)
		}
	}
}

func TestMoreReadersThanConnectionsAllEnd(t *testing.T) {
	root := t.TempDir()
	write(t, root, "f", "content")
	source := connect(t, t.Context(), time.Minute, serve(t, root, nil).Address)
	var all sync.WaitGroup
	for range 3 * usualConnections {
		all.Go(func() {
			if got, err := read(t.Context(), source); err != nil || string(got) != "content" {
				t.Errorf("got %q, and %v", got, err)
			}
		})
	}
	all.Wait()
}

func TestAnInterruptEndsTheWaitForASilentDataNode(t *testing.T) {
	root, _ := randomFile(t)
	ctx, interrupt := context.WithCancel(t.Context())
	server := serve(t, root, func(method string) bool {
		if method == "getServerDefaults" { // the last call before the DataNode's
			go interrupt()
		}
		return false
	})
	server.Faults <- fakehdfs.Stall
	if _, err := read(ctx, connect(t, ctx, time.Hour, server.Address)); err == nil {
		t.Error("it was read")
	}
}

func TestAPortThatSpeaksHTTPIsNamed(t *testing.T) {
	web := httptest.NewServer(http.NotFoundHandler())
	defer web.Close()
	_, err := connect(t, t.Context(), time.Minute, web.Listener.Addr().String()).Stat(t.Context(), "/a\n") // Go's server waits for a whole line
	if !errors.Is(err, wire.Incompatible) || !strings.Contains(err.Error(), "RPC port") {
		t.Error(err)
	}
}

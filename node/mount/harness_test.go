package mount_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"dfsctl/node/mount"
	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

var (
	admin = wire.Identity{Name: "admin", Role: wire.RoleAdmin}
	ann   = wire.Identity{Name: "ann", Role: wire.RoleUser}

	reading   = mount.Flags{Read: true}
	updating  = mount.Flags{Read: true, Write: true}
	replacing = mount.Flags{Write: true, Truncate: true}
)

// host plays the kernel's part for one mount of /d, in which anyone may write.
type host struct {
	*mount.FS
	t    *testing.T
	dfs  cluster.Client
	root *mount.Node
}

func newHost(t *testing.T, c *cluster.Cluster, who wire.Identity, adjustments ...func(*mount.Config, *client.Config)) *host {
	t.Helper()
	check(t, c.Client().MkdirAll(t.Context(), "/d", 0o777))
	// What is cached stays so, however slow the machine is.
	config := mount.Config{
		Identity: who, Root: "/d", UID: 1000, GID: 1000, SpoolDir: t.TempDir(), CacheFor: time.Hour, TemporaryFor: time.Hour,
		PublishAfter: time.Hour, BusyWait: time.Nanosecond,
	}
	dfs := c.Client(func(options *client.Config) {
		options.Credentials = c.Credentials(who)
		for _, adjust := range adjustments {
			adjust(&config, options)
		}
	})
	config.Client = dfs.Client
	fs, err := mount.New(t.Context(), config)
	check(t, err)
	return &host{fs, t, dfs, fs.Node(mount.RootID)}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (h *host) expect(err error, want syscall.Errno) {
	h.t.Helper()
	if got := h.Errno(err); got != want {
		h.t.Fatalf("got %v (%v), want %v", got, err, want)
	}
}

func (h *host) node(names ...string) *mount.Node {
	h.t.Helper()
	n := h.root
	for _, name := range names {
		attr, err := h.Lookup(n, name)
		check(h.t, err)
		n = h.Node(attr.Node)
	}
	return n
}

func (h *host) create(name string, mode wire.Mode) *mount.Handle {
	h.t.Helper()
	_, handle, err := h.Create(h.root, name, mount.Birth{Mode: mode}, mount.Flags{Exclusive: true})
	check(h.t, err)
	return handle
}

func (h *host) open(name string, flags mount.Flags) *mount.Handle {
	h.t.Helper()
	handle, err := h.Open(h.node(name), flags, mount.Caller{})
	check(h.t, err)
	return handle
}

func (h *host) close(handle *mount.Handle) {
	h.t.Helper()
	check(h.t, handle.Flush())
	handle.Release()
}

func (h *host) put(name string, content []byte) {
	h.t.Helper()
	handle := h.create(name, 0o666)
	check(h.t, handle.WriteAt(content, 0))
	h.close(handle)
}

func (h *host) expectRead(handle *mount.Handle, want []byte) {
	h.t.Helper()
	got := bytes.Repeat([]byte{0xff}, len(want)+1)
	n, err := handle.ReadAt(got, 0)
	check(h.t, err)
	expectBytes(h.t, got[:n], want)
}

// stored returns what the cluster has, and so what a killed mount would leave.
func (h *host) stored(name string) []byte {
	h.t.Helper()
	r, err := h.dfs.Open(h.t.Context(), "/d/"+name)
	check(h.t, err)
	defer r.Close()
	content, err := io.ReadAll(r)
	check(h.t, err)
	return content
}

// lastEdit returns the number of an edit that it makes.
func (h *host) lastEdit() wire.FileVersion {
	h.t.Helper()
	err := h.dfs.SetAttributes(h.t.Context(), "/d", wire.Attributes{AccessTime: new(wire.Time(1))})
	status, failure := h.dfs.Stat(h.t.Context(), "/d")
	check(h.t, errors.Join(err, failure))
	return status.Version
}

func expectBytes(t *testing.T, got, want []byte) {
	t.Helper()
	if !bytes.Equal(got, want) {
		same := 0
		for same < min(len(got), len(want)) && got[same] == want[same] {
			same++
		}
		t.Fatalf("got %d bytes and want %d, of which the first %d agree", len(got), len(want), same)
	}
}

func noise(seed uint64, length int) []byte {
	content := make([]byte, length)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(content)
	return content
}

// Package mount gives a cluster's files the behaviour of a local file system. It knows nothing of FUSE:
// package kernel passes the kernel's requests to it. docs/using/mount.md says what it promises.
package mount

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/wait"
)

// DefaultSpoolSize bounds the spool unless Config says otherwise.
const DefaultSpoolSize = 8 << 30

// Config describes a mount.
type Config struct {
	Client *client.Client
	// Identity is the client's.
	Identity wire.Identity
	// Root is the cluster's directory that is mounted.
	Root     string
	ReadOnly bool
	// UID and GID are those of the local user whom Identity stands for. Shared says that other local users have access too.
	UID, GID uint32
	Shared   bool
	// SpoolDir is the local folder for writes that wait for a sync, and SpoolSize the most that they may take.
	SpoolDir  string
	SpoolSize int64
	Log       *slog.Logger

	// Tests change these. Zero means the default.

	// CacheFor is how long names and attributes are believed.
	CacheFor time.Duration
	// BusyWait is how long to wait for another host's writer, whose kernel reports a close a moment late.
	BusyWait time.Duration
	// PublishAfter is how long writes in sequence may wait for a sync.
	PublishAfter time.Duration
	// TemporaryFor is the age below which a file that this mount made stays in the trash only briefly.
	TemporaryFor time.Duration
}

// Caller is the local process that asks for something.
type Caller struct {
	UID uint32
	// Process and Command are its number and its name in the trash.
	Process uint64
	Command string
}

// FS is one mount. Its methods are safe for concurrent use.
type FS struct {
	Owners *Owners

	config Config
	dfs    *client.Client
	// ctx follows no link, as that is the kernel's job. No signal to a caller ends it, so no change is left half made.
	ctx    context.Context
	spools spoolSpace
	space  spaceCache
	closed atomic.Bool

	// mu guards these tables, and what each node says that it does. It is never held across a call.
	mu      sync.Mutex
	lastID  NodeID
	nodes   map[NodeID]*Node
	byInode map[inodeKey]*Node
	byEntry map[string]*Node
	open    map[*Node]bool
}

// New checks that the directory can be mounted, for as long as ctx allows.
func New(ctx context.Context, config Config) (*FS, error) {
	config.SpoolSize, config.Log = cmp.Or(config.SpoolSize, DefaultSpoolSize), cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	config.CacheFor, config.BusyWait = cmp.Or(config.CacheFor, time.Second), cmp.Or(config.BusyWait, 3*time.Second)
	config.TemporaryFor, config.PublishAfter = cmp.Or(config.TemporaryFor, time.Minute), cmp.Or(config.PublishAfter, 10*time.Second)
	if err := config.Client.RequireLevel2(ctx, "a mount"); err != nil {
		return nil, err
	}
	asked := time.Now()
	status, err := config.Client.Stat(ctx, config.Root)
	if err == nil && !status.Dir {
		err = wire.NotDirectory.At(config.Root)
	}
	if err == nil {
		config.Root, err = config.Client.Resolve(ctx, config.Root)
	}
	if err != nil {
		return nil, err
	}
	fs := &FS{
		Owners: newOwners(&config), config: config, dfs: config.Client, ctx: client.NoFollow(context.WithoutCancel(ctx)),
		spools: spoolSpace{dir: config.SpoolDir, limit: config.SpoolSize},
		nodes:  map[NodeID]*Node{}, byInode: map[inodeKey]*Node{}, byEntry: map[string]*Node{}, open: map[*Node]bool{},
	}
	root := inodeKey{file: status.ID}
	if _, _, frozen := wire.CutSnapshot(config.Root); frozen {
		root.snapshot = snapshotOf(config.Root)
	}
	fs.addNode(root, &status).place(fs, location{entry: config.Root}).absorb(&status, asked)
	if !config.ReadOnly {
		err = fs.spools.check()
	}
	return fs, err
}

// Close stores what is written to the files that are still open. Later changes fail.
func (fs *FS) Close() error {
	fs.closed.Store(true)
	fs.mu.Lock()
	open := slices.Collect(maps.Keys(fs.open))
	fs.mu.Unlock()
	failures := make([]error, len(open))
	var all sync.WaitGroup
	for i, n := range open {
		all.Go(func() {
			n.use.Lock()
			defer n.use.Unlock()
			failures[i] = n.file.finish()
		})
	}
	all.Wait()
	return errors.Join(failures...)
}

func (fs *FS) admin() bool { return fs.config.Identity.Role == wire.RoleAdmin }

// requireWritable refuses a change to n, or to its entries.
func (fs *FS) requireWritable(n *Node) error {
	switch {
	case fs.closed.Load():
		return syscall.ENOTCONN
	case fs.config.ReadOnly || n.key.snapshot != "":
		return syscall.EROFS
	}
	return nil
}

// whileBusy repeats a change for a while if another writer has the file.
func (fs *FS) whileBusy(change func() error) error {
	deadline := time.Now().Add(fs.config.BusyWait)
	for pause := 2 * time.Millisecond; ; pause *= 2 {
		if err := change(); wire.KindOf(err) != wire.Busy || time.Now().After(deadline) {
			return err
		}
		wait.Sleep(fs.ctx, min(pause, time.Until(deadline)))
	}
}

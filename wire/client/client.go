// Package client is the Go library for a dfsctl cluster. docs/using/library.md is its manual.
//
// Paths are absolute. Errors have a wire.Kind, for errors.Is and wire.KindOf, and name their path once.
package client

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// DefaultTimeout is how long a call goes on without progress, unless Config says otherwise.
const DefaultTimeout = 30 * time.Second

// What all the files of one client may hold together.
const (
	maxUnacknowledgedBytes = 32 << 20
	maxReadAheadBytes      = 24 << 20
	maxDirectFiles         = 128
)

// closeTimeout bounds each of Close's last words to the NameNode.
const closeTimeout = time.Second

// Config says how to reach a cluster.
type Config struct {
	// NameNodes are addresses, as host:port. The client learns of others from any that answers.
	NameNodes   []string
	Credentials *wire.Credentials
	// Timeout is how long a call goes on without progress. Zero means DefaultTimeout.
	Timeout time.Duration
	// Replication and BlockSize are the defaults for new files. Zero means the storage rule's, or the cluster's.
	Replication int
	BlockSize   int64
	// Umask takes permissions from new files and directories: see CreateOptions.Masked. Empty means the cluster's.
	Umask wire.Umask
	// NoShortCircuit reads replicas on this host over TCP too.
	NoShortCircuit bool
	// ListPage is the most entries of a directory that one call fetches. Zero means wire.MaxPage.
	ListPage int
	// Notice, if set, is told once when a call starts to wait for a vanished writer's lease.
	Notice func(reason error)
	// Command, if set, says that the client serves one command of a user's. The trash shows the text, and
	// takes all that the client deletes for one deletion to undo. Otherwise each call is one.
	Command string
	// Dial, if set, opens the TCP connections.
	Dial wire.DialFunc
	// For, with a gateway's credentials, makes the calls those of whoever gave the proof.
	For *wire.Proof
	// ForUser is their name, by which the nodes keep one caller from using up the limits of the others.
	ForUser string
}

// Client talks to one cluster. It is safe for concurrent use, and meant to be shared.
type Client struct {
	config Config
	pool   *rpc.Pool
	// attemptTimeout is how long a node may first stay silent before another is tried.
	attemptTimeout time.Duration
	suspects       suspects
	// slowToRead and slowToWrite are DataNodes that work, but that others have overtaken of late.
	slowToRead, slowToWrite suspects
	latencies               latencies
	hedges                  sync.Pool

	nameNodes nameNodes
	standbys  standbys
	lastConn  atomic.Pointer[rpc.Conn] // the latest connection to a NameNode
	current   atomic.Pointer[session]
	opening   singleflight.Group
	// newest is set once the cluster is known to have the newest level, which it then keeps.
	newest atomic.Bool

	unacknowledged, readAhead, directFiles *semaphore.Weighted

	directReports directReports

	// staying ends when Close begins.
	staying    context.Context
	leave      context.CancelFunc
	open       context.Context // ends at Close
	stop       context.CancelCauseFunc
	mu         sync.Mutex
	closing    bool
	background sync.WaitGroup // ends with open
	reports    sync.WaitGroup // Close waits a moment for these
}

// New returns a client. It does no I/O.
func New(config Config) (*Client, error) {
	switch {
	case len(config.NameNodes) == 0:
		return nil, wire.Invalid.Errorf("no NameNode address is configured")
	case config.Credentials == nil:
		return nil, wire.Invalid.Errorf("no credentials are configured")
	case config.Timeout < 0:
		return nil, wire.Invalid.Errorf("the timeout must not be negative")
	}
	if err := cmp.Or(checkLayout(config.BlockSize, config.Replication), config.Umask.CheckSetting()); err != nil {
		return nil, err
	}
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	c := &Client{
		config:         config,
		pool:           rpc.NewPool(config.Credentials, config.Dial),
		attemptTimeout: min(max(config.Timeout/8, 250*time.Millisecond), 5*time.Second),
		unacknowledged: semaphore.NewWeighted(maxUnacknowledgedBytes),
		readAhead:      semaphore.NewWeighted(maxReadAheadBytes),
		directFiles:    semaphore.NewWeighted(maxDirectFiles),
	}
	c.pool.For, c.pool.User = config.For, config.ForUser
	c.nameNodes.configure(config.NameNodes)
	c.open, c.stop = context.WithCancelCause(context.Background())
	c.staying, c.leave = context.WithCancel(c.open)
	return c, nil
}

// checkLayout is wire.CheckLayout for values that may be zero.
func checkLayout(blockSize int64, replication int) error {
	return wire.CheckLayout(cmp.Or(blockSize, wire.MinBlockSize), cmp.Or(replication, 1))
}

// Close gives up the files still open for writing, and ends the calls under way. It does not wait
// for a cluster that is down, which lets the session lapse instead, so the error is always nil.
func (c *Client) Close() error {
	c.mu.Lock()
	again := c.closing
	c.closing = true
	c.mu.Unlock()
	if again {
		return nil
	}
	c.leave()
	giveUp := time.AfterFunc(closeTimeout, func() { c.stop(errClosed) })
	c.reports.Wait()
	giveUp.Stop()
	c.stop(errClosed)
	c.background.Wait()
	if s := c.current.Load(); s != nil {
		s.close()
	}
	c.pool.Close()
	return nil
}

// spawn runs work as part of group, unless the client is closing.
func (c *Client) spawn(group *sync.WaitGroup, work func()) (started bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closing {
		group.Go(work)
	}
	return !c.closing
}

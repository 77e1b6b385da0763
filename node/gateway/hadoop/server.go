// Package hadoop serves hdfs://, Hadoop's own protocol, on top of the client. The protocol has no TLS, so it is for
// loopback only. One port is both the NameNode and every DataNode that a Hadoop client sees. docs/hdfs/hadoop.md is its manual.
package hadoop

import (
	"bufio"
	"container/list"
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"dfsctl/node/gateway"
	"dfsctl/node/gateway/semantics"
	"dfsctl/wire/descriptors"
	"dfsctl/wire/wait"
	"dfsctl/wire/workers"
)

// What callers may cost. docs/hdfs/hadoop.md states these.
const (
	maxConnections = 2048
	// maxGreetingBytes bounds a message from a caller who has proved nothing, and maxCallBytes any later one.
	maxGreetingBytes = 8 << 10
	maxCallBytes     = 1 << 20
	maxPacketBytes   = 2 << 20
	maxCallsInFlight = 128
	// userBudget bounds the bytes of one user's calls under way, on all connections. A short call counts as leastCallCost.
	userBudget    = 64 << 20
	leastCallCost = 32 << 10

	greetingTimeout = 10 * time.Second
	// stallTimeout is long, because a job may compute for a while with its files open.
	stallTimeout = 30 * time.Minute
	// DefaultLeaseLife is four of the periods at which Hadoop renews its leases.
	DefaultLeaseLife = 2 * time.Minute
	// DefaultStopGrace is how long a gateway that is stopping waits for files to be closed.
	DefaultStopGrace = time.Minute
)

// Meter is told of the work. Each op comes from a fixed list.
type Meter interface {
	// Served is told of each call and transfer. exception is the name of its class, or empty after a success.
	Served(op, exception string, took time.Duration)
	// Moved is told of the bytes that callers have read and written.
	Moved(read, written int)
	// OpenFiles is told how many files are open for writing.
	OpenFiles(count int)
}

// Config is what hdfs:// is served with.
type Config struct {
	// Listener must be on loopback. It is closed when Serve returns.
	Listener net.Listener
	Meter    Meter
	// LeaseLife is how long the files of a silent writer stay open.
	LeaseLife time.Duration
	StopGrace time.Duration
}

type server struct {
	gateway *gateway.Gateway
	meter   Meter
	// ctx outlasts the order to stop by the time that writers take to finish.
	ctx     context.Context
	ip      string
	port    int
	files   *openFiles
	grants  *grants
	answers answers
	tasks   sync.WaitGroup
	workers *workers.Pool

	mu        sync.Mutex
	room      int                            // for more connections
	strangers list.List                      // of the connections that have proved nothing, oldest first
	budgets   map[string]*semaphore.Weighted // by user
}

// Serve serves hdfs:// until ctx has ended and the writers have finished.
func (config Config) Serve(ctx context.Context, g *gateway.Gateway) error {
	defer config.Listener.Close()
	address, _ := config.Listener.Addr().(*net.TCPAddr)
	if address == nil || !address.IP.IsLoopback() {
		return errors.New("hdfs:// has no TLS, so it is served on loopback only; set hdfs_listen to an address such as 127.0.0.1:9000")
	}
	grants, err := newGrants()
	if err != nil {
		return err
	}
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	s := &server{
		gateway: g, meter: config.Meter, ctx: serving, ip: address.IP.String(), port: address.Port, files: newOpenFiles(config.Meter), grants: grants,
		workers: workers.New(serving), room: min(maxConnections, descriptors.Share(4)), budgets: map[string]*semaphore.Weighted{},
	}
	s.tasks.Go(func() { s.accept(config.Listener) })
	s.tasks.Go(func() {
		for wait.Sleep(serving, config.LeaseLife/8) {
			s.files.expire(time.Now().Add(-config.LeaseLife))
		}
	})
	<-ctx.Done()
	// The port stays open meanwhile, because a writer connects anew for each block.
	if open, closed := s.files.drain(); open > 0 {
		g.Log.Info("waiting for hdfs:// writers to close their files", "files", open, "at_most", config.StopGrace)
		select {
		case <-closed:
		case <-time.After(config.StopGrace):
			g.Log.Warn("closing the files that hdfs:// writers still have open, at the length that they have flushed")
		}
	}
	stop()
	_ = config.Listener.Close() // which ends accept
	s.tasks.Wait()
	s.workers.Wait()
	s.files.abortAll()
	return nil
}

func (s *server) accept(listener net.Listener) {
	for {
		socket, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // out of descriptors, most likely, which passes
			s.gateway.Log.Warn("cannot accept an hdfs:// connection", "error", err)
			descriptors.GiveWay(err)
			wait.Sleep(s.ctx, 100*time.Millisecond)
		default:
			if c := (&conn{Conn: socket, server: s}); s.admit(c) {
				s.workers.Go(c.serve)
			}
		}
	}
}

// admit closes the oldest stranger's connection if there is no room, so that silent ones shut nobody out.
func (s *server) admit(c *conn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.room <= 0 {
		oldest := s.strangers.Front()
		if oldest == nil {
			s.gateway.LogRefusal(c.RemoteAddr().String(), "connect", errors.New("the hdfs:// port has too many connections"))
			_ = c.Close()
			return false
		}
		_ = s.strangers.Remove(oldest).(*conn).Close()
	}
	s.room--
	c.place = s.strangers.PushBack(c)
	return true
}

func (s *server) budgetOf(user string) *semaphore.Weighted {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.budgets[user] == nil {
		s.budgets[user] = semaphore.NewWeighted(userBudget)
	}
	return s.budgets[user]
}

// served counts work that is over.
func (s *server) served(op string, began time.Time, err error) {
	exception := ""
	if err != nil {
		exception = semantics.ExceptionOf(err).Class.Short()
	}
	s.meter.Served(op, exception, time.Since(began))
}

// conn is a connection to the port.
type conn struct {
	net.Conn
	*server
	in    *bufio.Reader
	place *list.Element // among the strangers
}

// inputs have room for a greeting, or for a small file's packet.
var inputs = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, maxGreetingBytes) }}

// serve tells a call to the NameNode from one to a DataNode by its first byte.
func (c *conn) serve() {
	defer context.AfterFunc(c.ctx, func() { _ = c.Close() })()
	c.in = inputs.Get().(*bufio.Reader)
	c.in.Reset(c.Conn)
	c.allow(greetingTimeout)
	if first, err := c.in.Peek(1); err == nil && first[0] == rpcMagic[0] {
		c.serveCalls()
	} else if err == nil {
		c.serveTransfers()
	}
	_ = c.Close()
	c.in.Reset(nil)
	inputs.Put(c.in)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.strangers.Remove(c.place)
	c.room++
}

// proved keeps the connection from being closed to make room.
func (c *conn) proved() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.strangers.Remove(c.place)
}

// unproved undoes proved, for a connection that no longer counts against a user's limits.
func (c *conn) unproved() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.place = c.strangers.PushBack(c)
}

// allow sets how long reads and writes may wait. If that fails, so do they.
func (c *conn) allow(timeout time.Duration) { _ = c.SetDeadline(time.Now().Add(timeout)) }

// Package gateway is what the gateway's protocols share: the callers, the limits and the port. Each protocol is a
// package below this one. A gateway keeps nothing that a restart would miss, and decides no permission: each
// caller's proof goes to the NameNode, which judges every call by it.
package gateway

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/descriptors"
	"dfsctl/wire/wait"
)

// What a gateway spends on its callers. docs/hdfs/webhdfs.md states these. A low limit of open files lowers the counts.
const (
	maxConnections = 2048
	maxHeaderBytes = 64 << 10
	maxCallers     = 512
	maxStreams     = 256

	headerTimeout = 10 * time.Second
	idleTimeout   = time.Minute
	// stallTimeout is long, because a job may compute for a while with its files open.
	stallTimeout     = 30 * time.Minute
	stopGrace        = 3 * time.Second
	announceInterval = 5 * time.Second
)

// userShare is how much of a limit one user may take.
func userShare(most int) int { return most - most/4 }

// Config is what a gateway runs with.
type Config struct {
	NameNodes   []string
	Credentials *wire.Credentials
	// Listener is closed when Run returns.
	Listener       net.Listener
	NoShortCircuit bool
	Log            *slog.Logger
	// Ready, if set, is called once, when the gateway listens. It waits for no NameNode.
	Ready func()
	// Served, if set, is told of each request. op is "unknown" if there is no such, and status 0 if the reply was cut.
	Served func(op string, status int, took time.Duration)
	// Beside, if set, serves a protocol that has a port of its own. Its callers stay until it returns.
	Beside func(context.Context, *Gateway) error
}

// Gateway is what a protocol works with. Its callers and transfers count against the same limits as the others'.
type Gateway struct {
	*callers
	Log     *slog.Logger
	served  func(op string, status int, took time.Duration)
	streams *streams
	// refusals spaces the lines that anyone can cause.
	refusals *rate.Limiter
}

// Own is the client that calls as the gateway itself.
func (g *Gateway) Own() *client.Client { return g.own }

// Served counts a request that is over.
func (g *Gateway) Served(op string, status int, began time.Time) {
	if g.served != nil {
		g.served(op, status, time.Since(began))
	}
}

// LogRefusal logs that a caller proved no identity, unless that has happened too often lately.
func (g *Gateway) LogRefusal(from, op string, err error) {
	if g.refusals.Allow() {
		g.Log.Info("refused a caller", "from", from, "op", op, "error", err)
	}
}

// Run is the gateway, and serves its port with the handler that protocol returns.
// It returns nil after ctx has ended and requests have had a moment to finish.
func Run(ctx context.Context, config Config, protocol func(*Gateway) http.Handler) error {
	defer config.Listener.Close()
	connections, transfers := min(maxConnections, descriptors.Share(4)), min(maxStreams, descriptors.Share(8))
	callers, err := newCallers(client.Config{NameNodes: config.NameNodes, Credentials: config.Credentials, NoShortCircuit: config.NoShortCircuit},
		min(maxCallers, descriptors.Share(16)), connections)
	if err != nil {
		return err
	}
	defer callers.close()
	g := &Gateway{
		callers: callers, Log: config.Log, served: config.Served,
		streams: newStreams(transfers, userShare(transfers)), refusals: rate.NewLimiter(1, 20),
	}
	server := &http.Server{
		Handler:        keepingPlace(protocol(g)),
		ReadTimeout:    headerTimeout, // an upload extends it
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: maxHeaderBytes,
		ConnContext:    func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, connKey{}, c) },
		ErrorLog:       slog.NewLogLogger(config.Log.Handler(), slog.LevelWarn),
	}
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error {
		return server.Serve(newPort(config.Listener, config.Credentials.HTTPS(), connections))
	})
	tasks.Go(func() error {
		// The NameNodes know only of the gateways that connect, and an upgrade must wait for an idle one too.
		for ok := true; ok; ok = wait.Sleep(ctx, announceInterval) {
			_, _ = callers.own.Members(ctx) // a request finds out for itself if they are down
		}
		return nil
	})
	tasks.Go(func() error { config.Credentials.FollowRenewals(ctx, config.Log); return nil })
	if config.Beside != nil {
		tasks.Go(func() error { return config.Beside(ctx, g) })
	}
	if config.Ready != nil {
		config.Ready()
	}
	<-ctx.Done()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close() // it fails only as the listener does, which is closed already
	}
	if err := tasks.Wait(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

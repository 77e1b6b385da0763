// Package gateway is the role that serves WebHDFS. It keeps nothing that a restart would miss, and
// decides no permission: each caller's proof goes to the NameNode, which judges every call by it.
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
)

// What a gateway spends on its callers. docs/webhdfs.md states these.
const (
	maxConnections = 2048
	maxHeaderBytes = 64 << 10
	maxActors      = 512
	maxStreams     = 256
	maxUserStreams = 192

	headerTimeout = 10 * time.Second
	idleTimeout   = time.Minute
	// stallTimeout is long, because a job may compute for a while with its files open.
	stallTimeout = 30 * time.Minute
	stopGrace    = 3 * time.Second
)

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
}

type gateway struct {
	config  Config
	actors  *actors
	streams *streams
	// refusals spaces the lines that anyone can cause.
	refusals *rate.Limiter
}

// Run is the gateway. It returns nil after ctx has ended and requests have had a moment to finish.
func Run(ctx context.Context, config Config) error {
	defer config.Listener.Close()
	actors, err := newActors(client.Config{NameNodes: config.NameNodes, Credentials: config.Credentials, NoShortCircuit: config.NoShortCircuit})
	if err != nil {
		return err
	}
	defer actors.close()
	server := &http.Server{
		Handler:        &gateway{config, actors, newStreams(maxStreams, maxUserStreams), rate.NewLimiter(1, 20)},
		ReadTimeout:    headerTimeout, // an upload extends it
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: maxHeaderBytes,
		ConnContext:    func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, connKey{}, c) },
		ErrorLog:       slog.NewLogLogger(config.Log.Handler(), slog.LevelWarn),
	}
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error {
		return server.Serve(newPort(config.Listener, config.Credentials.HTTPS(), maxConnections))
	})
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

package daemon

import (
	"cmp"
	"encoding/json"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"os"
	"slices"
	"sync"
	"time"

	"dfsctl/cli/internal/role"
	"dfsctl/cli/internal/settings"
	"dfsctl/node/metrics"
	"dfsctl/wire"
	"dfsctl/wire/descriptors"
)

func (p *process) serveHTTP() (*http.Server, error) {
	listener, err := net.Listen("tcp", cmp.Or(p.Conf.HTTP, net.JoinHostPort(settings.Loopback, p.HTTPPort)))
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+role.HealthPath, p.serveHealth)
	mux.Handle("GET /metrics", p.metrics.Handler())
	mux.HandleFunc("/debug/pprof/", p.ifProfiling(pprof.Index))
	mux.HandleFunc("/debug/pprof/profile", p.ifProfiling(pprof.Profile))
	mux.HandleFunc("/debug/pprof/trace", p.ifProfiling(pprof.Trace))
	server := &http.Server{
		Handler:        mux,
		ReadTimeout:    10 * time.Second,
		WriteTimeout:   30 * time.Second, // pprof extends it for a long profile
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: 16 << 10,
		ConnState:      keepNewest(min(256, descriptors.Share(32))),
		ErrorLog:       slog.NewLogLogger(p.log.Handler(), slog.LevelWarn),
	}
	go func() { _ = server.Serve(listener) }() // ends when the server is closed
	return server, nil
}

func (p *process) health() role.Health {
	health := role.Health{Name: p.Credentials.Identity.Name, Role: p.Name, PID: os.Getpid(), Ready: p.supervisor.current() == serving}
	if time.Now().After(p.Credentials.Current().Expires) {
		health.Ready, health.Problem = false, wire.CodeCertExpired
	}
	return health
}

func (p *process) serveHealth(w http.ResponseWriter, _ *http.Request) {
	health := p.health()
	w.Header().Set("Content-Type", "application/json")
	if !health.Ready {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_ = json.NewEncoder(w).Encode(health) // fails only if the caller has left
}

func (p *process) ifProfiling(serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !p.reloaded.Load().conf.Profiling {
			http.Error(w, "profiles are off; set profiling = true and send SIGHUP", http.StatusNotFound)
			return
		}
		serve(w, r)
	}
}

func (p *process) describe() metrics.Process {
	last := p.reloaded.Load()
	return metrics.Process{
		Holder: p.Credentials.Current(), Version: wire.Release, Ready: p.health().Ready,
		ReloadFailed: last.failed, AwaitRestart: len(last.awaitRestart),
	}
}

// keepNewest closes the oldest connection when there are too many. The port asks for no certificate,
// so anyone who reaches it could otherwise take all of the node's descriptors.
func keepNewest(most int) func(net.Conn, http.ConnState) {
	var mu sync.Mutex
	var open []net.Conn
	return func(conn net.Conn, state http.ConnState) {
		mu.Lock()
		defer mu.Unlock()
		switch state {
		case http.StateClosed:
			open = slices.DeleteFunc(open, func(other net.Conn) bool { return other == conn })
		case http.StateNew:
			if open = append(open, conn); len(open) > most {
				_ = open[0].Close()
				open = open[1:]
			}
		}
	}
}

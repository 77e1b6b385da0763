package daemon

import (
	"cmp"
	"encoding/json"
	"net"
	"net/http"
	"net/http/pprof"
	"os"
	"sync/atomic"
	"time"

	"dfsctl/cli/config"
	"dfsctl/wire"
)

// HealthPath is where a node answers with its Health: 200 once it is ready, and 503 before.
const HealthPath = "/healthz"

// Health is what a node says of itself to anyone who asks.
type Health struct {
	Name  string    `json:"name"`
	Role  wire.Role `json:"role"`
	PID   int       `json:"pid"`
	Ready bool      `json:"ready"`
}

type website struct {
	server *http.Server
	ready  atomic.Bool
}

func (n node) serveHTTP() (*website, error) {
	listener, err := net.Listen("tcp", cmp.Or(n.settings.HTTP, net.JoinHostPort(config.Loopback, n.httpPort)))
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	web := &website{server: &http.Server{
		Handler:        mux,
		ReadTimeout:    10 * time.Second,
		WriteTimeout:   30 * time.Second, // pprof extends it for a long profile
		IdleTimeout:    time.Minute,
		MaxHeaderBytes: 16 << 10,
	}}
	mux.HandleFunc("GET "+HealthPath, func(w http.ResponseWriter, _ *http.Request) {
		health := Health{Name: n.credentials.Identity.Name, Role: n.name, PID: os.Getpid(), Ready: web.ready.Load()}
		w.Header().Set("Content-Type", "application/json")
		if !health.Ready {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_ = json.NewEncoder(w).Encode(health) // fails only if the caller has left
	})
	if n.settings.Profiling {
		mux.HandleFunc("/debug/pprof/", pprof.Index)
		mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	}
	go func() { _ = web.server.Serve(listener) }() // ends when the server is closed
	return web, nil
}

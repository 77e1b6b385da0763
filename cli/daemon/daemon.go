// Package daemon has the commands that format a cluster and run its nodes in the foreground.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/pidfile"
	"dfsctl/cli/internal/settings"
	"dfsctl/cli/shell"
	"dfsctl/node/disk"
	"dfsctl/node/metrics"
	"dfsctl/wire"
)

// storageLock is the file that a node locks in each of its directories.
const storageLock = "in_use.lock"

const (
	// stopPatience allows for an active NameNode's handing over.
	stopPatience     = 5 * time.Second
	lastWordPatience = 200 * time.Millisecond
)

// role is what differs between the kinds of node.
type role struct {
	name           wire.Role
	port, httpPort string
	required       []string // settings
	storage        func(*settings.Settings) []string
	unadvertised   bool // no other node calls it
}

// node is a role's settings, checked and with their defaults filled in.
type node struct {
	role
	conf        *settings.Settings
	credentials *wire.Credentials
	listen      string
	advertise   string
}

// process is a node that runs, and what its role is given to serve with.
type process struct {
	node
	listener   net.Listener
	log        *logs
	metrics    *metrics.Set
	supervisor supervisor
	reloaded   atomic.Pointer[reloaded]
}

func (p *process) ready() { p.supervisor.enter(serving) }

func (r role) configure(env *shell.Env) (node, error) {
	conf, err := env.Settings()
	if err != nil {
		return node{}, err
	}
	return r.check(conf)
}

func (r role) check(conf *settings.Settings) (node, error) {
	if err := cmp.Or(conf.Require(r.required...), conf.Require("credentials")); err != nil {
		return node{}, shell.Usage(err)
	}
	credentials, err := wire.LoadCredentials(conf.Credentials)
	if err != nil {
		return node{}, shell.Usage(err)
	}
	n := node{role: r, conf: conf, credentials: credentials}
	n.listen = cmp.Or(conf.Listen, net.JoinHostPort(settings.Loopback, r.port))
	n.advertise = cmp.Or(conf.Advertise, n.listen)
	advertisedBy := "listen"
	if conf.IsSet("advertise") {
		advertisedBy = "advertise"
	}
	who := credentials.Identity
	host, port, _ := net.SplitHostPort(n.advertise) // checked when it was read
	switch {
	case who.Role != r.name:
		err = shell.Usagef("the credentials in %s are those of %s %s, not of a %s; see `dfsctl cert issue`",
			conf.Credentials, who.Role, who.Name, r.name)
	case conf.Name != "" && string(conf.Name) != who.Name:
		err = shell.Usagef("%s: the name is %s, but the credentials in %s are those of %s",
			conf.Source("name"), conf.Name, conf.Credentials, who.Name)
	case r.unadvertised:
	case host == "" || net.ParseIP(host).IsUnspecified() || port == "0":
		err = shell.Usagef("%s: others cannot reach this node at %s; set advertise to its own host and port", conf.Source(advertisedBy), n.advertise)
	}
	return n, err
}

// command completes cmd as one that runs the role until it is signalled.
func (r role) command(env *shell.Env, cmd *cobra.Command, serve func(context.Context, *process) error) *cobra.Command {
	cmd.Use, cmd.Args, cmd.Annotations = string(r.name), cobra.NoArgs, map[string]string{shell.Daemon: "yes"}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// It is caught from now until the exit, so that it never ends a node.
		hangups := make(chan os.Signal, 1)
		signal.Notify(hangups, syscall.SIGHUP)
		ctx, log := cmd.Context(), newLogs(env)
		return abandonIfStuck(ctx, log.Logger, func() error {
			n, err := r.configure(env)
			if err != nil {
				return log.conclude(err)
			}
			log.follow(n.conf)
			p := &process{node: n, log: log, supervisor: supervisor{log: log.Logger, phase: starting}}
			p.metrics = metrics.New(p.describe)
			p.reloaded.Store(&reloaded{conf: n.conf})
			go p.reloadOn(ctx, hangups, env.Assignments)
			return log.conclude(p.run(ctx, serve))
		})
	}
	return cmd
}

// abandonIfStuck waits for run, but not for long after ctx has ended: a call to a disk can hang for
// ever. Leaving is as safe as a crash.
func abandonIfStuck(ctx context.Context, log *slog.Logger, run func() error) error {
	result := make(chan error, 2)
	go func() { result <- run() }()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
	}
	// The log may be on that disk too, so nothing waits for it.
	defer time.AfterFunc(stopPatience, func() { log.Error("not stopping cleanly, as when a disk hangs; exiting anyway") }).Stop()
	defer time.AfterFunc(stopPatience+lastWordPatience, func() { result <- shell.ExitFailed }).Stop()
	return <-result
}

func (p *process) run(ctx context.Context, serve func(context.Context, *process) error) (err error) {
	if p.conf.PIDFile != "" {
		held, err := pidfile.Hold(p.conf.PIDFile)
		if err != nil {
			return p.blameStorage(err)
		}
		defer held.Close()
	}
	if p.listener, err = net.Listen("tcp", p.listen); err != nil {
		return p.blameStorage(fmt.Errorf("%w; free that address, or set listen to another", err))
	}
	defer p.listener.Close()
	web, err := p.serveHTTP()
	if err != nil {
		return p.blameStorage(fmt.Errorf("%w; free that address, or set http to another", err))
	}
	defer web.Close()

	for _, key := range p.conf.Assigned() {
		if key.Scope != settings.Local {
			p.log.Warn("--set has no effect on cluster policy; see `dfsctl config set`", "key", key.Name)
		}
	}
	p.log.Info("starting", "role", p.name, "name", p.credentials.Identity.Name, "listen", p.listen, "pid", os.Getpid())
	defer context.AfterFunc(ctx, func() { p.supervisor.enter(stopping) })()
	err = serve(ctx, p)
	p.supervisor.enter(stopping)
	switch {
	case err == nil:
		p.log.Info("stopped")
	case ctx.Err() != nil:
		p.log.Error("stopped uncleanly", "error", err)
	}
	return err
}

// blameStorage prefers the deeper cause of err: a node that is started twice also finds its ports taken.
func (n node) blameStorage(err error) error {
	for _, dir := range n.storage(n.conf) {
		name := filepath.Join(dir, storageLock)
		if _, err := os.Stat(name); err != nil {
			continue
		}
		lock, err := disk.OS{}.Lock(name)
		if errors.Is(err, disk.ErrLocked) {
			return wire.Busy.Errorf("the directory is in use by another process; stop that one first").At(dir)
		}
		if err == nil {
			lock.Close()
		}
	}
	return err
}

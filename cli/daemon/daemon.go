// Package daemon has the commands that format a cluster and run its nodes in the foreground.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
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
	"dfsctl/cli/internal/role"
	"dfsctl/cli/internal/settings"
	"dfsctl/cli/shell"
	"dfsctl/node/disk"
	"dfsctl/node/metrics"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

const (
	// stopTimeout allows for an active NameNode's handing over.
	stopTimeout    = 5 * time.Second
	lastLogTimeout = 200 * time.Millisecond
)

// process is a node that runs, and what its role is given to serve with.
type process struct {
	role.Node
	listener   net.Listener
	log        *logs
	metrics    *metrics.Set
	supervisor supervisor
	reloaded   atomic.Pointer[reloaded]
}

func (p *process) ready() { p.supervisor.enter(serving) }

// settingsFlag is what another command needs to find this node's file of settings, from any directory.
func (p *process) settingsFlag() string {
	if p.Conf.File == "" {
		return ""
	}
	file, err := filepath.Abs(p.Conf.File)
	if err != nil {
		file = p.Conf.File
	}
	return " --config " + text.Quote(file)
}

func configure(env *shell.Env, r role.Role) (role.Node, error) {
	conf, err := env.Settings()
	if err != nil {
		return role.Node{}, err
	}
	return r.Configure(conf)
}

// roleCommand completes cmd as one that runs the role until it is signalled.
func roleCommand(env *shell.Env, r role.Role, cmd *cobra.Command, serve func(context.Context, *process) error) *cobra.Command {
	cmd.Use, cmd.Annotations = string(r.Name), map[string]string{shell.Daemon: "yes"}
	return env.Define(func(j *shell.Job, _ []string) error {
		// It is caught from now until the exit, so that it never ends a node.
		hangups := make(chan os.Signal, 1)
		signal.Notify(hangups, syscall.SIGHUP)
		ctx, log := j.Ctx, newLogs(env)
		return abandonIfStuck(ctx, log.Logger, stopTimeout+r.StopGrace, func() error {
			n, err := configure(env, r)
			if err != nil {
				return log.logExit(err)
			}
			log.follow(n.Conf)
			p := &process{Node: n, log: log, supervisor: supervisor{log: log.Logger, phase: starting}}
			p.metrics = metrics.New(p.describe)
			p.reloaded.Store(&reloaded{conf: n.Conf})
			go p.reloadOn(ctx, hangups, env.Assignments)
			return log.logExit(adviseOwnership(p.run(ctx, serve)))
		})
	}, cmd)
}

// adviseOwnership names the usual cause of a file that the node may not open.
func adviseOwnership(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(failure, fs.ErrPermission) {
		return shell.Advised{Reason: err, Advice: "if a command such as `format` or `meta restore` ran as root, give the folder to the node's user with `chown -R`"}
	}
	return err
}

// abandonIfStuck waits for run, but not for long after ctx has ended: a call to a disk can hang for
// ever. Leaving is as safe as a crash.
func abandonIfStuck(ctx context.Context, log *slog.Logger, timeout time.Duration, run func() error) error {
	result := make(chan error, 2)
	go func() { result <- run() }()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
	}
	// The log may be on that disk too, so nothing waits for it.
	defer time.AfterFunc(timeout, func() { log.Error("not stopping cleanly, as when a disk hangs; exiting anyway") }).Stop()
	defer time.AfterFunc(timeout+lastLogTimeout, func() { result <- shell.ExitFailed }).Stop()
	return <-result
}

func (p *process) run(ctx context.Context, serve func(context.Context, *process) error) (err error) {
	if p.Conf.PIDFile != "" {
		held, err := pidfile.Hold(p.Conf.PIDFile)
		if err != nil {
			return p.preferLockError(err)
		}
		defer held.Close()
	}
	if p.listener, err = net.Listen("tcp", p.Listen); err != nil {
		return p.preferLockError(fmt.Errorf("%w; free that address, or set listen to another", err))
	}
	defer p.listener.Close()
	web, err := p.serveHTTP()
	if err != nil {
		return p.preferLockError(fmt.Errorf("%w; free that address, or set http to another", err))
	}
	defer web.Close()

	for _, key := range p.Conf.Assigned() {
		if key.Scope != settings.Local {
			p.log.Warn("--set has no effect on cluster policy; see `dfsctl config set`", "key", key.Name)
		}
	}
	p.log.Info("starting", "role", p.Name, "name", p.Credentials.Identity.Name, "listen", p.Listen, "pid", os.Getpid())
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

// preferLockError prefers the deeper cause of err: a node that is started twice also finds its ports taken.
func (p *process) preferLockError(err error) error {
	for _, dir := range p.Storage(p.Conf) {
		name := filepath.Join(dir, disk.LockFile)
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

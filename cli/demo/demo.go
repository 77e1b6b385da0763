// Package demo has `dfsctl demo`: a throwaway cluster with data and traffic, to break and to watch heal.
package demo

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/fullscreen"
	"dfsctl/cli/internal/localcluster"
	"dfsctl/cli/shell"
	"dfsctl/tui"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

const nameNodes, dataNodes = 3, 5

// The settings shrink minutes to seconds, and terabytes to megabytes. For a person, copying is slow enough to watch.
var (
	settings       = []string{"block_size=1M", "volume_capacity=128M", "volume_reserve=0"}
	screenSettings = []string{"heartbeat=500ms", "late_after=5s", "dead_after=10s", "repair_bandwidth=1M", "balancer_bandwidth=2M"}
	tourSettings   = []string{"heartbeat=200ms", "late_after=2s", "dead_after=3s"}
)

var goal = wire.BalancerGoal{Threshold: 5}

// demo is the cluster, and what has been put in it.
type demo struct {
	cluster *localcluster.Throwaway
	dfs     *client.Client
	data    *data
	// flipped has the blocks of which a replica was damaged.
	flipped sync.Map
	stall   stall
}

// Command returns `dfsctl demo`.
func Command(env *shell.Env) *cobra.Command {
	var tour, ascii bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Break a throwaway cluster, and watch it heal",
		Long: `Start three NameNodes and five DataNodes on loopback, with some data and steady
traffic, and show them in the TUI, where you can press keys to kill, slow down
and revive nodes, to damage a replica, and to add a node.

Without a terminal, or with --tour, the demo causes these faults by itself,
except for the slow node. It describes each as text, checks the data and exits.

The demo needs about 300 MiB in the temporary folder, leaves nothing behind, and
ignores your configuration.`,
	}
	cmd.Flags().BoolVar(&tour, "tour", false, "run by itself and print what happens, even on a terminal")
	cmd.Flags().BoolVar(&ascii, "ascii", false, "draw with ASCII only")
	return env.Define(func(j *shell.Job, _ []string) error {
		if j.JSON {
			return shell.Usagef("the demo is for people, and prints no JSON")
		}
		ctx, stop := fullscreen.UntilHangUp(j.Ctx)
		defer stop()
		var err error
		if tour || !fullscreen.Possible(j.Env) {
			err = run(ctx, env, tourSettings, func(d *demo) error { return d.tour(ctx, env) })
		} else {
			err = run(ctx, env, screenSettings, func(d *demo) error { return d.show(ctx, env, ascii) })
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	}, cmd)
}

func (d *demo) show(ctx context.Context, env *shell.Env, ascii bool) error {
	var users sync.WaitGroup
	defer users.Wait()
	busy, stop := context.WithCancel(ctx)
	defer stop()
	defer d.setSlow("")
	if err := cmp.Or(d.furnish(ctx), d.startUsers(busy, &users)); err != nil {
		return err
	}
	return fullscreen.Show(ctx, env, d.dfs, tui.Options{
		Name: "demo", Flags: []string{"--config", d.cluster.ClientFile()}, Refresh: time.Second, ASCII: ascii, Extras: d.keys(), Goal: goal,
	})
}

func say(env *shell.Env, format string, args ...any) {
	env.Infof(format, args...)
	env.Stdout.Flush()
}

func run(ctx context.Context, env *shell.Env, pace []string, use func(*demo) error) (err error) {
	dir, remove, err := temporaryFolder()
	if err != nil {
		return err
	}
	defer func() {
		if err = errors.Join(err, remove()); err == nil {
			say(env, "The demo's cluster is gone. For one that stays, run `dfsctl local start`.")
		}
	}()
	say(env, "Starting %d NameNodes and %d DataNodes in %s", nameNodes, dataNodes, dir)
	// The cluster has a world of its own: none of the user's settings, and no messages across the screen.
	own := shell.New(shell.Process{Stdout: io.Discard, Stderr: io.Discard})
	own.Assignments, own.Timeout = slices.Concat(settings, pace, env.Assignments), env.Timeout
	d := &demo{}
	if d.cluster, err = localcluster.NewThrowaway(own, dir, nameNodes, dataNodes); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.cluster.Close()) }()
	if err := d.cluster.Start(ctx); err != nil {
		return err
	}
	own.ConfigFile, own.Assignments = d.cluster.ClientFile(), nil
	if d.dfs, err = own.Client(); err != nil {
		return err
	}
	defer d.dfs.Close()
	if d.data, err = seed(ctx, d.dfs); err != nil {
		return err
	}

	var traffic sync.WaitGroup
	defer traffic.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	traffic.Go(func() { d.data.keepBusy(ctx) })
	return use(d)
}

// temporaryFolder makes a folder that goes even if this process is killed: a shell waits for the
// end of a pipe that only this process holds, gives the nodes a moment to die, and removes it.
func temporaryFolder() (dir string, remove func() error, err error) {
	if dir, err = os.MkdirTemp("", "dfsctl-demo-"); err != nil {
		return "", nil, err
	}
	janitor := exec.Command("/bin/sh", "-c", `read -r line || { sleep 1; rm -rf -- "$0"; }`, dir)
	janitor.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	pipe, err := janitor.StdinPipe()
	if err != nil || janitor.Start() != nil { // an image without a shell can do without
		return dir, func() error { return os.RemoveAll(dir) }, nil
	}
	return dir, func() error {
		err := os.RemoveAll(dir)
		_, _ = io.WriteString(pipe, "done\n") // it may have been killed
		_ = janitor.Wait()
		return err
	}, nil
}

package files

import (
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/wait"
)

type replicationJSON struct {
	Path        string `json:"path"`
	Replication int    `json:"replication"`
}

func setrepCommand(env *shell.Env) *cobra.Command {
	var wait bool
	run := func(j *job, args []string) error {
		want, err := strconv.Atoi(args[0])
		if err != nil {
			return shell.Usagef("%q is not a number of replicas", args[0])
		}
		if err := wire.CheckReplication(want); err != nil {
			return shell.Usage(err)
		}
		if err := j.checkRoomFor(want, wait); err != nil {
			return err
		}
		var changed []place
		j.changeAll(args[1:], anyDepth, func(found item) *wire.Attributes {
			if found.Dir {
				return nil
			}
			return &wire.Attributes{Replication: want}
		}, func(file item) {
			j.Announce(replicationJSON{file.path, want}, "Replication %d set: %s", want, file.shown)
			if wait {
				changed = append(changed, file.place)
			}
		})
		return j.awaitReplicas(changed, want)
	}
	cmd := define(env, run, &cobra.Command{
		Use:   "setrep N PATH...",
		Short: "Set how many replicas files have",
		Long: `Set the replication of each file in or at PATH. The cluster then makes or drops
replicas in the background.`,
		Example: "  dfsctl setrep -w 2 /archive",
		Args:    needs("N", "PATH"),
	})
	cmd.Flags().BoolVarP(&wait, "wait", "w", false, "return only when every block has N replicas")
	tolerate(cmd, "recursive,R")
	return cmd
}

// checkRoomFor refuses a wait that could not end, and otherwise only warns.
func (j *job) checkRoomFor(replicas int, wait bool) error {
	status, err := j.dfs.Status(j.ctx)
	if err != nil || status.Nodes.Live >= replicas {
		return err
	}
	shortage := fmt.Sprintf("%d replicas need as many DataNodes, and the cluster has %d live", replicas, status.Nodes.Live)
	if wait {
		return fmt.Errorf("%s; nothing was changed. Add DataNodes, or leave out -w", shortage)
	}
	j.Warnf("%s; the rest are made when more join", shortage)
	return nil
}

func (j *job) awaitReplicas(files []place, want int) error {
	const interval = 200 * time.Millisecond
	j.Stdout.Flush()
	meter := j.Meter("setrep: replicas", text.Number)
	defer meter.Stop()
	var least int64
	var progressed time.Time
	for first := true; ; first = false {
		var left int64
		if files, left = j.unsettled(files, want); len(files) == 0 || j.stopped() {
			return nil
		}
		switch {
		case first:
			meter.Expect(left)
			meter.Settle()
			least, progressed = left, time.Now()
		case left < least:
			meter.Advance(least - left)
			least, progressed = left, time.Now()
		case time.Since(progressed) >= j.Timeout:
			return wire.Unavailable.Errorf("gave up after %s without progress, with %s to make or drop in %s; the cluster goes on trying: see `dfsctl status`",
				text.FormatDuration(j.Timeout), text.Count(left, "replica"), text.Count(len(files), "file")).At(files[0].shown)
		}
		wait.Sleep(j.ctx, interval)
	}
}

// unsettled returns the files that lack replicas or have too many, and how many that makes.
func (j *job) unsettled(files []place, want int) (rest []place, replicas int64) {
	var q queue
	for _, file := range files {
		q.start(func() func() {
			_, blocks, err := j.dfs.Locations(j.ctx, file.path)
			return func() {
				var off int64
				for _, block := range blocks {
					have := len(block.Replicas) - block.Damaged
					off += int64(max(want-have, have-want))
				}
				if j.ok(file.shown, err) && off > 0 {
					rest, replicas = append(rest, file), replicas+off
				}
			}
		})
	}
	q.wait()
	return rest, replicas
}

// Package bench measures a cluster through the client library, with the workloads that
// test/peers runs on other file systems.
package bench

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"dfsctl/cli/internal/fullscreen"
	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

const (
	root       = "/bench"
	maxThreads = 4096
	// cleanUpTimeout bounds the removal of a round's files, which also follows an interrupt.
	cleanUpTimeout = 10 * time.Second
)

// workload is a subcommand. Its arguments are a size, then perhaps THREADS, then perhaps ROUNDS.
type workload struct {
	use, short string
	run        func(round, context.Context) error
	keepsFiles bool
}

var workloads = []workload{
	{use: "stream MIB [ROUNDS]", short: "Write one file, read it, then read 4 KiB at random offsets", run: round.stream},
	{use: "small FILES THREADS [ROUNDS]", short: "Write and read 4 KiB files", run: round.small},
	{use: "meta FILES THREADS [ROUNDS]", short: "Create, stat, list, rename and delete empty files", run: round.meta},
	{use: "sizes MIB THREADS [ROUNDS]", short: "Write and read files of 1 KiB to 256 MiB, about MIB of each size", run: round.sizes},
	{use: "log TIMES THREADS [ROUNDS]", short: "Write 1 KiB and sync it, again and again, with a file for each thread", run: round.log},
	{use: "seek MIB THREADS [ROUNDS]", short: "Open one file and read 64 KiB at a random offset, again and again", run: round.seek},
	{use: "fill FILES THREADS [ROUNDS]", short: "Leave one-byte files behind, to measure memory and restarts", run: round.fill, keepsFiles: true},
	{use: "append TIMES [ROUNDS]", short: "Open one file, add 100 bytes and close it, again and again", run: round.appendTo},
	{use: "latency FILES [ROUNDS]", short: "Write and read 4 KiB files one at a time, and print how long the slowest take", run: round.latency},
	{use: "repair MIB [ROUNDS]", short: "Time the making of one file's third copy", run: round.repair},
	{use: "small-repair FILES THREADS [ROUNDS]", short: "Time the making of the third copy of 4 KiB files", run: round.repairSmall},
	{use: "coding MIB [ROUNDS]", short: "Write one file, code it 6+3, and read it before, after, and as if two nodes were down", run: round.coding},
	{use: "gap SECONDS", short: "Make directories in a loop, and print the longest wait", run: round.gap},
}

// Command returns `dfsctl bench`.
func Command(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure the cluster's speed",
		Long: `Measure the cluster's speed. Each round prints lines of "NAME VALUE UNIT".
The benchmarks work below ` + root + `, and all but "fill" remove their files.`,
		Example: "  dfsctl bench stream 1024 3\n  dfsctl bench small 5000 32 3\n  dfsctl bench meta 30000 64 3",
	}
	for _, w := range workloads {
		most := strings.Count(w.use, " ")
		cmd.AddCommand(env.Define(w.runRounds, &cobra.Command{
			Use:   w.use,
			Short: w.short,
			Args:  cobra.RangeArgs(most-strings.Count(w.use, "["), most),
		}))
	}
	cmd.AddCommand(scaleCommand(env))
	return cmd
}

// round is one run of a workload, in a place of its own.
type round struct {
	env           *shell.Env
	cluster       *client.Client
	path          string
	size, threads int
	// ownsRoot is set if root was not there before. Somebody else's has a mode, quotas and rules to keep.
	ownsRoot bool
}

func (w workload) runRounds(j *shell.Job, args []string) (err error) {
	r, rounds := round{env: j.Env}, 1
	words := strings.Fields(w.use)
	for i, arg := range args {
		name, field, most := strings.Trim(words[i+1], "[]"), &r.size, math.MaxInt32
		switch name {
		case "THREADS":
			field, most = &r.threads, maxThreads
		case "ROUNDS":
			field = &rounds
		}
		if *field, err = strconv.Atoi(arg); err != nil || *field < 1 || *field > most {
			return shell.Usagef("%s must be a number from 1 to %d, not %q", name, most, arg)
		}
	}
	j.LongLived()
	if r.cluster, err = j.Client(); err != nil {
		return err
	}
	if _, err := r.cluster.Lstat(j.Ctx, root); wire.KindOf(err) == wire.NotFound {
		r.ownsRoot = true
	} else if err != nil {
		return err
	}
	return untilHangUp(j.Ctx, func(ctx context.Context) (err error) {
		for ; rounds > 0 && err == nil; rounds-- {
			r.path = fmt.Sprintf("%s/%s-%d", root, words[0], time.Now().UnixNano())
			err = w.run(r, ctx)
			if !w.keepsFiles {
				r.cleanUp(ctx)
			}
		}
		return err
	})
}

// untilHangUp lets run tidy up when the terminal closes, as it does after Ctrl-C.
func untilHangUp(ctx context.Context, run func(context.Context) error) error {
	ctx, stop := fullscreen.UntilHangUp(ctx)
	defer stop()
	err := run(ctx)
	return cmp.Or(context.Cause(ctx), err)
}

func (r round) cleanUp(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), min(cleanUpTimeout, r.env.Timeout))
	defer cancel()
	_, err := r.cluster.Delete(ctx, r.path, client.DeleteOptions{Recursive: true, SkipTrash: true})
	switch wire.KindOf(err) {
	case "":
		if r.ownsRoot {
			_, _ = r.cluster.Delete(ctx, root, client.DeleteOptions{SkipTrash: true}) // stays if anything else is in it
		}
	case wire.NotFound:
	default:
		r.env.Warnf("%s may be left behind: %v", r.path, err)
	}
}

// measure prints how many steps were done in a second.
func (r round) measure(name, unit string, count, threads int, step func(i int) error) error {
	start := time.Now()
	if err := share(count, threads, step); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	r.print(name, float64(count)/time.Since(start).Seconds(), 0, unit)
	return nil
}

// share has threads take count steps between them, until one fails.
func share(count, threads int, step func(i int) error) error {
	var next atomic.Int64
	var workers errgroup.Group
	for range threads {
		workers.Go(func() error {
			for i := next.Add(1) - 1; i < int64(count); i = next.Add(1) - 1 {
				if err := step(int(i)); err != nil {
					next.Store(int64(count))
					return err
				}
			}
			return nil
		})
	}
	return workers.Wait()
}

func (r round) print(name string, value float64, decimals int, unit string) {
	if r.env.JSON {
		r.env.PrintJSON(map[string]any{"name": name, "value": value, "unit": unit})
	} else {
		r.env.Printf("%s %.*f %s\n", name, decimals, value, unit)
	}
	r.env.Stdout.Flush()
}

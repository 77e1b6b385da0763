package change

import (
	"fmt"
	"strconv"
	"time"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/wait"
)

type replicationJSON struct {
	Path        string `json:"path"`
	Replication int    `json:"replication"`
}

// ParseReplication reads the number that setrep is given.
func ParseReplication(typed string) (int, error) {
	replicas, err := strconv.Atoi(typed)
	if err != nil {
		return 0, shell.Usagef("%q is not a number of replicas", typed)
	}
	return replicas, shell.Usage(wire.CheckReplication(replicas))
}

// ReplicationOptions are setrep's.
type ReplicationOptions struct {
	Replicas int
	// Wait returns only when every block has that many.
	Wait bool
}

// SetReplication sets the replication of each file in or at paths, and returns the files that it has waited for.
func SetReplication(j *batch.Job, paths []string, o ReplicationOptions) (awaited []batch.Place, err error) {
	if err := checkRoomFor(j, o.Replicas, o.Wait); err != nil {
		return nil, err
	}
	err = setAttributes(j, paths, true, func(found batch.Item) *wire.Attributes {
		if found.Dir {
			return nil
		}
		return &wire.Attributes{Replication: o.Replicas}
	}, func(file batch.Item) {
		j.Announce(replicationJSON{file.Path, o.Replicas}, "Replication %d set: %s", o.Replicas, file.Shown)
		if o.Wait {
			awaited = append(awaited, file.Place)
		}
	})
	if err != nil {
		return nil, err
	}
	return awaited, awaitReplicas(j, awaited, o.Replicas)
}

// checkRoomFor refuses a wait that could not end, and otherwise only warns.
func checkRoomFor(j *batch.Job, replicas int, wait bool) error {
	status, err := j.DFS.Status(j.Ctx)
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

func awaitReplicas(j *batch.Job, files []batch.Place, want int) error {
	const interval = 200 * time.Millisecond
	j.Stdout.Flush()
	meter := j.Meter("setrep: replicas", text.Number)
	defer meter.Stop()
	var least int64
	var progressed time.Time
	for first := true; ; first = false {
		var left int64
		if files, left = unsettled(j, files, want); len(files) == 0 || j.Stopped() {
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
				text.FormatDuration(j.Timeout), text.Count(left, "replica"), text.Count(len(files), "file")).At(files[0].Shown)
		}
		wait.Sleep(j.Ctx, interval)
	}
}

// unsettled returns the files that lack replicas or have too many, and how many that makes.
func unsettled(j *batch.Job, files []batch.Place, want int) (rest []batch.Place, replicas int64) {
	var q batch.Queue
	for _, file := range files {
		q.Start(func() func() {
			off, err := replicasOff(j, file.Path, want)
			return func() {
				if j.OK(file.Shown, err) && off > 0 {
					rest, replicas = append(rest, file), replicas+off
				}
			}
		})
	}
	q.Wait()
	return rest, replicas
}

// replicasOff counts the replicas that a file's blocks are still to gain or lose. A block that a snapshot or
// the trash holds too may keep more than the file wants, and the NameNode then finds no fault with it.
func replicasOff(j *batch.Job, path string, want int) (int64, error) {
	_, blocks, err := j.DFS.Locations(j.Ctx, path)
	var off int
	surplus := map[wire.BlockID]int{}
	for _, block := range blocks {
		if block.Coded != nil { // it gets no copies, whatever the file's replication
			continue
		}
		if have := len(block.Replicas) - block.Damaged; have > want {
			surplus[block.Block.ID] = have - want
		} else {
			off += want - have
		}
	}
	for request, more := (wire.CheckTreeRequest{Path: path}), len(surplus) > 0; more && err == nil; {
		var page wire.CheckTreeReply
		page, err = client.Query(j.Ctx, j.DFS, wire.CheckTree, &request)
		for _, file := range page.Listed {
			for _, block := range file.Blocks {
				if block.Fault != "" {
					off += surplus[block.Block.ID]
				}
			}
		}
		request.Cursor, more = page.Cursor, len(page.Cursor) > 0
	}
	return int64(off), err
}

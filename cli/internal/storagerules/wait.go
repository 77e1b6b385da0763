package storagerules

import (
	"fmt"
	"strings"
	"time"

	"dfsctl/cli/internal/batch"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/wait"
)

const (
	pollInterval = 200 * time.Millisecond
	// restPerWalk is how many times as long as a walk took the NameNode is left alone after it.
	restPerWalk = 4
)

// Wait returns when the cluster has nothing left to do in the tree at path. It fails if all that is left is blocked.
func Wait(j *batch.Job, path string) (last wire.StorageSurvey, err error) {
	policy, _, err := j.DFS.Policy(j.Ctx)
	if err != nil {
		return last, err
	}
	// Room that was set aside for other blocks comes free with the next heartbeats.
	grace := min(3*policy.Heartbeat, j.Timeout/2)
	j.Stdout.Flush()
	meter := j.Meter("storage", text.Size)
	defer meter.Stop()
	var most int64
	var took time.Duration
	moving := time.Now()
	err = j.AwaitQuietly(j.Ctx, pollInterval, func() (pending, err error) {
		wait.Sleep(j.Ctx, restPerWalk*took)
		began := time.Now()
		if last, err = j.DFS.SurveyStorage(j.Ctx, path, nil); err != nil {
			return nil, err
		}
		took = time.Since(began)
		left, bytes := last.Sum(wire.Holdup.Pending)
		most = max(most, bytes)
		meter.Set(most-bytes, bytes)
		switch blocked, _ := last.Sum(wire.Holdup.Blocking); {
		case left > 0 && last.Obstacle == "" || left+blocked == 0 && last.Uncounted > 0:
			moving = time.Now()
		case left+blocked == 0:
			return nil, nil
		case began.Sub(moving) >= grace:
			return nil, errBlocked(j, path, last)
		}
		// The backlog shows progress while other trees are ahead of this one.
		return fmt.Errorf("%s; %s wait in the whole cluster", strings.Join(obstacles(last), "; "), text.Count(last.Backlog, "block")), nil
	})
	return last, err
}

func obstacles(s wire.StorageSurvey) (all []string) {
	if s.Obstacle != "" {
		all = append(all, s.Obstacle)
	}
	for _, held := range s.HeldUp {
		if held.Holdup.Pending() || held.Holdup.Blocking() {
			all = append(all, text.Blocks(held.Blocks, held.Bytes)+": "+text.Holdup(held.Holdup))
		}
	}
	if s.Uncounted > 0 {
		all = append(all, text.Count(s.Uncounted, "file")+" to count again for du and quotas")
	}
	return all
}

func errBlocked(j *batch.Job, path string, s wire.StorageSurvey) error {
	_, misfits, _ := rulesAround(j, path) // they only add to the reason
	const most = 3
	return fmt.Errorf("the work is blocked: %s", strings.Join(append(obstacles(s), misfits[:min(len(misfits), most)]...), "; "))
}

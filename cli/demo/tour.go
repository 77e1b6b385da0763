package demo

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"dfsctl/cli/shell"
	"dfsctl/fsck"
	"dfsctl/tui"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

const tourPoll = 100 * time.Millisecond

// tour presses the demo's keys in turn, and tells what the cluster does about each.
type tour struct {
	*demo
	ctx context.Context
	env *shell.Env
	// began is when the last key was pressed.
	began time.Time
}

func (d *demo) tour(ctx context.Context, env *shell.Env) error {
	t := &tour{demo: d, ctx: ctx, env: env}
	say(env, "Stored %s, with three copies of each block. A client goes on writing and reading.", text.Count(len(samples), "file"))
	for i, stop := range []struct {
		title string
		key   func(context.Context, wire.NodeName) (tui.Plan, error)
		watch func() error
	}{
		{"A DataNode dies", d.kill, t.watchRepair},
		{"A disk flips a byte", d.corrupt, t.watchVerify},
		{"The active NameNode dies", d.killActive, t.watchElection},
		{"Both come back", d.revive, t.watchHealth},
		{"A new DataNode joins", d.add, t.watchBalancer},
	} {
		say(env, "")
		say(env, "%d. %s", i+1, stop.title)
		if err := t.press(stop.key); err != nil {
			return err
		}
		if err := stop.watch(); err != nil {
			return err
		}
	}
	found, err := d.data.check(ctx)
	if err != nil {
		return err
	}
	say(env, "")
	say(env, "All %s (%s) hold exactly what was written. The client made %s meanwhile, and saw %s.",
		text.Count(found.files, "file"), text.Size(found.bytes), text.Count(found.writes, "write"), text.Count(found.failures, "error"))
	return nil
}

func (t *tour) press(key func(context.Context, wire.NodeName) (tui.Plan, error)) error {
	plan, err := key(t.ctx, "")
	if err != nil {
		return err
	}
	t.began = time.Now()
	result, err := plan.Do(t.ctx)
	if err == nil {
		deed, _, _ := strings.Cut(result, ". ") // the rest is about the screens
		t.tell("%s.", strings.TrimSuffix(deed, "."))
	}
	return err
}

func (t *tour) tell(format string, args ...any) {
	say(t.env, "  %5.1fs  %s", time.Since(t.began).Seconds(), fmt.Sprintf(format, args...))
}

// await polls the status until lacks has nothing to say of it.
func (t *tour) await(lacks func(*wire.ClusterStatus) string) (status wire.ClusterStatus, err error) {
	err = t.env.Await(t.ctx, tourPoll, func() (pending, err error) {
		if status, err = t.dfs.Status(t.ctx); err == nil && lacks(&status) != "" {
			pending = errors.New(lacks(&status))
		}
		return pending, err
	})
	return status, err
}

func unless(reached bool, lack string) string {
	if reached {
		return ""
	}
	return lack
}

func (t *tour) watchRepair() error {
	if _, err := t.await(func(s *wire.ClusterStatus) string { return unless(s.Nodes.Late+s.Nodes.Dead > 0, "it is still live") }); err != nil {
		return err
	}
	t.tell("It is late, so readers and writers avoid it.")
	if _, err := t.await(func(s *wire.ClusterStatus) string { return unless(s.Nodes.Dead > 0, "it is not yet dead") }); err != nil {
		return err
	}
	t.tell("It is dead, so its blocks are copied from the other nodes.")
	return t.awaitCopies()
}

func (t *tour) awaitCopies() error {
	err := t.env.Await(t.ctx, tourPoll, func() (pending, err error) {
		report, err := fsck.Survey(t.ctx, t.dfs, fsck.Options{Path: "/"})
		if len(report.Faults) > 0 {
			pending = fmt.Errorf("blocks to repair: %v", report.Faults)
		}
		return pending, err
	})
	if err == nil {
		t.tell("Every block has three good copies again.")
	}
	return err
}

func (t *tour) watchVerify() error {
	report, err := fsck.Survey(t.ctx, t.dfs, fsck.Options{Path: "/", Verify: true})
	if err != nil {
		return err
	}
	if damaged := report.Verification.Damaged; damaged > 0 {
		t.tell("`dfsctl fsck --verify` reread every copy of %s, and found %d damaged.", text.Size(report.Verification.Bytes), damaged)
	} else {
		t.tell("The client met the bad checksum before fsck did, read another copy and reported this one.")
	}
	return t.awaitCopies()
}

func (t *tour) watchElection() error {
	status, err := t.await(func(s *wire.ClusterStatus) string { return unless(len(s.SafeMode) == 0, "safe mode is on") })
	if err == nil {
		t.tell("%s is active, and clients carry on with it.", status.Active)
	}
	return err
}

func (t *tour) watchHealth() error {
	status, err := t.await(func(s *wire.ClusterStatus) string { return unless(len(s.Problems) == 0, fmt.Sprint(s.Problems)) })
	if err == nil {
		t.tell("%s: %s", status.Health, text.Consequence(status))
	}
	return err
}

func (t *tour) watchBalancer() error {
	run, _, err := t.dfs.StartBalancer(t.ctx, goal)
	if err != nil {
		return err
	}
	t.tell("Started the balancer.")
	err = t.env.Await(t.ctx, tourPoll, func() (pending, err error) {
		if run, err = t.dfs.Balancer(t.ctx); run.State.Active() {
			pending = fmt.Errorf("the balancer has moved %s", text.Size(run.Moved))
		}
		return pending, err
	})
	switch {
	case err != nil:
		return err
	case run.State != wire.BalancerDone:
		return wire.Failed.Errorf("the balancer is %s: %s", run.State, run.Reason)
	}
	t.tell("It moved %s, and every node is within %v points of the mean.", text.Size(run.Moved), goal.Threshold)
	return nil
}

// Package events has `dfsctl events`.
package events

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/wait"
)

const followInterval = 250 * time.Millisecond

type eventJSON struct {
	ID       wire.EventID  `json:"id"`
	Time     time.Time     `json:"time"`
	Severity wire.Severity `json:"severity"`
	Code     wire.Code     `json:"code"`
	Message  string        `json:"message"`
	User     string        `json:"user,omitempty"`
}

type options struct {
	follow bool
	last   uint
}

// Command returns `dfsctl events`.
func Command(env *shell.Env) *cobra.Command {
	var o options
	cmd := env.Define(shell.Connected(o.run), &cobra.Command{
		Use:   "events",
		Short: "Show what has happened in the cluster, and what operators did",
		Long: `Show the last 10,000 events, oldest first. They outlive a restart and a
failover. Older ones are in the NameNodes' logs. With -f, go on until
interrupted, also while the NameNode restarts.`,
		Example: "  dfsctl events -n 20 -f",
	})
	cmd.Flags().BoolVarP(&o.follow, "follow", "f", false, "print new events as they happen")
	cmd.Flags().UintVarP(&o.last, "lines", "n", 0, "start with only the last `N` events")
	return cmd
}

func (o *options) run(j *shell.Job, _ []string) error {
	events, err := j.DFS.Events(j.Ctx, 0)
	if err != nil {
		return err
	}
	shown := events
	if j.Given("lines") && o.last < uint(len(events)) {
		shown = events[len(events)-int(o.last):]
	}
	if printEvents(j, shown); !o.follow {
		return nil
	}
	return followEvents(j, lastID(events, 0))
}

func lastID(events []wire.Event, otherwise wire.EventID) wire.EventID {
	if len(events) == 0 {
		return otherwise
	}
	return events[len(events)-1].ID
}

func followEvents(j *shell.Job, after wire.EventID) error {
	for away := false; ; {
		j.Stdout.Flush()
		if !wait.Sleep(j.Ctx, followInterval) {
			return j.Ctx.Err()
		}
		events, err := j.DFS.Events(j.Ctx, after)
		printEvents(j, events)
		after = lastID(events, after)
		if err != nil && (shell.CodeOf(err) != shell.ExitUnavailable || j.Ctx.Err() != nil) {
			return err
		}
		if err != nil && !away {
			j.Warnf("still trying: %v", err)
		}
		away = err != nil
	}
}

func printEvents(j *shell.Job, events []wire.Event) {
	for _, e := range events {
		if j.JSON {
			j.PrintJSON(eventJSON{e.ID, e.Time.Std(), e.Severity, e.Code, e.Message, e.User})
			continue
		}
		if e.User != "" {
			e.Message = fmt.Sprintf("%s (by %s)", e.Message, e.User)
		}
		j.Printf("%s  %-4s  %-20s  %s\n", e.Time.Std().Format(time.DateTime), e.Severity, e.Code, text.Escape(e.Message))
	}
}

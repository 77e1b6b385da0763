// Package audit has `dfsctl audit`.
package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

type options struct {
	user, since string
	reads       bool
}

// Command returns `dfsctl audit`.
func Command(env *shell.Env) *cobra.Command {
	var o options
	cmd := env.Define(o.run, &cobra.Command{
		Use:   "audit [PATH]",
		Short: "Search the audit log: who changed, deleted or read what",
		Long: `Show the changes and refusals that the NameNodes have logged, oldest first. It
is for administrators.

PATH need not exist any more. The search finds what was done to PATH, to
anything below it, and to the directories above it.

If a NameNode does not answer, the command says so, prints what the other
NameNodes have logged, and exits with 3.`,
		Example: "  dfsctl audit /data/2026/report.csv\n  dfsctl audit --user ann --since 2h --reads",
		Args:    cobra.MaximumNArgs(1),
	})
	cmd.Flags().StringVar(&o.user, "user", "", "show only the calls of `NAME`")
	cmd.Flags().StringVar(&o.since, "since", "", "start at `WHEN`: an age such as 2h, or a time such as '2027-01-05 09:30'")
	cmd.Flags().BoolVar(&o.reads, "reads", false, "also show who opened files for reading")
	return cmd
}

func (o *options) run(j *shell.Job, args []string) (err error) {
	query := wire.AuditQuery{User: o.user}
	if o.since != "" {
		if query.Since, err = parseSince(o.since, time.Now()); err != nil {
			return shell.Usage(err)
		}
	}
	if err := j.Connect(); err != nil {
		return err
	}
	if len(args) > 0 {
		if query.Path, err = j.Path(args[0]); err != nil {
			return err
		}
		if strings.ContainsAny(query.Path, "*?") {
			j.Warnf("%s is taken as it is, not as a glob; a directory's path finds all that is below it", text.Quote(query.Path))
		}
	}
	found := false
	for entry, err := range j.DFS.Audit(j.Ctx, query, o.reads) {
		if unseen, partial := errors.AsType[client.UnseenNode](err); partial {
			j.Report("", wire.Unavailable.Errorf("%s could not be searched, so its lines are missing: %v", unseen.Name, unseen.Err))
		} else if err != nil {
			return err
		} else {
			printEntry(j.Env, entry)
		}
		found = true
	}
	if !found && j.StdoutIsTerminal {
		j.Infof("No line of the audit log matches%s.", o.scope(query))
	}
	return nil
}

// scope says what was searched, where that may not be what was meant.
func (o *options) scope(query wire.AuditQuery) (words string) {
	if query.Path != "" {
		words = " " + text.Quote(query.Path)
	}
	if !o.reads {
		words += ". To search reads too, give --reads"
	}
	return words
}

// parseSince reads a time without a zone as a local one, and one without a date as the latest that has passed.
func parseSince(typed string, now time.Time) (wire.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, typed, now.Location()); err == nil {
			return wire.TimeOf(at), nil
		}
	}
	for _, layout := range []string{time.DateTime, "2006-01-02 15:04"} {
		if at, err := time.ParseInLocation(layout, now.Format(time.DateOnly)+" "+typed, now.Location()); err == nil {
			if at.After(now) {
				at = at.AddDate(0, 0, -1)
			}
			return wire.TimeOf(at), nil
		}
	}
	age, err := text.ParseDuration(typed)
	if err != nil {
		return 0, fmt.Errorf("--since takes an age such as 2h, or a time such as '2027-01-05 09:30': %w", err)
	}
	return wire.TimeOf(now.Add(-age)), nil
}

func printEntry(env *shell.Env, e client.AuditEntry) {
	if env.JSON { // the line itself, so that it has every field that its NameNode knows
		env.PrintJSON(json.RawMessage(fmt.Appendf(nil, `%s,"node":%s}`, bytes.TrimSuffix(e.Line, []byte("}")), env.JSONText(e.Node))))
		return
	}
	call, from, words := e.Call, e.Host, []string{}
	if call == wire.Locate.Name {
		call = "read"
	}
	if e.Via != "" {
		from += " via " + e.Via
	}
	for _, path := range e.Paths {
		words = append(words, text.Quote(path))
	}
	var args map[string]json.RawMessage
	_ = json.Unmarshal(e.Args, &args) // a line without them shows none
	for _, key := range slices.Sorted(maps.Keys(args)) {
		words = append(words, key+"="+string(args[key]))
	}
	line := fmt.Sprintf("%s  %-10s  %-15s  %-14s  %-6s  %s", e.Time.Local().Format(time.DateTime), e.User, from, call, e.Outcome, strings.Join(words, " "))
	env.Printf("%s\n", text.Escape(strings.TrimSpace(line)))
}

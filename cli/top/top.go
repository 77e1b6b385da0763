// Package top has `dfsctl top`, and the caps on users.
package top

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/fullscreen"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

type options struct {
	by       string
	interval time.Duration
	once     bool
}

// Command returns `dfsctl top`.
func Command(env *shell.Env) *cobra.Command {
	o := options{interval: client.DefaultLoadWindow}
	cmd := env.Define(o.run, &cobra.Command{
		Use:   "top",
		Short: "Show who is using the cluster, and cap a user",
		Long: `Show calls and bytes a second, the busiest first. Administrators see everyone's
work, and users their own.

On a terminal the table is live: u, h, p and n group it by user, host, path and
node, and q quits. Otherwise one sample is printed. If a node does not answer,
the command says so and exits with 3.

The calls shown are those to the NameNode, and written bytes are counted once,
not for each replica. With --by node, a DataNode's row shows the calls to that
DataNode, and all the bytes that it stored.`,
		Example: "  dfsctl top\n  dfsctl top --by path --json\n  dfsctl top cap ann --calls 200 --bandwidth 50MiB",
	})
	cmd.Flags().StringVar(&o.by, "by", string(client.ByUser), "make a row for each `user|host|path|node`")
	cmd.Flags().Var(shell.DurationFlag(&o.interval), "interval", "how long each sample takes")
	cmd.Flags().BoolVar(&o.once, "once", false, "print one sample, also on a terminal")
	_ = cmd.RegisterFlagCompletionFunc("by", cobra.FixedCompletions([]string{"user", "host", "path", "node"}, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	cmd.AddCommand(capCommand(env), uncapCommand(env), capsCommand(env))
	return cmd
}

func (o *options) run(j *shell.Job, _ []string) error {
	by := client.LoadGrouping(o.by)
	if !slices.Contains(client.LoadGroupings(), by) {
		return shell.Usagef("--by takes user, host, path or node, not %q", o.by)
	}
	if o.interval < wire.MinLoadWindow || o.interval > wire.MaxLoadWindow {
		return shell.Usagef("--interval must be from %s to %s", text.FormatDuration(wire.MinLoadWindow), text.FormatDuration(wire.MaxLoadWindow))
	}
	if err := j.Connect(); err != nil {
		return err
	}
	if !o.once && !j.JSON && fullscreen.Possible(j.Env) {
		return watch(j, by, o.interval)
	}
	sample, err := j.DFS.Top(j.Ctx, o.interval)
	if err != nil {
		return err
	}
	if j.JSON {
		for _, row := range sample.Rows(by) {
			printRow(j.Env, row)
		}
	} else {
		j.Printf("%s", strings.Join(append(table(sample.Rows(by), by, sample.Caps), ""), "\n"))
	}
	for _, line := range text.Unseen(sample.Unseen) {
		j.Report("", wire.Unavailable.Errorf("%s", line))
	}
	return nil
}

type rowJSON struct {
	Name            string  `json:"name"`
	Calls           float64 `json:"calls"`
	Read            int64   `json:"read"`
	Written         int64   `json:"written"`
	Latency         float64 `json:"latency_ms"`
	Transfers       float64 `json:"transfers"`
	TransferLatency float64 `json:"transfer_latency_ms"`
	User            string  `json:"user,omitempty"`
	Path            string  `json:"path,omitempty"`
}

func printRow(env *shell.Env, row client.LoadRow) {
	round := func(x float64) float64 { return math.Round(x*1000) / 1000 }
	env.PrintJSON(rowJSON{
		row.Name, round(row.Calls), int64(row.Read), int64(row.Written), round(row.Latency.Seconds() * 1000),
		round(row.Transfers), round(row.TransferLatency.Seconds() * 1000), row.User, row.Path,
	})
}

// table returns a heading and a line for each row, safe for a terminal. Paths come last, because they may be long.
func table(rows []client.LoadRow, by client.LoadGrouping, caps wire.Caps) []string {
	first, last := strings.ToUpper(string(by)), "BUSIEST PATH"
	switch by {
	case client.ByPath:
		first, last = "USER", "PATH"
	case client.ByNode:
		last = "BUSIEST USER"
	}
	cells := [][]string{{first, "CALLS/S", "LATENCY", "READ/S", "WRITTEN/S", "IO LATENCY", last}}
	for _, row := range rows {
		name, detail := row.Name, row.Path
		switch by {
		case client.ByUser:
			if caps.Of(name).Bounds() {
				name += " (capped)"
			}
		case client.ByPath:
			name, detail = row.User, row.Name
		case client.ByNode:
			detail = row.User
		}
		cells = append(cells, []string{
			text.Escape(name), text.Rate(row.Calls), text.Latency(row.Latency), text.Size(int64(row.Read)), text.Size(int64(row.Written)),
			text.Latency(row.TransferLatency), text.Escape(cmp.Or(detail, "-")),
		})
	}
	width := 0
	for _, c := range cells {
		width = max(width, len(c[0]))
	}
	lines := make([]string, len(cells))
	for i, c := range cells {
		lines[i] = fmt.Sprintf("%-*s  %7s  %7s  %8s  %9s  %10s  %s", width, c[0], c[1], c[2], c[3], c[4], c[5], c[6])
	}
	return lines
}

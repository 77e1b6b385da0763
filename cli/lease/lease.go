// Package lease has `dfsctl lease`.
package lease

import (
	"cmp"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

type leaseJSON struct {
	Path   string    `json:"path"`
	Upload bool      `json:"upload"`
	Size   int64     `json:"size"`
	User   string    `json:"user"`
	Host   string    `json:"host,omitempty"`
	Since  time.Time `json:"since"`
	Silent float64   `json:"silent_seconds"`
}

type recoveryJSON struct {
	Path string `json:"path"`
	wire.RecoverLeaseReply
}

// Command returns `dfsctl lease`.
func Command(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{Use: "lease", Short: "See who is writing, and take a file from its writer"}
	cmd.AddCommand(env.Define(shell.Connected(listLeases), &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List your files that are open for writing or, as an administrator, everyone's",
	}), env.Define(shell.Connected(recoverLeases), &cobra.Command{
		Use:   "recover PATH...",
		Short: "Close a file at its synced length, now",
		Long: `Close a file at the length that its writer last synced. If the writer is still
there, its next sync fails.`,
		Args: cobra.MinimumNArgs(1),
	}))
	return cmd
}

func listLeases(j *shell.Job, _ []string) error {
	rows := [][]string{{"USER", "HOST", "OPENED", "SILENT", "SIZE", "KIND", "PATH"}}
	for page, err := range j.DFS.LeasePages(j.Ctx) {
		if err != nil {
			return err
		}
		for _, l := range page {
			if j.JSON {
				j.PrintJSON(leaseJSON{l.Path, l.Upload, l.Size, l.User, l.Host, l.Since.Std(), l.Silent.Round(time.Millisecond).Seconds()})
			}
			kind := "stream"
			if l.Upload {
				kind = "upload"
			}
			rows = append(rows, []string{
				l.User, cmp.Or(l.Host, "-"), l.Since.Std().Format(time.DateTime), text.FormatDuration(l.Silent.Round(time.Second)),
				strconv.FormatInt(l.Size, 10), kind, l.Path,
			})
		}
		if !j.JSON {
			j.PrintTable(rows)
		}
		rows = nil
	}
	return nil
}

func recoverLeases(j *shell.Job, args []string) error {
	for _, arg := range args {
		j.Report(arg, recoverLease(j, arg))
	}
	return nil
}

func recoverLease(j *shell.Job, arg string) error {
	path, err := j.Path(arg)
	if err != nil {
		return err
	}
	reply, err := j.DFS.RecoverLease(j.Ctx, path)
	if err != nil {
		return err
	}
	j.Announce(recoveryJSON{path, reply}, "%s", text.Recovered(path, reply))
	return nil
}

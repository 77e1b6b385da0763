package meta

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/metadata"
	"dfsctl/cli/internal/perm"
	"dfsctl/cli/shell"
	"dfsctl/node/checkpoint"
	"dfsctl/node/namespace"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

type summaryJSON struct {
	imageJSON
	Files       int64 `json:"files"`
	Directories int64 `json:"directories"`
	Blocks      int64 `json:"blocks"`
}

func summarize(image *checkpoint.Image) summaryJSON {
	return summaryJSON{describeImage(image.ImageInfo), image.Files, image.Directories, image.Blocks}
}

// entryJSON is a file or directory of an image, as --json shows it.
type entryJSON struct {
	shell.FileJSON
	Blocks     []blockJSON `json:"blocks"`
	NamesQuota int64       `json:"names_quota,omitempty"`
	SpaceQuota int64       `json:"space_quota,omitempty"`
}

type blockJSON struct {
	ID     wire.BlockID `json:"id"`
	Stamp  wire.Stamp   `json:"stamp"`
	Length int64        `json:"length"`
}

func imageCommand(env *shell.Env) *cobra.Command {
	var summary bool
	cmd := &cobra.Command{
		Use:   "image FILE|DIR",
		Short: "List what an image or a backup holds, without a cluster",
		Long: `Verify an image, a backup, or the newest image in a member's directory, and list
its files and directories. The trash is left out. With --json, each file comes
with its blocks. This needs no cluster and no settings.`,
		Example: "  dfsctl meta image dfs.backup --summary\n  dfsctl meta image /srv/meta --json | jq -r 'select(.size > 1e9).path'",
		Args:    onePath,
	}
	cmd.Flags().BoolVarP(&summary, "summary", "s", false, "print only the cluster, transaction, time and counts")
	return env.Define(func(j *shell.Job, args []string) error { return showImage(j, args[0], summary) }, cmd)
}

func showImage(j *shell.Job, path string, summary bool) error {
	image, err := metadata.ReadImage(path)
	if err != nil {
		return err
	}
	switch {
	case summary && j.JSON:
		j.PrintJSON(summarize(image))
	case !j.JSON && (summary || !j.Quiet):
		j.Printf("Cluster %s at transaction %d, %s. Files %s, directories %s, blocks %s.\n", text.Escape(string(image.Cluster)),
			image.TxID, formatTime(image.Time), text.Number(image.Files), text.Number(image.Directories), text.Number(image.Blocks))
	}
	if summary {
		return nil
	}
	for entry := range image.Walk() {
		if printEntry(j.Env, entry); j.Ctx.Err() != nil {
			break
		}
	}
	return j.Ctx.Err()
}

func printEntry(env *shell.Env, entry namespace.Walked) {
	s := entry.Status
	name, replication := entry.Path, fmt.Sprint(s.Replication)
	if s.Kind() != wire.KindFile {
		replication = "-"
	}
	if s.IsLink() {
		name += " -> " + s.Target
	}
	if !env.JSON {
		env.Printf("%s %3s %-8s %-10s %12d %s %s\n", perm.Long(s), replication, env.Text(s.Owner), env.Text(s.Group),
			s.Size, shell.Minute(s.ModTime), env.Text(name))
		return
	}
	blocks := make([]blockJSON, len(entry.Blocks))
	for i, block := range entry.Blocks {
		blocks[i] = blockJSON{block.ID, block.Stamp, block.Length}
	}
	env.PrintJSON(entryJSON{shell.DescribeFile(entry.Path, s), blocks, entry.Quota.Names, entry.Quota.Space})
}

// editJSON is an edit as --json shows it.
type editJSON struct {
	TxID    wire.TxID      `json:"txid"`
	Term    wire.Term      `json:"term"`
	Edit    string         `json:"edit"`
	Time    string         `json:"time,omitempty"`
	User    string         `json:"user,omitempty"`
	Request map[string]any `json:"request,omitempty"`
}

func editsCommand(env *shell.Env) *cobra.Command {
	var from uint64
	cmd := &cobra.Command{
		Use:   "edits FILE|DIR",
		Short: "List the edits in a segment or a member's directory, without a cluster",
		Long: `List the edits in a segment, or in all those of a member's directory:
transaction, time, user, kind and request. A request is logged before it is
checked, so the list includes those that were refused. Keys are never shown.

If the edits are damaged, the command prints all that it can read, reports the
damage and exits with 1. This needs no cluster and no settings.`,
		Example: "  dfsctl meta edits /srv/meta | grep ' delete '\n  dfsctl meta edits /srv/meta --from 1200 --json",
		Args:    onePath,
	}
	cmd.Flags().Uint64Var(&from, "from", 0, "leave out the edits before `TXID`")
	return env.Define(func(j *shell.Job, args []string) error {
		return metadata.ReadEdits(j.Ctx, args[0], func(edit checkpoint.Edit) {
			if edit.TxID >= wire.TxID(from) {
				printEdit(j.Env, edit)
			}
		})
	}, cmd)
}

func printEdit(env *shell.Env, edit checkpoint.Edit) {
	shown := editJSON{TxID: edit.TxID, Term: edit.Term, Edit: edit.Name, User: edit.User, Request: edit.Request}
	if edit.Time != 0 {
		shown.Time = shell.Timestamp(edit.Time).String()
	}
	if env.JSON {
		env.PrintJSON(shown)
		return
	}
	words := []string{fmt.Sprint(edit.TxID), orDash(shown.Time), orDash(edit.User), text.Escape(edit.Name)}
	for _, key := range slices.Sorted(maps.Keys(edit.Request)) {
		words = append(words, text.Escape(key)+"="+env.JSONText(edit.Request[key]))
	}
	env.Printf("%s\n", strings.Join(words, " "))
}

func orDash(s string) string {
	if s == "" {
		return "-"
	}
	return text.Escape(s)
}

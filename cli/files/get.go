package files

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/transfer"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

const forceLocalUsage = "replace a local file that exists"

type getOptions struct {
	copyOptions
	force bool
}

func getCommand(env *shell.Env) *cobra.Command {
	var o getOptions
	cmd := define(env, o.get, &cobra.Command{
		Use:     "get SOURCE... [LOCAL]",
		Aliases: []string{"copyToLocal"},
		Short:   "Copy files and directories out of the cluster",
		Long: `Copy SOURCE to LOCAL or, if LOCAL is a directory or ends in /, each SOURCE into
it. Without LOCAL, copy to the current directory. A LOCAL of - is standard
output, and DIR/. is what is in DIR.

Missing parents are made. A file gets its name only when it is whole and on the
disk.`,
		Example:           "  dfsctl get /backups/photos .\n  dfsctl get /backups/shop.sql - | psql shop",
		Args:              needs("SOURCE"),
		ValidArgsFunction: completeBoth(completePath(env), completeLocal),
	})
	o.addFlags(cmd, "modes and times and, for root, owners")
	cmd.Flags().BoolVarP(&o.force, "force", "f", false, forceLocalUsage)
	tolerate(cmd, "ignore-crc")
	return cmd
}

func (o *getOptions) get(j *job, args []string) error {
	if len(args) == 1 {
		args = append(args, ".")
	}
	sources, count := j.sources(args[:len(args)-1])
	return o.download(j, "get", transfer.ClusterSource{Client: j.dfs}, sources, count, args[len(args)-1])
}

// download copies sources, which count as so many, to the local path or stream that the user typed.
func (o *getOptions) download(j *job, label string, from transfer.Source, sources []item, count int, local string) error {
	if local == "" {
		return errEmptyPath
	}
	if len(sources) == 0 {
		return nil
	}
	if local == transfer.Stdio || local == "/dev/stdout" {
		j.Quiet = j.Quiet || j.StdoutIsTerminal // progress would garble the content
		o.stream(j, label, from, sources, transfer.StreamTarget{Stream: j.Stdout}, local)
		return nil
	}
	info, err := os.Stat(local)
	exists := err == nil
	if exists && isStream(local, info) {
		device, err := os.OpenFile(local, os.O_WRONLY|os.O_APPEND, 0)
		if j.ok(local, transfer.LocalError(err)) {
			o.stream(j, label, from, sources, transfer.StreamTarget{Stream: device}, local)
			j.ok(local, device.Close())
		}
		return nil
	}
	if exists && !info.IsDir() && !info.Mode().IsRegular() {
		return wire.Invalid.Errorf("it is not a regular file; to write to it, use - and redirect the output").At(local)
	}
	d, err := newDestination(followLink(local), exists, exists && info.IsDir(), spellsDir(local), count)
	if !j.ok(local, err) {
		return nil
	}
	folder := d.path
	if !d.into {
		folder = transfer.ParentOf(d.path)
	}
	tasks := j.tasks(sources, d, func(source item, _ string) error { return wire.CheckReadPath(source.path) })
	if err := j.checkClashes(from, d, tasks); err != nil {
		return err
	}
	target := &transfer.LocalTarget{Root: folder, Overwrite: o.force, Preserve: o.preserve, Owners: o.preserve && os.Geteuid() == 0}
	if !j.ok(folder, target.MakeRoot()) {
		return nil
	}
	totals := j.copy(label, o.copier(j, from, target), tasks)
	if totals == (transfer.Totals{}) || j.ok(folder, target.SyncRoot()) {
		j.printTotals(totals)
	}
	return nil
}

// isStream reports whether local is to be written to, and not replaced. A descriptor is, even if a
// file is behind it.
func isStream(local string, info fs.FileInfo) bool {
	descriptor := local == "/dev/stderr" || slices.Contains([]string{"/dev/fd/", "/proc/self/fd/"}, transfer.ParentOf(local))
	return info.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice) != 0 || descriptor && info.Mode().IsRegular()
}

// followLink resolves a symbolic link that the user named as the target.
func followLink(local string) string {
	if info, err := os.Lstat(local); err == nil && info.Mode().Type() == fs.ModeSymlink {
		if resolved, err := filepath.EvalSymlinks(local); err == nil {
			return resolved
		}
	}
	return local
}

func (o *getOptions) stream(j *job, label string, from transfer.Source, sources []item, target transfer.StreamTarget, local string) {
	var tasks []transfer.Task
	for _, source := range sources {
		if source.Dir {
			j.ok(source.shown, wire.IsDirectory.Errorf("%v; getmerge joins its files into one stream", wire.IsDirectory))
		} else {
			tasks = append(tasks, transfer.Task{From: source.entry(), To: local})
		}
	}
	c := o.copier(j, from, target)
	c.Threads = 1
	j.copy(label, c, tasks)
}

func getmergeCommand(env *shell.Env) *cobra.Command {
	var o getOptions
	var newline, skipEmpty bool
	run := func(j *job, args []string) error {
		local := args[len(args)-1]
		if info, err := os.Stat(local); err == nil && info.IsDir() || local != "" && spellsDir(local) {
			return wire.IsDirectory.At(local)
		}
		parts, ok := j.everyFile(args[:len(args)-1], j.filesIn)
		if !ok {
			return nil
		}
		if skipEmpty {
			parts = slices.DeleteFunc(parts, func(part item) bool { return part.Size == 0 })
		}
		merged := transfer.Merged{ClusterSource: transfer.ClusterSource{Client: j.dfs}}
		if newline {
			merged.Separator = "\n"
		}
		first, _ := j.parse(args[0]) // it was matched above
		whole := item{place: first.place}
		for _, part := range parts {
			merged.Parts = append(merged.Parts, part.entry())
			whole.Size += part.Size + int64(len(merged.Separator))
		}
		return o.download(j, "getmerge", merged, []item{whole}, 1, local)
	}
	cmd := define(env, run, &cobra.Command{
		Use:   "getmerge SOURCE... LOCAL",
		Short: "Join files into one local file",
		Long: `Join each SOURCE, or the files directly in it in order of their names, into
LOCAL, or - for standard output. LOCAL appears only if every part could be read.`,
		Example:           "  dfsctl getmerge --nl /out/report report.txt",
		Args:              needs("SOURCE", "LOCAL"),
		ValidArgsFunction: completeBoth(completePath(env), completeLocal),
	})
	bandwidthFlag(cmd, &o.bandwidth)
	cmd.Flags().BoolVar(&newline, "nl", false, "add a newline after each file")
	cmd.Flags().BoolVar(&skipEmpty, "skip-empty-file", false, "add none for an empty file")
	cmd.Flags().BoolVarP(&o.force, "force", "f", false, forceLocalUsage)
	return cmd
}

// filesIn returns a file itself, or the files directly in a directory.
func (j *job) filesIn(found item) (files []item, err error) {
	if !found.Dir {
		return []item{found}, nil
	}
	for status, err := range j.dfs.List(j.ctx, found.path) {
		if err != nil {
			return nil, err
		}
		if child := found.child(status); child.Dir {
			j.Warnf("`%s' is a directory, and is left out", child.shown)
		} else {
			files = append(files, child)
		}
	}
	return files, nil
}

package copying

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/transfer"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// Get copies files and trees of the cluster to a local path, or to a stream.
func Get(j *batch.Job, paths []string, local string, o Options) error {
	info, err := os.Stat(local)
	sources, count := o.sourcesOf(j, paths, isStdout(local) || err == nil && isStream(local, info))
	source := ClusterSource(j)
	source.Selection = o.Selection(nil)
	return o.download(j, "get", source, sources, count, local)
}

// download copies sources, which count as so many, to the local path or stream that the user typed.
func (o Options) download(j *batch.Job, label string, from transfer.Source, sources []batch.Item, count int, local string) error {
	if local == "" {
		return batch.ErrEmptyPath
	}
	if len(sources) == 0 {
		return nil
	}
	if isStdout(local) {
		j.Quiet = j.Quiet || j.StdoutIsTerminal // progress would garble the content
		o.stream(j, label, from, sources, transfer.StreamTarget{Stream: j.Stdout}, local)
		return nil
	}
	info, err := os.Stat(local)
	exists := err == nil
	if exists && isStream(local, info) {
		device, err := os.OpenFile(local, os.O_WRONLY|os.O_APPEND, 0)
		if j.OK(local, transfer.LocalError(err)) {
			o.stream(j, label, from, sources, transfer.StreamTarget{Stream: device}, local)
			j.OK(local, device.Close())
		}
		return nil
	}
	if exists && !info.IsDir() && !info.Mode().IsRegular() {
		return wire.Invalid.Errorf("it is not a regular file; to write to it, use - and redirect the output").At(local)
	}
	d, err := batch.NewDestination(FollowLink(local), exists, exists && info.IsDir(), batch.SpellsDir(local), count)
	if !j.OK(local, err) {
		return nil
	}
	tasks := tasksFor(j, sources, d, func(source batch.Item, _ string) error { return wire.CheckReadPath(source.Path) })
	if err := checkClashes(j, from, d, tasks); err != nil {
		return err
	}
	folder := d.Path
	if !d.Into {
		folder = transfer.ParentOf(d.Path)
	} else if !exists && len(tasks) == 1 && tasks[0].To == d.Path { // it is the copy of a directory, and as private
		tasks[0].To, folder = NewLocalDir(d.Path)
	}
	target, err := o.LocalTarget(j, folder)
	if err != nil {
		return err
	}
	if !j.OK(folder, target.MakeRoot()) {
		return nil
	}
	totals := run(j, label, o.Copier(j, from, target), tasks)
	if totals == (transfer.Totals{}) || j.OK(folder, target.SyncRoot()) {
		printTotals(j, totals)
	}
	return nil
}

func isStdout(local string) bool { return local == transfer.Stdio || local == "/dev/stdout" }

// isStream reports whether local is to be written to, and not replaced. A descriptor is, even if a
// file is behind it.
func isStream(local string, info fs.FileInfo) bool {
	descriptor := local == "/dev/stderr" || slices.Contains([]string{"/dev/fd/", "/proc/self/fd/"}, transfer.ParentOf(local))
	return info.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice) != 0 || descriptor && info.Mode().IsRegular()
}

// NewLocalDir returns the plain spelling of a directory that is to be made, and the root of a target that can make it.
func NewLocalDir(local string) (dir, root string) {
	for filepath.Base(local) == "." && transfer.ParentOf(local) != "." {
		local = transfer.ParentOf(local)
	}
	if name := filepath.Base(local); name == "." || name == ".." {
		return local, local
	}
	return local, transfer.ParentOf(local)
}

// FollowLink resolves a symbolic link that the user named as the target.
func FollowLink(local string) string {
	if info, err := os.Lstat(local); err == nil && info.Mode().Type() == fs.ModeSymlink {
		if resolved, err := filepath.EvalSymlinks(local); err == nil {
			return resolved
		}
	}
	return local
}

func (o Options) stream(j *batch.Job, label string, from transfer.Source, sources []batch.Item, target transfer.StreamTarget, local string) {
	var tasks []transfer.Task
	for _, source := range sources {
		if source.Dir {
			j.OK(source.Shown, shell.Advised{Reason: wire.IsDirectory, Advice: "getmerge joins its files into one stream"})
		} else {
			tasks = append(tasks, transfer.Task{From: entryOf(source), To: local})
		}
	}
	c := o.Copier(j, from, target)
	c.Threads = 1
	run(j, label, c, tasks)
}

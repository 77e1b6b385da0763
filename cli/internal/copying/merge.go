package copying

import (
	"errors"
	"os"
	"slices"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/transfer"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// MergeOptions are getmerge's.
type MergeOptions struct {
	Bandwidth transfer.Bandwidth
	Overwrite bool
	// Unlimited is as in Options.
	Unlimited bool
	// Newline is added after each file and, unless SkipEmpty is set, also after an empty one.
	Newline, SkipEmpty bool
}

// Merge joins each of paths, or the files directly in it, into one local file or stream.
func Merge(j *batch.Job, paths []string, local string, o MergeOptions) error {
	old, err := os.Stat(local)
	if err == nil && old.IsDir() || local != "" && batch.SpellsDir(local) {
		return wire.IsDirectory.At(local)
	}
	parts, ok := j.EveryFile(paths, func(found batch.Item) ([]batch.Item, error) { return filesIn(j, found) })
	if !ok {
		return nil
	}
	replaces := o.Overwrite && err == nil && !isStdout(local) && !isStream(local, old)
	if replaces && len(parts) == 0 && !j.OK(local, confirmEmptying(j, old.Size(), "nothing, as there is no file to join")) {
		return nil
	}
	if o.SkipEmpty {
		parts = slices.DeleteFunc(parts, func(part batch.Item) bool { return part.Size == 0 })
	}
	merged := transfer.Merged{ClusterSource: transfer.ClusterSource{Client: j.DFS}}
	if o.Newline {
		merged.Separator = "\n"
	}
	first, _ := j.Parse(paths[0]) // it was matched above
	whole := batch.Item{Place: first.Place}
	for _, part := range parts {
		merged.Parts = append(merged.Parts, entryOf(part))
		whole.Size += part.Size + int64(len(merged.Separator))
	}
	whole.Mode, whole.Group = commonAccess(j, merged.ClusterSource, merged.Parts)
	return Options{Bandwidth: o.Bandwidth, Overwrite: o.Overwrite, Unlimited: o.Unlimited}.download(j, "getmerge", merged, []batch.Item{whole}, 1, local)
}

// filesIn returns a file itself, or the files directly in a directory. It reports the subdirectories.
// A link counts as what it leads to.
func filesIn(j *batch.Job, found batch.Item) (files []batch.Item, err error) {
	if !found.Dir {
		return []batch.Item{found}, nil
	}
	for status, err := range j.DFS.List(j.Ctx, found.Path) {
		if err != nil {
			return nil, err
		}
		child := found.Child(status)
		if child.IsLink() {
			if child.FileStatus, err = j.DFS.Stat(j.Ctx, child.Path); err != nil {
				return nil, wire.KindOf(err).Errorf("the link %s cannot be followed: %s", child.Shown, wire.AsError(err).Message)
			}
		}
		switch {
		case !child.Dir:
			files = append(files, child)
		case child.Children > 0:
			j.Fail(child.Shown, shell.Advised{Reason: errors.New("it is a directory, and is left out"), Advice: "name the files with a glob, such as 'DIR/*/part-*'"})
		default:
			j.Warnf("`%s' is an empty directory, and is left out", child.Shown)
		}
	}
	return files, nil
}

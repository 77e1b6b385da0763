package change

import (
	"slices"

	"dfsctl/cli/internal/batch"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

type truncatedJSON struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
	// Trash is 0 if no longer version was kept.
	Trash wire.TrashID `json:"trash_id"`
}

// TruncateOptions are truncate's.
type TruncateOptions struct {
	Length    int64
	SkipTrash bool
	// Terse does not say where the longer version went, as HDFS does not.
	Terse bool
}

// Truncate cuts each file to a length, and says where its longer version went.
func Truncate(j *batch.Job, paths []string, o TruncateOptions) error {
	items, err := Targets{Args: paths, Verb: "truncate", Deletes: true}.Resolve(j)
	if err != nil {
		return err
	}
	files := slices.Collect(j.OnlyFiles(items))
	if matchesMany := len(files) > len(paths); matchesMany && !o.SkipTrash && !j.Stopped() {
		if err := confirmIfFinal(j, len(files)); err != nil {
			return err
		}
	}
	var q batch.Queue
	for _, file := range files {
		if j.Stopped() {
			break
		}
		q.Start(func() func() {
			id, err := j.DFS.TruncateWith(j.Ctx, file.Path, o.Length, client.TruncateOptions{SkipTrash: o.SkipTrash})
			return func() {
				if j.OK(file.Shown, err) {
					j.Announce(truncatedJSON{file.Path, o.Length, id}, "Truncated %s to length: %d", file.Shown, o.Length)
				}
				if id != 0 && !o.Terse {
					j.Infof("Moved the longer version of %s to the trash", file.Shown)
				}
			}
		})
	}
	q.Wait()
	return nil
}

// confirmIfFinal asks before files are truncated at a format level whose trash cannot keep their longer versions.
func confirmIfFinal(j *batch.Job, files int) error {
	if level, err := j.DFS.Level(j.Ctx); err != nil || level >= wire.Level2 {
		return err
	}
	return j.Confirm(j.Ctx, "truncate "+text.Count(files, "file")+" for good, since the cluster's upgrade is not finalized")
}

// Concat moves the content of the files at paths to the end of the one at dest.
func Concat(j *batch.Job, paths []string, dest string) error {
	if err := (Targets{Args: append([]string{dest}, paths...), Verb: "join"}).Check(j); err != nil {
		return err
	}
	target, err := j.MatchOne(dest)
	if !j.ArgumentOK(dest, err) {
		return nil
	}
	files, ok := j.EveryFile(paths, func(found batch.Item) ([]batch.Item, error) {
		if found.Dir {
			return nil, wire.IsDirectory
		}
		return []batch.Item{found}, nil
	})
	if !ok {
		return nil
	}
	sources := make([]string, len(files))
	for i, file := range files {
		sources[i] = file.Path
	}
	return j.DFS.Concat(j.Ctx, target.Path, sources...)
}

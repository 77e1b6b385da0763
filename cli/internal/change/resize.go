package change

import (
	"dfsctl/cli/internal/batch"
	"dfsctl/wire"
)

type truncatedJSON struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
}

// Truncate cuts each file to length.
func Truncate(j *batch.Job, paths []string, length int64) error {
	items, err := Targets{Args: paths, Verb: "truncate", Deletes: true}.Resolve(j)
	if err != nil {
		return err
	}
	var q batch.Queue
	for file := range j.OnlyFiles(items) {
		q.Start(func() func() {
			err := j.DFS.Truncate(j.Ctx, file.Path, length)
			return func() {
				if j.OK(file.Shown, err) {
					j.Announce(truncatedJSON{file.Path, length}, "Truncated %s to length: %d", file.Shown, length)
				}
			}
		})
	}
	q.Wait()
	return nil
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

package copying

import (
	"bytes"
	"context"
	"errors"
	"io"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/transfer"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

// streamGuard asks before an empty stream replaces a file that has content. Such a stream is what a
// program that failed leaves in a pipe.
type streamGuard struct {
	transfer.Target
	job *batch.Job
}

// guardStreams returns target, with a streamGuard if files are to be replaced.
func (o Options) guardStreams(j *batch.Job, target transfer.Target) transfer.Target {
	if !o.Overwrite {
		return target
	}
	return streamGuard{target, j}
}

func (g streamGuard) Store(ctx context.Context, file transfer.Task, content io.Reader) (func() error, error) {
	if file.From.Size != transfer.UnknownSize {
		return g.Target.Store(ctx, file, content)
	}
	first := make([]byte, 1)
	_, err := io.ReadFull(content, first)
	if err == nil {
		return g.Target.Store(ctx, file, io.MultiReader(bytes.NewReader(first), content))
	} else if !errors.Is(err, io.EOF) {
		return nil, err
	}
	old, err := g.job.DFS.Stat(ctx, file.To)
	if err == nil || errors.Is(err, wire.NotFound) {
		err = confirmEmptying(g.job, old.Size, "an empty stream (did the program that feeds it fail?)")
	}
	if err != nil {
		return nil, err
	}
	return g.Target.Store(ctx, file, bytes.NewReader(nil))
}

// confirmEmptying asks before a file of that size is replaced with something empty, which source describes.
func confirmEmptying(j *batch.Job, size int64, source string) error {
	if size == 0 {
		return nil
	}
	return j.Confirm(j.Ctx, "replace the file's "+text.Size(size)+" with "+source)
}

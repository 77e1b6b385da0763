package transfer

import (
	"context"
	"errors"
	"io"

	"dfsctl/wire"
)

// Merged is a source in which any file is its Parts, each followed by Separator.
type Merged struct {
	ClusterSource
	Parts     []Entry
	Separator string
}

// Open returns a reader that opens each part as it comes to it.
func (m Merged) Open(ctx context.Context, whole Entry) (io.ReadCloser, wire.FileStatus, error) {
	reader, writer := io.Pipe()
	go func() {
		var err error
		for i := 0; i < len(m.Parts) && err == nil; i++ {
			err = m.copyPart(ctx, writer, m.Parts[i])
		}
		writer.CloseWithError(err)
	}()
	return reader, whole.FileStatus, nil
}

func (m Merged) copyPart(ctx context.Context, out io.Writer, part Entry) error {
	content, _, err := m.ClusterSource.Open(ctx, part)
	if err != nil {
		return partError(part, err)
	}
	defer content.Close()
	if _, err = io.Copy(out, content); err == nil {
		_, err = io.WriteString(out, m.Separator)
	}
	return partError(part, err)
}

// partError keeps the part's path in the text, since the failure is reported for the whole.
func partError(part Entry, err error) error {
	if named, ok := errors.AsType[*wire.Error](err); ok {
		return named.Kind.Errorf("%s: %s", part.Path, named.Message)
	}
	return err
}

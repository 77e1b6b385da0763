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

// Open returns a reader of all the parts.
func (m Merged) Open(ctx context.Context, whole Entry) (io.ReadCloser, Entry, error) {
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(m.copyParts(ctx, writer)) }()
	return reader, whole, nil
}

func (m Merged) copyParts(ctx context.Context, out io.Writer) error {
	paths := make([]string, len(m.Parts))
	for i, part := range m.Parts {
		paths[i] = part.Path
	}
	parts := m.Parts
	for content, err := range m.Client.OpenEach(ctx, paths) {
		if err == nil {
			_, err = content.WriteTo(out)
		}
		if err == nil {
			_, err = io.WriteString(out, m.Separator)
		}
		if err != nil {
			return partError(parts[0], err)
		}
		parts = parts[1:]
	}
	return nil
}

// partError keeps the part's path in the text, since the failure is reported for the whole.
func partError(part Entry, err error) error {
	if named, ok := errors.AsType[*wire.Error](err); ok {
		return named.Kind.Errorf("%s: %s", part.Path, named.Message)
	}
	return err
}

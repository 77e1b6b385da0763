package transfer

import (
	"context"
	"io"

	"dfsctl/wire"
)

// StreamTarget writes files one after another to a stream. It needs a Copier with one thread.
type StreamTarget struct{ Stream io.Writer }

// MakeDir refuses.
func (StreamTarget) MakeDir(context.Context, Task) (*Entry, error) {
	return nil, wire.IsDirectory
}

// Finish is never reached.
func (StreamTarget) Finish(context.Context, Task) error { return nil }

// Store leaves nothing to finish.
func (t StreamTarget) Store(_ context.Context, _ Task, content io.Reader) (func() error, error) {
	buffer := wire.NewBuffer(wire.MaxPacketBytes)
	defer buffer.Release()
	_, err := io.CopyBuffer(struct{ io.Writer }{t.Stream}, content, buffer.Bytes())
	return nil, LocalError(err)
}

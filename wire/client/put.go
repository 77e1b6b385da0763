package client

import (
	"context"
	"io"

	"dfsctl/wire"
)

// CreateOptions describe a new file. Missing parents are always made.
type CreateOptions struct {
	// Attributes that are zero take their defaults.
	wire.Attributes
	BlockSize int64
	// Overwrite replaces a file of that name, which goes to the trash unless SkipTrash is set.
	Overwrite bool
	SkipTrash bool
	// SizeHint is the expected size, so that nearly full DataNodes can take the file. It may be wrong.
	SizeHint int64
}

type (
	suspects struct{}
	blockIDs struct{}
)

var errNoData = wire.Incompatible.Errorf("this build moves no data")

// Put stores all of source at path, and returns its size. The file gets its name, and replaces any
// old one, only when it is complete and durable.
func (c *Client) Put(ctx context.Context, path string, source io.Reader, options CreateOptions) (int64, error) {
	return 0, errNoData
}

// Writer writes one file, under the context that opened it. It is not safe for concurrent use.
type Writer struct{}

// Create makes an empty file, visible at once, and opens it for writing.
func (c *Client) Create(ctx context.Context, path string, options CreateOptions) (*Writer, error) {
	return nil, errNoData
}

// Append opens an existing file for writing at its end.
func (c *Client) Append(ctx context.Context, path string) (*Writer, error) { return nil, errNoData }

func (w *Writer) Write(p []byte) (int, error)              { return 0, errNoData }
func (w *Writer) ReadFrom(source io.Reader) (int64, error) { return 0, errNoData }

// Sync makes all bytes so far durable and visible.
func (w *Writer) Sync() error { return errNoData }

// Close is Sync, and gives up the lease.
func (w *Writer) Close() error { return errNoData }

// Abort closes the file at its committed length. After Close it does nothing.
func (w *Writer) Abort() {}

// Reader reads a file as it was when opened, under the context that opened it.
type Reader struct{}

// Open opens a file for reading.
func (c *Client) Open(ctx context.Context, path string) (*Reader, error) { return nil, errNoData }

// Status describes the file as it was when opened.
func (r *Reader) Status() wire.FileStatus                      { return wire.FileStatus{} }
func (r *Reader) Read(p []byte) (int, error)                   { return 0, errNoData }
func (r *Reader) ReadAt(p []byte, offset int64) (int, error)   { return 0, errNoData }
func (r *Reader) Seek(offset int64, whence int) (int64, error) { return 0, errNoData }
func (r *Reader) WriteTo(w io.Writer) (int64, error)           { return 0, errNoData }
func (r *Reader) Close() error                                 { return nil }

// Locations describes a file and all its blocks, each with its replicas nearest first.
func (c *Client) Locations(ctx context.Context, path string) (wire.FileStatus, []wire.LocatedBlock, error) {
	return wire.FileStatus{}, nil, errNoData
}

// Checksum returns the CRC32C of a file's whole content, without moving the content.
func (c *Client) Checksum(ctx context.Context, path string) (wire.CRC, error) { return 0, errNoData }

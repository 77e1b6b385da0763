// Package hdfssource reads a running Apache HDFS, as a source for sync. It makes no call that changes anything.
package hdfssource

import (
	"context"
	"io"
	"sync/atomic"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"dfsctl/cli/internal/hadoopconf"
	"dfsctl/cli/internal/transfer"
	"dfsctl/wire"
)

// Options say how to reach an HDFS.
type Options struct {
	// Authority is that of a URL. See hadoopconf.Conf.Find.
	Authority string
	Getenv    func(name string) string
	// Timeout is how long to go on trying while no NameNode serves, and to wait for a silent node.
	Timeout time.Duration
	// Threads is how many files may be read at once, if that is more than usual.
	Threads int
}

// Source is one namespace of an HDFS. The caller closes it.
type Source struct {
	transfer.Selection
	// BeingWritten, if set, is told of each file that was read while it was seen to be open for writing.
	BeingWritten func(path string)

	pool *pool
	// noXattrs is set once the NameNode has said that attributes are switched off.
	noXattrs atomic.Bool
}

// New reads the site's configuration, and connects to nothing yet. All that waits ends with ctx.
func New(ctx context.Context, o Options) (*Source, error) {
	conf, err := hadoopconf.Load(o.Getenv)
	if err != nil {
		return nil, err
	}
	service, err := conf.Find(o.Authority)
	if err != nil {
		return nil, err
	}
	return &Source{pool: newPool(ctx, site{conf, service, o.Getenv}, o)}, nil
}

// Close ends the connections.
func (s *Source) Close() { s.pool.close() }

// Stat describes what is at path.
func (s *Source) Stat(ctx context.Context, path string) (entry transfer.Entry, err error) {
	err = s.pool.do(ctx, func(c *connection) (err error) {
		entry, err = c.stat(path)
		return err
	})
	return entry, err
}

func (c *connection) stat(path string) (transfer.Entry, error) {
	info, err := c.client.Stat(path)
	if err != nil {
		return transfer.Entry{}, err
	}
	return entryOf(path, info), nil
}

// open refuses what cannot be read. The library would take the parts of an erasure-coded file for replicas.
func (c *connection) open(path string) (*hdfs.FileReader, transfer.Entry, error) {
	file, err := c.client.Open(path)
	if err != nil {
		return nil, transfer.Entry{}, err
	}
	entry := entryOf(path, file.Stat())
	return file, entry, entry.CheckReadable()
}

// Checksum reads all of file, since the library asks HDFS only for an MD5 that depends on the block size.
func (s *Source) Checksum(ctx context.Context, file transfer.Entry) (wire.CRC, error) {
	return transfer.ReadChecksum(ctx, s, file)
}

// OpenAfter reads the bytes that it passes over.
func (s *Source) OpenAfter(ctx context.Context, file transfer.Entry, length int64) (io.ReadCloser, transfer.Entry, wire.CRC, error) {
	return transfer.ReadPast(ctx, s, file, length)
}

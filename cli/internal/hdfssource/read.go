package hdfssource

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"dfsctl/cli/internal/transfer"
	"dfsctl/wire"
	"dfsctl/wire/wait"
)

// maxAttempts is how often a file is opened at one offset. Each attempt tries every replica, with fresh locations and keys.
const maxAttempts, attemptPause = 3, 100 * time.Millisecond

// Open reads a file that is being written as far as it is flushed. Every byte is checked against HDFS's checksums.
func (s *Source) Open(ctx context.Context, file transfer.Entry) (io.ReadCloser, transfer.Entry, error) {
	if err := file.CheckReadable(); err != nil {
		return nil, file, err
	}
	if err := s.pool.enter(ctx); err != nil {
		return nil, file, err
	}
	r := &reader{ctx: ctx, source: s, entry: file, leave: sync.OnceFunc(s.pool.leave)}
	if err := r.retry(r.open()); err != nil {
		r.Close()
		return nil, file, err
	}
	return r, r.entry, nil
}

// reader fails, rather than ends, if it cannot vouch that all that it gave is of one file.
type reader struct {
	ctx    context.Context
	source *Source
	// entry is the file as it was first opened, once opened is set.
	entry  transfer.Entry
	opened bool
	// flushed means that the DataNodes have more of the file than the NameNode has been told of.
	flushed bool

	// leave gives up the right to a connection. The reader keeps that to its end, as it must not wait for other copies.
	leave  func()
	conn   *connection
	file   *hdfs.FileReader
	offset int64
	// failures counts the attempts that have failed at offset.
	failures int
	err      error
}

// open takes a connection, and holds it until the reader is closed.
func (r *reader) open() (err error) {
	r.conn, err = r.source.pool.hold(r.ctx, func(c *connection) (err error) {
		var now transfer.Entry
		switch r.file, now, err = c.open(r.entry.Path); {
		case err != nil:
			return err
		case now.Dir || r.opened && !r.isIntact(now):
			return errChanged
		case !r.opened:
			if now.Extras, err = r.source.inspect(c, now); err != nil {
				return err
			}
			r.entry, r.opened = now, true
		}
		if _, err := r.file.Read(nil); err != nil && !errors.Is(err, io.EOF) { // which locates the blocks
			return err
		}
		_, beyond := r.file.Seek(r.entry.Size+1, io.SeekStart) // nothing else shows that it is open
		r.flushed = r.flushed || r.offset == 0 && beyond == nil
		_, err = r.file.Seek(r.offset, io.SeekStart)
		return err
	})
	return err
}

// isIntact reports whether now is the file that was opened, as it was or grown.
func (r *reader) isIntact(now transfer.Entry) bool {
	was := &r.entry
	return now.ID == was.ID && (now.Size > was.Size || now.Size == was.Size && now.ModTime == was.ModTime)
}

// retry opens the file again after a failure, unless that is a NameNode's last word.
func (r *reader) retry(err error) error {
	for err != nil {
		if _, final := errors.AsType[*wire.Error](err); final || r.ctx.Err() != nil {
			return err
		}
		if r.failures++; r.failures == maxAttempts {
			return wire.Failed.Errorf("no DataNode of the HDFS can give its bytes from %d on: %v", r.offset, err)
		}
		if r.conn != nil {
			r.conn.close() // it keeps its key for encrypted transfers even after that has expired
		}
		r.putBack()
		wait.Sleep(r.ctx, attemptPause)
		err = r.open()
	}
	return nil
}

func (r *reader) Read(p []byte) (n int, err error) {
	for r.err == nil && n == 0 && len(p) > 0 {
		if n, err = r.readChecked(p); n > 0 {
			r.offset, r.failures = r.offset+int64(n), 0
		}
		if errors.Is(err, io.EOF) {
			r.err = r.end()
		} else {
			r.err = r.retry(err)
		}
	}
	return n, r.err
}

func (r *reader) readChecked(p []byte) (int, error) {
	left := r.entry.Size - r.offset
	if left <= 0 && !r.flushed {
		return 0, io.EOF
	}
	n, err := r.file.Read(p)
	if from := r.conn.dataNode; err == nil && from != nil {
		err = from.failure() // the library passes on, unchecked, the part of a packet that came before a break
	}
	switch {
	case err != nil:
		return 0, err
	case int64(n) >= left && !r.flushed: // the last block of a file in a snapshot may have grown since
		return int(left), io.EOF
	}
	return n, nil
}

// end returns io.EOF if the file still has its name. The library asks for its status and its blocks in two calls, by name.
func (r *reader) end() error {
	defer r.Close()
	r.putBack()
	var now transfer.Entry
	c, err := r.source.pool.hold(r.ctx, func(c *connection) (err error) {
		now, err = c.stat(r.entry.Path)
		return err
	})
	switch r.conn = c; {
	case err != nil && !transfer.IsGone(err):
		return err
	case err != nil || !r.isIntact(now) || r.offset < r.entry.Size:
		return errChanged
	case (r.flushed || now.Size > r.offset) && r.source.BeingWritten != nil:
		r.source.BeingWritten(r.entry.Path)
	}
	return io.EOF
}

func (r *reader) putBack() {
	r.source.pool.put(r.conn)
	r.conn = nil
}

func (r *reader) Close() error {
	r.putBack()
	r.leave()
	return nil
}

package mount

import (
	"fmt"
	"io"
	"math"
	"syscall"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// streamAfter is how many bytes in sequence wait in the spool, in case the file ends there or is read back.
const streamAfter = 1 << 20

// inSequence reports whether the spool has only bytes that directly follow what is kept.
func (f *file) inSequence() bool {
	return f.spool.bytes == 0 || f.spool.start == f.keep && f.spool.end == f.keep+f.spool.bytes
}

func (f *file) write(p []byte, offset int64) error {
	if err := f.checkHole(offset); err != nil {
		return err
	}
	long := f.streaming || f.spool.bytes+int64(len(p)) > streamAfter
	if long && !f.gone && f.inSequence() && offset == f.keep+f.spool.bytes {
		if err := f.drain(); err != nil {
			return err
		}
		if _, err := f.writer.Write(p); err != nil {
			return f.lose(err)
		}
		f.streamed(int64(len(p)))
	} else if err := f.spool.write(p, offset); err != nil {
		return err
	}
	f.size = max(f.size, offset+int64(len(p)))
	if f.touch(); f.publisher == nil {
		f.publisher = time.AfterFunc(f.fs.config.PublishAfter, f.publish)
	}
	return nil
}

// publish syncs what was written in sequence, so that other hosts can follow a log whose writer never does.
func (f *file) publish() {
	f.node.use.Lock()
	defer f.node.use.Unlock()
	f.publisher = nil
	// The next sync or close meets any error again.
	if f.writer != nil && f.inSequence() && (f.spool.bytes > 0 || f.streaming) && f.drain() == nil {
		_ = f.sync()
	}
}

// checkHole bounds the zeros that one commit must store, since the cluster has no sparse files.
func (f *file) checkHole(end int64) error {
	if limit := f.fs.config.SpoolSize; end > f.size && (end-f.keep-f.spool.bytes > limit || end > math.MaxInt64/2) {
		return fmt.Errorf("a write may leave a gap of at most %d bytes, which is the mount's --spool-size: %w", limit, syscall.EFBIG)
	}
	return nil
}

func (f *file) truncate(size int64) error {
	err := f.checkHole(size)
	if err == nil {
		f.resize(size)
	}
	return err
}

// trashIfMostIsCut keeps the longer version. A database trims its files all the time, so
// one that was cut before is kept only briefly, or not at all if the same process has just done that.
func (f *file) trashIfMostIsCut(by Caller) {
	if f.size >= f.stored-f.size || f.trash != nil {
		return
	}
	again, soon := by.Process != 0 && by.Process == f.cutBy, time.Since(f.cutAt) < f.fs.config.TemporaryFor
	if f.cutBy, f.cutAt = by.Process, time.Now(); !again || !soon {
		f.trash = f.fs.disposal(f.node, by)
		f.trash.Brief = f.trash.Brief || again || soon
	}
}

func (f *file) resize(size int64) {
	f.size, f.keep = size, min(f.keep, size)
	f.spool.truncate(size)
	f.touch()
}

func (f *file) touch() {
	f.pending.ModTime = new(wire.TimeOf(time.Now()))
	f.show(nil)
}

// drain hands the spool, which is in sequence, to the writer. From then on the cluster may show any prefix of those bytes.
func (f *file) drain() error {
	if f.keep < f.stored || setsRights(f.pending) {
		if err := f.send(client.Rewrite{Keep: f.keep, Trash: f.trash}); err != nil {
			return err
		}
		f.stored, f.trash = f.keep, nil
		f.dropBase()
	}
	if length := f.spool.bytes; length > 0 {
		if _, err := f.writer.ReadFrom(io.NewSectionReader(content{f}, f.keep, length)); err != nil {
			return f.lose(err)
		}
		f.spool.reset()
		f.streamed(length)
	}
	return nil
}

func (f *file) streamed(length int64) {
	f.stored, f.keep, f.streaming = f.stored+length, f.keep+length, true
	f.dropBase()
}

// sync makes the bytes that were streamed durable and readable.
func (f *file) sync() error {
	if f.streaming {
		if err := f.writer.Sync(); err != nil {
			return f.lose(err)
		}
		f.streaming = false
	}
	return nil
}

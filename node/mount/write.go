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

var errLeaseLost = wire.LeaseLost.Errorf("the file was closed or changed from elsewhere while it was open for writing here")

// hold takes the file's lease, unless the mount has it.
func (f *file) hold() error {
	if f.writer != nil {
		return f.check(nil)
	} else if f.gone {
		return nil
	}
	take := func(condition *wire.Condition) error {
		return f.fs.whileBusy(func() (err error) {
			f.writer, err = f.fs.dfs.AppendWith(f.fs.ctx, f.fs.path(f.node), client.AppendOptions{If: condition})
			return err
		})
	}
	if !f.behind() {
		err := take(&wire.Condition{ID: f.node.key.file, Version: new(f.version)})
		switch {
		case err == nil:
			f.show(nil)
			return nil
		case wire.KindOf(err) != wire.Changed:
			return orStale(err)
		case f.dirty():
			return f.lose(errLeaseLost)
		}
	}
	if err := take(f.node.same()); err != nil {
		return orStale(err)
	}
	status, err := f.fs.fetch(f.node)
	if err != nil {
		f.writer.Abort()
		f.writer = nil
		return err
	}
	f.adopt(&status)
	f.show(&status)
	return nil
}

// check returns err, which came of using the writer, and gives up the file's changes if the writer has failed.
func (f *file) check(err error) error {
	if failure := f.writer.Err(); failure != nil {
		return f.lose(failure)
	}
	return err
}

// lose gives up all that is not committed. Each handle that could write reports err from then on.
func (f *file) lose(err error) error {
	if f.writer != nil {
		f.writer.Abort()
	}
	f.dropBase()
	f.spool.reset()
	f.writer, f.streaming, f.fresh, f.pending, f.asked, f.trash = nil, false, false, wire.Attributes{}, false, nil
	f.keep, f.size, f.outdated = f.stored, f.stored, true
	f.losses, f.lost, f.writers = f.losses+1, err, 0
	f.show(nil)
	f.fs.noteChanges(f.node)
	return err
}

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
	f.touch()
	return nil
}

// checkHole bounds the zeros that one commit must store, since the cluster has no sparse files.
func (f *file) checkHole(end int64) error {
	if limit := f.fs.config.SpoolSize; end > f.size && (end-f.keep-f.spool.bytes > limit || end > math.MaxInt64/2) {
		return fmt.Errorf("a hole may have up to %d bytes, which is the spool's size: %w", limit, syscall.EFBIG)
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

// occasion is why a file is committed.
type occasion int

const (
	// atSync may leave the time of the last write for later, which spares a stream an edit.
	atSync occasion = iota
	atClose
	// atEnd also ends the lease.
	atEnd
)

// commit makes all changes durable. If the cluster refuses those in the spool, they stay there for another try.
func (f *file) commit(why occasion) error {
	if f.gone || !f.dirty() && (why != atEnd || f.writer == nil) {
		return nil
	} else if err := f.hold(); err != nil {
		return err
	}
	// An append lets the last block grow, where a rewrite would replace it.
	if f.keep > 0 && f.keep == f.stored && f.inSequence() && f.size == f.keep+f.spool.bytes {
		if err := f.drain(); err != nil {
			return err
		}
	}
	change, reshaped := client.Rewrite{Keep: f.keep, Source: content{f}, Trash: f.trash, Close: why == atEnd}, f.reshaped()
	if !reshaped && why == atSync && !f.asked {
		return f.sync()
	}
	if f.size > f.keep || f.spool.bytes > 0 {
		var ends []int64
		if f.keep > 0 {
			if f.base == nil {
				if err := f.load(); err != nil {
					return err
				}
			}
			ends = f.base.reader.BlockEnds()
		}
		change.Pieces = planPieces(ends, f.keep, f.size, f.writer.File().BlockSize, f.spool.touches)
	}
	status, err := f.rewrite(change)
	if err != nil {
		return err
	}
	if reshaped {
		f.dropBase()
		f.spool.reset()
	}
	f.stored, f.keep, f.trash = f.size, f.size, nil
	f.show(&status)
	return nil
}

// send makes a rewrite that leaves the spool as it is.
func (f *file) send(change client.Rewrite) error {
	status, err := f.rewrite(change)
	if err == nil {
		f.show(&status)
	}
	return err
}

// rewrite makes the change, together with the pending attributes.
func (f *file) rewrite(change client.Rewrite) (wire.FileStatus, error) {
	change.Attributes = f.pending
	status, err := f.writer.Rewrite(change)
	if err != nil {
		return status, f.check(err)
	}
	f.version, f.streaming, f.pending, f.asked = status.Version, false, wire.Attributes{}, false
	if change.Close {
		f.writer, f.fresh = nil, false
	}
	return status, nil
}

// letGo ends the lease and commits nothing new, since the cluster lets no rename replace an open file.
func (f *file) letGo() {
	if f != nil && f.writer != nil {
		_ = f.send(client.Rewrite{Keep: f.stored, Close: true}) // the rename then fails too
	}
}

// finish follows the last writer.
func (f *file) finish() error {
	f.closeEarly = false
	err := f.commit(atEnd)
	if err != nil {
		f.fs.config.Log.Error("a file could not be stored when it was closed", "path", f.fs.path(f.node), "error", err)
		return f.lose(err)
	}
	return nil
}

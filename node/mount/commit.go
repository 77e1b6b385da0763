package mount

import (
	"dfsctl/wire"
	"dfsctl/wire/client"
)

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
	oldBase := f.base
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
	if wire.KindOf(err) == wire.BadToken && oldBase != nil && f.base == oldBase {
		f.dropBase() // it knows the file by a former name, and so cannot renew its tokens
		return f.commit(why)
	} else if err != nil {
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
	modified := f.pending.ModTime
	status, err := f.rewrite(change)
	if err != nil {
		return err
	} else if f.reshaped() {
		f.pending.ModTime = modified // or storing the rest would set another
	}
	f.show(&status)
	return nil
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

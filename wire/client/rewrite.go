package client

import (
	"cmp"
	"context"
	"io"

	"golang.org/x/sync/errgroup"

	"dfsctl/wire"
)

// piecesAtOnce is how many pieces of one rewrite are stored at a time.
const piecesAtOnce = 8

// Span is a range of a file's bytes.
type Span struct{ Start, End int64 }

// Rewrite is a change to an open file. It first cuts the file to Keep bytes.
type Rewrite struct {
	Keep int64
	// Pieces each become a block, with the bytes that Source has there. They are in order, leave no gap
	// after Keep, and cover each old block wholly or not at all: see Reader.BlockEnds.
	Pieces []Span
	Source io.ReaderAt
	// Attributes may have an owner, a group, a mode and times.
	wire.Attributes
	// Trash, if set, puts the old content in the trash.
	Trash *wire.Disposal
	If    *wire.Condition
	// Close closes the file, and the writer.
	Close bool
}

// File describes the file as it was when the writer opened it. Only Rewrite and BeginSync may change that.
func (w *Writer) File() wire.OpenFile { return w.lease.file }

// Err returns the error that has ended the writer, if any has.
func (w *Writer) Err() error { return w.check() }

// Rewrite makes all bytes so far durable, and then makes the whole change or none of it. Later writes go to
// the new end. After a refusal, such as a quota's, the writer can go on unless Err says otherwise.
// It needs format level 2, and does not serve an atomic append.
func (w *Writer) Rewrite(change Rewrite) (wire.FileStatus, error) {
	if err := w.check(); err != nil {
		return wire.FileStatus{}, err
	}
	l := w.lease
	reshapes := len(change.Pieces) > 0 || change.Keep != l.file.Size+w.sent+int64(w.pending.filled)
	settle := w.sync
	if reshapes || change.Close {
		settle = w.endBlock
	}
	if err := settle(); err != nil {
		return wire.FileStatus{}, w.end(err)
	}
	request := &wire.RewriteRequest{File: l.file.ID, If: change.If, Keep: change.Keep, Attributes: change.Attributes, Trash: change.Trash, Close: change.Close}
	status, err := l.rewrite(request, change.Pieces, change.Source)
	switch kind := wire.KindOf(err); {
	case kind == wire.NoAnswer || kind == wire.LeaseLost || kind == wire.SessionExpired:
		return status, w.end(err)
	case err != nil:
		return status, at(w.path, err)
	case change.Close:
		return status, w.end(nil)
	case reshapes:
		w.blocks.Wait()
		w.sent, l.file.Size, l.file.Last = 0, status.Size, nil
		if n := len(request.Pieces); n > 0 && change.Pieces[len(change.Pieces)-1].End == status.Size && request.Pieces[n-1].Length < l.file.BlockSize {
			l.file.Last = &request.Pieces[n-1].Block
		}
	}
	return status, nil
}

// endBlock commits all bytes so far, and leaves no pipeline open.
func (w *Writer) endBlock() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pending.filled > 0 {
		if err := w.send(thenMore); err != nil {
			return err
		}
	}
	w.pending.discard()
	if w.block != nil {
		w.enqueue(&packet{Packet: wire.Packet{Offset: w.block.end, Last: true}, release: func() {}})
	}
	return awaitClosed(w.lease.ctx, w.committed)
}

// rewrite stores the pieces, adds them to request and makes the call.
func (l *lease) rewrite(request *wire.RewriteRequest, spans []Span, source io.ReaderAt) (wire.FileStatus, error) {
	if len(spans) > wire.MaxPieces {
		return wire.FileStatus{}, wire.NoSpace.Errorf("the change has %d pieces; the limit is %d", len(spans), wire.MaxPieces)
	}
	pieces := make([]storedPiece, len(spans))
	defer func() {
		for _, piece := range pieces {
			for _, from := range piece.from {
				from.settle(1)
			}
		}
	}()
	group, ctx := errgroup.WithContext(l.ctx)
	group.SetLimit(piecesAtOnce)
	for i, span := range spans {
		group.Go(func() error {
			return l.storePiece(ctx, io.NewSectionReader(source, span.Start, span.End-span.Start), &pieces[i])
		})
	}
	if err := group.Wait(); err != nil {
		return wire.FileStatus{}, err
	}
	for i, piece := range pieces {
		for offset, j := spans[i].Start, 0; j < len(piece.blocks); j++ {
			request.Pieces = append(request.Pieces, wire.Piece{Offset: offset, StoredBlock: piece.blocks[j]})
			offset += piece.blocks[j].Length
		}
	}
	status, err := change(l.ctx, l.session, wire.Rewrite, request, visible)
	if err == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.closed = request.Close
	}
	return status, err
}

// storedPiece is bytes that are synced on DataNodes and not yet committed. They are one block, unless a DataNode has had it end early.
type storedPiece struct {
	blocks []wire.StoredBlock
	// from has the range of each block's ID, which must stay open until the commit.
	from []*idRange
}

func (l *lease) storePiece(ctx context.Context, content *io.SectionReader, piece *storedPiece) error {
	switch {
	case ctx.Err() != nil:
		return interrupted(ctx)
	case content.Size() <= 0:
		return wire.Invalid.Errorf("a piece is empty")
	case content.Size() <= l.session.packLimit():
		return l.storeSmallPiece(ctx, content, piece)
	}
	// A writer of its own, whose commits end up in piece.
	part := &lease{session: l.session, file: l.file, hint: l.hint, piece: piece, released: alreadyClosed}
	part.file.Last = nil
	part.ctx, part.cancel = context.WithCancel(ctx)
	w := newWriter(part, l.hint.path)
	w.sizeHint, w.packetSize = content.Size(), longPacket
	n, err := w.ReadFrom(content)
	if err == nil && n < content.Size() {
		err = io.ErrUnexpectedEOF
	} else if err == nil {
		err = w.endBlock()
	}
	if failure := w.end(cmp.Or(err, error(errFileClosed))); err != nil {
		return failure
	}
	return nil
}

func (l *lease) storeSmallPiece(ctx context.Context, content *io.SectionReader, piece *storedPiece) error {
	data := wire.NewBuffer(int(content.Size()))
	defer data.Release()
	if _, err := io.ReadFull(content, data.B); err != nil {
		return err
	}
	slot, err := l.session.takeSlot(ctx, l.hint)
	if err != nil {
		return err
	}
	piece.from = append(piece.from, slot.from)
	return l.session.storeInSlot(ctx, slot, data, l.hint, func(block *wire.StoredBlock) error {
		piece.blocks = append(piece.blocks, *block)
		return nil
	})
}

// BlockEnds returns the offset at which each of the file's blocks ends.
func (r *Reader) BlockEnds() []int64 {
	ends := make([]int64, len(r.blocks))
	for i, b := range r.blocks {
		ends[i] = b.start + b.length
	}
	return ends
}

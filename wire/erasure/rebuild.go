package erasure

import (
	"context"
	"errors"
	"slices"
	"time"

	"dfsctl/wire"
)

// Fragments reads one block's fragments, in order to rebuild parts of it for a reader.
type Fragments struct {
	Coding wire.Coding
	// Order has the indexes that may be read, best first, and Patience is Gather's.
	Order    []int
	Patience time.Duration
	// Read returns a verified range of a fragment, which starts a chunk and is at most a packet long.
	Read func(ctx context.Context, index int, offset int64, length int) (*wire.Buffer, error)
	// Wrong is told of a fragment that passes its own checksums, and spoils a rebuild.
	Wrong func(index int)
}

// mismatch says that a rebuild is not what the writer wrote, although each of its sources passed its own checksums.
type mismatch struct {
	error
	sources []int
}

func (m mismatch) Unwrap() error { return m.error }

// Rebuild returns a stripe that has a range of the data shards from first up to end, checked against the writer's checksums.
// If the result is wrong, it leaves out each source in turn.
func (f Fragments) Rebuild(ctx context.Context, offset int64, length, first, end int) (Stripe, error) {
	stripe, err := f.rebuildOnce(ctx, offset, length, first, end)
	wrong, _ := errors.AsType[mismatch](err)
	for _, suspect := range wrong.sources {
		others := f
		others.Order = slices.DeleteFunc(slices.Clone(f.Order), func(i int) bool { return i == suspect })
		if stripe, again := others.rebuildOnce(ctx, offset, length, first, end); again == nil {
			f.Wrong(suspect)
			return stripe, nil
		}
	}
	return stripe, err
}

func (f Fragments) rebuildOnce(ctx context.Context, offset int64, length, first, end int) (Stripe, error) {
	stripe, err := Gather(ctx, f.Coding, f.Order, f.Patience, func(ctx context.Context, index int) (*wire.Buffer, error) {
		return f.Read(ctx, index, offset, length)
	})
	if err != nil {
		return nil, err
	}
	var sources []int
	for i, shard := range stripe {
		if shard != nil {
			sources = append(sources, i)
		}
	}
	f.Order = slices.Concat(sources, f.Order) // those that have just answered are the best to ask for checksums
	err = stripe.Rebuild(f.Coding.Code, first, end)
	for i := first; i < end && err == nil; i++ {
		start, size := InBlock(f.Coding, i, offset, length)
		if size == 0 || slices.Contains(sources, i) {
			continue
		}
		var sums wire.Checksums
		if sums, err = f.WritersChecksums(ctx, start, int64(size)); err == nil && sums.Verify(start, stripe[i].B[:size]) != nil {
			err = mismatch{wire.Corrupt.Errorf("what fragments %v give for %v does not match its writer's checksums", sources, f.Coding.Block.ID), sources}
		}
	}
	if err != nil {
		stripe.Release()
		return nil, err
	}
	return stripe, nil
}

// WritersChecksums reads those of a range of the block from the first parity fragment that serves them.
func (f Fragments) WritersChecksums(ctx context.Context, offset, length int64) (wire.Checksums, error) {
	start, size := ChecksumAt(f.Coding, offset), wire.ChunksIn(offset, length)*wire.ChecksumSize
	var err error = wire.Unavailable.Errorf("no live DataNode holds one")
	for _, index := range f.Order {
		if index >= f.Coding.Code.Data {
			var sums []byte
			if sums, err = f.Bytes(ctx, index, start, size); err == nil {
				return sums, nil
			}
		}
	}
	return nil, wire.KindOf(err).Errorf("no parity fragment gives the checksums of %v: %v", f.Coding.Block.ID, err)
}

// Bytes reads any range of a fragment.
func (f Fragments) Bytes(ctx context.Context, index int, start, size int64) ([]byte, error) {
	first := start - start%wire.ChunkSize
	end := min(first+wire.ChunksIn(start, size)*wire.ChunkSize, f.Coding.Fragment(index).Length)
	all := make([]byte, 0, end-first)
	for offset := first; offset < end; offset += wire.MaxPacketBytes {
		data, err := f.Read(ctx, index, offset, int(min(end-offset, wire.MaxPacketBytes)))
		if err != nil {
			return nil, err
		}
		all = append(all, data.B...)
		data.Release()
	}
	return all[start-first:][:size], nil
}

// Package erasure is the arithmetic of coded blocks: where a block's bytes lie in its fragments, how parity is made,
// and how missing bytes are rebuilt. It does no I/O of its own. docs/internals/formats.md specifies a fragment.
package erasure

import (
	"bytes"
	"slices"
	"sync"

	"github.com/klauspost/reedsolomon"

	"dfsctl/wire"
)

// Stripe is the same range of each of a block's shards, by index. A shard that is not at hand is nil.
type Stripe []*wire.Buffer

// NewStripe returns a stripe with no shard.
func NewStripe(code wire.ErasureCode) Stripe { return make(Stripe, code.Fragments()) }

// Take removes a shard from the stripe. The caller releases it.
func (s Stripe) Take(index int) *wire.Buffer {
	shard := s[index]
	s[index] = nil
	return shard
}

// Release frees the shards.
func (s Stripe) Release() {
	for i := range s {
		s.Take(i).Release()
	}
}

// Rebuild adds the shards from first up to end that the stripe lacks. It takes any code.Data others, and trusts them.
func (s Stripe) Rebuild(code wire.ErasureCode, first, end int) error {
	coder, err := coderOf(code)
	if err != nil {
		return err
	}
	shards, required, size := make([][]byte, len(s)), make([]bool, len(s)), 0
	for i, shard := range s {
		shards[i] = shard.Bytes()
		size = max(size, len(shards[i]))
	}
	for i := first; i < end; i++ {
		if required[i] = s[i] == nil; required[i] {
			s[i] = wire.NewBuffer(size)
			shards[i] = s[i].B[:0] // the library overwrites all of it
		}
	}
	if err := coder.ReconstructSome(shards, required); err != nil {
		for i := first; i < end; i++ {
			if required[i] {
				s.Take(i).Release()
			}
		}
		return wire.Invalid.Errorf("cannot rebuild a stripe of code %v: %v", code, err)
	}
	return nil
}

// checkParity rebuilds as many data shards as it can from the parity of a whole stripe, and compares them with the real ones.
func (s Stripe) checkParity(code wire.ErasureCode) error {
	lost, trial := min(code.Data, code.Parity), slices.Clone(s)
	clear(trial[:lost])
	defer trial[:lost].Release()
	if err := trial.Rebuild(code, 0, lost); err != nil {
		return err
	}
	for i, shard := range trial[:lost] {
		if !bytes.Equal(shard.B, s[i].B) {
			return wire.Failed.Errorf("new parity of code %v does not give the data back; check this host's memory", code)
		}
	}
	return nil
}

var coders sync.Map // wire.ErasureCode to its reedsolomon.Encoder

func coderOf(code wire.ErasureCode) (reedsolomon.Encoder, error) {
	if coder, known := coders.Load(code); known {
		return coder.(reedsolomon.Encoder), nil
	}
	if err := code.Check(); err != nil {
		return nil, err
	}
	// The matrix is part of the format. Callers work on several stripes at once, and a cache of inverses has no bound.
	coder, err := reedsolomon.New(code.Data, code.Parity,
		reedsolomon.WithCauchyMatrix(), reedsolomon.WithMaxGoroutines(1), reedsolomon.WithInversionCache(false))
	if err == nil {
		coders.Store(code, coder)
	}
	return coder, err
}

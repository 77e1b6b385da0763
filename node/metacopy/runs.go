package metacopy

import (
	"slices"

	"github.com/klauspost/compress/zstd"

	"dfsctl/node/journal"
	"dfsctl/wire"
	"dfsctl/wire/gate"
)

// runsKept covers a few seconds of the busiest log.
const runsKept = 32

// run is consecutive entries as one zstd frame.
type run struct {
	first, last wire.TxID
	frame       []byte
}

// runs reads and compresses the log, once for all the holders that keep up. It is safe for concurrent use.
type runs struct {
	read func(first, last wire.TxID) ([]journal.Entry, error)

	mu         gate.Mutex
	recent     []run
	compressor *zstd.Encoder
	plain      []byte
}

// from returns a run that begins at first, and ends no later than last.
func (r *runs) from(first, last wire.TxID) (run, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := slices.IndexFunc(r.recent, func(kept run) bool { return kept.first == first && kept.last <= last }); i >= 0 {
		return r.recent[i], nil
	}
	next := first
	for r.plain = r.plain[:0]; next <= last && len(r.plain) < pieceBytes; {
		entries, err := r.read(next, last)
		if err != nil {
			return run{}, err
		}
		for _, entry := range entries {
			r.plain = appendEntry(r.plain, entry)
		}
		next += wire.TxID(len(entries))
	}
	if r.compressor == nil {
		r.compressor = newCompressor()
	}
	made := run{first, next - 1, r.compressor.EncodeAll(r.plain, nil)}
	r.recent = append(slices.Delete(r.recent, 0, max(len(r.recent)+1-runsKept, 0)), made)
	return made, nil
}

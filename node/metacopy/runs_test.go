package metacopy

import (
	"math/rand/v2"
	"testing"

	"dfsctl/node/journal"
	"dfsctl/wire"
)

func TestHoldersAtAnyPaceGetEveryEntryAndShareTheReading(t *testing.T) {
	read, rng := 0, rand.New(rand.NewPCG(1, 2))
	r := runs{read: func(first, _ wire.TxID) ([]journal.Entry, error) {
		read++
		return []journal.Entry{{TxID: first, Data: []byte("edit")}}, nil
	}}
	var committed wire.TxID
	var has [3]wire.TxID
	for range 300 {
		committed += wire.TxID(rng.IntN(50))
		for _, holder := range rng.Perm(3) {
			committed += wire.TxID(rng.IntN(3))
			var frames []byte
			for next := has[holder] + 1; next <= committed; {
				got := must(r.from(next, committed))
				frames, next = append(frames, got.frame...), got.last+1
			}
			must(0, eachEntry(frames, func(entry journal.Entry) error {
				if has[holder]++; entry.TxID != has[holder] {
					t.Fatalf("got transaction %d, want %d", entry.TxID, has[holder])
				}
				return nil
			}))
			if has[holder] != committed {
				t.Fatalf("a holder has %d of %d", has[holder], committed)
			}
		}
	}
	if read != int(committed) {
		t.Fatalf("%d entries took %d reads", committed, read)
	}
}

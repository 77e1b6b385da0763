package journal

import (
	"bytes"
	"math"
	"testing"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"
)

// A follower's log: new leaders replace what is not committed, across rolls and power cuts.
func TestEditLogMatchesAListOfEntries(t *testing.T) {
	blank := formatted(t)
	rapid.Check(t, func(t *rapid.T) {
		check := func(err error) {
			if err != nil {
				t.Fatal(err)
			}
		}
		fake := blank.PowerCut(nil)
		var log *editLog
		model, state := make([]*pb.Entry, 2), hardState{term: 1, commit: 1} // by index
		restart := func(*rapid.T) {
			fake = fake.PowerCut(nil)
			dir := directory{fake, testCurrent, "c1"}
			found, err := dir.examine()
			check(err)
			log, err = dir.repair(found)
			check(err)
			if got := log.state; got.term != state.term || got.vote != state.vote || got.commit > state.commit {
				t.Fatalf("state %+v, want %+v", got, state)
			}
		}
		write := func(t *rapid.T, first uint64) {
			model = model[:first]
			for range rapid.IntRange(1, 4).Draw(t, "count") {
				size := rapid.SampledFrom([]int{0, 1, 300, spanBytes / 2}).Draw(t, "size")
				entry := &pb.Entry{Index: new(uint64(len(model))), Term: new(state.term)}
				if size > 0 {
					entry.Data = bytes.Repeat([]byte{byte(len(model)) + byte(state.term)}, size)
				}
				model = append(model, entry)
			}
			check(log.append(state, model[first:]))
		}
		restart(t)
		t.Repeat(map[string]func(*rapid.T){
			"restart": restart,
			"append":  func(t *rapid.T) { write(t, uint64(len(model))) },
			"replace": func(t *rapid.T) {
				state.term++
				write(t, rapid.Uint64Range(state.commit+1, uint64(len(model))).Draw(t, "first"))
			},
			"vote": func(t *rapid.T) {
				state.vote++
				check(log.append(state, nil))
			},
			"commit": func(t *rapid.T) {
				state.commit = rapid.Uint64Range(state.commit, uint64(len(model)-1)).Draw(t, "commit")
				check(log.append(state, nil))
			},
			"roll":         func(*rapid.T) { check(log.roll(state.commit)) },
			"confirm tail": func(*rapid.T) { check(log.confirmTail()) },
			"": func(t *rapid.T) {
				end := uint64(len(model))
				if last, _ := log.LastIndex(); last+1 != end {
					t.Fatalf("last index %d, want %d", last, end-1)
				}
				for index := rapid.Uint64Range(2, end).Draw(t, "from"); index < end; {
					entries, err := log.Entries(index, end, math.MaxUint64)
					check(err)
					for _, entry := range entries {
						if term, _ := log.Term(index); term != entry.GetTerm() || !proto.Equal(entry, model[index]) {
							t.Fatalf("entry %d of term %d: got %.60v, want %.60v", index, term, entry, model[index])
						}
						index++
					}
				}
			},
		})
	})
}

package client

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"dfsctl/wire"
)

func TestLedgerAcknowledgesExactlyWhatIsSettled(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var tracker callTracker
		var open []uint64
		t.Repeat(map[string]func(*rapid.T){
			"begin": func(t *rapid.T) {
				id := tracker.begin(1)
				if open = append(open, id.Seq); id.Acked != open[0]-1 {
					t.Fatalf("acknowledged %d while %v are open", id.Acked, open)
				}
			},
			"settle": func(t *rapid.T) {
				if len(open) > 0 {
					i := rapid.IntRange(0, len(open)-1).Draw(t, "call")
					tracker.settle(open[i])
					open = slices.Delete(open, i, i+1)
				}
			},
		})
	})
}

func TestRangeIsClosedOnceAllItsIDsAreSettled(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		type claim struct {
			wire.BlockRange
			from *idRange
		}
		var ids blockIDs
		var claims []claim
		var open []wire.BlockRange
		var issued, taken wire.BlockID = 1, 1
		claimed := func(r wire.BlockRange) bool {
			return slices.ContainsFunc(claims, func(c claim) bool { return r.Contains(c.First) })
		}
		t.Repeat(map[string]func(*rapid.T){
			"take": func(t *rapid.T) {
				if request := ids.nextRequest(); request != nil {
					open = slices.DeleteFunc(open, func(r wire.BlockRange) bool {
						if closed := slices.Contains(request.Close, r.First); closed == claimed(r) {
							t.Fatalf("range %v: closed is %v with claims %v", r, closed, claims)
						}
						return !claimed(r)
					})
					open = append(open, wire.BlockRange{First: issued, Count: request.Count})
					ids.granted(request, open[len(open)-1])
					issued += wire.BlockID(request.Count)
				}
				blocks, from := ids.take(rapid.SampledFrom([]int{1, 7, 64, 1000}).Draw(t, "most"))
				if blocks.First != taken || blocks.Count < 1 || blocks.End() > issued {
					t.Fatalf("took %v, want from %d and below %d", blocks, taken, issued)
				}
				claims, taken = append(claims, claim{blocks, from}), blocks.End()
			},
			"settle": func(t *rapid.T) {
				if len(claims) > 0 {
					i := rapid.IntRange(0, len(claims)-1).Draw(t, "claim")
					claims[i].from.settle(claims[i].Count)
					claims = slices.Delete(claims, i, i+1)
				}
			},
		})
	})
}

func TestSuspicionLastsInProportionToItsCost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s suspects
		s.blame("frozen", time.Now().Add(-3*time.Second))
		s.blame("refusing", time.Now())
		s.blame("frozen", time.Now())
		for _, step := range []struct {
			after time.Duration
			want  []wire.NodeName
		}{{0, []wire.NodeName{"refusing", "frozen"}}, {2 * time.Second, []wire.NodeName{"frozen"}}, {29 * time.Second, nil}} {
			time.Sleep(step.after)
			if got := s.list(); !slices.Equal(got, step.want) {
				t.Fatalf("after %v more the suspects are %v, want %v", step.after, got, step.want)
			}
		}
	})
}

func TestALateRelocationDoesNotUndoATruncation(t *testing.T) {
	long, short := wire.LocatedBlock{Block: wire.Block{Length: 100}}, wire.LocatedBlock{Block: wire.Block{Length: 50}}
	b := newBlockReader(nil, "", &long)
	b.update(short)
	b.update(long)
	if got := b.location().Block.Length; got != short.Block.Length {
		t.Errorf("the reader takes the block to have %d bytes, want %d", got, short.Block.Length)
	}
}

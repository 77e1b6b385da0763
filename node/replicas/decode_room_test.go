package replicas_test

import (
	"testing"
	"time"

	"dfsctl/wire"
)

// crampedWorld has 60 coded blocks of 100 bytes, and so much room left on each node.
func crampedWorld(t *testing.T, seed uint64, room int64) *world {
	w := newWorld(t, seed, 5, 1)
	w.setCode(3, 2)
	for id := range wire.BlockID(60) {
		w.write(wire.Block{ID: id + 1, Stamp: wire.FirstStamp, Length: 100}, 3, "dn3", "dn4", "dn5")
	}
	w.run(15 * time.Second)
	w.capacity = w.nodes["dn1"].used() + room
	w.run(3 * time.Second)
	return w
}

// halfDecoded counts the blocks that have both fragments and copies.
func (w *world) halfDecoded() (count int) {
	for id := range w.codings {
		count += min(len(w.good(id)), 1)
	}
	return count
}

func TestGoingBackToCopiesInAFullClusterLeavesNoPartialCopies(t *testing.T) {
	for seed := range uint64(5) {
		w := crampedWorld(t, seed, 1000)
		w.setCode(0, 0)
		w.run(2 * time.Minute)
		for range 10 { // nor does it begin and give up in turns
			if w.run(time.Second); w.halfDecoded() > 0 || len(w.codings) == 0 || len(w.codings) == len(w.held) {
				t.Fatalf("seed %d: %d blocks are still coded, and %d of them have copies", seed, len(w.codings), w.halfDecoded())
			}
		}
		if !w.picture.ConversionLacksRoom() {
			t.Errorf("seed %d: the lack of room is not reported", seed)
		}
		w.capacity = capacity
		if w.run(2 * time.Second); w.picture.ConversionLacksRoom() {
			t.Errorf("seed %d: a lack of room is reported after it has ended", seed)
		}
		w.run(time.Minute)
		for id := range w.held {
			w.expectAtRest(id)
		}
	}
}

func TestPartialCopiesGoIfTheClusterFillsMeanwhile(t *testing.T) {
	w := crampedWorld(t, 1, 10_000)
	w.setCode(0, 0)
	if w.run(time.Second); w.halfDecoded() == 0 {
		t.Fatal("no block has begun")
	}
	w.capacity -= 9600
	w.run(10 * time.Second)
	if w.halfDecoded() > 0 {
		t.Errorf("%d blocks keep copies that cannot be completed", w.halfDecoded())
	}
	w.expectHoldup(wire.NoRoom)
}

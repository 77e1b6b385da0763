package wire

import "testing"

func TestASharedBufferLastsUntilItsLastHolderReleasesIt(t *testing.T) {
	b := BufferOf([]byte("block"))
	first, second := b.Share(), b.Share()
	b.Release()
	first.Release()
	if got := string(second.B); got != "block" {
		t.Fatalf("its last holder finds %q", got)
	}
	if second.Release(); b.B != nil {
		t.Error("it was not freed")
	}
}

//go:build race

package wire

// spoil makes a use after Release show in tests, also where only the kernel reads the bytes. The detector
// must not see it: it cannot know that a packet's ack means that the write of that packet is over.
//
//go:norace
func spoil(released []byte) {
	for i := 0; i < len(released); i += ChunkSize {
		released[i]++
	}
}

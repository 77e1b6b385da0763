package wire

import (
	"math/bits"
	"sync"
)

// Buffer is pooled memory for a payload.
type Buffer struct {
	B     []byte
	whole []byte
}

const smallestBufferBits = 9

// buffers holds one pool for each power of two.
var buffers [bits.UintSize]sync.Pool

// NewBuffer returns a buffer of size bytes, with whatever content its last user left.
func NewBuffer(size int) *Buffer {
	class := max(bits.Len(uint(max(size, 1)-1)), smallestBufferBits)
	b, ok := buffers[class].Get().(*Buffer)
	if !ok {
		b = &Buffer{whole: make([]byte, 1<<class)}
	}
	b.B = b.whole[:size]
	return b
}

// Bytes returns the content. A nil buffer has none.
func (b *Buffer) Bytes() []byte {
	if b == nil {
		return nil
	}
	return b.B
}

// Release returns the memory to the pool. Nothing may use it afterwards. Releasing nil does nothing.
func (b *Buffer) Release() {
	if b != nil {
		spoil(b.whole)
		b.B = nil
		buffers[bits.Len(uint(len(b.whole)-1))].Put(b)
	}
}

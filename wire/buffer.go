package wire

import (
	"math/bits"
	"sync"
	"sync/atomic"
)

// Buffer is pooled memory for a payload.
type Buffer struct {
	B     []byte
	whole []byte
	// sharers counts its holders but for the first.
	sharers atomic.Int32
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

// BufferOf returns a copy of data, or nil if that is nil.
func BufferOf(data []byte) *Buffer {
	if data == nil {
		return nil
	}
	b := NewBuffer(len(data))
	copy(b.B, data)
	return b
}

// Bytes returns the content. A nil buffer has none.
func (b *Buffer) Bytes() []byte {
	if b == nil {
		return nil
	}
	return b.B
}

// Share returns b for one more holder, who releases it too. Nobody may change it from then on.
func (b *Buffer) Share() *Buffer {
	b.sharers.Add(1)
	return b
}

// Release ends a holder's use. The last one's returns the memory to the pool. Releasing nil does nothing.
func (b *Buffer) Release() {
	if b != nil && b.sharers.Add(-1) < 0 {
		b.sharers.Store(0)
		spoil(b.whole)
		b.B = nil
		buffers[bits.Len(uint(len(b.whole)-1))].Put(b)
	}
}

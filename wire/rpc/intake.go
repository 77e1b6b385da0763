package rpc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"dfsctl/wire"
)

// arrival is a frame whose header is checked but not decoded.
type arrival struct {
	header, payload *wire.Buffer
	values          int // in the header
}

func (a arrival) release() {
	a.header.Release()
	a.payload.Release()
}

// intake bounds what a caller's frames cost a server. Its zero value, which a caller's own end has, bounds nothing.
type intake struct {
	account    *account
	mostValues int
	frameTime  time.Duration
	overdue    *time.Timer // closes the link; it runs only while a frame is incomplete
	held       int         // charged for that frame
}

func newIntake(link *Link, account *account, frameTime time.Duration) intake {
	in := intake{account: account, mostValues: maxUserValues, frameTime: frameTime, overdue: time.AfterFunc(frameTime, link.Close)}
	in.overdue.Stop()
	if (wire.DataNodes | wire.Members).Admits(link.Peer) {
		in.mostValues = maxNodeValues
	}
	return in
}

// checkValues refuses a header that would be many times larger once decoded.
func (in *intake) checkValues(values int) *wire.Error {
	if in.mostValues > 0 && values > in.mostValues {
		return wire.Invalid.Errorf("the request holds %d values, and the limit is %d; send it in batches", values, in.mostValues)
	}
	return nil
}

// read waits for the next frame, for as long as it takes to begin.
func (l *Link) read() (arrival, error) {
	if _, err := l.in.Peek(1); err != nil {
		return arrival{}, err
	}
	if l.closed.Load() { // what a revoked peer had already sent counts for nothing
		return arrival{}, net.ErrClosed
	}
	if in := &l.intake; in.overdue != nil && !l.holdsFrame() {
		in.overdue.Reset(in.frameTime)
		defer in.end()
	}
	return l.readFrame()
}

func (in *intake) end() {
	in.overdue.Stop()
	in.account.give(heldBytes, in.held)
	in.held = 0
}

func (l *Link) holdsFrame() bool {
	buffered, _ := l.in.Peek(l.in.Buffered())
	if len(buffered) < prefixSize {
		return false
	}
	header, payload := frameSizes(buffered)
	return prefixSize+header+payload <= len(buffered)
}

func frameSizes(prefix []byte) (header, payload int) {
	return int(binary.BigEndian.Uint32(prefix)), int(binary.BigEndian.Uint32(prefix[4:]))
}

func (l *Link) readFrame() (a arrival, err error) {
	prefix, err := l.in.Peek(prefixSize)
	if err != nil {
		return a, err
	}
	headerSize, payloadSize := frameSizes(prefix)
	if err := checkFrameSize(headerSize, payloadSize); err != nil {
		return a, err
	}
	_, _ = l.in.Discard(prefixSize) // they are buffered
	if a.header, err = l.readPart(headerSize); err != nil {
		return a, err
	}
	if a.values, err = wire.CheckMsgpack(a.header.B); err != nil {
		return a, fmt.Errorf("malformed frame: %w", err)
	}
	if payloadSize > 0 {
		a.payload, err = l.readPart(payloadSize)
	}
	return a, err
}

const smallPart = 4 << 10

// onTrust is the memory that this process sets aside for bytes that peers have declared and not yet
// sent. It spares packets of block bytes from being copied as their buffers grow.
var onTrust = &account{most: [resources]int64{heldBytes: 16 << 20}}

var errTooMuchHeld = errors.New("too many bytes are held for the peer")

// readPart reads a header or a payload, into memory that grows with what arrives.
func (l *Link) readPart(size int) (part *wire.Buffer, err error) {
	room := min(size, smallPart)
	if room < size && size <= wire.MaxPacketBytes && onTrust.take(heldBytes, size) {
		defer onTrust.give(heldBytes, size)
		room = size
	}
	for ; err == nil && (part == nil || len(part.B) < size); room = min(2*room, size) {
		have := len(part.Bytes())
		if room > smallPart {
			if !l.intake.account.take(heldBytes, room-have) {
				return nil, errTooMuchHeld
			}
			l.intake.held += room - have
		}
		grown := wire.NewBuffer(room)
		copy(grown.B, part.Bytes())
		part.Release()
		part = grown
		_, err = io.ReadFull(l.in, part.B[have:])
	}
	return part, err
}

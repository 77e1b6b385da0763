package hadoop

import (
	"encoding/binary"
	"errors"
	"io"

	"dfsctl/node/gateway/hadoop/protobuf"
	"dfsctl/node/gateway/semantics"
	"dfsctl/wire"
)

// A connection begins with rpcMagic, the version, a class of service and a way to authenticate.
const (
	rpcMagic   = "hrpc"
	rpcVersion = 9
	authSASL   = 0xDF
)

// The call IDs that are not those of calls.
const (
	noCallID   = -1
	saslCallID = -33
)

type requestHeader struct {
	CallID     int32  `pb:"3,zigzag"`
	ClientID   []byte `pb:"4"`
	RetryCount *int32 `pb:"5,zigzag"`
}

type methodHeader struct {
	Method   string `pb:"1"`
	Protocol string `pb:"2"`
}

type replyStatus int32

const (
	succeeded replyStatus = iota
	failed
	// fatal ends the connection, and fails all its calls.
	fatal
)

// errorDetail says where a call failed.
type errorDetail int32

const (
	inApplication errorDetail = 1
	noSuchMethod  errorDetail = 2
	badHeader     errorDetail = 12
	badVersion    errorDetail = 14
	unauthorized  errorDetail = 15
)

type replyHeader struct {
	CallID     uint32      `pb:"1"`
	Status     replyStatus `pb:"2"`
	Version    uint32      `pb:"3,opt"`
	Class      string      `pb:"4,opt"`
	Message    string      `pb:"5,opt"`
	Detail     errorDetail `pb:"6,opt"`
	ClientID   []byte      `pb:"7,opt"`
	RetryCount *int32      `pb:"8,zigzag"`
}

// readFrame returns a request's header, and the messages after it.
func readFrame(in io.Reader, most int) (header requestHeader, rest []byte, err error) {
	var prefix [4]byte
	if _, err := io.ReadFull(in, prefix[:]); err != nil {
		return header, nil, err
	}
	size := int64(binary.BigEndian.Uint32(prefix[:]))
	if size > int64(most) {
		return header, nil, wire.Invalid.Errorf("a request has %d bytes, and the gateway takes at most %d", size, most)
	}
	frame := make([]byte, size)
	if _, err := io.ReadFull(in, frame); err != nil {
		return header, nil, err
	}
	rest, err = protobuf.Cut(frame, &header)
	return header, rest, malformed(err)
}

// malformed words an error from protobuf, which may be nil.
func malformed(err error) error {
	if refusal, worded := errors.AsType[*wire.Error](err); worded {
		return refusal
	} else if err != nil {
		return wire.Invalid.Errorf("the request is malformed: %v", err)
	}
	return nil
}

// beginReply starts a frame in b, which is empty. endReply completes it.
func beginReply(b []byte, to *requestHeader, header replyHeader) []byte {
	header.CallID, header.ClientID, header.RetryCount = uint32(to.CallID), to.ClientID, to.RetryCount
	return protobuf.AppendDelimited(append(b, 0, 0, 0, 0), &header)
}

func endReply(b []byte) []byte {
	binary.BigEndian.PutUint32(b, uint32(len(b)-4))
	return b
}

func errorReply(b []byte, to *requestHeader, status replyStatus, detail errorDetail, err error) []byte {
	e := semantics.ExceptionOf(err)
	return endReply(beginReply(b, to, replyHeader{Status: status, Version: rpcVersion, Detail: detail, Class: string(e.Class), Message: e.Message}))
}

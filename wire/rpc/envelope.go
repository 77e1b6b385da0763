package rpc

import (
	"errors"
	"time"

	"dfsctl/wire"
)

// A request's header is [id, op, timeout in ms, body], and a reply's is [id, error or nil, body].
// A reader ignores further elements.
const (
	requestFields = 4
	replyFields   = 3
)

// Bounds on how long a server works on one call.
const (
	defaultCallTimeout = time.Minute
	maxCallTimeout     = time.Hour
)

func encodeRequest(e *wire.Encoder, id uint64, op string, timeout time.Duration, body any) error {
	return errors.Join(e.EncodeArrayLen(requestFields), e.EncodeUint(id), e.EncodeString(op),
		e.EncodeInt(timeout.Milliseconds()), e.Encode(body))
}

func encodeReply(e *wire.Encoder, id uint64, refusal *wire.Error, body any) error {
	if refusal != nil {
		return errors.Join(e.EncodeArrayLen(replyFields), e.EncodeUint(id), e.Encode(refusal), e.EncodeNil())
	}
	return errors.Join(e.EncodeArrayLen(replyFields), e.EncodeUint(id), e.EncodeNil(), e.Encode(body))
}

// decodeEnvelope reads up to and including the call's id.
func decodeEnvelope(d *wire.Decoder, fields int) (id uint64, err error) {
	if n, err := d.DecodeArrayLen(); err != nil || n < fields {
		return 0, errors.New("malformed frame: the header is not a call's")
	}
	return d.DecodeUint64()
}

// requestHead is a request's header with the body left encoded.
type requestHead struct {
	id      uint64
	op      string
	timeout time.Duration
	body    []byte
}

func parseRequest(header []byte) (head requestHead, err error) {
	d := wire.NewDecoder(header)
	defer d.Release()
	if head.id, err = decodeEnvelope(d, requestFields); err != nil {
		return head, err
	}
	if head.op, err = d.DecodeString(); err != nil {
		return head, err
	}
	millis, err := d.DecodeInt64()
	head.timeout = defaultCallTimeout
	if millis > 0 {
		head.timeout = time.Duration(min(millis, maxCallTimeout.Milliseconds())) * time.Millisecond
	}
	head.body = header[len(header)-d.Unread():]
	return head, err
}

func decodeReply(d *wire.Decoder, body any) (refusal *wire.Error, err error) {
	if _, err := decodeEnvelope(d, replyFields); err != nil {
		return nil, err
	}
	if err := d.Decode(&refusal); err != nil || refusal != nil {
		return refusal, err
	}
	return nil, d.Decode(body)
}

// noticeID marks a reply that answers no call, and whose body is a notice.
const noticeID = 0

// notice is what a NameNode tells its callers unasked.
type notice struct {
	Revoked []wire.Revocation `msgpack:"revoked"`
}

package hadoop

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"time"

	"dfsctl/node/gateway/hadoop/protobuf"
	"dfsctl/wire"
)

// A request to a DataNode is two bytes of version, one of these, and a message.
const (
	transferVersion = 28

	opWriteBlock    = 80
	opReadBlock     = 81
	opBlockChecksum = 85
)

type transferStatus int32

const (
	transferOK          transferStatus = 0
	transferFailed      transferStatus = 1
	transferBadToken    transferStatus = 5
	transferUnsupported transferStatus = 7
)

type blockHeader struct {
	Block extendedBlock `pb:"1"`
	Token token         `pb:"2,opt"`
}

type operationHeader struct {
	Base blockHeader `pb:"1"`
}

type transferReply struct {
	Status   transferStatus `pb:"1"`
	BadLink  *string        `pb:"2"`
	Checksum *blockChecksum `pb:"3"`
	Read     *readInfo      `pb:"4"`
	Message  string         `pb:"5,opt"`
}

var (
	errBadBlockToken = wire.BadToken.Errorf("the block token is not from this run of this gateway, or is for another block")
	// errCut stands for a failure of the caller's connection, which nobody can be told of.
	errCut = errors.New("the connection was cut")
)

// lateError is a failure after the reply has begun.
type lateError struct{ error }

func (e lateError) Unwrap() error { return e.error }

// serveTransfers serves one request after another. Hadoop keeps a connection for 3 s after a read.
func (c *conn) serveTransfers() {
	reader := &blockReader{conn: c}
	defer reader.close()
	for {
		op, message, err := readOperation(c.in)
		if err != nil {
			return
		}
		began, name := time.Now(), unknownOp
		switch op {
		case opReadBlock:
			name, err = "readBlock", withRequest(message, reader.read)
		case opBlockChecksum:
			name, err = "blockChecksum", withRequest(message, reader.checksum)
		case opWriteBlock:
			name, err = "writeBlock", withRequest(message, c.writeBlock)
		default:
			err = wire.Incompatible.Errorf("the gateway does not serve the DataNode's operation %d", op)
		}
		if err != nil {
			c.failTransfer(name, began, err)
			return
		}
		c.served(name, began, nil)
		c.allow(greetingTimeout)
	}
}

func withRequest[Request any](message []byte, serve func(*Request) error) error {
	var request Request
	if err := protobuf.Parse(message, &request); err != nil {
		return malformed(err)
	}
	return serve(&request)
}

func (c *conn) failTransfer(op string, began time.Time, err error) {
	if errors.Is(err, errCut) { // which is how Hadoop seeks
		c.served(op, began, nil)
		return
	}
	c.served(op, began, err)
	reply := transferReply{Status: transferFailed, Message: err.Error(), BadLink: new("")}
	switch wire.KindOf(err) {
	case wire.BadToken, wire.Unauthenticated: // Hadoop asks for another token, and so learns if its own has ended
		reply.Status = transferBadToken
		c.gateway.LogRefusal(c.RemoteAddr().String(), op, err)
	case wire.Incompatible:
		reply.Status = transferUnsupported
	case wire.Invalid:
		c.gateway.LogRefusal(c.RemoteAddr().String(), op, err)
	default:
		c.gateway.Log.Warn("an hdfs:// transfer failed", "op", op, "error", err)
	}
	if _, late := errors.AsType[lateError](err); !late {
		_ = c.reply(&reply) // the connection ends either way
	}
}

func (c *conn) reply(reply *transferReply) error {
	c.allow(stallTimeout)
	if _, err := c.Write(protobuf.AppendDelimited(nil, reply)); err != nil {
		return errCut
	}
	return nil
}

// readOperation passes over the status with which a reader may have ended its last read.
func readOperation(in *bufio.Reader) (op byte, message []byte, err error) {
	if first, err := in.Peek(1); err != nil {
		return 0, nil, err
	} else if first[0] != transferVersion>>8 {
		if _, err := readDelimited(in); err != nil {
			return 0, nil, err
		}
	}
	var head [3]byte
	if _, err := io.ReadFull(in, head[:]); err != nil {
		return 0, nil, err
	}
	if version := binary.BigEndian.Uint16(head[:]); version != transferVersion {
		return 0, nil, wire.Invalid.Errorf("version %d of the data transfer protocol is not served", version)
	}
	message, err = readDelimited(in)
	return head[2], message, err
}

// maxOperationBytes has room for the token of a block with the most replicas.
const maxOperationBytes = 128 << 10

func readDelimited(in *bufio.Reader) ([]byte, error) {
	size, err := binary.ReadUvarint(in)
	if err != nil {
		return nil, err
	} else if size > maxOperationBytes {
		return nil, wire.Invalid.Errorf("a request has %d bytes, and the gateway takes at most %d", size, maxOperationBytes)
	}
	message := make([]byte, size)
	_, err = io.ReadFull(in, message)
	return message, err
}
